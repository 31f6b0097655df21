"""The result of a search."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from truerate.arrays import Bools
from truerate.errors import listing
from truerate.report.view import Section, View, counted, p_value, percent, rough_percent
from truerate.results.base import Record, Result, row_notes
from truerate.tables import sql
from truerate.tables.frames import load

_SCHEMA = {
    "description": pl.String,
    "sql": pl.String,
    "rows": pl.Int64,
    **dict.fromkeys(["value", "low", "high", "smoothed", "p_value"], pl.Float64),
    "failures": pl.Int64,
    "excess": pl.Float64,
}


@dataclass(frozen=True)
class Segment(Record):
    """Rows that stand out. The figures describe all the analysed rows that `sql` selects."""

    description: str
    sql: str
    """A WHERE condition in DuckDB's dialect."""
    rows: int
    value: float
    low: float
    high: float
    """With `low`, a 95% interval that allows for the segment's having been picked as extreme."""
    smoothed: float
    p_value: float
    """Corrected for every segment that the search could have named."""
    failures: int
    excess: float
    """Failures beyond those that the prior rate would give."""

    def mask(self, data: Any) -> Bools:
        """For each row of `data`, which may be new data, whether it is in the segment."""
        return sql.holds(load(data), self.sql, "segment")


@dataclass(frozen=True)
class FlaggedSegment(Segment):
    """A segment of a classifier's flags. Its rate, failures and excess are corrected."""

    counted: float
    """The share of its rows that were flagged."""
    tpr: float
    fpr: float
    """With `tpr`, measured inside the segment and smoothed toward the rates outside it."""
    labelled_rows: int


@dataclass(frozen=True, repr=False)
class Segments(Result):
    measure: str
    rows: int
    failures: int
    overall: float
    baseline: float | None
    strength: float
    segments: list[Segment]
    giveaways: list[Segment]
    """Conditions that all but restate the outcome. Their columns were left out of the search."""
    skipped: dict[str, str]
    found: int
    """How many segments were found, shown or not."""
    more: bool
    """Whether there are significant segments beyond those shown."""
    exhaustive: bool
    """False if some candidates were reached only by extending the best shorter ones."""
    covered_rows: int | None
    covered_failures: int | None
    """With `covered_rows`, what the shown segments hold together."""
    left_out: int
    null_conditions: int
    _lowest: bool
    _searched: bool
    _labels: list[str]
    classifier_faults: list[Segment] = field(default_factory=list)
    """With `labelled`: segments whose flags the classifier's errors there can explain."""
    counted: float | None = None
    tpr: float | None = None
    fpr: float | None = None

    def _keys(self) -> list[str]:
        of_flags = ("classifier_faults", "counted", "tpr", "fpr") * (self.counted is None)
        return [key for key in super()._keys() if key not in of_flags]

    @property
    def alarming(self) -> bool:
        return bool(self.segments or self.giveaways)

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame(
            [own.to_dict() for own in self.segments], None if self.segments else _SCHEMA
        )

    def view(self) -> View:
        sections = []
        if self.giveaways:
            title = "Giveaways: each all but restates the outcome (a leak, or the whole cause)"
            labels = [segment.description for segment in self.giveaways]
            sections.append(_section(title, labels, self.giveaways, numbered=False))
        if self.segments:
            title = "Segments, with those columns left out" if self.giveaways else ""
            sections.append(_section(title, self._labels, self.segments, numbered=True))
        if faults := self.classifier_faults:
            title = "Classifier faults: its errors there can explain the flags"
            sections.append(_section(title, [own.description for own in faults], faults, False))
        context = (
            f"{counted(self.failures, 'failure')} in {counted(self.rows, 'row')}:"
            f" {percent(self.overall)} overall"
            + ("" if self.baseline is None else f", against a baseline of {percent(self.baseline)}")
            + f". Smoothing strength: {counted(self.strength, 'row')}."
        )
        if self.counted is not None:
            context += (
                f" Rates are corrected: {percent(self.counted)} of the rows were flagged, at"
                " a TPR of"
                f" {percent(self.tpr)} and an FPR of {percent(self.fpr)}."
            )
        return View(self._headline(), context, sections, self._notes())

    def _headline(self) -> str:
        if not self._searched:
            return "Nothing stands out, but there was no column that could be searched."
        if not (self.failures or self.counted):
            return "Nothing stands out: there are no failures."
        if self.failures == self.rows and not self.segments:
            return "Nothing stands out: every row fails."
        if not self.segments:
            but = ["the giveaways"] * bool(self.giveaways)
            but += ["the classifier's faults"] * bool(self.classifier_faults)
            return f"Nothing stands out but {' and '.join(but)}." if but else "Nothing stands out."
        if self.covered_rows is None or self.covered_failures is None:
            return (
                f"The classifier's errors do not explain {counted(len(self.segments), 'segment')}."
            )
        held = "only " * self._lowest + rough_percent(self.covered_failures / self.failures)
        return (
            f"{counted(len(self.segments), 'segment')} hold{'s' * (len(self.segments) == 1)} {held}"
            f" of the failures in {rough_percent(self.covered_rows / self.rows)} of the rows."
        )

    def _notes(self) -> list[str]:
        notes = []
        if self.more:
            hidden = self.found - len(self.segments)
            notes.append(
                (f"{hidden:,} more found" if hidden else "There are more")
                + "; raise top to see them. The one with the largest excess is always listed."
            )
        if not self.exhaustive:
            notes.append(
                "Not exhaustive: the largest combinations were tried from the best parents."
            )
        by_reason = defaultdict(list)
        for column, reason in self.skipped.items():
            by_reason[reason].append(column)
        if by_reason:
            groups = (f"{listing(columns)} ({reason})" for reason, columns in by_reason.items())
            notes.append(f"Not searched: {'; '.join(groups)}.")
        return notes + row_notes(self.left_out, self.null_conditions)


def _section(title: str, labels: list[str], segments: list[Segment], numbered: bool) -> Section:
    header = ["segment", "rows", "failures", "rate", "95% interval", "smoothed", "excess", "p"]
    rows = [
        [
            label,
            f"{segment.rows:,}",
            f"{segment.failures:,}",
            percent(segment.value),
            f"{percent(segment.low)} – {percent(segment.high)}",
            percent(segment.smoothed),
            f"{segment.excess:+,.0f}",
            p_value(segment.p_value),
        ]
        for label, segment in zip(labels, segments, strict=True)
    ]
    for row, own in zip(rows, segments, strict=True):
        if isinstance(own, FlaggedSegment):
            header[2], header[5:] = "flagged", ["excess", "TPR", "FPR", "labels"]
            row[2], row[5:] = (
                percent(own.counted),
                [row[6], percent(own.tpr), percent(own.fpr), f"{own.labelled_rows:,}"],
            )
    return Section(title, header, rows, numbered)
