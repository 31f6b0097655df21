"""Distances and tests between two samples, from their counts in the same bins."""

import math

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.stats.binomial import fisher_tail

_LEAST_EXPECTED = 5
"""The expected count, in the smaller sample, from which a chi-square can be trusted."""
_CLEAR_Z = 3.5
"""Standard errors beyond which a share's change counts in full; smaller ones are shrunk."""


def share_p_value(first: float, first_rows: float, second: float, second_rows: float) -> float:
    """Fisher's exact test of two shares, two-sided by doubling the smaller tail."""
    totals = first + second, first_rows + second_rows
    return min(
        1.0,
        2 * min(fisher_tail(first, first_rows, *totals), fisher_tail(second, second_rows, *totals)),
    )


def ordered_shift(first: Floats, second: Floats) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance, less what noise alone gives, and its p-value."""
    n, m = float(first.sum()), float(second.sum())
    if not (n and m):
        return 0.0, 1.0
    gap, size = float(np.abs(np.cumsum(first) / n - np.cumsum(second) / m).max()), n * m / (n + m)
    # Noise alone gives a distance whose square is π²/12 of 1/size.
    smoothed = math.sqrt(max(gap**2 - math.pi**2 / 12 / size, 0))
    return smoothed, float(special.kolmogorov(gap * math.sqrt(size)))


def unordered_shift(first: Floats, second: Floats) -> tuple[float, float]:
    """The total-variation distance, less what noise alone gives, and a p-value.

    The p-value is the Bonferroni combination of a chi-square test, which detects many small
    changes, and exact tests of single values, which detect a change in one rare value.
    """
    seen = first + second > 0
    first, second = first[seen], second[seen]
    n, m = float(first.sum()), float(second.sum())
    if len(first) < 2 or not (n and m):
        return 0.0, 1.0
    pooled, change = (first + second) / (n + m), np.abs(second / m - first / n)
    z = change / np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
    clear, enough = (z > _CLEAR_Z) & (second + first >= 10), pooled * min(n, m) >= _LEAST_EXPECTED
    shrinkage = math.sqrt(max(0.0, 1 - (~clear).sum() / max(float((z[~clear] ** 2).sum()), 1e-300)))
    smoothed = float(change[clear].sum() + shrinkage * change[~clear].sum()) / 2

    # Rare values are pooled by how common they are in both samples together, which is no evidence.
    order = np.argsort(pooled, kind="stable")
    bucket = np.floor(np.cumsum(pooled[order]) * min(n, m) / (2 * _LEAST_EXPECTED))
    label = np.empty(len(order), np.int64)
    label[order] = np.where(enough[order], -1 - np.arange(len(order)), bucket)
    cell = np.unique(label, return_inverse=True)[1]
    counts = np.array([np.bincount(cell, first), np.bincount(cell, second)])
    expected = np.outer([n, m], counts.sum(axis=0)) / (n + m)
    usable = expected.min(axis=0) >= 1
    statistic = ((counts - expected) ** 2 / expected)[:, usable].sum()
    chi_square_p = float(special.chdtrc(max(usable.sum() - usable.all(), 1), statistic))
    exact_p = min(share_p_value(first[at], n, second[at], m) for at in np.argsort(-z)[:3])
    return smoothed, min(
        1.0, 2 * min(chi_square_p, exact_p * (len(first) if len(first) > 2 else 1))
    )


def holm(p_values: list[float]) -> list[float]:
    """Holm's step-down adjustment for multiple tests.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p_value) for p_value in stepped.clip(0, 1)[np.argsort(order)]]
