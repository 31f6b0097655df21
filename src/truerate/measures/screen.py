"""A screen is a ratio of two sums that the search can treat as a failure rate.

The search proposes and shapes segments on screens alone, by binomial likelihood ratios. Whatever a
measure counts, it offers one or more screens, and then tests and reports the proposals itself.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.stats.likelihood import contrast, log_likelihood_ratio
from truerate.stats.wander import wander_effect

ELEVATED = 4.5
"""The log-likelihood ratio by which a segment must be above the prior: three standard errors."""


@dataclass(frozen=True)
class Screen:
    """The rate sums[top] / sums[bottom], read as failures among yes/no trials."""

    top: int
    bottom: int
    flipped: bool
    """Whether low values of the ratio are sought, so that the passes count as the failures."""
    prior: float
    """The usual rate, after flipping."""
    total: float
    """The trials that the prior was counted on; infinite if it was given."""
    strength: float
    """The prior's weight, in trials."""
    trials: float = 1.0
    """How many trials a unit of sums[bottom] is worth: over 1 for a score that varies less than a
    yes/no outcome of the same mean."""

    @classmethod
    def of(
        cls,
        totals: Floats,
        top: int,
        bottom: int,
        flipped: bool,
        strength: float,
        trials: float = 1.0,
    ) -> "Screen":
        """With the whole table's rate as its prior. `strength` is in units of sums[bottom]."""
        rate = float(totals[top] / max(totals[bottom], 1e-300))
        prior, total = 1 - rate if flipped else rate, float(totals[bottom]) * trials
        return cls(top, bottom, flipped, prior, total, float(strength) * trials, trials)

    def against(self, rate: float) -> "Screen":
        """The same with a given prior, such as a target. `rate` is not flipped."""
        return replace(self, prior=1 - rate if self.flipped else rate, total=math.inf)

    @property
    def varies(self) -> bool:
        return 0 < self.prior < 1 and self.total > 0

    def pair(self, sums: Floats) -> tuple[Any, Any]:
        """(failures, trials), for one set of sums or for whole tables of them."""
        failures, rows = sums[self.top], sums[self.bottom]
        failures = rows - failures if self.flipped else failures
        return (
            (failures, rows) if self.trials == 1 else (failures * self.trials, rows * self.trials)
        )

    def excess(self, sums: Floats) -> float:
        failures, rows = self.pair(sums)
        return float(failures - rows * self.prior)

    def background(self, pool: Floats) -> tuple[float, float]:
        """The rate that a segment of the `pool` must stand out from, and the trials behind it."""
        failures, rows = self.pair(pool)
        if rows <= 0 or (math.isinf(self.total) and failures < rows * self.prior):
            return self.prior, math.inf
        return float(failures / rows), float(rows)

    def log_likelihood_ratio(self, sums: Floats, pool: Floats) -> float:
        return log_likelihood_ratio(*self.pair(sums), *self.background(pool))

    def noisier(self, sums: Floats) -> float:
        """By what factor these rows vary more than their trials. High scores vary more, up to as
        much as yes/no outcomes do."""
        failures, rows = map(np.sum, self.pair(sums))
        return max(min(float(failures / rows) / self.prior, self.trials), 1.0) if rows > 0 else 1.0

    def contrast(self, sums: Floats, among: Floats) -> float:
        """The log-likelihood ratio of some rows against the rest of a set that holds them."""
        return contrast(*self.pair(sums), *self.pair(among)) / self.noisier(among)

    def wander_effect(self, inside: Floats, among: Floats, skewed: bool = True) -> float:
        """From sums by the fine bins of a time: by what the rate's wander divides the
        `contrast`."""
        return wander_effect(self.pair(inside), self.pair(among), self.trials, skewed)

    def elevated(self, sums: Floats) -> bool:
        """Whether the rows are clearly above the prior, and not just above the unclaimed rows."""
        return log_likelihood_ratio(*self.pair(sums), self.prior, self.total) >= ELEVATED

    def lift(self, failures: Any, rows: Any) -> Any:
        """How far the smoothed rate is above the prior, in standard deviations of one row."""
        spread = math.sqrt(self.prior * (1 - self.prior) / self.trials)
        return (failures - rows * self.prior) / (rows + self.strength + 1e-300) / spread
