"""How much a segment's share of the rows grew or shrank from one table to the next."""

import math
from collections.abc import Sequence

import numpy as np

from truerate.arrays import Amounts, Floats
from truerate.measures.base import Aims, Counted, Measure, every_row, search_strength, tails
from truerate.measures.estimate import Estimate
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.stats.binomial import exact_bounds
from truerate.stats.smoothing import shrink


class Growth(Measure):
    """With both tables stacked, it is the rate at which rows come from the current one."""

    name, overall, wording, aims = "growth", 1.0, Wording("growth"), Aims()

    def __init__(self, reference_rows: int, current_rows: int, min_shift: float) -> None:
        rows = reference_rows + current_rows
        self._sizes, self._min_shift = (reference_rows, current_rows), min_shift
        self.strength = search_strength(None, rows)
        self.totals = totals = np.array([current_rows, rows], np.float64)
        self.screens = tuple(
            Screen.of(totals, 0, 1, flipped, self.strength) for flipped in (False, True)
        )

    def adds(self, values: Floats) -> Sequence[Amounts]:
        """`values` holds 1 for a current row."""
        return values[0], every_row(values)

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        """A shift must matter: be large, or change a segment that is not tiny by half."""
        before, after = self._shares(counted)
        by_half = max(before, after) >= 1.5 * min(before, after)
        return abs(after - before) >= self._min_shift / (5 if by_half else 1)

    def severity(self, estimate: Estimate) -> float:
        return abs(math.log(estimate.smoothed))

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        current, rows = map(float, counted.sums)
        prior = self._sizes[1] / sum(self._sizes)

        def growth(rate: float) -> float:
            return rate / (1 - rate) * (1 - prior) / prior if rate < 1 else math.inf

        low, high = exact_bounds(current, rows, *tails(tail_probability, not screen.flipped))
        before, after = self._shares(counted)
        return Estimate(
            rows=round(rows),
            value=growth(current / rows),
            low=growth(low),
            high=growth(high),
            smoothed=growth(float(shrink(current, rows, prior, self.strength))),
            excess=(after - before) * self._sizes[1],
            reference_share=before,
            current_share=after,
        )

    def _shares(self, counted: Counted) -> tuple[float, float]:
        current, rows = map(float, counted.sums)
        return (rows - current) / self._sizes[0], current / self._sizes[1]
