"""How much a segment's share of the rows grew or shrank from one table to the next."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truerate.arrays import Amounts, Floats
from truerate.measures.base import Counted, Measure, Screen, every_row, search_strength, tails
from truerate.stats.binomial import exact_bounds
from truerate.stats.smoothing import shrink


class Growth(Measure):
    """With both tables stacked, it is the rate at which rows come from the current one."""

    name, overall = "growth", 1.0

    def __init__(self, reference_rows: int, current_rows: int, min_shift: float) -> None:
        rows = reference_rows + current_rows
        self._sizes, self._min_shift = (reference_rows, current_rows), min_shift
        self.strength = search_strength(None, rows)
        self.totals = totals = np.array([current_rows, rows], np.float64)
        self.screens = tuple(Screen.of(totals, 0, 1, own, self.strength) for own in (False, True))

    def adds(self, values: Floats) -> Sequence[Amounts]:
        """`values` holds 1 for a current row."""
        return values[0], every_row(values)

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        """A shift must matter: be large, or change a segment that is not tiny by half."""
        before, after = self._shares(counted)
        by_half = max(before, after) >= 1.5 * min(before, after)
        return abs(after - before) >= self._min_shift / (5 if by_half else 1)

    def severity(self, figures: dict[str, Any]) -> float:
        return abs(math.log(figures["smoothed"]))

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        current, rows = map(float, counted.sums)
        prior = self._sizes[1] / sum(self._sizes)
        low, high = exact_bounds(current, rows, *tails(tail_probability, not screen.flipped))
        rates = {"value": current / rows, "low": low, "high": high}
        rates["smoothed"] = float(shrink(current, rows, prior, self.strength))
        odds = {key: own / (1 - own) if own < 1 else math.inf for key, own in rates.items()}
        before, after = self._shares(counted)
        return {key: own * (1 - prior) / prior for key, own in odds.items()} | {
            "excess": (after - before) * self._sizes[1],
            "reference_share": before,
            "current_share": after,
        }

    def _shares(self, counted: Counted) -> tuple[float, float]:
        current, rows = map(float, counted.sums)
        return (rows - current) / self._sizes[0], current / self._sizes[1]
