"""Maximum likelihood for the shares in a mixture of known classes."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats

_BLOCK = 16_384
"""The rows handled at a time, which keeps temporary arrays small."""
_TOLERANCE = 1e-5
"""Newton's method doubles its digits each step, so a step this small leaves an error near 1e-9."""


class Fit(NamedTuple):
    """The log-likelihood with its first and (negated) second derivatives. It adds up over rows."""

    rows: float
    height: float
    slope: Floats
    curvature: Floats


def mixture_shares(likelihoods: Floats, scale: Floats, weights: Floats | None = None) -> Floats:
    """The shares p that maximise Σ weight · ln Σₖ likelihood[row, k] · scale[k] · p[k].

    This is the fixed point of Saerens, Latinne and Decaestecker's EM, reached by Newton's method.

    >>> likelihoods = np.array([[0.9, 0.2], [0.1, 0.8]])
    >>> mixture_shares(likelihoods, np.ones(2), np.array([55.0, 45.0])).round(6)
    array([0.5, 0.5])
    """
    rows, classes = likelihoods.shape
    start = np.full(classes, 1 / classes)
    if rows > 4 * _BLOCK and weights is None:
        start = mixture_shares(np.ascontiguousarray(likelihoods[:: rows // _BLOCK]), scale)
    steps = climb(start)
    shares = next(steps)
    while True:
        try:
            shares = steps.send(fit_of(likelihoods, scale, weights, shares))
        except StopIteration as finished:
            return np.asarray(finished.value)


def climb(start: Floats) -> Generator[Floats, Fit, Floats]:
    """Newton's method on the simplex, as a generator so that the caller can sum over batches.

    It yields shares to try, is sent their `Fit`, and returns the maximum-likelihood shares.
    """
    from scipy.optimize import nnls

    shares = 0.999 * start + 0.001 / len(start)
    height, slope, curvature = _per_row((yield shares), shares)
    for _ in range(200):
        # With Σp subtracted from the objective, its maximum over p ≥ 0 sums to 1 by itself.
        ridge = np.diag(1e-10 * curvature.diagonal() + 1e-12)
        root = np.linalg.cholesky(curvature + ridge)
        step = nnls(root.T, np.linalg.solve(root, 2 * slope - 1 + ridge @ shares))[0] - shares
        while np.abs(step).max() >= _TOLERANCE:
            measured = _per_row((yield shares + step), shares + step)
            if measured[0] >= height:
                break
            step /= 2
        else:
            shares = shares + step
            break
        shares, (height, slope, curvature) = shares + step, measured
    total: Floats = shares / shares.sum()
    return total


def _per_row(fit: Fit, shares: Floats) -> tuple[float, Floats, Floats]:
    return (
        fit.height / fit.rows - float(shares.sum()),
        fit.slope / fit.rows,
        fit.curvature / fit.rows,
    )


def fit_of(likelihoods: Floats, scale: Floats, weights: Floats | None, shares: Floats) -> Fit:
    """The objective of `mixture_shares` at these shares, with its gradient and information."""
    height, slope, curvature = 0.0, np.zeros(len(shares)), np.zeros((len(shares), len(shares)))
    for start in range(0, len(likelihoods), _BLOCK):
        block = likelihoods[start : start + _BLOCK]
        weight = 1.0 if weights is None else weights[start : start + _BLOCK]
        mixed = np.maximum(block @ (shares * scale), 1e-100)
        height += float((weight * np.log(mixed)).sum())
        ratio = weight / mixed
        slope += ratio @ block
        curvature += (block.T * (ratio / mixed)) @ block
    total = len(likelihoods) if weights is None else float(weights.sum())
    return Fit(total, height, slope * scale, curvature * np.outer(scale, scale))
