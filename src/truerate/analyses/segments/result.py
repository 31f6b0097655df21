"""The result of `find_segments` and `find_weak_spots`."""

import os
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import polars as pl

from truerate.analyses.segments import page as parts
from truerate.analyses.segments.diagnosis import (
    DIAGNOSIS_NOTE,
    WeakSpot,
    diagnosis_cell,
    diagnosis_summary,
)
from truerate.errors import listing
from truerate.measures.estimate import Totals
from truerate.measures.wording import Wording
from truerate.report.page import Page
from truerate.report.rows import write_rows
from truerate.report.view import Intervals, Section, View, counted, p_value
from truerate.results.base import Result, optional, row_notes, skipped_notes
from truerate.results.definition import definition_words
from truerate.search.explain import Explanation
from truerate.search.segment import LEADING_KEYS, Segment
from truerate.threads.forks import fork_safe

_GIVEAWAYS = "Giveaways: each all but restates the outcome (a leak, or the whole cause)"
_TYPES = {"description": pl.String, "sql": pl.String, "rows": pl.Int64, "failures": pl.Int64}


@dataclass(frozen=True, repr=False, kw_only=True)
class Segments(Result):
    """The segments that stand out, and what was searched."""

    measure: str
    """What `value` is: "rate", "exposure", "ratio", "mean", "mix", or a model's metric."""
    definition: dict[str, str] = field(default_factory=dict)
    """What was counted: `failure` and the like, as they were given."""
    rows: int
    failures: int | None = optional()
    exposure: float | None = optional()
    expected: float | None = optional()
    """With `rows`, `failures` and `exposure`: the totals of all the analysed rows."""
    overall: Any
    """The value on the whole table: a number or, for a mix, the share of each category."""
    overall_without_giveaways: float | None = optional()
    """The value outside the giveaways' rows, if some segments stand out only from that."""
    old_overall: float | None = optional()
    difference: float | None = optional()
    difference_low: float | None = optional()
    difference_high: float | None = optional()
    """With `against`: the old model's value, and `overall` less that, with its 95% interval."""
    baseline: float | None
    beyond_target: bool | None = optional()
    """Whether the table as a whole is significantly beyond its `baseline` or `expected`, is
    miscalibrated, or has a worse value than the old model's."""
    strength: float
    """The prior's weight in the smoothed values, in rows."""
    segments: list[Segment]
    """Worst first."""
    giveaways: list[Segment]
    """Conditions that all but restate the outcome: each is a leak, or the whole cause."""
    classifier_faults: list[Segment] | None = optional()
    """With `labelled`: segments whose flags the classifier's errors there can explain."""
    counted: float | None = optional()
    tpr: float | None = optional()
    fpr: float | None = optional()
    """With `labelled`: the share of all rows that was flagged, and the classifier's error rates."""
    skipped: dict[str, str]
    """The columns that were not searched, each with the reason."""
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
    """The rows that lack a value which the measure needs."""
    null_conditions: int
    """The rows in which the failure's condition was NULL, which is no failure."""
    _wording: Wording
    _searched: bool
    _labels: list[str]
    _intersections: bool
    _explanations: list[Explanation]
    _effect: float = 1.0
    """The design effect of the whole table's value."""
    _whole_table: str = ""
    """A sentence on the whole table, if the measure has its own."""

    @property
    def alarming(self) -> bool:
        return bool(self.segments or self.giveaways or self.beyond_target)

    def to_polars(self) -> pl.DataFrame:
        """The segments and then the giveaways, which the last column tells apart."""
        if not (self.segments or self.giveaways):
            keys = LEADING_KEYS if self.failures is None else (*LEADING_KEYS, "failures", "excess")
            schema = {key: _TYPES.get(key, pl.Float64) for key in keys}
            return pl.DataFrame(schema=schema | {"giveaway": pl.Boolean})
        rows = [
            {key: segment[key] for key in segment.to_dict() if key != "shares"} | {"giveaway": flag}
            for flag, listed in ((False, self.segments), (True, self.giveaways))
            for segment in listed
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    @fork_safe
    def write_rows(
        self, data: Any, path: str | os.PathLike[str], *, where: str | None = None
    ) -> int:
        """Write the rows of `data` in the segments and giveaways, and return how many there are.

        `path` ends in .csv or .parquet. A first column, `segment`, has the description, and a row
        is written once for each segment that it is in. Give the search's `where` again.
        """
        listed = [(found.description, found.sql) for found in (*self.segments, *self.giveaways)]
        return write_rows(data, path, listed, where)

    def view(self) -> View:
        listed = {
            _GIVEAWAYS: self.giveaways,
            "Other segments" if self.giveaways else "": self.segments,
            "Classifier faults: its errors there can explain the flags": self.classifier_faults,
        }
        sections = [
            self._section(title, segments) for title, segments in listed.items() if segments
        ]
        headline = self._headline() + diagnosis_summary(self._diagnosed)
        if self._whole_table:
            headline = f"{self._whole_table} {headline}"
        elif self.beyond_target:
            side = "beats" if self._wording.lowest else "misses"
            bar = "expectation" if self.baseline is None else "baseline"
            headline = f"The table as a whole {side} its {bar}. {headline}"
        return View(headline, self._context(), sections, self._notes())

    def page(self) -> Page:
        segments, wording, charts = self.segments, self._wording, []
        usual = wording.reference(self.overall) or 0.0
        if segments:
            charts.append(parts.size_chart(segments, usual, wording))
        if self._explanations and self.failures:
            charts.append(parts.coverage_chart(self._explanations, self._totals))
        if segments and segments[0].excess is not None:
            prior = wording.reference(self.overall if self.baseline is None else self.baseline)
            charts.append(parts.strength_chart(segments, prior or 0.0, self.strength, wording))
        explained = zip_longest(segments, self._explanations)
        details = [
            parts.detail(segment, explanation, wording) for segment, explanation in explained
        ]
        shown = segments or self.giveaways
        main = self._section("", shown).chart if shown else None
        return Page("Segments", main, charts, details, parts.GLOSSARY)

    @property
    def _totals(self) -> Totals:
        return Totals(self.rows, self.failures, self.exposure, self.expected)

    @property
    def _diagnosed(self) -> list[WeakSpot]:
        """The segments whose diagnosis adds to what the search found."""
        spots = [segment for segment in self.segments if isinstance(segment, WeakSpot)]
        return [spot for spot in spots if spot.diagnosis and self.measure != "calibration"]

    def _headline(self) -> str:
        if not self._searched:
            return "Nothing stands out, but there was no column that could be searched."
        if self.giveaways and self.overall_without_giveaways is not None:
            named = listing((giveaway.description for giveaway in self.giveaways), 2)
            verb = "stands" if len(self.segments) == 1 else "stand"
            others = counted(len(self.segments), "segment")
            return f"Nearly all failures have {named}. Beside that, {others} {verb} out."
        if self.segments:
            covered = Totals(self.covered_rows or 0, self.covered_failures)
            return self._wording.headline(
                len(self.segments), self.segments[0], covered, self._totals, self.overall
            )
        beside = {
            "the giveaways": self.giveaways,
            "the classifier's faults": self.classifier_faults,
        }
        if but := [words for words, listed in beside.items() if listed]:
            return f"Nothing stands out but {' and '.join(but)}."
        why = self._wording.why_nothing(self._totals)
        return f"Nothing stands out: {why}." if why else "Nothing stands out."

    def _context(self) -> str:
        text = definition_words(self.definition) + self._wording.summary(self._totals, self.overall)
        if self.baseline is not None:
            text += f", against a baseline of {self._wording.show(self.baseline)}"
        return (
            f"{text}. Smoothing strength: {counted(self.strength, 'row')}.{self._wording.footnote}"
        )

    def _notes(self) -> list[str]:
        notes = search_notes(self.found - len(self.segments), self.more, self.exhaustive)
        if self._diagnosed:
            notes.append(DIAGNOSIS_NOTE)
        if self._intersections and self._wording.has_drivers:
            notes.append(
                "Several segments are intersections of the same few conditions. To see each"
                " condition's own effect, use truerate drivers (find_drivers)."
            )
        if (usual := self.overall_without_giveaways) is not None:
            notes.append(
                f"Outside the rows that nearly always fail, the {self._wording.noun} is"
                f" {self._wording.show(usual)}. Some segments stand out only from that."
            )
        return notes + skipped_notes(self.skipped) + row_notes(self.left_out, self.null_conditions)

    def _section(self, title: str, segments: list[Segment]) -> Section:
        numbered, wording = segments is self.segments, self._wording
        labels = self._labels if numbered else [segment.description for segment in segments]
        remarks = [
            wording.remarks(segment, self.overall) | diagnosis_cell(segment) for segment in segments
        ]
        cells = [
            wording.cells(segment) | {"p": p_value(segment.p_value)} | words
            for segment, words in zip(segments, remarks, strict=True)
        ]
        rows = [[label, *row.values()] for label, row in zip(labels, cells, strict=True)]
        chart = Intervals(
            "Segments",
            labels,
            [wording.point(segment) for segment in segments],
            (wording.axis.noun, "smoothed"),
            wording.reference(self.overall),
            wording.axis.in_percent,
        )
        return Section(title, ["segment", *cells[0]], rows, numbered, bool(remarks[0]), chart)


def search_notes(hidden: int, more: bool, exhaustive: bool, largest: bool = True) -> list[str]:
    """`largest` says that the list always has the segment with the largest excess."""
    notes = []
    if more:
        opening = f"{hidden:,} more found" if hidden else "There are more"
        promise = " The one with the largest excess is always listed." if largest else ""
        notes.append(f"{opening}; raise top to see them.{promise}")
    if not exhaustive:
        notes.append("Not exhaustive: the largest combinations were tried from the best parents.")
    return notes
