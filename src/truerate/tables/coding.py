"""Decides what each column offers to a search, and turns its values into codes.

Every decision rests on a column's tally (its distinct values with their rows), so none depends on
the order of the rows, and totals give the same coding as the rows that they stand for.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.tables import cuts
from truerate.tables.distinct import distinct, tally
from truerate.tables.features import (
    Bins,
    Categories,
    Feature,
    Order,
    Phrase,
    bin_numbers,
    thresholds,
)
from truerate.tables.readings import TIME_NAME, Reading, reading
from truerate.tables.table import Table, unnamed
from truerate.threads import spread

MAX_NUMBER_CODES = 65_000
"""Whole numbers with up to this many distinct values keep a code each: they may be lot numbers."""

_MIN_ROWS_TO_JUDGE = 20
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|rownames?|serial))$|[a-z]I[dD]$")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

Coded = tuple[Feature, Ints]


@dataclass(frozen=True)
class Coding:
    features: list[Feature]
    codes: list[Ints]
    """For each feature, the code of each row."""
    skipped: dict[str, str]

    def without(self, columns: Sequence[str]) -> "Coding":
        kept = [at for at, feature in enumerate(self.features) if feature.column not in columns]
        features, codes = [self.features[at] for at in kept], [self.codes[at] for at in kept]
        return Coding(features, codes, self.skipped)


def code_table(table: Table, columns: Sequence[str], weights: Floats | None) -> Coding:
    results = spread(
        lambda name: code_column(table.column(name), weights), columns, table.height * len(columns)
    )
    coded = [pair for result in results if not isinstance(result, str) for pair in result]
    skipped = {
        name: why for name, why in zip(columns, results, strict=True) if isinstance(why, str)
    }
    return Coding([feature for feature, _ in coded], [codes for _, codes in coded], skipped)


def code_column(series: pl.Series, weights: Floats | None) -> list[Coded] | str:
    """The column's features with their codes, or the reason to set it aside."""
    if series.null_count() == len(series):
        return "always missing"
    if not series.name.strip():
        return "has no name"
    read = reading(series)
    if read is None:
        return f"unsupported type ({series.dtype.base_type()})"
    subject = Phrase(_subject_words(series), read.sql)
    if read.kind in ("labels", "ranked"):
        order: Order = "ranked" if read.kind == "ranked" else "none"
        found = _categories(series.name, subject, read.series, weights, order)
        return found if isinstance(found, str) else [found]
    numbers = read.series.to_physical().cast(pl.Float64).to_numpy()
    bins = _bins(series.name, subject, read, numbers, weights)
    if isinstance(bins, str):
        return bins
    coded: list[Coded] = [(bins, bin_numbers(numbers, bins.cuts))]
    return coded + _clock(bins, read, weights) if read.kind in ("date", "timestamp") else coded


def _subject_words(series: pl.Series) -> str:
    unit = {pl.Duration: "seconds", pl.Time: "hour"}.get(series.dtype.base_type())
    return f"{unit}({series.name})" if unit else series.name


def _categories(
    column: str, subject: Phrase, series: pl.Series, weights: Floats | None, order: Order
) -> Coded | str:
    found = distinct(series.to_frame())
    if found.values.height == 1:
        return "constant"
    values = found.values.to_series().drop_nulls().cast(_plain_type(series))
    rows = np.bincount(found.position, weights)[: len(values)].astype(np.float64)
    # One value that comes back often (a noisy client among one-time visitors) is worth a search.
    if rows.sum() >= _MIN_ROWS_TO_JUDGE and len(values) > 0.75 * rows.sum() and rows.max() < 10:
        spaces = values.cast(pl.String).str.count_matches(" ", literal=True).to_numpy()
        return "free text" if spaces.mean() >= 2 else "row id: nearly every value is different"
    has_missing = len(values) < found.values.height
    return Categories(column, subject, values, rows, has_missing, order), found.position


def _plain_type(series: pl.Series) -> pl.DataType:
    return pl.String() if series.dtype in (pl.Categorical, pl.Enum) else series.dtype


def _bins(
    column: str, subject: Phrase, read: Reading, numbers: Floats, weights: Floats | None
) -> Bins | str:
    present = ~np.isnan(numbers)
    has_missing = not present.all()
    if has_missing:
        numbers, weights = numbers[present], None if weights is None else weights[present]
    values, rows = tally(numbers, weights)
    if len(values) + has_missing < 2:
        return "constant" if len(values) else "always missing"

    is_time = read.kind in ("date", "timestamp")
    whole = not is_time and bool((values == np.floor(values)).all())
    if whole and _is_row_id(column, values, rows):
        return "row id: every value is different"
    exact = len(values) <= cuts.FINE_BINS or (
        whole and len(values) <= min(MAX_NUMBER_CODES, rows.sum() / 4)
    )
    marks = values if exact else cuts.landmarks(values, rows)
    chosen = cuts.cut_times(marks) if is_time else cuts.cut_numbers(marks)
    if read.kind == "float32":
        # The column is compared in single precision, so each cut must be exact in it.
        at = chosen.at.clip(-3e38, 3e38).astype(np.float32).astype(np.float64)
        chosen = replace(chosen, at=at, strict=at <= marks[:-1])
    starts = np.searchsorted(values, thresholds(chosen))
    rows = np.diff(np.concatenate([[0], np.cumsum(rows)])[np.r_[0, starts, len(values)]])
    assert read.kind not in ("labels", "ranked")
    return Bins(column, subject, pl.Series(marks), rows, has_missing, chosen, exact, read.kind)


def is_counter(series: pl.Series) -> bool:
    """Whether a column of whole numbers is a row id."""
    head = unnamed(series).head(1000)
    if not series.dtype.is_integer() or series.null_count() or head.n_unique() < len(head):
        return False
    return _is_row_id(series.name, *tally(series.cast(pl.Float64).to_numpy()))


def _is_row_id(column: str, values: Floats, rows: Floats) -> bool:
    if len(values) < _MIN_ROWS_TO_JUDGE or rows.max() > 1 or TIME_NAME.search(column):
        return False
    # A counter, perhaps with some rows filtered out. Measurements this dense would repeat.
    crowded = values[-1] - values[0] < 3 * len(values)
    return bool(crowded or ID_NAME.search(column))


def _clock(bins: Bins, read: Reading, weights: Floats | None) -> list[Coded]:
    """The hour and the weekday, where the column runs long enough for them to come round."""
    length = bins.values[-1] - bins.values[0]
    parts = []
    if length >= cuts.DAY:
        subject = Phrase(f"hour({bins.column})", f"hour({read.sql})")
        parts.append(_categories(bins.column, subject, read.series.dt.hour(), weights, "cyclic"))
    if length >= 7 * cuts.DAY:
        days = pl.Series(_WEEKDAYS, dtype=pl.Enum(_WEEKDAYS)).gather(read.series.dt.weekday() - 1)
        subject = Phrase(f"weekday({bins.column})", f"dayname({read.sql})")
        parts.append(_categories(bins.column, subject, days, weights, "none"))
    # With one value left, a part would only repeat the column's own "is missing".
    return [part for part in parts if not isinstance(part, str) and part[0].size > 1]
