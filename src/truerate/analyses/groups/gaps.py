"""An interval for the gap between the best and the worst of many groups."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.counting.groups import Moments
from truerate.measures.empirical_bayes import Groups
from truerate.stats.metrics import Figures, divided
from truerate.stats.smoothing import shrink

Bounds = Callable[[float], Figures]
"""Given the chance in each tail: the groups' unsmoothed figures."""

_TAIL = 0.025
_CANDIDATES = 200
"""The groups at each end among which the widest pair is sought."""
_POOLED_ROWS = 30.0
"""The weight of all groups' variance, where it is above a group's. Few rows miss a heavy tail."""


def gap_interval(bounds: Bounds, by_size: bool) -> tuple[float, float]:
    """A 95% interval for the largest true difference between two groups.

    The low end is the largest lower bound of any pair, with Bonferroni's allowance for all pairs.
    The high end needs none: it holds if the bound of the one truly widest pair does. With
    `by_size`, the best value is that nearest 0.
    """
    plain = np.array(bounds(_TAIL))
    defined = ~np.isnan(plain[0])
    if (groups := int(defined.sum())) < 2:
        return 0.0, 0.0
    centre, low, high = np.array(bounds(_TAIL / (groups * (groups - 1))))[1:, defined]
    if by_size:
        centre, low, high = abs(centre), np.maximum(low, -high).clip(0), np.maximum(-low, high)
    least = _widest(centre, low, high, -1)
    centre, low, high = plain[1:, defined]
    return max(least, 0.0), _widest(centre, high, low, 1)


def _widest(centre: Floats, of_top: Floats, of_bottom: Floats, side: int) -> float:
    """The largest bound on a difference, with two groups' margins added as in Newcombe's method."""
    if np.isnan(of_top + of_bottom).any():
        return side * np.inf
    top, bottom = np.argsort(-of_top)[:_CANDIDATES, None], np.argsort(of_bottom)[:_CANDIDATES]
    margins = np.hypot((of_top - centre)[top], (of_bottom - centre)[bottom])
    return float((centre[top] - centre[bottom] + side * margins)[top != bottom].max())


def share_bounds(k: Floats, n: Floats, prior: float, tail: float) -> Figures:
    """Clopper and Pearson's, which hold far out in the tails."""
    k = k.clip(0, n)
    low = np.where(k > 0, special.betaincinv(k, n - k + 1, tail), 0.0)
    high = np.where(k < n, special.betainccinv(k + 1, n - k, tail), 1.0)
    return Figures(divided(k, n), shrink(k, n, prior, 0.0), low, high)


def wary_variance(squares: Floats, freedom: Floats, usual: float) -> Floats:
    """Each group's variance, drawn toward the `usual` one if it is below that."""
    return np.asarray(
        np.fmax(divided(squares, freedom), shrink(squares, freedom, usual, _POOLED_ROWS))
    )


def _mean_bounds(
    means: Floats, errors: Floats, freedom: Floats, negative: bool, tail: float
) -> Figures:
    reach = -special.stdtrit(freedom, tail) * errors
    if negative:
        return Figures(means, means, means - reach, means + reach)
    # The mean of a number that cannot be negative is skewed.
    skewed = means * np.exp(divided(reach, means).clip(0, 2))
    return Figures(means, means, (means - reach).clip(0), np.fmax(means + reach, skewed))


def changed_bounds(change: Callable[[Figures], Figures], bounds: Bounds, tail: float) -> Figures:
    return change(bounds(tail))


class BoundedGroups(Groups):
    """Also keeps the unsmoothed `bounds` of each mean."""

    bounds: Bounds

    def mean(
        self, name: str, moments: Moments, prior: float | None = None, lost: int = 0
    ) -> Figures:
        """`bounds` are then this mean's."""
        rows = self.merged(moments.rows)
        freedom = (rows - 1).clip(0)
        usual = moments.squares.sum() / freedom.sum() if freedom.any() else moments.variance
        variance = wary_variance(moments.squares, freedom, float(usual))
        effects = self.effects(moments.totals, moments.rows, variance)
        self.bounds = partial(
            _mean_bounds,
            moments.means,
            np.sqrt(variance * effects / rows),
            freedom / effects + min(8, freedom.sum()) + 1,
            moments.negative,
        )
        return super().mean(name, moments, prior, lost)
