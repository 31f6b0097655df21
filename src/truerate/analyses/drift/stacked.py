"""Stacks the reference and the current table into one, with each row's table as its outcome.

A search for segments with an unusual outcome then finds those that grew or shrank.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.batches.base import Batches, Joined, added
from truerate.data.source import Data
from truerate.data.table import Named, Table, is_text, unnamed
from truerate.errors import InputError, listing
from truerate.features.coding import is_counter
from truerate.features.summaries import Summary, Weighted, first_look, settled
from truerate.outcomes.observations import Observed


class Summarised(NamedTuple):
    """The stacked rows, and a summary of each column over both tables."""

    rows: Batches[Observed]
    """Their outcome is 0 in the reference and 1 in the current table."""
    summaries: dict[str, Summary]
    sizes: tuple[int, int]
    """The numbers of reference and current rows."""
    counters: list[str]
    """The columns that number the rows. They have no summary."""


class Stacked(Named):
    """Two tables with their columns matched by name. `lone` describes the unmatched columns."""

    def __init__(self, before: Data, after: Data) -> None:
        self._sides = before, after
        self._current_names = {
            name: match for name in before.names if (match := after.find(name)) is not None
        }
        if not self._current_names:
            raise InputError(
                f"the tables have no column in common: the reference has {listing(before.names)},"
                f" and the current one {listing(after.names)}"
            )
        shared = set(self._current_names.values())
        new = [name for name in after.names if name not in shared]
        self.names = (*before.names, *new)
        self.lone = {
            n: "only in the reference" for n in before.names if n not in self._current_names
        }
        self.lone |= dict.fromkeys(new, "only in the current table")

    def summarise(self, columns: list[str]) -> Summarised:
        """Reads these columns from both tables, cast to one type where their types differ."""
        read = columns or [next(iter(self._current_names))]
        spellings = [
            {name: name for name in read},
            {name: self._current_names[name] for name in read},
        ]
        sides = [
            data.select(spelling.values())
            for data, spelling in zip(self._sides, spellings, strict=True)
        ]

        def tables(names: list[str], types: Mapping[str, pl.DataType]) -> list[Batches[Weighted]]:
            return [
                data.batches(spelling[name] for name in names).map(
                    partial(_as_stacked, spelling, types)
                )
                for data, spelling in zip(sides, spellings, strict=True)
            ]

        batches = tables(read, {})
        before, after = (first_look(table, read) for table in batches)
        sizes = before[read[0]].rows, after[read[0]].rows
        # Each table may number its rows from 1, which no longer looks like an id once they are
        # stacked.
        larger = after if sizes[1] > sizes[0] else before
        counters = [name for name in columns if is_counter(name, larger[name])]
        columns = [name for name in columns if name not in counters]
        types = {
            name: _common_type(name, before[name], after[name])
            for name in columns
            if before[name].dtype != after[name].dtype
        }
        summaries = {
            name: added(before[name], after[name]) for name in columns if name not in types
        }
        if types:
            summaries |= first_look(Joined(tables(list(types), types)), types)
            batches = tables(columns, types)
        summaries = settled(Joined(batches), {name: summaries[name] for name in columns})
        rows = Joined([table.map(partial(_observed, side)) for side, table in enumerate(batches)])
        return Summarised(rows, summaries, sizes, counters)


def _as_stacked(
    spelling: Mapping[str, str], types: Mapping[str, pl.DataType], table: Table
) -> Weighted:
    """A batch with the reference's column names and the common types."""

    def column(name: str) -> pl.Series:
        values = unnamed(table.column(spelling[name]))
        return (values.cast(types[name], strict=False) if name in types else values).alias(name)

    return Table(tuple(spelling), table.height, column, None), None


def _observed(side: int, rows: Weighted) -> Observed:
    return Observed(rows[0], np.full((1, rows[0].height), float(side)))


def _common_type(name: str, *sides: Summary) -> pl.DataType:
    """One type for both. A column with no values has no type worth keeping."""
    types = [side.dtype for side in sides if side.missing < side.rows] or [pl.String()]
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in types):
        return pl.Float64()
    if all(dtype in (pl.Date, pl.Datetime) for dtype in types):
        return pl.Datetime("us", getattr(types[0], "time_zone", None))
    if len(types) == 1 or all(map(is_text, types)):
        return types[0] if len(types) == 1 else pl.String()
    raise InputError(
        f'column "{name}" is {types[0]} in the reference but {types[1]} in the current table; give'
        " it one type, or exclude it"
    )
