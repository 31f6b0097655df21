"""A bounded number of ranks for a classifier's scores: the histogram behind AUC on large data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.features.feature import limits_reached
from truerate.features.sketch import MAX_CELLS, Sketch


@dataclass(frozen=True)
class Ranks:
    """Maps scores to ranks: one for each distinct score, or quantile bins if they are too many."""

    _starts: Floats
    _as_odds: bool
    are_shared: bool
    """Whether different scores may have one rank."""

    @classmethod
    def of(cls, scores: Batches[Floats], probabilities: bool, most: int = MAX_CELLS) -> "Ranks":
        sketch = scores.sum(lambda batch: Sketch.of(_spread_out(batch, probabilities)))
        if len(sketch.values) <= most:
            return cls(sketch.values, probabilities, sketch.shift > 0)
        before = np.cumsum(sketch.rows) - sketch.rows
        picks = np.searchsorted(before, np.arange(most) * (sketch.rows.sum() / most), side="right")
        return cls(sketch.values[np.unique(picks - 1)], probabilities, True)

    def __len__(self) -> int:
        return len(self._starts)

    def place(self, scores: Floats) -> Ints:
        return limits_reached(_spread_out(scores, self._as_odds), self._starts[1:])

    @cached_property
    def least_scores(self) -> Floats:
        if not self._as_odds:
            return self._starts
        odds = self._starts.clip(None, 1e300)
        # Going to odds and back moves the last digit, and 0.3 should stay 0.3.
        return np.array([float(f"{score:.15g}") for score in odds / (1 + odds)])


def _spread_out(scores: Floats, as_odds: bool) -> Floats:
    """A sketch is finest near 0. As odds, probabilities near 1 are told apart just as well."""
    with np.errstate(divide="ignore"):
        return scores / (1 - scores) if as_odds else scores
