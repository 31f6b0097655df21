"""The reference's rows and then the current ones, as one table."""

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
    rows: Batches[Observed]
    """Their value is 1 in the current table."""
    summaries: dict[str, Summary]
    sizes: tuple[int, int]
    counters: list[str]
    """The columns that number the rows. They have no summary."""


class Stacked(Named):
    def __init__(self, before: Data, after: Data) -> None:
        self._sides = before, after
        self._twins = {
            name: twin for name in before.names if (twin := after.find(name)) is not None
        }
        if not self._twins:
            raise InputError(
                f"the tables have no column in common: the reference has {listing(before.names)},"
                f" and the current one {listing(after.names)}"
            )
        shared = set(self._twins.values())
        new = [name for name in after.names if name not in shared]
        self.names = (*before.names, *new)
        self.lone = {n: "only in the reference" for n in before.names if n not in self._twins}
        self.lone |= dict.fromkeys(new, "only in the current table")

    def summarise(self, columns: list[str]) -> Summarised:
        read = columns or [next(iter(self._twins))]
        spellings = [{name: name for name in read}, {name: self._twins[name] for name in read}]
        sides = [
            data.select(own.values()) for data, own in zip(self._sides, spellings, strict=True)
        ]

        def tables(names: list[str], types: Mapping[str, pl.DataType]) -> list[Batches[Weighted]]:
            return [
                data.batches(own[name] for name in names).map(partial(_as_stacked, own, types))
                for data, own in zip(sides, spellings, strict=True)
            ]

        batches = tables(read, {})
        before, after = (first_look(own, read) for own in batches)
        sizes = before[read[0]].rows, after[read[0]].rows
        # Each table may number its rows from 1, which no longer looks like an id once they are
        # stacked.
        larger = after if sizes[1] > sizes[0] else before
        counters = [name for name in columns if is_counter(name, larger[name])]
        columns = [name for name in columns if name not in counters]
        types = {
            name: _alike(name, before[name], after[name])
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
        rows = Joined([own.map(partial(_observed, side)) for side, own in enumerate(batches)])
        return Summarised(rows, summaries, sizes, counters)


def _as_stacked(
    spelling: Mapping[str, str], types: Mapping[str, pl.DataType], table: Table
) -> Weighted:
    def column(name: str) -> pl.Series:
        own = unnamed(table.column(spelling[name]))
        return (own.cast(types[name], strict=False) if name in types else own).alias(name)

    return Table(tuple(spelling), table.height, column, None), None


def _observed(side: int, rows: Weighted) -> Observed:
    return Observed(rows[0], np.full((1, rows[0].height), float(side)))


def _alike(name: str, *sides: Summary) -> pl.DataType:
    """One type for both. A column with no values has no type worth keeping."""
    types = [own.dtype for own in sides if own.missing < own.rows] or [pl.String()]
    if all(own.is_numeric() or own == pl.Boolean for own in types):
        return pl.Float64()
    if all(own in (pl.Date, pl.Datetime) for own in types):
        return pl.Datetime("us", getattr(types[0], "time_zone", None))
    if len(types) == 1 or all(map(is_text, types)):
        return types[0] if len(types) == 1 else pl.String()
    raise InputError(
        f'column "{name}" is {types[0]} in the reference but {types[1]} in the current table; give'
        " it one type, or exclude it"
    )
