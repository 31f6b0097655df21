"""Finds the distinct combinations of some columns' values, and each row's group among them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from truerate.arrays import Ints
from truerate.batches.base import Batches
from truerate.data.distinct import Distinct, distinct, numbered, sort_order
from truerate.data.source import changed_meanwhile
from truerate.data.table import Table, folded, is_text, loosely, twins, unnamed
from truerate.errors import InputError, first_line, listing
from truerate.notes import note

MAX_GROUPS = 10_000_000
"""The keys of all groups are held in memory, so their number is limited."""

Respellings = dict[int, dict[str, str]]
"""By the place of a column: its values that the keys spell differently."""


@dataclass(frozen=True)
class Grouping:
    keys: pl.DataFrame
    """One row a group, sorted. A missing value is a key like any other, and comes last."""
    columns: Sequence[str] | None
    """As this table spells them. If it lacks one, all its rows are in a group after the last
    key."""
    respellings: Respellings = field(default_factory=dict)

    @property
    def size(self) -> int:
        return max(self.keys.height, 1)

    def place(self, table: Table) -> Ints:
        """The group of each row. Without columns, all rows are one group."""
        if not self.columns:
            return np.full(table.height, self.keys.height, np.min_scalar_type(self.keys.height))
        found = _found(table, self.columns, "by")
        places = replace(found, values=_respelled(found.values, self.respellings)).among(self.keys)
        if places.max() == self.keys.height:
            raise changed_meanwhile()
        return places


@dataclass(frozen=True)
class _Keys:
    frame: pl.DataFrame
    argument: str

    def __post_init__(self) -> None:
        if self.frame.height > MAX_GROUPS:
            raise InputError(f"{self.argument} has over {MAX_GROUPS:,} different values, the limit")

    def __add__(self, other: "_Keys") -> "_Keys":
        return _Keys(numbered(pl.concat([self.frame, other.frame])).values, self.argument)


def find_groups(tables: Batches[Table], columns: Sequence[str], argument: str = "by") -> Grouping:
    """The groups that these columns define, in one pass. Errors name the user's `argument`."""
    if not columns:
        return Grouping(pl.DataFrame(), [])
    keys = tables.sum(lambda table: _Keys(_found(table, columns, argument).values, argument)).frame
    return Grouping(keys[sort_order(keys)], columns)


def group_together(
    tables: Mapping[str, tuple[Batches[Table], Sequence[str] | None]], by: Sequence[str]
) -> dict[str, Grouping]:
    """Groups several tables by one set of keys, spelled as in the table named "new".

    Each table comes with its names for the columns `by`, or None if it lacks them.
    """
    if not by:
        return dict.fromkeys(tables, Grouping(pl.DataFrame(), []))
    table_keys = {
        name: pl.DataFrame(dict(zip(by, find_groups(batches, columns).keys, strict=True)))
        for name, (batches, columns) in tables.items()
        if columns
    }
    for column in table_keys["new"]:
        _note_twins(column)
    respelled = {name: _respellings(frame, table_keys["new"]) for name, frame in table_keys.items()}
    frames = [_respelled(frame, respelled[name]) for name, frame in table_keys.items()]
    try:
        keys = (
            frames[0]
            if len(frames) == 1
            else distinct(pl.concat(frames, how="vertical_relaxed")).values
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"by: the tables' columns differ in type: {first_line(error)}") from error
    natural = distinct(pl.DataFrame([_padded(column) for column in keys]))
    keys = keys[np.argsort(natural.position, kind="stable")]
    return {
        name: Grouping(keys, columns, respelled.get(name, {}))
        for name, (_, columns) in tables.items()
    }


def _note_twins(keys: pl.Series) -> None:
    if not is_text(keys.dtype) or (alike := twins(unnamed(keys).unique())).is_empty():
        return
    alike = alike.cast(pl.String).sort()
    together = alike.gather(np.argsort(distinct(folded(alike).to_frame()).position, kind="stable"))
    note(
        f'"{keys.name}" has values that differ only in letter case or outer spaces, and each is a'
        f" group of its own: {listing(map(repr, together))}."
    )


def _respellings(keys: pl.DataFrame, new: pl.DataFrame) -> Respellings:
    """Text that the new table has only in another letter case, or with other outer spaces."""
    found: Respellings = {}
    for at, (old_column, new_column) in enumerate(zip(keys, new, strict=True)):
        if keys is not new and old_column.dtype == new_column.dtype == pl.String:
            known, loose = set(new_column) - {None}, defaultdict(list)
            for value in known:
                loose[loosely(value)].append(value)
            twins = {value: loose[loosely(value)] for value in set(old_column) - known - {None}}
            found[at] = {value: twin[0] for value, twin in twins.items() if len(twin) == 1}
    return found


def _respelled(keys: pl.DataFrame, respellings: Respellings) -> pl.DataFrame:
    return pl.DataFrame(
        [
            unnamed(column).replace(respellings[at]).alias(column.name)
            if respellings.get(at)
            else column
            for at, column in enumerate(keys)
        ]
    )


def find_units(tables: Batches[Table], columns: Sequence[str]) -> Grouping | None:
    """The independent units. The last is always that of the rows which name none."""
    if not columns:
        return None
    keys = find_groups(tables, columns, "unit").keys
    if any(key is not None for key in keys.row(-1)):
        keys = pl.concat([keys, keys.clear(1)])
    return Grouping(keys, columns)


def _found(table: Table, columns: Sequence[str], argument: str) -> Distinct:
    def find() -> Distinct:
        frame = table.frame(columns)
        for name, dtype in frame.schema.items():
            if dtype.is_nested() or dtype == pl.Object:
                raise InputError(
                    f'{argument}: column "{name}" holds {dtype.base_type()} values, not labels'
                )
        return numbered(frame)

    return table.once(("groups", *columns), find)


def _padded(column: pl.Series) -> pl.Series:
    """Text that sorts week "W9" before "W10", since each period is compared with the last."""
    if column.dtype != pl.String:
        return column
    padded = unnamed(column).str.replace_all(r"[0-9]+", "0" * 12 + "${0}")
    return padded.str.replace_all(r"0*([0-9]{13})", "${1}").alias(column.name)
