"""Numbers the distinct values of a column, or the distinct rows of several."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel
from truerate.tables.table import unnamed


@dataclass(frozen=True)
class Distinct:
    values: pl.DataFrame
    """Sorted, with missing values last."""
    position: Ints
    """For each row, the place of its value."""


def distinct(frame: pl.DataFrame) -> Distinct:
    """Values are told apart by 64-bit hashes, which is several times faster than comparing text.

    Among a million distinct values, the chance that any two are confused is 1 in 37 million.
    """
    hashes = unnamed(frame.to_series()).hash() if frame.width == 1 else frame.hash_rows()
    found, first_rows = _number(hashes.to_numpy())
    values = frame[first_rows].cast({pl.Categorical: pl.String})
    by = [pl.lit(unnamed(column)) for column in values]
    order = values.select(pl.arg_sort_by(by, nulls_last=True)).to_series().to_numpy()
    place = np.empty(len(order), np.min_scalar_type(len(order)))
    place[order] = np.arange(len(order))
    return Distinct(values[order], place.take(found))


def tally(numbers: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The sorted distinct numbers, and how often each occurs. polars sorts twice as fast as
    numpy."""
    if weights is not None:
        values, position = np.unique(numbers, return_inverse=True)
        return values, np.bincount(position, weights).astype(np.float64)
    ordered = pl.Series(numbers).sort().to_numpy()
    last = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=last[:-1])
    if last.all():
        return ordered, np.ones(len(ordered))
    return ordered[last], np.diff(np.flatnonzero(last), prepend=-1).astype(np.float64)


@kernel
def _number(hashes: Ints) -> tuple[Ints, Ints]:
    """Each hash's number in order of appearance, and the row where each number first appears."""
    numbers, first_rows = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.int64)
    row, found, slots = 0, 0, 1024
    while True:
        keys, owners = np.zeros(slots, np.uint64), np.full(slots, -1, np.int32)
        for number in range(found):
            slot = _slot(keys, owners, hashes[first_rows[number]])
            keys[slot], owners[slot] = hashes[first_rows[number]], number
        while row < len(hashes) and 4 * found < slots:
            slot = _slot(keys, owners, hashes[row])
            if owners[slot] < 0:
                keys[slot], owners[slot], first_rows[found] = hashes[row], found, row
                found += 1
            numbers[row] = owners[slot]
            row += 1
        if row == len(hashes):
            return numbers, first_rows[:found]
        slots *= 4


@kernel
def _slot(keys: Ints, owners: Ints, key: np.uint64) -> np.uint64:
    """Where the key is, or belongs, in an open-addressed table whose size is a power of two."""
    mask = np.uint64(len(keys) - 1)
    slot = (key ^ key >> np.uint64(32)) & mask
    while keys[slot] != key and owners[slot] >= 0:
        slot = (slot + np.uint64(1)) & mask
    return slot
