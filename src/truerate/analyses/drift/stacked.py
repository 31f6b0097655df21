"""Stacks the reference and the current table into one, with each row's table as its outcome.

A search for segments with an unusual outcome then finds those that grew or shrank.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.batches.base import Batches, Joined, added
from truerate.data.float_widths import fits_float32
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
    missing: dict[str, Floats]
    """For each column, the reference's and the current rows without a value."""


class Stacked(Named):
    """Two tables with their columns matched by name. `vanished` and `new` are the others."""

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
        self.new = [name for name in after.names if name not in shared]
        self.vanished = [name for name in before.names if name not in self._current_names]
        self.names = (*before.names, *self.new)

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
        missing = {
            name: np.array([before[name].missing, after[name].missing], float) for name in columns
        }
        # Each table may number its rows from 1, which no longer looks like an id once they are
        # stacked.
        larger = after if sizes[1] > sizes[0] else before
        counters = [name for name in columns if is_counter(name, larger[name])]
        columns = [name for name in columns if name not in counters]
        types = {
            name: _common_type(name, before[name], after[name])
            for name in columns
            if before[name].dtype != after[name].dtype
            or _differ_in_width(before[name], after[name])
        }
        summaries = {
            name: added(before[name], after[name]) for name in columns if name not in types
        }
        if types:
            summaries |= first_look(Joined(tables(list(types), types)), types)
            batches = tables(columns, types)
        summaries = settled(Joined(batches), {name: summaries[name] for name in columns})
        rows = Joined([table.map(partial(_observed, side)) for side, table in enumerate(batches)])
        return Summarised(rows, summaries, sizes, counters, missing)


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


def _differ_in_width(*sides: Summary) -> bool:
    """Whether just one side's numbers were rounded to float32, whatever their type is now."""
    rounded, fits = [], []
    for side in sides:
        if not (side.dtype.is_numeric() and side.numbers):
            return False
        sketch = side.numbers.sketch
        fits.append(bool(fits_float32(sketch.values).all()))
        rounded.append(fits[-1] and (side.dtype == pl.Float32 or not sketch.whole))
    return any(rounded) and not all(fits)


def _common_type(name: str, *sides: Summary) -> pl.DataType:
    """One type for both. A column with no values has no type worth keeping."""
    types = [side.dtype for side in sides if side.missing < side.rows] or [pl.String()]
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in types):
        return pl.Float32() if _differ_in_width(*sides) else pl.Float64()
    if all(dtype in (pl.Date, pl.Datetime) for dtype in types):
        return pl.Datetime("us", getattr(types[0], "time_zone", None))
    if len(types) == 1 or all(map(is_text, types)):
        return types[0] if len(types) == 1 else pl.String()
    raise InputError(
        f'column "{name}" is {types[0]} in the reference but {types[1]} in the current table; give'
        " it one type, or exclude it"
    )
