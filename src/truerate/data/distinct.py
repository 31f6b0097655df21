"""Factorises columns: finds their distinct rows, gives each an integer code, and sums by code."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel
from truerate.data.table import unnamed


@dataclass(frozen=True)
class Distinct:
    """The distinct rows of a frame, and which of them each of its rows is."""

    values: pl.DataFrame
    position: Ints
    """For each row, the index of its value in `values`."""

    def among(self, known: pl.DataFrame) -> Ints:
        """Each row's index in `known`, which has no repeats; `known.height` if it is absent."""
        aligned = pl.DataFrame(
            [
                column.cast(target.dtype).alias(target.name)
                for column, target in zip(self.values, known, strict=True)
            ]
        )
        found = _numbers(pl.concat([known, aligned]))[0][known.height :].clip(0, known.height)
        return found.astype(np.min_scalar_type(known.height)).take(self.position)


@dataclass(frozen=True)
class Keyed:
    """Sums by key, which add up over batches."""

    keys: pl.DataFrame
    sums: Floats
    """Shape (sums, keys)."""

    @classmethod
    def of(cls, found: Distinct, amounts: Iterable[Floats | None]) -> "Keyed":
        """Sums each array of `amounts` by distinct value. An amount of None counts the rows."""
        size = found.values.height
        sums = [np.bincount(found.position, weights, size) for weights in amounts]
        return cls(found.values, np.array(sums, np.float64).reshape(len(sums), size))

    def __add__(self, other: "Keyed") -> "Keyed":
        found = numbered(pl.concat([self.keys, other.keys]))
        return Keyed.of(found, np.hstack([self.sums, other.sums]))

    def __getitem__(self, places: Ints) -> "Keyed":
        return Keyed(_picked(self.keys, places), self.sums[:, places])

    def sorted(self) -> "Keyed":
        return self[sort_order(self.keys)]


def numbered(frame: pl.DataFrame) -> Distinct:
    """The distinct rows in order of appearance."""
    found, first_rows = _numbers(frame)
    return Distinct(_picked(frame, first_rows), found.astype(np.min_scalar_type(len(first_rows))))


def distinct(frame: pl.DataFrame) -> Distinct:
    """The distinct rows sorted, with missing values last."""
    found = numbered(frame)
    order = sort_order(found.values)
    place = np.empty(len(order), found.position.dtype)
    place[order] = np.arange(len(order))
    return Distinct(found.values[order], place.take(found.position))


def sort_order(frame: pl.DataFrame) -> Ints:
    by = [pl.lit(unnamed(column)) for column in frame]
    return frame.select(pl.arg_sort_by(by, nulls_last=True)).to_series().to_numpy()


def _numbers(frame: pl.DataFrame) -> tuple[Ints, Ints]:
    """Values are told apart by 64-bit hashes, which is several times faster than comparing text.

    Among a million distinct values, the chance that any two are confused is 1 in 37 million.
    """
    hashes = unnamed(frame.to_series()).hash() if frame.width == 1 else frame.hash_rows()
    return _number(hashes.to_numpy())


def _picked(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """Copies these rows. Text that is only gathered would keep the whole batch's memory alive."""
    return pl.DataFrame(
        [_copied(unnamed(column).gather(rows)).alias(column.name) for column in frame]
    )


def _copied(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.String, pl.Categorical):
        return values.cast(pl.String) + ""
    # −0.0 is the same value as 0.0, and must not depend on which of them came first.
    return values.set(values == 0, 0.0) if values.dtype.is_float() else values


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
        # A sparse table is faster, but a large one must not be wasteful.
        spare = 4 if slots < 1 << 20 else 2
        while row < len(hashes) and spare * found < slots:
            slot = _slot(keys, owners, hashes[row])
            if owners[slot] < 0:
                keys[slot], owners[slot], first_rows[found] = hashes[row], found, row
                found += 1
            numbers[row] = owners[slot]
            row += 1
        if row == len(hashes):
            return numbers, first_rows[:found]
        slots *= spare


@kernel
def _slot(keys: Ints, owners: Ints, key: np.uint64) -> np.uint64:
    """Where the key is, or belongs, in an open-addressed table whose size is a power of two."""
    mask = np.uint64(len(keys) - 1)
    slot = (key ^ key >> np.uint64(32)) & mask
    while keys[slot] != key and owners[slot] >= 0:
        slot = (slot + np.uint64(1)) & mask
    return slot
