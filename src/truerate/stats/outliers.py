"""Which given groups lie outside the crowd that the fitted prior describes.

The fitted prior is mixed with a small share of a wide one. A group's outlier weight grows from 0
to 1 with the posterior chance that it comes from the wide prior.
"""

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.stats.metrics import Figures

_NEGLIGIBLE = 0.05
"""A prior with a lower posterior chance is ignored, so ordinary groups keep the plain formula."""
_SHARES = np.geomspace(1e-6, 0.04, 12)
"""The shares of the wide prior that are tried. More outliers than that weaken the fitted prior."""
_USUAL_ODDS = 50
"""The share has a Beta prior that is worth one outlier and this many ordinary groups."""
_STEP, _REACH, _SCALE = 2.0, 6.0, 3.0
"""In log-odds: the spacing of the Betas in a rate's wide prior, how far they reach beyond both the
prior rate and one half, and the scale of the Cauchy curve that weights them."""


def rate_outliers(
    failures: Floats, rows: Floats, prior: float, strength: float
) -> tuple[Floats, Floats]:
    """Each group's outlier weight, and its posterior mean under the wide prior."""
    pairs, position, times = np.unique(
        rows + 1j * failures, return_inverse=True, return_counts=True
    )
    bad, good = pairs.imag, (pairs.real - pairs.imag).clip(0)

    def log_likelihood(a: float, b: float) -> Floats:
        return np.asarray(special.betaln(bad + a, good + b) - special.betaln(a, b))

    centre = float(special.logit(prior))
    below, above = (int((_REACH + max(side * centre, 0)) / _STEP) for side in (1, -1))
    shifts = _STEP * np.arange(-below, above + 1)
    heights = 1 / (1 + (shifts / _SCALE) ** 2)
    wide, mean = np.full(len(pairs), -np.inf), np.zeros(len(pairs))
    for odds, share in zip(np.exp(centre + shifts), heights / heights.sum(), strict=True):
        a, b = max(odds, 1), max(1 / odds, 1)
        term = np.log(share) + log_likelihood(a, b)
        wide = np.logaddexp(wide, term)
        mean += np.exp(term - wide) * ((bad + a) / (bad + good + a + b) - mean)
    crowd = log_likelihood(strength * prior, strength * (1 - prior))
    return _weights(wide - crowd, times)[position], mean[position]


def mean_outliers(
    offsets: Floats, rows: Floats, variance: Floats, usual: float, strength: float
) -> Floats:
    """Each group's outlier weight, from its mean's distance from the prior.

    `variance` is that of one row in the group, and `usual` that in all groups. The wide prior is
    Cauchy's, as wide as the rows are. In the crowd a mean follows Student's t, whose tail is the
    heavier the fewer the rows: one row cannot tell an odd group from an odd row.
    """
    rows = rows.clip(1e-9)
    # One huge value raises a group's variance as fast as its mean, and so is weak evidence. The
    # logarithm lets a group whose rows are all larger still count.
    noise = variance / (1 + np.log((variance / usual).clip(1))) / rows

    def log_density(square_scale: Floats, freedom: Floats | float) -> Floats:
        tail = (freedom + 1) / 2 * np.log1p(offsets**2 / square_scale / freedom)
        return np.asarray(
            -tail - np.log(square_scale * freedom) / 2 - special.betaln(0.5, freedom / 2)
        )

    crowd = log_density(noise + usual / strength, (4 * (rows - 1)).clip(1))
    return _weights(np.nan_to_num(log_density(noise + usual, 1.0) - crowd), np.ones(len(rows), int))


def _weights(log_bayes_factors: Floats, times: Ints) -> Floats:
    """With the share of the wide prior fitted to the groups, each of which occurs `times` times."""
    factors = np.exp(log_bayes_factors.clip(-50, 50))
    heights = np.log(_SHARES) + _USUAL_ODDS * np.log1p(-_SHARES)
    heights += [np.log1p(share * (factors - 1)) @ times for share in _SHARES]
    share = _SHARES[heights.argmax()]
    chance = share * factors / (1 - share + share * factors)
    return np.asarray(((chance - _NEGLIGIBLE) / (1 - 2 * _NEGLIGIBLE)).clip(0, 1))


def with_outliers(crowd: Figures, weights: Floats, apart: Figures) -> Figures:
    """Mix in `apart`, the figures under the wide prior of the groups whose weight is not 0.

    The interval spans those of both priors, unless the crowd's is negligible.
    """
    at = np.flatnonzero(weights)
    smoothed, low, high = (figure.copy() for figure in crowd[1:])
    smoothed[at] += weights[at] * (apart.smoothed - smoothed[at])
    low[at] = np.where(weights[at] < 1, np.minimum(low[at], apart.low), apart.low)
    high[at] = np.where(weights[at] < 1, np.maximum(high[at], apart.high), apart.high)
    return Figures(crowd.value, smoothed, low, high)
