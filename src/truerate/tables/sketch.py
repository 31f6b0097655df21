"""A number's distribution in bounded memory, the same however its rows are ordered or split."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints

MAX_CELLS = 1 << 16
_PROBED = 1024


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
        values, rows = tally(numbers, weights)
        whole = all((own == np.floor(own)).all() for own in (values[:100], values))
        largest = float(values[-1]) if len(values) else -np.inf
        return cls(values + 0.0, rows, 0, largest, whole, None)._bounded()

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
