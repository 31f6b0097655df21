"""Empirical Bayes for given groups: how strong a prior the groups themselves support."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from truerate.arrays import Floats

# Half the 95% point of chi-square with one degree of freedom.
_PLAUSIBLE = 1.92


@dataclass(frozen=True)
class Strength:
    best: float
    weakest: float
    """The least that the data still find plausible. Intervals use it, so that few groups, or
    groups that merely look alike, do not make them narrow."""


def fit_rate_strength(failures: Floats, rows: Floats, prior: float) -> Strength:
    """Maximise the beta-binomial likelihood of the groups, with the prior rate held fixed.

    The strength is at most the rows in all, as the prior rests on no more than those.
    """
    seen = rows > 0
    if seen.sum() < 2 or not 0 < prior < 1:
        return Strength(2.0, 0.0)
    pairs, times = np.unique(rows[seen] + 1j * failures[seen], return_counts=True)
    n, k = pairs.real, pairs.imag

    def likelihood(strengths: Floats) -> Floats:
        a, b = strengths[:, None] * prior, strengths[:, None] * (1 - prior)
        total: Floats = (special.betaln(k + a, n - k + b) - special.betaln(a, b)) @ times
        return total

    return _maximised(likelihood, float(rows.sum()))


def fit_mean_strength(offsets: Floats, rows: Floats, variance: float) -> Strength:
    """The same for group means that are normal about the prior; `offsets` are their distances from
    it.

    `variance` is that of one row about its group's mean.
    """
    seen = rows > 0
    if seen.sum() < 2 or variance <= 0:
        return Strength(0.0, 0.0)
    sizes, place, times = np.unique(rows[seen], return_inverse=True, return_counts=True)
    squares = np.bincount(place, offsets[seen] ** 2) / variance

    def likelihood(strengths: Floats) -> Floats:
        spread = 1 / sizes + 1 / strengths[:, None]
        return np.asarray(-(np.log(spread) @ times + (1 / spread) @ squares) / 2)

    return _maximised(likelihood, float(rows.sum()), least=0.001)


def fit_mix_strength(counts: Floats, prior: Floats, rows: Floats) -> Strength:
    """The same for mixes. `counts` are those that are not 0, each with its category's prior."""
    if len(rows) < 2:
        return Strength(0.0, 0.0)

    def likelihood(strengths: Floats) -> Floats:
        return np.array(
            [
                (special.gammaln(counts + a * prior) - special.gammaln(a * prior)).sum()
                - (special.gammaln(rows + a) - special.gammaln(a)).sum()
                for a in strengths
            ]
        )

    return _maximised(likelihood, float(rows.sum()))


def _maximised(likelihood: Callable[[Floats], Floats], most: float, least: float = 0.1) -> Strength:
    coarse = np.geomspace(least, max(most, 1), 24)
    heights = likelihood(coarse)
    peak = int(heights.argmax())
    fine = np.geomspace(coarse[max(peak - 1, 0)], coarse[min(peak + 1, len(coarse) - 1)], 31)
    strengths, heights = np.concatenate([coarse, fine]), np.concatenate([heights, likelihood(fine)])
    plausible = strengths[heights >= heights.max() - _PLAUSIBLE]
    return Strength(float(strengths[heights.argmax()]), float(plausible.min()))


def rate_bounds(
    failures: Floats, rows: Floats, prior: float, strength: float, confidence: float
) -> tuple[Floats, Floats]:
    """The central interval of Beta(k + a·p + ½, n − k + a·(1 − p) + ½): Jeffreys' at a = 0."""
    pairs, position = np.unique(rows + 1j * failures, return_inverse=True)
    bad = pairs.imag + strength * prior
    good = pairs.real - pairs.imag + strength * (1 - prior)
    tail = (1 - confidence) / 2
    low = np.where(bad > 0, special.betaincinv(bad + 0.5, good + 0.5, tail), 0.0)
    high = np.where(good > 0, special.betainccinv(bad + 0.5, good + 0.5, tail), 1.0)
    return low[position], high[position]
