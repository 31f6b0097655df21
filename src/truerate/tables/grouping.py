"""Splits rows into the groups that some columns define."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.errors import InputError
from truerate.tables.distinct import distinct
from truerate.tables.table import Table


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
