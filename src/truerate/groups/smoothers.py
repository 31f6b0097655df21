"""Raw and smoothed figures with intervals, for given groups, with the prior fitted to them."""

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.stats.clusters import design_effects
from truerate.stats.metrics import Figures, divided
from truerate.stats.priors import Strength, fit_mean_strength, fit_rate_strength, rate_bounds
from truerate.stats.smoothing import shrink, smoothed_variance


class Groups:
    """Rows are summed by part: a group, or with units, one unit's rows in one group."""

    def __init__(self, group: Ints, size: int, units: Ints | None, strength: float | None) -> None:
        self.group, self.size, self._given = group, size, strength
        self.part, self._owner, self._clustered = group, np.arange(size), units is not None
        if units is not None:
            pairs, self.part = np.unique(units * size + group, return_inverse=True)
            self._owner = pairs % size
        self.fitted = strength is None
        self.parts = len(self._owner)
        self.strengths: dict[str, float] = {}
        """The strength last used under each name."""

    def by_part(self, values: Floats | None) -> Floats:
        return np.bincount(self.part, values, self.parts).astype(np.float64)

    def merged(self, parts: Floats) -> Floats:
        """From parts to groups, along the first axis."""
        if not self._clustered:
            return parts
        groups = np.zeros((self.size, *parts.shape[1:]))
        np.add.at(groups, self._owner, parts)
        return groups

    def effects(self, totals: Floats, rows: Floats, variance: Floats) -> Floats:
        """Each group's design effect, from its parts' sums."""
        if not self._clustered:
            return np.ones(self.size)
        return design_effects(totals, rows, self._owner, variance)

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
    ) -> Figures:
        """From the groups' counts."""
        fitted = fit_rate_strength(k / effects, n / effects, prior)
        used, wary = self._choose(name, fitted, n, effects)
        bounds = rate_bounds(k / effects, n / effects, prior, wary, confidence)
        return around(divided(k, n), shrink(k, n, prior, used), *bounds)

    def mean(self, name: str, values: Floats, prior: float | None = None) -> Figures:
        return self._mean(name, values, prior, lost=0)

    def spread(self, values: Floats, strength: float | None) -> Figures:
        """The standard deviation about each group's own mean, with a strength of its own."""
        mean, rows = self.mean("bias", values), self.merged(self.by_part(None))
        squares = (values - mean.value[self.group]) ** 2
        # A group's own mean takes one row's worth of its spread.
        unbiased = squares * (rows / (rows - 1).clip(1))[self.group]
        within = float(squares.sum() / max((rows - 1).sum(), 1))
        given, self._given = self._given, self._given if strength is None else strength
        variance = self._mean("std", unbiased, within, lost=1)
        self._given, totals = given, self.merged(self.by_part(squares))
        strengths = self.strengths["bias"], self.strengths["std"]
        smoothed = smoothed_variance(
            totals, rows, mean.value - values.mean(), values.var(), *strengths
        )
        return around(*np.sqrt([totals / rows, smoothed, variance.low, variance.high]))

    def _mean(self, name: str, values: Floats, prior: float | None, lost: int) -> Figures:
        prior = float(values.mean()) if prior is None else prior
        part_rows, part_totals = self.by_part(None), self.by_part(values - prior)
        rows = self.merged(part_rows)
        offsets = self.merged(part_totals) / rows
        squares = (values - prior - offsets[self.group]) ** 2
        own, freedom = np.bincount(self.group, squares, self.size), rows - 1
        usual = float(own.sum() / freedom.sum() if freedom.any() else values.var())
        # A few rows say little of their own variance, least of all under a heavy tail.
        variance = shrink(own, freedom, usual if len(values) > 1 else np.nan, 8.0)
        effects = self.effects(part_totals, part_rows, variance)
        independent = (rows - lost) / effects
        used, wary = self._choose(
            name, fit_mean_strength(offsets, independent, usual), rows, effects
        )
        centre = prior + shrink(offsets * independent, independent, 0.0, wary)
        reach = special.stdtrit(freedom / effects + min(8, freedom.sum()) + 1, 0.975) * np.sqrt(
            divided(variance, independent + wary)
        )
        low, high = centre - reach, centre + reach
        if values.min() >= 0:
            # A number that cannot be negative is skewed, and so is what is known of its mean.
            high = np.maximum(high, centre * np.exp(divided(reach, centre).clip(0, 2)))
            low = low.clip(0)
        smoothed = prior + shrink(offsets * rows, rows, 0.0, used)
        return around(
            prior + offsets, smoothed, low, np.where(np.isnan(high), centre + reach, high)
        )

    def _choose(
        self, name: str, fitted: Strength, rows: Floats, effects: Floats
    ) -> tuple[float, float]:
        """The strength to smooth with, in rows, and the one for intervals, in independent rows."""
        typical = float(rows.sum() / max((rows / effects).sum(), 1e-300)) or 1.0
        used = self.strengths[name] = fitted.best * typical if self._given is None else self._given
        return used, min(used / typical, fitted.weakest)


def around(value: Floats, smoothed: Floats, low: Floats, high: Floats) -> Figures:
    """With the interval stretched, if need be, to hold the smoothed value."""
    return Figures(value, smoothed, np.minimum(low, smoothed), np.maximum(high, smoothed))
