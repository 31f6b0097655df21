"""Tests of whether counts could have come from one distribution, or from a mixture of known
ones."""

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.stats.mixture import mixture_shares

_SHUFFLES = 999
"""Permutations in a Monte Carlo test, whose least p-value is then 0.001."""


def same_rate(hits: Floats, rows: Floats) -> float:
    """The p-value of Pearson's chi-square test that the groups share one rate.

    If an expected count is under 5, the null distribution comes from seeded permutations.
    """
    rows = np.rint(rows)
    hits, rows = np.minimum(np.rint(hits), rows)[rows > 0], rows[rows > 0]
    if len(rows) < 2 or not 0 < hits.sum() < rows.sum():
        return 1.0
    rate = hits.sum() / rows.sum()

    def statistic(counts: Floats) -> Floats:
        squares: Floats = ((counts - rows * rate) ** 2 / (rows * rate * (1 - rate))).sum(axis=-1)
        return squares

    if rows.min() * min(rate, 1 - rate) >= 5 or rows.sum() >= 1e9:
        return float(special.chdtrc(len(rows) - 1, statistic(hits)))
    rng = np.random.default_rng(0)
    shuffled = rng.multivariate_hypergeometric(rows.astype(np.int64), int(hits.sum()), _SHUFFLES)
    as_large = statistic(shuffled.astype(np.float64)) >= statistic(hits) - 1e-9
    return float((1 + as_large.sum()) / (1 + _SHUFFLES))


def mixture_misfit(counts: Floats, classes: Floats, sizes: Floats) -> tuple[float, int]:
    """Chi-square, and its degrees of freedom, of a histogram against the nearest mixture.

    `classes` holds each class's histogram as shares, estimated from `sizes` rows. The variance
    includes the sampling error of those estimates.
    """
    rows = counts.sum()
    classes = (classes * sizes[:, None] + 1 / len(counts)) / (sizes[:, None] + 1)
    shares = mixture_shares(classes.T, np.ones(len(classes)), counts)
    seen = counts / rows
    for _ in range(3):
        # The variance under the hypothesis uses both samples, as in a two-sample test.
        expected = shares @ classes
        labelled = (shares**2 / sizes) @ (classes + 1 / sizes[:, None]) / expected
        pooled = (seen * rows + expected / labelled) / (rows + 1 / labelled)
        scale = 1 / np.sqrt(pooled * (1 / rows + labelled))
        shares = np.linalg.lstsq((classes * scale).T, seen * scale)[0].clip(1e-9)
        shares /= shares.sum()
    return float((((seen - shares @ classes) * scale) ** 2).sum()), len(counts) - len(classes)
