"""How far the mix of a category is from the whole table's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from truerate.arrays import Amounts, Floats, Ints
from truerate.batches.base import Batches
from truerate.measures.base import Counted, Measure, Screen, cell_rows, every_row, search_strength
from truerate.stats.mixes import distance, distance_bounds, prior_mix, standing_out

_SCREENS, _ALONE = 8, 4


class Mix(Measure):
    """Each category is screened as a rate of its own. Of many, the rarer share a few screens."""

    name = "mix"

    def __init__(self, rows: Batches[Floats], names: list[str], strength: float | None) -> None:
        self.cells, self._names = len(names), names
        counts = cell_rows(rows, self.cell, self.cells)
        self._prior, self.strength = prior_mix(counts), search_strength(strength, counts.sum())
        self.overall = described_mix(counts, names)
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        shared = _ALONE + (rank - _ALONE) % (_SCREENS - _ALONE)
        self._screen, screens = np.where(rank < _ALONE, rank, shared), min(len(names), _SCREENS)
        self.totals = totals = np.append(np.bincount(self._screen, counts), counts.sum())
        # A common category that goes missing may lift each of the others too little to show.
        flips = [(own, False) for own in range(screens)]
        flips += [(own, True) for own in range(2) if screens > 3]
        made = (Screen.of(totals, own, screens, flipped, self.strength) for own, flipped in flips)
        self.screens = tuple(own for own in made if own.varies)

    def cell(self, values: Floats) -> Ints:
        return np.asarray(values[0], np.min_scalar_type(self.cells))

    def adds(self, values: Floats) -> Sequence[Amounts]:
        screen = self._screen.take(self.cell(values))
        return [*(screen == own for own in range(len(self.totals) - 1)), every_row(values)]

    def severity(self, figures: dict[str, Any]) -> float:
        return float(figures["smoothed"])

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        assert counted.cells is not None
        category, rows = np.flatnonzero(counted.cells), counted.sums[-1:]
        seen = counted.cells[category], category, 0 * category, self._prior
        value = float(distance(*seen, 1)[0])
        low, high = distance_bounds(
            *seen, rows / counted.effect, *-special.ndtri([tail_probability, 0.025])
        )
        over, under = standing_out(counted.cells, self._prior, counted.effect)
        return {
            "value": value,
            "low": min(float(low[0]), value),
            "high": max(float(high[0]), value),
            "smoothed": value * float(rows[0] / (rows[0] + self.strength)) ** 2,
            "over": [self._names[own] for own in over],
            "under": [self._names[own] for own in under],
            "shares": {
                self._names[own]: float(counted.cells[own] / rows[0]) for own in over + under
            },
        }


def described_mix(counts: Any, names: list[str], most: int = 1000) -> dict[str, float]:
    """The shares of the most common categories."""
    order = np.argsort(-counts, kind="stable")[:most]
    return {names[own]: float(counts[own] / counts.sum()) for own in order}
