"""Counts by a column that is not searched, such as each row's unit."""

from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Batch, Rows, positions


@dataclass(frozen=True)
class Breakdown:
    """Asks for some sums in each cell of a batch's key. The answer has shape (sums, cells)."""

    key: str
    cells: int
    rows: Rows
    sums: range

    def count(self, batch: Batch) -> Floats:
        rows = positions(batch.bits(self.rows))
        cell = batch.keys[self.key][rows]
        return np.array(
            [np.bincount(cell, batch.sums[at, rows], self.cells) for at in self.sums], np.float64
        )
