"""The failure rate."""

import math
from typing import Any

from truerate.arrays import Floats
from truerate.measures.base import Measure, Screen
from truerate.stats.binomial import binomial_tail, exact_bounds, fisher_tail
from truerate.stats.smoothing import shrink


class Rate(Measure):
    name = "rate"

    def __init__(
        self, values: Floats, baseline: float | None, strength: float | None, lowest: bool
    ) -> None:
        """`values` holds each row's cases and failures."""
        self.sums = values
        rows, failures = map(float, values.sum(axis=1))
        self.overall = failures / rows
        self.prior = self.overall if baseline is None else baseline
        self.strength = math.sqrt(rows) if strength is None else strength
        self.screens = ()
        if 0 < failures < rows:
            total = rows if baseline is None else math.inf
            prior = 1 - self.prior if lowest else self.prior
            self.screens = (Screen(1, lowest, prior, total, self.strength),)
            self.outcome = Screen(1, False, self.overall, rows, self.strength)

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        among_others = fisher_tail(*screen.pair(sums), *screen.pair(pool))
        if math.isinf(screen.total):
            return max(among_others, binomial_tail(*screen.pair(sums), screen.prior))
        return among_others

    def severity(self, sums: Floats, screen: Screen) -> float:
        return float(shrink(*screen.pair(sums), screen.prior, self.strength))

    def figures(self, sums: Floats, screen: Screen, doubt: float) -> dict[str, Any]:
        rows, failures = map(float, sums)
        tails = (0.025, doubt) if screen.flipped else (doubt, 0.025)
        low, high = exact_bounds(failures, rows, *tails)
        return {
            "rows": round(rows),
            "value": failures / rows,
            "low": low,
            "high": high,
            "smoothed": float(shrink(failures, rows, self.prior, self.strength)),
            "failures": round(failures),
            "excess": failures - rows * self.prior,
        }
