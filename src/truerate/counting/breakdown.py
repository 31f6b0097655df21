"""Counts by a key: a coded column that is not searched, such as each row's cluster."""

from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Batch, Rows, positions


@dataclass(frozen=True)
class Breakdown:
    """Asks for these `sums` over `rows`, in each cell (code) of a batch's key.

    The answer has shape (sums, cells).
    """

    key: str
    cells: int
    rows: Rows
    sums: range

    def count(self, batch: Batch) -> Floats:
        selected, key = batch.bits(self.rows), batch.keys[self.key]
        counts = np.zeros((len(self.sums), self.cells))
        for by_cell, index in zip(counts, self.sums, strict=True):
            adding, amounts = batch.sums[index]
            rows = positions(selected & adding)
            by_cell += np.bincount(
                key[rows], None if amounts is None else amounts[rows], self.cells
            )
        return counts
