"""`describe_columns`: each column's type, missing share and role in a search for segments."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from truerate.data.load import load
from truerate.data.yes_no import yes_no
from truerate.errors import listing
from truerate.features.coding import coder
from truerate.features.extractors.spellings import AnySpelling
from truerate.features.feature import FEW_VALUES, Bins
from truerate.features.summaries import Summary, summarise
from truerate.report.page import Bars, Page
from truerate.report.view import Section, View, counted, percent
from truerate.results.base import Record, Result, recorded

_TYPES = {
    pl.String: "text",
    pl.Categorical: "text",
    pl.Enum: "ordered",
    pl.Boolean: "yes/no",
    pl.Datetime: "timestamp",
}


@dataclass(frozen=True)
class Column(Record):
    """How one column is read and searched."""

    column: str
    """Its name."""
    type: str
    """Its type in plain words, such as "whole number"."""
    missing: float
    """The share of the rows without a value."""
    searched: bool
    """Whether a search would use it."""
    role: str
    """The conditions that a search tries on it, or why it is set aside."""


@dataclass(frozen=True, repr=False)
class Columns(Result):
    """The result of `describe_columns`."""

    rows: int
    """The number of rows in the table."""
    columns: list[Column]
    """In the table's order."""

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame([column.to_dict() for column in self.columns])

    def page(self) -> Page:
        top = sorted(self.columns, key=lambda column: -column.missing)[:30]
        chart = Bars(
            "Missing",
            [column.column for column in top],
            {"missing": [column.missing for column in top]},
        )
        return Page("Columns", chart, [chart] if top[0].missing else [])

    def view(self) -> View:
        rows = [
            [column.column, column.type, percent(column.missing), column.role]
            for column in self.columns
        ]
        searched = sum(column.searched for column in self.columns)
        return View(
            f"{counted(self.rows, 'row')} and {counted(len(self.columns), 'column')}.",
            f"A search would use {searched:,} of them.",
            [Section("", ["column", "type", "missing", "role"], rows, prose=True)],
            [],
        )


@recorded
def describe_columns(data: Any) -> Columns:
    """Each column's type, missing share and role in a search.

    >>> describe_columns({"status": [200, 500, None, 200]}).columns[0].missing
    0.25
    """
    source = load(data)
    batches = source.select(source.names).batches(source.names).map(lambda table: (table, None))
    summaries = summarise(batches, source.names)
    return Columns(
        summaries[source.names[0]].rows,
        [_column(name, summary) for name, summary in summaries.items()],
    )


def _column(name: str, summary: Summary) -> Column:
    dtype, coded = summary.dtype, coder(name, summary)
    kind = "whole number" if dtype.is_integer() else "number" if dtype.is_numeric() else None
    kind = kind or _TYPES.get(dtype.base_type(), str(dtype.base_type()).lower())
    missing = summary.missing / summary.rows
    if isinstance(coded, str):
        return Column(name, kind, missing, False, f"set aside: {coded}")
    feature, *parts = coded.features
    if feature.roundness is None:
        role = counted(feature.size, "value")
        # Only a plain category's values are shown: a report must not pass on tokens or addresses.
        values = feature.values.drop_nulls().cast(pl.String)
        if feature.size <= FEW_VALUES and not values.str.contains(r"[@?=]|\S{25}").any():
            role += f": {listing(feature.values.head(3).drop_nulls(), 3)}" + (
                ", …" if feature.size > 3 else ""
            )
        if any(isinstance(part, AnySpelling) for part in parts):
            role += "; also without regard to letter case and outer spaces"
    else:
        least, most = feature.values[0], feature.values[-1]
        if isinstance(feature, Bins) and summary.numbers:
            least, most = (
                feature.number(end).words for end in (least, summary.numbers.sketch.largest)
            )
        role = f"ranges from {least} to {most}" + "".join(
            f", {part.subject.words}" for part in parts
        )
    if feature.size == 2 and not dtype.is_temporal() and yes_no(feature.values) is not None:
        role += "; could be the failure"
    return Column(name, kind, missing, True, role)
