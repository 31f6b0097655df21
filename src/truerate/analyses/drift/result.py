"""`Drift`, the result of `find_drift`, and how it is shown."""

import math
from dataclasses import dataclass

import polars as pl

from truerate.analyses.drift.columns import ColumnDrift
from truerate.analyses.segments.result import search_notes
from truerate.errors import listing
from truerate.report.page import Bars, Detail, Page
from truerate.report.view import Section, View, counted, number, p_value, percent
from truerate.results.base import Result, skipped_notes
from truerate.results.groups import shown
from truerate.search.segment import Segment

_MOST_CHARTS = 50
"""The most columns that a report draws, to bound its size."""
_GLOSSARY = (
    (
        "Distance",
        "Roughly the share of rows that would have to change for the two to match, less what"
        " noise gives.",
    ),
    (
        "Drifted",
        "The change is significant, and large: by its distance, or since a rare part doubled or"
        " halved.",
    ),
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
    """The columns and segments in which the current table differs from the reference."""

    drifted: bool
    """Whether a column drifted, or the segments together moved `min_shift` of the rows."""
    reference_rows: int
    """The number of rows in the reference."""
    current_rows: int
    """The number of rows in the current table."""
    columns: list[ColumnDrift]
    """Each column that was compared, drifted or not."""
    segments: list[Segment]
    """A segment's `value` is its share of the current rows over its share of the reference's."""
    skipped: dict[str, str]
    """The reason for each column that was not compared."""
    found: int
    """How many segments were found, including those that are not listed."""
    more: bool
    """Whether there are more segments than `top` let it list."""
    exhaustive: bool
    """False if the largest combinations of conditions were tried only from the best parents."""
    _labels: list[str]
    _charts: dict[str, Bars]

    @property
    def alarming(self) -> bool:
        """A comparison of no column shows nothing, so it does not pass either."""
        return self.drifted or not self.columns

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame(
            [[column[key] for key in _SCHEMA] for column in self.columns], _SCHEMA, orient="row"
        )

    def view(self) -> View:
        moved, total = (
            [column.column for column in self.columns if column.drifted],
            counted(len(self.columns), "column"),
        )
        if moved:
            headline = f"{len(moved):,} of {total} drifted: {listing(moved, 5)}."
        elif self.drifted:
            headline = "No single column drifted, but their combinations did."
        elif not self.columns:
            headline = "No column could be compared."
        else:
            headline = f"No drift in {total}."
        places, notes = shown(len(self.columns))
        rows = [
            [
                column.column,
                "yes" if column.drifted else "no",
                f"{column.distance:.3f}",
                p_value(column.p_value),
                column.change,
            ]
            for column in (self.columns[place] for place in places)
        ]
        sections = [Section("", ["column", "drifted", "distance", "p", "change"], rows, prose=True)]
        if self.segments:
            rows = [
                [
                    label,
                    percent(segment.reference_share),
                    percent(segment.current_share),
                    _growth(segment.value),
                    p_value(segment.p_value),
                ]
                for label, segment in zip(self._labels, self.segments, strict=True)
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
        names = [column.column for column in self.columns[:_MOST_CHARTS]]
        charts = [self._charts[name] for name in names if name in self._charts]
        top = self.columns[:_MOST_CHARTS]
        main = Bars(
            "Distance",
            [column.column for column in top],
            {"distance": [column.distance for column in top]},
            False,
        )
        details = [Detail(segment.description, [], segment.sql) for segment in self.segments]
        return Page("Drift", main if top else None, charts, details, _GLOSSARY)


def _growth(ratio: float) -> str:
    return "new" if math.isinf(ratio) else f"{number(ratio)}×" if ratio else "gone"
