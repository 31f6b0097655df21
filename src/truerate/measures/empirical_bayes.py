"""Raw and smoothed figures with intervals, for given groups, with the prior fitted to them."""

from collections.abc import Callable

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.counting.groups import Moments, Parts, Placed
from truerate.stats.comparisons import MeanComparison
from truerate.stats.design_effects import design_effects
from truerate.stats.metrics import Figures, between, divided
from truerate.stats.outliers import mean_outliers, rate_outliers, with_outliers
from truerate.stats.priors import Strength, fit_mean_strength, fit_rate_strength, rate_bounds
from truerate.stats.smoothing import shrink, smoothed_variance


class Groups:
    """Smooths a rate or a mean of given groups toward a prior whose strength is fitted to them.

    Unless the strength is given, a group that clearly lies outside the crowd keeps its place.
    """

    def __init__(
        self, parts: Parts, strength: float | None, inflation: Floats | float = 1.0
    ) -> None:
        """`inflation` multiplies each group's variance, where its expectation is itself unsure."""
        self.inflation = inflation
        self.parts, self.size, self.merged, self.given = (
            parts,
            parts.groups,
            parts.merged,
            strength,
        )
        self.fitted = strength is None
        self.strengths: dict[str, float] = {}
        """The strength last used under each name."""
        self.outlier_weights: dict[str, Floats] = {}
        """Likewise, how far each group was taken for an outlier, from 0 to 1."""
        self.used_effects: dict[str, Floats] = {}
        """Likewise, the design effects."""
        self.mean_comparisons: dict[str, MeanComparison] = {}
        """Likewise, the test of a mean."""

    def effects(self, totals: Floats, rows: Floats, variance: Floats) -> Floats:
        """Each group's design effect, from its parts' sums."""
        if self.parts.loose is None:
            return np.ones(self.size) * self.inflation
        return self.inflation * design_effects(
            totals, rows, self.parts.owner, self.parts.loose, variance
        )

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
        failures, trials = k / effects, n / effects
        fitted = fit_rate_strength(failures, trials, prior)
        used, wary = self._choose(name, fitted, n, effects, row_trials)
        bounds = rate_bounds(failures, trials, prior, wary, confidence)
        figures = Figures(divided(k, n), shrink(k, n, prior, used), *bounds)
        if self.given is None and fitted.weakest > 0:
            weights, wide_means = rate_outliers(failures, trials, prior, fitted.best)
            self.outlier_weights[name], at = weights, np.flatnonzero(weights)
            apart = Figures(
                figures.value[at],
                between(wide_means[at], figures.value[at], figures.smoothed[at]),
                *rate_bounds(failures[at], trials[at], prior, 0.0, confidence),
            )
            figures = with_outliers(figures, weights, apart)
        return around(*figures)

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
        # An outlier's mean is not drawn to the prior, so its distance from it is no spread.
        offsets = (moments.means - moments.mean) * (1 - self.outlier_weights["bias"])
        smoothed = smoothed_variance(moments.squares, rows, offsets, moments.variance, *strengths)
        smoothed += self.outlier_weights["std"] * (variance.value - smoothed)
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
        fitted = fit_mean_strength(offsets, independent, usual)
        used, wary = self._choose(name, fitted, rows, effects)
        t_freedom = freedom / effects + min(8, freedom.sum()) + 1
        self.mean_comparisons[name] = MeanComparison(
            moments.means, independent, variance, t_freedom
        )

        def bounds(at: Ints | slice, strength: float) -> tuple[Floats, Floats]:
            size = independent[at]
            centre = prior + shrink(offsets[at] * size, size, 0.0, strength)
            error = np.sqrt(divided(variance[at], size + strength))
            reach = special.stdtrit(t_freedom[at], 0.975) * error
            if moments.negative:
                return centre - reach, centre + reach
            # A number that cannot be negative is skewed, and so is what is known of its mean.
            skewed = centre * np.exp(divided(reach, centre).clip(0, 2))
            return (centre - reach).clip(0), np.fmax(centre + reach, skewed)

        smoothed = prior + shrink(offsets * rows, rows, 0.0, used)
        figures = Figures(moments.means, smoothed, *bounds(slice(None), wary))
        if self.given is None and fitted.weakest > 0:
            # An outlier's rows need not vary as little as the crowd's do.
            variance = np.fmax(variance, divided(moments.squares, freedom))
            weights = mean_outliers(offsets, independent, variance, usual, fitted.best)
            weights[independent <= 0] = 0
            self.outlier_weights[name], at = weights, np.flatnonzero(weights)
            apart = Figures(moments.means[at], moments.means[at], *bounds(at, 0.0))
            figures = with_outliers(figures, weights, apart)
        return around(*figures)

    def _choose(
        self, name: str, fitted: Strength, trials: Floats, effects: Floats, row_trials: float = 1.0
    ) -> tuple[float, float]:
        """The strength to smooth with, in trials, and the one for intervals, in independent
        ones."""
        typical = float(trials.sum() / max((trials / effects).sum(), 1e-300)) or 1.0
        used = fitted.best * typical if self.given is None else self.given * row_trials
        self.strengths[name], self.outlier_weights[name] = used / row_trials, np.zeros(self.size)
        self.used_effects[name] = effects
        return used, min(used / typical, fitted.weakest)


def around(value: Floats, smoothed: Floats, low: Floats, high: Floats) -> Figures:
    """With the interval stretched, if need be, to hold the smoothed value."""
    return Figures(value, smoothed, np.minimum(low, smoothed), np.maximum(high, smoothed))
