"""Decides what each column offers to a search, and turns its values into codes.

Every decision rests on the column's summary, so none depends on the order of the rows, and totals
give the same coding as the rows that they stand for.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.data.column_names import ID_NAME, TIME_NAME
from truerate.data.source import changed_meanwhile
from truerate.data.sql import identifier
from truerate.data.table import Table
from truerate.features import cuts
from truerate.features.feature import (
    Bins,
    Categories,
    CommonCategories,
    Feature,
    Order,
    Phrase,
    bin_numbers,
    thresholds,
)
from truerate.features.readings import Ordered, labels, reading
from truerate.features.sketch import Sketch
from truerate.features.summaries import (
    MAX_LABELS,
    WEEK,
    LabelCounts,
    Numbers,
    Summary,
    hour_of_week,
)
from truerate.threads import spread

MAX_NUMBER_CODES = 65_000
"""Whole numbers with up to this many distinct values keep a code each: they may be lot numbers."""

_MIN_ROWS_TO_JUDGE = 20
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Coder:
    """One column's features."""

    features: list[Feature]
    codes: Callable[[Table], list[Ints]]
    """For each feature, the code of each row of a batch."""


@dataclass(frozen=True)
class Coding:
    coders: dict[str, Coder]
    skipped: dict[str, str]

    @classmethod
    def of(cls, summaries: Mapping[str, Summary]) -> "Coding":
        made = {name: coder(name, own) for name, own in summaries.items()}
        return cls(
            {name: own for name, own in made.items() if isinstance(own, Coder)},
            {name: own for name, own in made.items() if isinstance(own, str)},
        )

    @property
    def features(self) -> list[Feature]:
        return [feature for own in self.coders.values() for feature in own.features]

    def codes(self, table: Table) -> list[Ints]:
        coders = list(self.coders.values())
        columns = spread(lambda own: own.codes(table), coders, table.height * len(coders))
        return [codes for own in columns for codes in own]


def coder(column: str, summary: Summary) -> Coder | str:
    """The reason, if the column is set aside."""
    if summary.missing == summary.rows:
        return "always missing"
    if not column.strip():
        return "has no name"
    if summary.labels:
        order: Order = "ranked" if summary.dtype == pl.Enum else "none"
        return _of_labels(column, summary.labels, summary.missing > 0, order)
    if summary.numbers:
        unit = {pl.Duration: "seconds", pl.Time: "hour"}.get(summary.dtype.base_type())
        subject = Phrase(f"{unit}({column})" if unit else column, summary.numbers.sql)
        return _of_numbers(column, subject, summary.numbers, summary.missing > 0)
    return f"unsupported type ({summary.dtype.base_type()})"


def is_counter(column: str, summary: Summary) -> bool:
    """Whether a column of whole numbers is a row id."""
    numbers = summary.numbers if summary.dtype.is_integer() and not summary.missing else None
    return bool(numbers and _is_row_id(column, numbers.sketch))


def _of_labels(column: str, found: LabelCounts, has_missing: bool, order: Order) -> Coder | str:
    values, (rows,) = found.counts.keys.to_series(), found.counts.sums
    if found.lowered and values.is_empty():
        return f"ids or free text: over {MAX_LABELS:,} values, and none is common"
    if not found.lowered and len(values) + has_missing == 1:
        return "constant"
    # One value that comes back often (a noisy client among one-time visitors) is worth a search.
    if found.rows >= _MIN_ROWS_TO_JUDGE and len(values) > 0.75 * found.rows and rows.max() < 10:
        spaces = values.cast(pl.String).str.count_matches(" ", literal=True).to_numpy()
        return "free text" if spaces.mean() >= 2 else "row id: nearly every value is different"
    counts = found.counts.sorted()
    values, (rows,) = counts.keys.to_series(), counts.sums
    known = values.extend_constant(None, 1).to_frame()
    values, kind = values.cast(pl.String) if order == "ranked" else values, Categories
    if found.lowered:
        values, rows = known.to_series(), np.append(rows, found.rows - rows.sum())
        kind = CommonCategories
    feature = kind(column, Phrase(column, identifier(column)), values, rows, has_missing, order)
    return Coder([feature], partial(_label_codes, feature, known))


def _label_codes(feature: Feature, known: pl.DataFrame, table: Table) -> list[Ints]:
    """`known` ends with the missing value."""
    codes = labels(table, feature.column).among(known)
    if isinstance(feature, CommonCategories):
        # A value that is not known is a rare one, and those come before the missing value.
        codes = np.r_[: known.height - 1, known.height, known.height - 1].astype(codes.dtype)[codes]
    return [_checked(feature, codes)]


def _checked(feature: Feature, codes: Ints) -> Ints:
    """The kernels trust a code to lie inside its table."""
    if codes.max() >= feature.size + feature.has_missing:
        raise changed_meanwhile()
    return codes


def _of_numbers(column: str, subject: Phrase, numbers: Numbers, has_missing: bool) -> Coder | str:
    sketch, is_time = numbers.sketch, numbers.week is not None
    values, rows = sketch.values, sketch.rows
    if len(values) + has_missing < 2:
        return "constant"
    whole = sketch.whole and not is_time
    if whole and _is_row_id(column, sketch):
        return "row id: every value is different"
    few = len(values) <= cuts.FINE_BINS or (
        whole and len(values) <= min(MAX_NUMBER_CODES, rows.sum() / 4)
    )
    exact = few and not sketch.shift
    marks = values if exact else cuts.landmarks(values, rows)
    chosen = cuts.cut_times(marks) if is_time else cuts.cut_numbers(marks)
    if numbers.kind == "float32":
        # The column is compared in single precision, so each cut must be exact in it.
        at = chosen.at.clip(-3e38, 3e38).astype(np.float32).astype(np.float64)
        chosen = replace(chosen, at=at, strict=at <= marks[:-1])
    starts = np.searchsorted(values, thresholds(chosen))
    rows = np.diff(np.concatenate([[0], np.cumsum(rows)])[np.r_[0, starts, len(values)]])
    bins = Bins(column, subject, pl.Series(marks), rows, has_missing, chosen, exact, numbers.kind)
    parts = [] if numbers.week is None else _clock(bins, numbers.week)
    return Coder([bins, *(own for own, _ in parts)], partial(_number_codes, bins, parts))


def _number_codes(bins: Bins, parts: list[tuple[Feature, Ints]], table: Table) -> list[Ints]:
    series = table.column(bins.column)
    if series.null_count() == len(series):
        numbers = np.full(len(series), np.nan)
    elif isinstance(read := reading(table, bins.column, series), Ordered):
        numbers = read.numbers
    else:
        raise changed_meanwhile()
    codes = _checked(bins, bin_numbers(numbers, bins.cuts))
    if not parts:
        return [codes]
    hours = np.where(codes == bins.size, WEEK, hour_of_week(np.nan_to_num(numbers)))
    return [codes, *(_checked(feature, lookup.take(hours)) for feature, lookup in parts)]


def _is_row_id(column: str, sketch: Sketch) -> bool:
    rows = sketch.rows.sum()
    if rows < _MIN_ROWS_TO_JUDGE or sketch.repeats or TIME_NAME.search(column):
        return False
    # A counter, perhaps with some rows filtered out. Measurements this dense would repeat.
    crowded = sketch.largest - sketch.values[0] < 3 * rows
    return bool(crowded or ID_NAME.search(column))


def _clock(bins: Bins, week: Floats) -> list[tuple[Feature, Ints]]:
    """The hour and the weekday, where the column runs long enough for them to come round.

    Each comes with the code of each hour of the week, and last that of a missing value.
    """
    hours, length = np.arange(WEEK), bins.values[-1] - bins.values[0]
    kinds: list[tuple[float, str, str, pl.Series, Ints, Order]] = [
        (cuts.DAY, "hour", "hour", pl.Series(range(24)), hours % 24, "cyclic"),
        (7 * cuts.DAY, "weekday", "dayname", pl.Series(_WEEKDAYS), hours // 24, "none"),
    ]
    parts: list[tuple[Feature, Ints]] = []
    for period, words, function, values, place, order in kinds:
        rows = np.bincount(place, week).astype(np.float64)
        # With one value, a part would only repeat the column's own "is missing".
        if length >= period and len(seen := np.flatnonzero(rows)) > 1:
            subject = Phrase(f"{words}({bins.column})", f"{function}({bins.subject.sql})")
            part = Categories(
                bins.column, subject, values[seen], rows[seen], bins.has_missing, order
            )
            parts.append(
                (part, np.append(np.searchsorted(seen, place), len(seen)).astype(np.uint8))
            )
    return parts
