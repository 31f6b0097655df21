"""`describe_columns`: what truerate makes of each column."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from truerate.errors import listing
from truerate.files.load import load
from truerate.report.page import Bars, Page
from truerate.report.view import Section, View, counted, percent
from truerate.results.base import Record, Result, recorded
from truerate.tables.coding import code_column
from truerate.tables.table import unnamed, without_nan
from truerate.tables.yes_no import yes_no
from truerate.threads import spread

_TYPES = {
    pl.String: "text",
    pl.Categorical: "text",
    pl.Enum: "ordered",
    pl.Boolean: "yes/no",
    pl.Datetime: "timestamp",
}


@dataclass(frozen=True)
class Column(Record):
    column: str
    type: str
    missing: float
    """The share of the rows."""
    searched: bool
    role: str
    """The conditions that a search tries on it, or why it is set aside."""


@dataclass(frozen=True, repr=False)
class Columns(Result):
    rows: int
    columns: list[Column]

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame([own.to_dict() for own in self.columns])

    def page(self) -> Page:
        top = sorted(self.columns, key=lambda own: -own.missing)[:30]
        chart = Bars(
            "Missing", [own.column for own in top], {"missing": [own.missing for own in top]}
        )
        return Page("Columns", chart, [chart] if top[0].missing else [])

    def view(self) -> View:
        rows = [[own.column, own.type, percent(own.missing), own.role] for own in self.columns]
        searched = sum(own.searched for own in self.columns)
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
    table = load(data)
    steps = table.height * len(table.names)
    return Columns(
        table.height, spread(lambda name: _column(table.column(name)), table.names, steps)
    )


def _column(series: pl.Series) -> Column:
    dtype, coded = series.dtype, code_column(series, None)
    kind = "whole number" if dtype.is_integer() else "number" if dtype.is_numeric() else None
    kind = kind or _TYPES.get(dtype.base_type(), str(dtype.base_type()).lower())
    missing = without_nan(series).null_count() / len(series)
    if isinstance(coded, str):
        return Column(series.name, kind, missing, False, f"set aside: {coded}")
    feature, *parts = (own for own, _ in coded)
    if feature.roundness is None:
        role = f"{counted(feature.size, 'value')}: {listing(feature.values.head(3), 3)}" + ", …" * (
            feature.size > 3
        )
    else:
        role = f"ranges from {unnamed(series).min()!s} to {unnamed(series).max()!s}"
        role += "".join(f", {own.subject.words}" for own in parts)
    if feature.size == 2 and yes_no(series) is not None:
        role += "; could be the failure"
    return Column(series.name, kind, missing, True, role)
