"""Raw and smoothed figures with intervals, for given groups, with the prior fitted to them."""

from collections.abc import Callable

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.counting.groups import Moments, Parts, Placed
from truerate.stats.clusters import design_effects
from truerate.stats.metrics import Figures, divided
from truerate.stats.priors import Strength, fit_mean_strength, fit_rate_strength, rate_bounds
from truerate.stats.smoothing import shrink, smoothed_variance


class Groups:
    """Smooths a rate or a mean of given groups toward a prior whose strength is fitted to them."""

    def __init__(self, parts: Parts, strength: float | None) -> None:
        self.parts, self.size, self.merged, self.given = (
            parts,
            parts.groups,
            parts.merged,
            strength,
        )
        self.fitted = strength is None
        self.strengths: dict[str, float] = {}
        """The strength last used under each name."""

    def effects(self, totals: Floats, rows: Floats, variance: Floats) -> Floats:
        """Each group's design effect, from its parts' sums."""
        if self.parts.loose is None:
            return np.ones(self.size)
        return design_effects(totals, rows, self.parts.owner, self.parts.loose, variance)

    def rate(self, name: str, failures: Floats, rows: Floats, prior: float) -> Figures:
        """From the parts' counts."""
        k, n = self.merged(failures), self.merged(rows)
        rate = shrink(k, n, prior, 1.0)
        return self.share(name, k, n, prior, self.effects(failures, rows, rate * (1 - rate)))

    def share(
        self,
        name: str,
        k: Floats,
        n: Floats,
        prior: float,
        effects: Floats,
        confidence: float = 0.95,
        row_trials: float = 1.0,
    ) -> Figures:
        """From the groups' `k` failures in `n` trials, of which a typical row has `row_trials`."""
        fitted = fit_rate_strength(k / effects, n / effects, prior)
        used, wary = self._choose(name, fitted, n, effects, row_trials)
        bounds = rate_bounds(k / effects, n / effects, prior, wary, confidence)
        return around(divided(k, n), shrink(k, n, prior, used), *bounds)

    def spread(
        self, number: Callable[[Placed], Floats], moments: Moments, strength: float | None
    ) -> Figures:
        """The standard deviation about each group's own mean, with a strength of its own."""
        self.mean("bias", moments)
        rows, owner = self.merged(moments.rows), self.parts.owner
        # A group's own mean takes one row's worth of its spread.
        centres, factors = moments.means[owner], (rows / (rows - 1).clip(1))[owner]
        unbiased = self.parts.moments(
            lambda rows: (number(rows) - centres[rows.part]) ** 2 * factors[rows.part]
        )
        within = float(moments.squares.sum() / max((rows - 1).sum(), 1))
        given, self.given = self.given, self.given if strength is None else strength
        variance = self.mean("std", unbiased, within, lost=1)
        self.given = given
        strengths = self.strengths["bias"], self.strengths["std"]
        smoothed = smoothed_variance(
            moments.squares, rows, moments.means - moments.mean, moments.variance, *strengths
        )
        return around(*np.sqrt([moments.squares / rows, smoothed, variance.low, variance.high]))

    def mean(
        self, name: str, moments: Moments, prior: float | None = None, lost: int = 0
    ) -> Figures:
        prior, rows = moments.mean if prior is None else prior, self.merged(moments.rows)
        offsets, freedom = moments.means - prior, rows - 1
        usual = float(moments.squares.sum() / freedom.sum() if freedom.any() else moments.variance)
        # A few rows say little of their own variance, least of all under a heavy tail.
        variance = shrink(moments.squares, freedom, usual if rows.sum() > 1 else np.nan, 8.0)
        effects = self.effects(moments.totals, moments.rows, variance)
        independent = (rows - lost) / effects
        used, wary = self._choose(
            name, fit_mean_strength(offsets, independent, usual), rows, effects
        )
        centre = prior + shrink(offsets * independent, independent, 0.0, wary)
        reach = special.stdtrit(freedom / effects + min(8, freedom.sum()) + 1, 0.975) * np.sqrt(
            divided(variance, independent + wary)
        )
        low, high = centre - reach, centre + reach
        if not moments.negative:
            # A number that cannot be negative is skewed, and so is what is known of its mean.
            high = np.maximum(high, centre * np.exp(divided(reach, centre).clip(0, 2)))
            low = low.clip(0)
        smoothed = prior + shrink(offsets * rows, rows, 0.0, used)
        return around(moments.means, smoothed, low, np.where(np.isnan(high), centre + reach, high))

    def _choose(
        self, name: str, fitted: Strength, trials: Floats, effects: Floats, row_trials: float = 1.0
    ) -> tuple[float, float]:
        """The strength to smooth with, in trials, and the one for intervals, in independent
        ones."""
        typical = float(trials.sum() / max((trials / effects).sum(), 1e-300)) or 1.0
        used = fitted.best * typical if self.given is None else self.given * row_trials
        self.strengths[name] = used / row_trials
        return used, min(used / typical, fitted.weakest)


def around(value: Floats, smoothed: Floats, low: Floats, high: Floats) -> Figures:
    """With the interval stretched, if need be, to hold the smoothed value."""
    return Figures(value, smoothed, np.minimum(low, smoothed), np.maximum(high, smoothed))
