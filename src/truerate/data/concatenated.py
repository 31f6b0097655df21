"""An earlier table and then a later one, as one table with a column that tells them apart."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial

import polars as pl

from truerate.batches.base import Batches, Joined
from truerate.data.source import Data
from truerate.data.table import Table, is_text, unnamed
from truerate.errors import InputError, listing

IS_LATER = "\0later"


class Concatenated(Data):
    """It has the later table's columns that the earlier one has too, and `IS_LATER`."""

    def __init__(self, earlier: Data, later: Data) -> None:
        twins = {name: twin for name in later.names if (twin := earlier.find(name)) is not None}
        if not twins:
            raise InputError(
                f"the tables have no column in common: the reference has {listing(earlier.names)},"
                f" and the data {listing(later.names)}"
            )
        self.lone = [name for name in later.names if name not in twins]
        self.names = tuple(twins)
        self._sides = [(earlier, twins), (later, {name: name for name in twins})]
        self._types: dict[str, pl.DataType | None] = {}

    def resolve(self, name: object, argument: str) -> str:
        later = self._sides[1][0]
        if self.find(name) is None and later.find(name) in self.lone:
            raise InputError(
                f'{argument}: column "{name}" is in the data but not in the reference, which has'
                f" {listing(self._sides[0][0].names)}"
            )
        return super().resolve(name, argument)

    def select(self, columns: Iterable[str]) -> "Concatenated":
        names, selected = [name for name in columns if name != IS_LATER], copy(self)
        selected._sides = [
            (data.select(spelling[name] for name in names), spelling)
            for data, spelling in self._sides
        ]
        return selected

    def batches(self, columns: Iterable[str]) -> Batches[Table]:
        names = [name for name in columns if name != IS_LATER]
        if unknown := [name for name in names if name not in self._types]:
            types = (
                data.batches(spelling[name] for name in unknown).sum(
                    partial(_types, spelling, unknown), bool
                )[0]
                for data, spelling in self._sides
            )
            self._types.update(zip(unknown, map(_alike, unknown, *types), strict=True))
        return Joined(
            [
                data.batches(spelling[name] for name in names).map(
                    partial(_as_side, spelling, dict(self._types), bool(side))
                )
                for side, (data, spelling) in enumerate(self._sides)
            ]
        )


def _types(spelling: Mapping[str, str], names: list[str], table: Table) -> list[list[pl.DataType]]:
    columns = (table.column(spelling[name]) for name in names)
    return [
        [pl.Null() if column.null_count() == len(column) else column.dtype for column in columns]
    ]


def _alike(name: str, *types: pl.DataType) -> pl.DataType | None:
    """The type to cast both to, if they differ. A column with no values has none worth keeping."""
    known = [dtype for dtype in types if dtype != pl.Null]
    if len(known) < 2 or known[0] == known[1]:
        return known[0] if len(known) == 1 else None
    if pl.Float32 in known and all(dtype.is_float() for dtype in known):
        return pl.Float32()
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in known):
        return (
            pl.Float64()
            if any(dtype.is_float() or dtype.is_decimal() for dtype in known)
            else pl.Int64()
        )
    if all(dtype in (pl.Date, pl.Datetime) for dtype in known):
        return pl.Datetime("us", getattr(known[1], "time_zone", None))
    if all(map(is_text, known)):
        return pl.String()
    raise InputError(
        f'column "{name}" is {known[0]} in the reference but {known[1]} in the data;'
        " give it one type, or exclude it"
    )


def _as_side(
    spelling: Mapping[str, str], types: Mapping[str, pl.DataType | None], later: bool, table: Table
) -> Table:
    def column(name: str) -> pl.Series:
        if name == IS_LATER:
            return pl.repeat(later, table.height, eager=True)
        values, dtype = unnamed(table.column(spelling[name])), types.get(name)
        return (values if dtype is None else values.cast(dtype, strict=False)).alias(name)

    return replace(table, names=tuple(spelling), column=column, pick=None)
