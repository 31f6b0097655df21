"""Binomial log-likelihood ratios, for use inside kernels."""

import math

from truerate.compiled import kernel


@kernel
def divergence(failures: float, rows: float, rate: float) -> float:
    """rows · KL(failures / rows ‖ rate)."""
    passes = rows - failures
    total = 0.0
    if failures > 0 and rows > 0:
        total += failures * math.log(failures / (rows * rate))
    if passes > 0 and rows > 0:
        total += passes * math.log(passes / (rows * (1 - rate)))
    return total


@kernel
def log_likelihood_ratio(failures: float, rows: float, rate: float, total: float) -> float:
    """The one-sided log-likelihood ratio of "these rows fail more than the others" to one rate.

    The rows are among `total` rows that fail at `rate` overall. If `total` is infinite, `rate`
    is a known constant. The result is half the G statistic, or 0 if the rows do not fail more.
    """
    if rows <= 0 or rows >= total or failures <= rows * rate or not 0 < rate < 1:
        return 0.0
    inside = divergence(failures, rows, rate)
    if math.isinf(total):
        return inside
    return inside + divergence(total * rate - failures, total - rows, rate)


@kernel
def contrast(failures: float, rows: float, all_failures: float, all_rows: float) -> float:
    """The `log_likelihood_ratio` of some rows among the rows of a larger set."""
    return (
        log_likelihood_ratio(failures, rows, all_failures / all_rows, all_rows)
        if all_rows > 0
        else 0.0
    )
