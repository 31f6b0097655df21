"""A number's distribution in bounded memory, the same however its rows are ordered or split."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints, read_only
from truerate.compiled import kernel

MAX_CELLS = 1 << 16
"""The most cells of a sketch: a megabyte of values and counts."""
_PROBED = 1024
"""How many whole numbers are counted exactly, to tell an id from a number that repeats."""


@dataclass(frozen=True)
class Sketch:
    """Each distinct value with its rows. Past `MAX_CELLS` of them, values share a cell if they
    agree in all but their last `shift` bits, with the least shift that leaves few enough cells."""

    values: Floats
    """Sorted: the least value in each cell."""
    rows: Floats
    shift: int
    largest: float
    whole: bool
    """Whether all are whole numbers."""
    probe: tuple[Floats, Floats] | None
    """Of whole numbers in shared cells: some values, picked by their hash, and their rows."""

    @classmethod
    def of(cls, numbers: Floats, weights: Floats | None = None) -> "Sketch":
        """NaN is not allowed."""
        whole = all((part == np.floor(part)).all() for part in (numbers[:100], numbers))
        largest, shift = float(numbers.max(initial=-np.inf)) + 0.0, 0
        if weights is None and len(numbers) > 4 * MAX_CELLS:
            # Hashing is faster than sorting, but needs the shift in advance. A sample's shift is
            # a lower bound on that of all the rows.
            least = cls.of(numbers[:: len(numbers) // (2 * MAX_CELLS)]).shift
            cells = None if least and whole else _hashed(read_only(numbers), least, 4 * MAX_CELLS)
            # The probe of whole numbers needs them all, and a table that overflows gives nothing.
            if cells is not None and len(cells):
                numbers, weights, shift = cells[:, 0].copy(), cells[:, 1].copy(), least
        values, rows = tally(numbers, weights)
        return cls(values + 0.0, rows, shift, largest, whole, None)._bounded()

    def __add__(self, other: "Sketch") -> "Sketch":
        both = _together((self.values, self.rows), (other.values, other.rows))
        shift, whole = max(self.shift, other.shift), self.whole and other.whole
        probe = _probed(*_together(self._probe, other._probe)) if shift and whole else None
        return Sketch(*both, shift, max(self.largest, other.largest), whole, probe)._bounded()

    @property
    def repeats(self) -> bool:
        """Whether a whole number occurs twice; in shared cells, as far as the probe shows."""
        return bool((self.probe[1] if self.probe else self.rows).max() > 1)

    @property
    def _probe(self) -> tuple[Floats, Floats]:
        return self.probe or _probed(self.values, self.rows)

    def _bounded(self) -> "Sketch":
        """Merges cells, by the least shift that leaves at most `MAX_CELLS` (a binary search)."""
        if not self.shift and len(self.values) <= MAX_CELLS:
            return self
        bits = self.values.view(np.uint64)
        changes, shift, most = bits[1:] ^ bits[:-1], self.shift, 63
        while shift < most:
            middle = (shift + most) // 2
            fits = np.count_nonzero(changes >= 1 << middle) < MAX_CELLS
            shift, most = (shift, middle) if fits else (middle + 1, most)
        firsts = np.r_[0, np.flatnonzero(changes >= 1 << shift) + 1]
        rows, probe = np.add.reduceat(self.rows, firsts), self._probe if self.whole else None
        return Sketch(self.values[firsts], rows, shift, self.largest, self.whole, probe)


def tally(numbers: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The sorted distinct numbers, and how often each occurs. polars sorts twice as fast as
    numpy."""
    if weights is not None:
        order = pl.Series(numbers).arg_sort().to_numpy()
        numbers, weights = numbers[order], weights[order]
    ordered = pl.Series(numbers).sort().to_numpy() if weights is None else numbers
    last = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=last[:-1])
    if last.all():
        return ordered, np.ones(len(ordered)) if weights is None else weights
    ends = np.flatnonzero(last)
    if weights is None:
        return ordered[ends], np.diff(ends, prepend=-1).astype(np.float64)
    return ordered[ends], np.add.reduceat(weights, np.r_[0, ends[:-1] + 1])


@kernel
def _hashed(numbers: Floats, shift: int, slots: int) -> Floats:
    """Each cell's least value and rows, unsorted. `slots` is a power of two."""
    table, used = np.zeros((slots, 2)), 0
    keys, mask, by = table.view(np.uint64), np.uint64(slots - 1), np.uint64(shift)
    for number in numbers:
        value = number + 0.0
        key = np.float64(value).view(np.uint64) >> by
        slot = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40) & mask
        while table[slot, 1] and keys[slot, 0] >> by != key:
            slot = (slot + np.uint64(1)) & mask
        if not table[slot, 1]:
            table[slot, 0], used = value, used + 1
            if 4 * used > 3 * slots:
                return table[:0]
        table[slot, 0] = min(table[slot, 0], value)
        table[slot, 1] += 1
    return table[table[:, 1] > 0]


def _together(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return tally(np.r_[one[0], other[0]], np.r_[one[1], other[1]])


def _probed(values: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The values with the least hashes. One that is picked among all is picked in every batch."""
    if len(values) <= _PROBED:
        return values, rows
    hashes: Ints = values.view(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes = (hashes ^ hashes >> 32) * np.uint64(factor)
    picked = hashes <= np.partition(hashes, _PROBED - 1)[_PROBED - 1]
    return values[picked], rows[picked]
