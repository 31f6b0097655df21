"""Laplace smoothing."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from truerate.errors import InputError, first_line


def shrink(total: Any, rows: Any, prior: Any, strength: Any) -> Any:
    """(total + strength·prior) / (rows + strength); the prior where that is 0 / 0."""
    weight = rows + strength
    return np.where(weight > 0, (total + strength * prior) / np.where(weight > 0, weight, 1), prior)


def smooth_rate(failures: ArrayLike, rows: ArrayLike, prior: ArrayLike, strength: ArrayLike) -> Any:
    """The smoothed rate (failures + strength·prior) / (rows + strength).

    It is the rate after adding `strength` imagined rows that fail at the `prior` rate, so a small
    group stays near the prior and a large one keeps its own rate. Arguments are numbers or arrays
    that broadcast together. NaN gives NaN; no rows and no strength give the prior.

    >>> smooth_rate([100, 15, 3], [1000, 100, 10], prior=0.05, strength=50).round(3).tolist()
    [0.098, 0.117, 0.092]
    """
    try:
        k, n, p, a = np.broadcast_arrays(
            *(np.asarray(given, np.float64) for given in (failures, rows, prior, strength))
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"smooth_rate takes numbers, or arrays of one length: {first_line(error)}"
        ) from error
    for wrong, rule in (
        ((k < 0) | (k > n), "failures must lie between 0 and rows"),
        ((p < 0) | (p > 1), "prior must lie between 0 and 1"),
        ((a < 0) | np.isinf(a), "strength must be a number of rows, 0 or more"),
    ):
        if wrong.any():
            raise InputError(rule)
    smoothed = np.where(np.isnan(k + n + a), np.nan, shrink(k, n, p, a))
    return smoothed if smoothed.ndim else float(smoothed)


def smoothed_variance(
    squares: Any, rows: Any, offset: Any, prior: Any, mean_strength: Any, strength: Any
) -> Any:
    """[Σ(x − x̄)² + C₂·σ² + n·C/(n + C)·(x̄ − μ)²] / (n + C₂): the normal model's conjugate
    update.

    In order, the arguments are Σ(x − x̄)², n, x̄ − μ, the prior variance σ², and the weights in
    rows of the prior mean μ (C) and of the prior variance (C₂).
    """
    pull = rows * shrink(0.0, rows, 1.0, mean_strength)
    return shrink(squares + pull * offset**2, rows, prior, strength)
