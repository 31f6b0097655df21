"""Tests of each given group against a crowd of groups, or against a bar, as normal scores.

A score is positive where the group is higher, and 0 where nothing can be said.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats
from truerate.stats.metrics import divided
from truerate.stats.priors import rate_bounds


class Comparison(Protocol):
    """What a measure knows of its groups. A level is a rate, a ratio or a mean."""

    @property
    def sizes(self) -> Floats:
        """Each group's independent rows, or expected failures."""

    def level(self, crowd: Bools) -> float:
        """Of these groups together."""

    def bounds(self, score: float) -> tuple[Floats, Floats]:
        """The levels from which each group is within about this score."""

    def against_crowd(self, crowd: Bools) -> Floats:
        """Each group against the other groups of the crowd."""

    def against_bar(self, bar: float) -> Floats:
        """Each group against a level that is known exactly."""

    def limits(self, level: float, score: float, sizes: Floats) -> tuple[Floats, Floats]:
        """The values at which groups of these sizes are this score below and above the level."""


@dataclass(frozen=True)
class CountComparison:
    """Binomial counts, each with a mean of the level × its size, after design effects.

    The score is the signed root of the likelihood ratio, with a continuity correction.
    """

    failures: Floats
    sizes: Floats
    cases: Floats

    def level(self, crowd: Bools) -> float:
        return float(self.failures[crowd].sum() / self.sizes[crowd].sum())

    def bounds(self, score: float) -> tuple[Floats, Floats]:
        confidence = 1 - 2 * float(special.ndtr(-score))
        low, high = rate_bounds(self.failures, self.cases, 0.0, 0.0, confidence)
        scale = divided(self.cases, self.sizes)
        return low * scale, high * scale

    def against_crowd(self, crowd: Bools) -> Floats:
        failures, sizes, cases = (
            _of_others(amounts, crowd) for amounts in (self.failures, self.sizes, self.cases)
        )
        pooled = divided(self.failures + failures, self.sizes + sizes)
        excess = _less_half(self.failures - pooled * self.sizes)
        inside = _deviance(excess, pooled * self.sizes, self.cases)
        return _signed_root(inside + _deviance(-excess, pooled * sizes, cases), excess)

    def against_bar(self, bar: float) -> Floats:
        excess = _less_half(self.failures - bar * self.sizes)
        return _signed_root(_deviance(excess, bar * self.sizes, self.cases), excess)

    def limits(self, level: float, score: float, sizes: Floats) -> tuple[Floats, Floats]:
        most = self.cases.sum() / self.sizes.sum()
        near, far = np.full((2, len(sizes)), level), np.array([[0.0], [most]])
        for _ in range(40):
            middle = (near + far) / 2
            scores = CountComparison(middle * sizes, sizes, most * sizes).against_bar(level)
            beyond = np.abs(scores) > score
            near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
        return near[0], near[1]


@dataclass(frozen=True)
class MeanComparison:
    """Means, by Welch's test. Skew misleads that test, so a bounded score has to agree."""

    means: Floats
    sizes: Floats
    variances: Floats
    """Of one row."""
    freedom: Floats
    screens: Sequence[tuple[int, CountComparison]] = ()
    """The groups' bounded scores: with 1 if they rise with the number, and −1 if they fall."""

    def level(self, crowd: Bools) -> float:
        return float(np.average(self.means[crowd], weights=self.sizes[crowd]))

    def bounds(self, score: float) -> tuple[Floats, Floats]:
        reach = score * np.sqrt(divided(self.variances, self.sizes))
        return self.means - reach, self.means + reach

    def against_crowd(self, crowd: Bools) -> Floats:
        offsets, sizes = self.means - self.level(crowd), _of_others(self.sizes, crowd)
        others = divided(_of_others(offsets * self.sizes, crowd), sizes)
        error = divided(_of_others(self.variances * self.sizes, crowd), sizes**2)
        scores = self._scores(offsets - others, error)
        signs, agreed = np.sign(scores), np.zeros(len(scores))
        for sign, screen in self.screens:
            agreed = np.maximum(agreed, signs * sign * screen.against_crowd(crowd))
        return np.asarray(signs * np.minimum(np.abs(scores), agreed))

    def against_bar(self, bar: float) -> Floats:
        return self._scores(self.means - bar, 0.0)

    def limits(self, level: float, score: float, sizes: Floats) -> tuple[Floats, Floats]:
        reach = score * np.sqrt(np.average(self.variances, weights=self.sizes) / sizes)
        return level - reach, level + reach

    def _scores(self, differences: Floats, other_variance: Floats | float) -> Floats:
        """Student's t as a normal score, by Wallace's approximation, which does not underflow."""
        variance = divided(self.variances, self.sizes) + other_variance
        with np.errstate(all="ignore"):
            squares = self.freedom * np.log1p(differences**2 / variance / self.freedom)
        return _signed_root(squares, differences) * (8 * self.freedom + 1) / (8 * self.freedom + 3)


def _of_others(amounts: Floats, crowd: Bools) -> Floats:
    """For each group, the total of the crowd without it."""
    counted = np.where(crowd, amounts, 0.0)
    return np.asarray(counted.sum() - counted)


def _less_half(excess: Floats) -> Floats:
    return np.asarray(np.sign(excess) * (np.abs(excess) - 0.5).clip(0))


def _deviance(excess: Floats, expected: Floats, cases: Floats) -> Floats:
    """Twice the log-likelihood ratio of a binomial count that is `excess` above `expected`."""
    failures = (expected + excess).clip(0)
    passes, expected_passes = (cases - failures).clip(0), (cases - expected).clip(0)
    of_passes = np.where(expected_passes > 0, special.kl_div(passes, expected_passes), 0.0)
    return np.asarray(2 * (special.kl_div(failures, expected) + of_passes))


def _signed_root(squares: Floats, signs: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.sign(signs)) * np.sqrt(np.nan_to_num(squares).clip(0)))
