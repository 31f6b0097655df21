"""Splits rows into the groups that some columns define."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.errors import InputError, first_line
from truerate.tables.distinct import distinct
from truerate.tables.table import Names, Table, unnamed


@dataclass(frozen=True)
class Grouping:
    keys: pl.DataFrame
    """One row a group, sorted. A missing value is a key like any other, and comes last."""
    group: Ints
    """The group of each row."""

    @property
    def size(self) -> int:
        return max(self.keys.height, 1)

    def sums(self, values: Floats) -> Floats:
        """Shape (numbers, rows) in, (numbers, groups) out."""
        return np.array([np.bincount(self.group, own, self.size) for own in values])


def group_rows(table: Table, by: Sequence[str]) -> Grouping:
    """Without `by`, all rows are one group."""
    if not by:
        return Grouping(pl.DataFrame(), np.zeros(table.height, np.int64))
    frame = table.frame(by)
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype == pl.Object:
            raise InputError(f'by: column "{name}" holds {dtype.base_type()} values, not labels')
    found = distinct(frame)
    return Grouping(found.values, found.position.astype(np.int64))


def group_together(
    tables: Mapping[str, Table], by: Sequence[str]
) -> tuple[pl.DataFrame, dict[str, Ints]]:
    """The keys of all the tables, and each table's groups.

    All rows of a table that lacks a `by` column are in one more group, after the last key.
    """
    if not by:
        return pl.DataFrame(), {name: np.zeros(t.height, np.int64) for name, t in tables.items()}
    own = {
        name: group_rows(table, table.resolve_all(by, "by"))
        for name, table in tables.items()
        if all(table.find(column) for column in by)
    }
    frames = [pl.DataFrame(dict(zip(by, found.keys, strict=True))) for found in own.values()]
    try:
        merged = distinct(pl.concat(frames, how="vertical_relaxed"))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"by: the tables' columns differ in type: {first_line(error)}") from error
    natural = distinct(pl.DataFrame([_padded(column) for column in merged.values]))
    order = np.argsort(natural.position, kind="stable")
    places = np.split(np.argsort(order)[merged.position], np.cumsum([len(f) for f in frames])[:-1])
    groups = {name: np.full(table.height, len(order)) for name, table in tables.items()}
    groups |= {name: place[own[name].group] for name, place in zip(own, places, strict=True)}
    return merged.values[order], groups


def _padded(column: pl.Series) -> pl.Series:
    """Text that sorts week "W9" before "W10", since each period is compared with the last."""
    if column.dtype != pl.String:
        return column
    padded = unnamed(column).str.replace_all(r"[0-9]+", "0" * 12 + "${0}")
    return padded.str.replace_all(r"0*([0-9]{13})", "${1}").alias(column.name)


def unit_codes(table: Table, unit: Names) -> tuple[Ints | None, list[str]]:
    """Each row's unit, and the columns that name it. A row with no unit is a unit by itself."""
    if not (columns := table.resolve_all(unit, "unit")):
        return None, []
    units = group_rows(table, columns)
    nameless = np.logical_and.reduce([own.is_null().to_numpy() for own in units.keys])[units.group]
    return np.where(nameless, units.size + np.cumsum(nameless) - 1, units.group), columns
