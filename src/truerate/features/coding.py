"""Decides what each column offers to a search, and turns its values into codes.

Every decision rests on the column's summary, so none depends on the order of the rows, and totals
give the same coding as the rows that they stand for.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Ints
from truerate.data.column_names import ID_NAME, TIME_NAME
from truerate.data.distinct import Distinct
from truerate.data.source import changed_meanwhile
from truerate.data.table import Table
from truerate.features import cuts, phrases
from truerate.features.extractors import EXTRACTORS
from truerate.features.extractors.base import Extracted
from truerate.features.feature import (
    Bins,
    Categories,
    CommonCategories,
    Feature,
    Order,
    bin_numbers,
    thresholds,
)
from truerate.features.phrases import Phrase
from truerate.features.readings import TIME_KINDS, Ordered, Values, labels, reading
from truerate.features.sketch import Sketch
from truerate.features.summaries import MAX_LABELS, LabelCounts, Numbers, Summary
from truerate.threads import spread

MAX_NUMBER_CODES = 65_000
"""Whole numbers with up to this many distinct values keep a code each: they may be lot numbers."""

_MIN_ROWS_TO_JUDGE = 20
"""In fewer rows, values that are all different are no sign of an id."""


@dataclass(frozen=True)
class Coder:
    """One column's features."""

    features: list[Feature]
    codes: Callable[[Table], list[Ints]]
    """For each feature, the code of each row of a batch."""


@dataclass(frozen=True)
class Coding:
    """The coder of each usable column, and the reason why each other column was skipped."""

    coders: dict[str, Coder]
    skipped: dict[str, str]

    @classmethod
    def of(cls, summaries: Mapping[str, Summary]) -> "Coding":
        made = {name: coder(name, summary) for name, summary in summaries.items()}
        return cls(
            {name: found for name, found in made.items() if isinstance(found, Coder)},
            {name: reason for name, reason in made.items() if isinstance(reason, str)},
        )

    @property
    def features(self) -> list[Feature]:
        return [feature for column in self.coders.values() for feature in column.features]

    def codes(self, table: Table) -> list[Ints]:
        coders = list(self.coders.values())
        columns = spread(
            lambda column_coder: column_coder.codes(table), coders, table.height * len(coders)
        )
        return [codes for column in columns for codes in column]


@dataclass(frozen=True)
class _Base:
    """The feature of the column itself, as against those that extractors derive from it."""

    feature: Feature
    codes: Callable[[Any], Ints]
    """Given the column's `Values` in a batch: each row's code."""


def coder(column: str, summary: Summary) -> Coder | str:
    """The column's feature and then those extracted from it, or the reason why it has none."""
    if summary.missing == summary.rows:
        return "always missing"
    if not column.strip():
        return "has no name"
    base = _base(column, summary)
    feature = None if isinstance(base, str) else base.feature
    extracted = [
        found
        for name, extractor in EXTRACTORS.items()
        if name in summary.extracted
        and (found := extractor.extract(column, feature, summary.extracted[name]))
    ]
    if isinstance(base, _Base):
        extracted.insert(0, Extracted([base.feature], lambda values: [base.codes(values)]))
    elif not extracted:
        return base
    features = [feature for part in extracted for feature in part.features]
    read = labels if summary.labels else _numbers
    return Coder(features, lambda table: _codes(extracted, read(table, column)))


def _codes(parts: list[Extracted], values: Values) -> list[Ints]:
    return [
        _checked(feature, codes)
        for part in parts
        for feature, codes in zip(part.features, part.codes(values), strict=True)
    ]


def _base(column: str, summary: Summary) -> _Base | str:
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


def _of_labels(column: str, found: LabelCounts, has_missing: bool, order: Order) -> _Base | str:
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
    feature = kind(column, phrases.column(column), values, rows, has_missing, order)
    return _Base(feature, partial(_label_codes, feature, known))


def _label_codes(feature: Feature, known: pl.DataFrame, values: Distinct) -> Ints:
    """`known` ends with the missing value."""
    codes = values.among(known)
    if isinstance(feature, CommonCategories):
        # A value that is not known is a rare one, and those come before the missing value.
        codes = np.r_[: known.height - 1, known.height, known.height - 1].astype(codes.dtype)[codes]
    return codes


def _checked(feature: Feature, codes: Ints) -> Ints:
    """Refuses codes that the summary did not foresee: the kernels index by them unchecked."""
    if codes.max() >= feature.size + feature.has_missing:
        raise changed_meanwhile()
    return codes


def _of_numbers(column: str, subject: Phrase, numbers: Numbers, has_missing: bool) -> _Base | str:
    sketch, is_time = numbers.sketch, numbers.kind in TIME_KINDS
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
    return _Base(bins, lambda batch: bin_numbers(batch.numbers, chosen))


def _numbers(table: Table, column: str) -> Ordered:
    """One batch of a column whose summary holds numbers."""
    series = table.column(column)
    if series.null_count() == len(series):
        return Ordered("number", np.full(len(series), np.nan), "NULL")
    if not isinstance(values := reading(table, column, series), Ordered):
        raise changed_meanwhile()
    return values


def _is_row_id(column: str, sketch: Sketch) -> bool:
    rows = sketch.rows.sum()
    if rows < _MIN_ROWS_TO_JUDGE or sketch.repeats or TIME_NAME.search(column):
        return False
    # A counter, perhaps with some rows filtered out. Measurements this dense would repeat.
    crowded = sketch.largest - sketch.values[0] < 3 * rows
    return bool(crowded or ID_NAME.search(column))
