"""Counts that vary more from row to row than independent cases would.

A row with expected count e out of m cases has the chance variance v = e·(1 − e/m); m is infinite
for a Poisson count. Its variance is modelled as

    v + (1 − 1/m)·(clumping·v + mixing·v²).

Clumping is failures that come in bunches (quasi-Poisson). Mixing is a rate that differs from row to
row (negative binomial, beta-binomial), and is the variance of its logit.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.stats.likelihood import log_likelihood_ratio

MIN_ROWS = 8
"""With fewer rows, variation between them cannot be told from the effects of their columns."""

_SIGNIFICANT, _MATERIAL = 0.02, 1.1
"""Extra variation is allowed for if it has this p-value, and multiplies the variance by this
much."""

_TO_GAMMA = 0.2
"""The power of the units at which a tail loses its log-normal part. It keeps false segments under
5% for rates whose logarithm has a standard deviation of 0.8."""

_SIZES, _RESIDUALS = 80, 200
"""The cells of a `residual_table`: one for each doubling of e, by 8 for each e-fold of the
residual."""
_SUSPECT = 0.15
"""The share of the rows, those furthest out, that a robust fit leaves out at first."""
_OUTLYING = 12.5
"""The log-likelihood ratio beyond which such a row stays out: five standard errors."""


@dataclass(frozen=True)
class Dispersion:
    clumping: float = 0.0
    mixing: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.clumping or self.mixing)

    def effects(self, expected: Floats, cases: Floats | float) -> Floats:
        """Each row's design effect: its variance ÷ its chance variance."""
        variance = expected * (1 - expected / cases)
        return np.asarray(1 + (1 - 1 / cases) * (self.clumping + self.mixing * variance))

    def scaled(self, factor: float) -> "Dispersion":
        """Rounded, since the last digits of sums depend on the order of the rows."""
        return Dispersion(*(float(f"{part * factor:.3g}") for part in (self.clumping, self.mixing)))


def residual_table(observed: Floats, expected: Floats, cases: Floats | float) -> Floats:
    """The rows' moments in cells of like size and like residual. It adds up over batches."""
    variance, several = (expected * (1 - expected / cases)).clip(1e-12), 1 - 1 / cases
    size = (np.log2(variance) + _SIZES // 2).clip(0, _SIZES - 1).astype(np.intp)
    residual = np.rint(8 * np.arcsinh((observed - expected) / np.sqrt(variance))) + _RESIDUALS // 2
    cell = size * _RESIDUALS + residual.clip(0, _RESIDUALS - 1).astype(np.intp)
    moments = [None, observed, expected, observed**2, observed * expected, expected**2]
    moments += [variance, several * variance, several * variance**2]
    return np.array([np.bincount(cell, part, _SIZES * _RESIDUALS) for part in moments], np.float64)


def fit_dispersion(table: Floats, robust: bool = False) -> Dispersion:
    """From a `residual_table`. A `robust` fit leaves out rows that are far beyond all the others,
    so that a true segment is not taken for noise."""
    table = table[:, table[0] > 0]
    rows, observed, expected = table[:3]
    fitted = _regress(table)
    if not (robust and fitted):
        return fitted
    residuals = (observed - expected) / np.sqrt(rows * (table[6] + _extra(fitted, table, 1.0)))
    order = np.argsort(-np.abs(residuals), kind="stable")
    kept = np.ones(len(rows), bool)
    kept[order[np.cumsum(rows[order]) <= _SUSPECT * rows.sum()]] = False
    while not kept.all():
        ratio = observed[kept].sum() / expected[kept].sum()
        effects = 1 + _extra(_regress(table[:, kept]), table, ratio) / (table[6] * ratio + 1e-300)
        deviance = special.kl_div(observed / rows, ratio * expected / rows) / effects
        if not (returning := ~kept & (deviance < _OUTLYING)).any():
            break
        kept |= returning
    return _regress(table[:, kept])


def _extra(dispersion: Dispersion, table: Floats, ratio: float) -> Floats:
    return np.asarray(
        dispersion.clumping * ratio * table[7] + dispersion.mixing * ratio**2 * table[8]
    )


def _regress(table: Floats) -> Dispersion:
    """Weighted least squares of the squared residuals on the two terms, neither of them
    negative."""
    rows, observed, expected, squares, products, expected_squares, variance = table[:7]
    if rows.sum() < 3 or not observed.any():
        return Dispersion()
    ratio = observed.sum() / expected.sum()
    residual = squares - 2 * ratio * products + ratio**2 * expected_squares
    terms, fitted = table[7:] * [[ratio], [ratio**2]], np.zeros(2)
    for _ in range(8):
        # A squared residual of mean s has a variance of about 2s² + s.
        typical = (ratio * variance + fitted @ terms) / rows
        scale = 1 / np.sqrt(rows * (2 * typical**2 + typical))
        design, target = (terms * scale).T, (residual - ratio * variance) * scale
        options = [np.linalg.lstsq(design * used, target)[0] for used in ([0, 1], [1, 0], [1, 1])]
        allowed = [option for option in options if option.min() >= 0] or [np.zeros(2)]
        misfits = np.array([((design @ option - target) ** 2).sum() for option in allowed])
        # Among rows of one size the terms are alike, and rounding must not choose between them.
        fitted = allowed[int(np.argmax(misfits <= misfits.min() + 1e-6))]
    weights = (variance / (ratio * variance + fitted @ terms)) ** 2
    factor = (weights @ residual) / (ratio * weights @ variance)
    if not exceeds_chance(factor, rows.sum() - 1):
        return Dispersion()
    return Dispersion(fitted[0], fitted[1] * ratio).scaled(1)


def exceeds_chance(factor: float, freedom: float, level: float = _SIGNIFICANT) -> bool:
    """Whether a variance that is `factor` times that of chance must be allowed for."""
    return bool(
        freedom >= 1 and factor >= _MATERIAL and special.chdtrc(freedom, factor * freedom) < level
    )


class Variation(NamedTuple):
    """The variance of a comparison, in parts, each as a multiple of what its trials would give."""

    chance: float = 1.0
    extra: float = 0.0
    freedom: float = math.inf
    """The degrees of freedom behind `extra`."""
    units: float = math.inf
    """How many rows or lots, each with a rate of its own, the segment is worth."""
    skewed: bool = True
    """False gives the extra variation a binomial's tail."""

    def effect(self, failures: float, trials: float, rate: float, total: float) -> float:
        """By what to divide the binomial log-likelihood ratio, for one that is as sure as
        `tail`."""
        binomial = log_likelihood_ratio(float(failures), float(trials), rate, total)
        p_value = self.tail(failures, trials, rate, total)
        if not 1e-300 < p_value < 0.5:
            return self.chance + self.extra
        return binomial / float(special.ndtri(p_value) ** 2 / 2)

    def tail(self, failures: float, trials: float, rate: float, total: float) -> float:
        """The p-value of some trials among `total` that fail at `rate`.

        The extra variation has a heavier upper tail than a binomial: that of a log-normal rate for
        one unit, and ever more that of a Gamma for many. The signed root of the likelihood ratio is
        referred to Student's t, with Satterthwaite's degrees of freedom.
        """
        binomial = log_likelihood_ratio(float(failures), float(trials), rate, total)
        if binomial <= 0:
            return 1.0
        inside = failures / trials / rate
        if math.isinf(total):
            gamma = trials * (inside - 1 - math.log(inside))
            log_normal = trials * math.log(inside) ** 2 / 2
        else:
            outside = max((total * rate - failures) / (total - trials) / rate, 1e-300)
            gamma = -trials * math.log(inside) - (total - trials) * math.log(outside)
            log_normal = trials * (1 - trials / total) * math.log(inside / outside) ** 2 / 2
        blend = gamma - max(gamma - log_normal, 0) * max(self.units, 1) ** -_TO_GAMMA
        between = min(binomial, max(blend * rate / (1 - rate), 1e-300))
        ratio = 1 / (self.chance / binomial + self.extra / (between if self.skewed else binomial))
        freedom = self.freedom * (1 + self.chance / self.extra) ** 2 if self.extra else 1e12
        return float(special.stdtr(min(max(freedom, 1), 1e12), -math.sqrt(2 * ratio)))
