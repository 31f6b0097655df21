"""What a column holds, in bounded memory: all that its coding is decided on.

Summaries add up over batches, and the sum depends neither on the order of the rows nor on how they
were split.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.batches.base import Batches, added
from truerate.data.distinct import Distinct, Keyed
from truerate.data.table import Table
from truerate.features.extractors import EXTRACTORS
from truerate.features.readings import Kind, Ordered, labels, reading
from truerate.features.sketch import Sketch
from truerate.threads import spread

T = TypeVar("T")

MAX_LABELS = 1_000_000
"""Of a column with more values, only the common ones are told apart."""

Weighted = tuple[Table, Floats | None]
"""Rows, and how many cases each stands for if they are totals."""


@dataclass(frozen=True)
class LabelCounts:
    """Exact up to `MAX_LABELS` values. Past that it is Misra and Gries's summary: every count is
    lowered alike, and a value that drops out had no more rows than that."""

    counts: Keyed
    rows: float
    lowered: float = 0.0

    @classmethod
    def of(cls, found: Distinct, weights: Floats | None) -> "LabelCounts":
        counts = Keyed.of(found, [weights])
        if (values := found.values.to_series()).null_count():
            counts = counts[np.flatnonzero(values.is_not_null())]
        return cls(counts, float(counts.sums.sum()))._bounded()

    def __add__(self, other: "LabelCounts") -> "LabelCounts":
        counts, rows = self.counts + other.counts, self.rows + other.rows
        return LabelCounts(counts, rows, self.lowered + other.lowered)._bounded()

    def only_common(self) -> "LabelCounts":
        """Keeps the values whose true count, at most count + `lowered`, may make them common."""
        common = self.counts.sums[0] + self.lowered >= max(10, 4 * self.rows / MAX_LABELS)
        return replace(self, counts=self.counts[np.flatnonzero(common)])

    def _bounded(self) -> "LabelCounts":
        rows = self.counts.sums[0]
        if len(rows) <= MAX_LABELS:
            return self
        step = float(np.partition(rows, -MAX_LABELS - 1)[-MAX_LABELS - 1])
        kept = self.counts[np.flatnonzero(rows > step)]
        return LabelCounts(Keyed(kept.keys, kept.sums - step), self.rows, self.lowered + step)


@dataclass(frozen=True)
class Numbers:
    """The distribution of a numeric or temporal column. `kind` and `sql` are as in `Ordered`."""

    kind: Kind
    sql: str
    sketch: Sketch

    @classmethod
    def of(cls, read: Ordered, weights: Floats | None) -> "Numbers":
        numbers, present = read.numbers, ~np.isnan(read.numbers)
        if not present.all():
            numbers, weights = numbers[present], None if weights is None else weights[present]
        return cls(read.kind, read.sql, Sketch.of(numbers, weights))

    def __add__(self, other: "Numbers") -> "Numbers":
        # If one batch needs the name wrapped in a function (for NaN, say), the whole column does.
        sql = max(self.sql, other.sql, key=len)
        return Numbers(self.kind, sql, self.sketch + other.sketch)


@dataclass(frozen=True)
class Summary:
    dtype: pl.DataType
    rows: int
    missing: int
    labels: LabelCounts | None = None
    numbers: Numbers | None = None
    """Neither is there for a type that cannot be searched; both if the batches disagree."""
    extracted: dict[str, Any] = field(default_factory=dict)
    """The summary that each extractor made of the column, by its name in `EXTRACTORS`."""

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.dtype,
            self.rows + other.rows,
            self.missing + other.missing,
            added(self.labels, other.labels),
            added(self.numbers, other.numbers),
            added(self.extracted, other.extracted),
        )


def summarise(batches: Batches[Weighted], columns: Iterable[str]) -> dict[str, Summary]:
    return settled(batches, first_look(batches, columns))


def first_look(batches: Batches[Weighted], columns: Iterable[str]) -> dict[str, Summary]:
    """One pass. These summaries can be added to those of other data before they are `settled`."""
    return _pass(batches, dict.fromkeys(columns, _summary))


def settled(batches: Batches[Weighted], found: dict[str, Summary]) -> dict[str, Summary]:
    """Completes the summaries of `first_look`, with up to two more passes.

    A column that some batches read as labels and others as numbers is summarised again as
    labels. In one with over `MAX_LABELS` values, the values that may be common are counted
    exactly.
    """
    mixed = [name for name, summary in found.items() if summary.labels and summary.numbers]
    found = found | _pass(batches, dict.fromkeys(mixed, partial(_summary, as_labels=True)))
    crowded = {
        name: summary.labels.only_common()
        for name, summary in found.items()
        if summary.labels and summary.labels.lowered
    }
    counters = {
        name: partial(_rows_of, counts.counts.keys)
        for name, counts in crowded.items()
        if counts.counts.keys.height
    }
    for name, rows in _pass(batches, counters).items():
        exact = LabelCounts(Keyed(crowded[name].counts.keys, rows[None]), crowded[name].rows)
        crowded[name] = replace(exact.only_common(), lowered=crowded[name].lowered)
    return found | {name: replace(found[name], labels=counts) for name, counts in crowded.items()}


def _pass(
    batches: Batches[Weighted], jobs: Mapping[str, Callable[[Weighted, str], T]]
) -> dict[str, T]:
    def job(rows: Weighted) -> dict[str, T]:
        names = list(jobs)
        results = spread(lambda name: jobs[name](rows, name), names, rows[0].height * len(names))
        return dict(zip(names, results, strict=True))

    return batches.sum(job) if jobs else {}


def _summary(rows: Weighted, column: str, as_labels: bool = False) -> Summary:
    table, weights = rows
    series = table.column(column)
    summary = Summary(series.dtype, len(series), series.null_count())
    if summary.missing == summary.rows:
        return summary
    read = labels(table, column, series) if as_labels else reading(table, column, series)
    if read is None:
        return summary
    parts = {name: extractor.summarise(read, weights) for name, extractor in EXTRACTORS.items()}
    summary = replace(
        summary, extracted={name: part for name, part in parts.items() if part is not None}
    )
    if isinstance(read, Ordered):
        missing = int(np.isnan(read.numbers).sum())
        return replace(summary, missing=missing, numbers=Numbers.of(read, weights))
    return replace(summary, labels=LabelCounts.of(read, weights))


def _rows_of(values: pl.DataFrame, rows: Weighted, column: str) -> Floats:
    places = labels(rows[0], column).among(values)
    return np.bincount(places, rows[1], values.height + 1)[:-1].astype(np.float64)
