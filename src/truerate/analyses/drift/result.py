"""The result of `find_drift`."""

import math
from dataclasses import dataclass

import polars as pl

from truerate.analyses.drift.columns import ColumnDrift
from truerate.analyses.segments.result import Segment, search_notes
from truerate.errors import listing
from truerate.report.page import Bars, Detail, Page
from truerate.report.view import Section, View, counted, number, p_value, percent
from truerate.results.base import Result, skipped_notes
from truerate.results.groups import shown

_MOST_CHARTS = 50
_GLOSSARY = (
    (
        "Distance",
        "Roughly the share of rows that would have to change for the two to match, less what"
        " noise gives.",
    ),
    ("Drifted", "The change is significant, and large enough to matter."),
    ("p", "The chance that noise alone would show this much change in any column or segment."),
    ("Growth", "A segment's share of the current rows over its share of the reference's."),
)
_SCHEMA = {
    "column": pl.String,
    "drifted": pl.Boolean,
    "distance": pl.Float64,
    "p_value": pl.Float64,
    "change": pl.String,
    "reference_missing": pl.Float64,
    "current_missing": pl.Float64,
}


@dataclass(frozen=True, repr=False)
class Drift(Result):
    drifted: bool
    """Whether a column drifted, or the segments together moved `min_shift` of the rows."""
    reference_rows: int
    current_rows: int
    columns: list[ColumnDrift]
    segments: list[Segment]
    """A segment's `value` is its share of the current rows over its share of the reference's."""
    skipped: dict[str, str]
    found: int
    more: bool
    exhaustive: bool
    _labels: list[str]
    _charts: dict[str, Bars]

    @property
    def alarming(self) -> bool:
        return self.drifted

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame(
            [[own[key] for key in _SCHEMA] for own in self.columns], _SCHEMA, orient="row"
        )

    def view(self) -> View:
        moved, total = (
            [own.column for own in self.columns if own.drifted],
            counted(len(self.columns), "column"),
        )
        if moved:
            headline = f"{len(moved):,} of {total} drifted: {listing(moved, 5)}."
        elif self.drifted:
            headline = "No single column drifted, but their combinations did."
        else:
            headline = f"No drift in {total}."
        places, notes = shown(len(self.columns))
        rows = [
            [
                own.column,
                "yes" if own.drifted else "no",
                f"{own.distance:.3f}",
                p_value(own.p_value),
                own.change,
            ]
            for own in (self.columns[place] for place in places)
        ]
        sections = [Section("", ["column", "drifted", "distance", "p", "change"], rows, prose=True)]
        if self.segments:
            rows = [
                [
                    label,
                    percent(own.reference_share),
                    percent(own.current_share),
                    _growth(own.value),
                    p_value(own.p_value),
                ]
                for label, own in zip(self._labels, self.segments, strict=True)
            ]
            header = ["segment", "reference", "current", "growth", "p"]
            sections.append(
                Section("Segments that grew or shrank most", header, rows, numbered=True)
            )
        notes += search_notes(
            self.found - len(self.segments), self.more, self.exhaustive, largest=False
        )
        context = (
            f"Reference: {counted(self.reference_rows, 'row')}. Current: {self.current_rows:,}."
        )
        return View(
            headline, context, sections, notes + skipped_notes(self.skipped, "Not compared")
        )

    def page(self) -> Page:
        charts = [self._charts[own.column] for own in self.columns[:_MOST_CHARTS] if own.drifted]
        top = self.columns[:_MOST_CHARTS]
        main = Bars(
            "Distance",
            [own.column for own in top],
            {"distance": [own.distance for own in top]},
            False,
        )
        details = [Detail(own.description, [], own.sql) for own in self.segments]
        return Page("Drift", main if top else None, charts, details, _GLOSSARY)


def _growth(ratio: float) -> str:
    return "new" if math.isinf(ratio) else f"{number(ratio)}×" if ratio else "gone"
