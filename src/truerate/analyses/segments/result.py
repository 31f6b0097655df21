"""The result of a search."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.segments import page as parts
from truerate.arrays import Bools
from truerate.data import sql
from truerate.data.load import load
from truerate.report.page import Page
from truerate.report.view import Intervals, Section, View, counted, p_value, percent, rough_percent
from truerate.results.base import Record, Result, optional, row_notes, skipped_notes
from truerate.results.wording import formatter, in_percent, mix_words, noun
from truerate.search.explain import Explanation

_GIVEAWAYS = "Giveaways: each all but restates the outcome (a leak, or the whole cause)"
_SCHEMA = {
    "description": pl.String,
    "sql": pl.String,
    "rows": pl.Int64,
    **dict.fromkeys(["value", "low", "high", "smoothed", "p_value"], pl.Float64),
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
    failures: int | None = optional()
    excess: float | None = optional()
    """The failures, or the total of a number, beyond what the prior would give."""
    over: list[str] | None = optional()
    under: list[str] | None = optional()
    shares: dict[str, float] | None = optional()
    """Of a mix: the categories that are over and under their usual shares, and their shares
    here."""
    counted: float | None = optional()
    tpr: float | None = optional()
    fpr: float | None = optional()
    labelled_rows: int | None = optional()
    """Of a classifier's flags: the share flagged, and its error rates here, smoothed."""
    reference_share: float | None = optional()
    current_share: float | None = optional()
    """In drift: the segment's share of each table."""

    def mask(self, data: Any) -> Bools:
        """For each row of `data`, which may be new data, whether it is in the segment."""
        source, condition = load(data), self.sql
        columns = sql.condition_columns(source, condition, "segment")
        batches = source.select(columns).batches(columns)
        return np.concatenate(batches.sum(lambda table: [sql.holds(table, condition, "segment")]))


def segments_frame(segments: list[Segment], empty: dict[str, Any]) -> pl.DataFrame:
    """`empty` holds the further columns that there would be."""
    if not segments:
        return pl.DataFrame(schema=_SCHEMA | empty)
    rows = [{key: own[key] for key in own.to_dict() if key != "shares"} for own in segments]
    return pl.DataFrame(rows, infer_schema_length=None)


@dataclass(frozen=True, repr=False, kw_only=True)
class Segments(Result):
    measure: str
    rows: int
    failures: int | None = optional()
    overall: Any
    """A number; for a mix, the share of each category."""
    baseline: float | None
    strength: float
    segments: list[Segment]
    giveaways: list[Segment]
    """Conditions that all but restate the outcome. Their columns were left out of the search."""
    classifier_faults: list[Segment] | None = optional()
    """With `labelled`: segments whose flags the classifier's errors there can explain."""
    counted: float | None = optional()
    tpr: float | None = optional()
    fpr: float | None = optional()
    skipped: dict[str, str]
    found: int
    """How many segments were found, shown or not."""
    more: bool
    """Whether there are significant segments beyond those shown."""
    exhaustive: bool
    """False if some candidates were reached only by extending the best shorter ones."""
    covered_rows: int | None = optional()
    covered_failures: int | None = optional()
    """With `covered_rows`, what the shown segments hold together."""
    left_out: int
    null_conditions: int
    _noun: str
    _lowest: bool
    _searched: bool
    _labels: list[str]
    _cases: float
    _stories: list[Explanation]

    @property
    def alarming(self) -> bool:
        return bool(self.segments or self.giveaways)

    def to_polars(self) -> pl.DataFrame:
        rates = {"failures": pl.Int64, "excess": pl.Float64}
        return segments_frame(self.segments, {} if self.failures is None else rates)

    def view(self) -> View:
        listed = {
            _GIVEAWAYS: self.giveaways,
            "Segments, with those columns left out" * bool(self.giveaways): self.segments,
            "Classifier faults: its errors there can explain the flags": self.classifier_faults,
        }
        sections = [
            self._section(title, segments) for title, segments in listed.items() if segments
        ]
        return View(self._headline(), self._context(), sections, self._notes())

    def page(self) -> Page:
        what, segments, charts = noun(self.measure), self.segments, []
        prior = (
            0.0
            if self.measure == "mix"
            else self.overall
            if self.baseline is None
            else self.baseline
        )
        if segments:
            usual = 0.0 if self.measure == "mix" else self.overall
            charts.append(parts.size_chart(segments, usual, self.measure, what))
        if self._stories and self.failures:
            charts.append(parts.coverage_chart(self._stories, self.failures, self._cases))
        if segments and segments[0].excess is not None:
            charts.append(parts.strength_chart(segments, prior, self.strength, self.measure, what))
        told = zip_longest(segments, self._stories)
        details = [parts.detail(segment, story, self.measure, what) for segment, story in told]
        main = self._section("", segments or self.giveaways).chart if self.alarming else None
        return Page("Segments", main, charts, details, parts.GLOSSARY)

    def _headline(self) -> str:
        if not self._searched:
            return "Nothing stands out, but there was no column that could be searched."
        if not self.segments:
            but = ["the giveaways"] * bool(self.giveaways)
            but += ["the classifier's faults"] * bool(self.classifier_faults)
            if self.measure == "rate" and not but and self.failures in (0, self.rows):
                why = "every row fails" if self.failures else "there are no failures"
                return f"Nothing stands out: {why}."
            return f"Nothing stands out but {' and '.join(but)}." if but else "Nothing stands out."
        segments, one = counted(len(self.segments), "segment"), len(self.segments) == 1
        if self.covered_rows is None:
            return f"The classifier's errors do not explain {segments}."
        rows = f"{rough_percent(self.covered_rows / self.rows)} of the rows"
        if self.measure == "rate" and self.failures and self.covered_failures is not None:
            held = "only " * self._lowest + rough_percent(self.covered_failures / self.failures)
            return f"{segments} hold{'s' * one} {held} of the failures in {rows}."
        opening = f"{segments}, with {rows}, stand{'s' * one} out."
        if self.measure == "mix":
            return opening
        first, show = self.segments[0], formatter(self.measure)
        where = "There" if one else "In the first"
        return (
            f"{opening} {where}, {self._noun} is {show(first.value)}, against {show(self.overall)}."
        )

    def _context(self) -> str:
        show, text = formatter(self.measure), counted(self.rows, "row")
        if self.measure == "rate" and self.failures is not None:
            text = f"{counted(self.failures, 'failure')} in {text}: {show(self.overall)} overall"
        elif self.measure != "mix":
            text += f"; {self._noun} is {show(self.overall)} overall"
        text += "" if self.baseline is None else f", against a baseline of {show(self.baseline)}"
        text += f". Smoothing strength: {counted(self.strength, 'row')}."
        if self.counted is not None:
            text += (
                f" Rates are corrected: {percent(self.counted)} of the rows were flagged, at a TPR"
                f" of {percent(self.tpr)} and an FPR of {percent(self.fpr)}."
            )
        return text

    def _notes(self) -> list[str]:
        notes = search_notes(self.found - len(self.segments), self.more, self.exhaustive)
        return notes + skipped_notes(self.skipped) + row_notes(self.left_out, self.null_conditions)

    def _section(self, title: str, segments: list[Segment]) -> Section:
        numbered = segments is self.segments
        labels = self._labels if numbered else [segment.description for segment in segments]
        cells = [self._cells(segment) for segment in segments]
        rows = [[label, *own.values()] for label, own in zip(labels, cells, strict=True)]
        is_mix, points = (
            self.measure == "mix",
            [(s.value, s.smoothed, s.low, s.high) for s in segments],
        )
        names, usual = (noun(self.measure), "smoothed"), None if is_mix else self.overall
        chart = Intervals("Segments", labels, points, names, usual, in_percent(self.measure))
        return Section(title, ["segment", *cells[0]], rows, numbered, is_mix, chart)

    def _cells(self, segment: Segment) -> dict[str, str]:
        show, cells = formatter(self.measure), {"rows": f"{segment.rows:,}"}
        if segment.counted is not None:
            cells["flagged"] = percent(segment.counted)
        elif segment.failures is not None:
            cells["failures" if self.measure == "rate" else "errors"] = f"{segment.failures:,}"
        cells[noun(self.measure)] = show(segment.value)
        cells["95% interval"] = f"{show(segment.low)} – {show(segment.high)}"
        if segment.counted is None:
            cells["smoothed"] = show(segment.smoothed)
        if segment.excess is not None:
            whole = segment.failures is not None or abs(segment.excess) >= 100
            cells["excess"] = f"{segment.excess:+,.0f}" if whole else f"{segment.excess:+.3g}"
        if segment.counted is not None:
            errors = {"TPR": percent(segment.tpr), "FPR": percent(segment.fpr)}
            return cells | errors | {"labels": f"{segment.labelled_rows:,}"}
        cells["p"] = p_value(segment.p_value)
        if segment.shares is not None:
            cells["over, under (usual share)"] = mix_words(segment.shares, self.overall)
        return cells


def search_notes(hidden: int, more: bool, exhaustive: bool, largest: bool = True) -> list[str]:
    notes = []
    if more:
        notes.append(
            (f"{hidden:,} more found" if hidden else "There are more")
            + "; raise top to see them."
            + " The one with the largest excess is always listed." * largest
        )
    if not exhaustive:
        notes.append("Not exhaustive: the largest combinations were tried from the best parents.")
    return notes
