"""Exact tails and intervals for a count of failures."""

import math

import numpy as np
from scipy import special

from truerate.stats.likelihood import contrast


def binomial_tail(failures: float, rows: float, rate: float) -> float:
    """P(at least this many failures) when each row fails at `rate`."""
    return float(special.betainc(failures, rows - failures + 1, rate)) if failures > 0 else 1.0


def fisher_tail(failures: float, rows: float, all_failures: float, all_rows: float) -> float:
    """P(at least this many failures) in rows drawn at random from all rows: Fisher's exact test."""
    mean = rows * all_failures / max(all_rows, 1)
    if failures <= mean:
        # The tail is then a half or more, and no test turns on its digits.
        return 1.0
    variance = mean * (1 - all_failures / all_rows) * (1 - rows / all_rows)
    if variance > 1e6:
        # The sum would have too many terms, and the likelihood ratio is by now within 1% of it.
        ratio = contrast(float(failures), float(rows), float(all_failures), float(all_rows))
        return float(special.ndtr(-math.sqrt(2 * max(ratio, 0))))
    last = min(rows, all_failures, failures + 10 * math.sqrt(max(variance, 0)) + 50)
    counts = np.arange(failures, last + 1)
    log_terms = (
        log_choose(all_failures, counts)
        + log_choose(all_rows - all_failures, rows - counts)
        - log_choose(all_rows, rows)
    )
    return min(1.0, float(np.exp(log_terms).sum()))


def exact_bounds(failures: float, rows: float, below: float, above: float) -> tuple[float, float]:
    """Clopper-Pearson bounds, which the true rate is under or over with at most these chances."""
    low = special.betaincinv(failures, rows - failures + 1, below) if failures > 0 else 0.0
    high = special.betainccinv(failures + 1, rows - failures, above) if failures < rows else 1.0
    return float(low), float(high)


def log_choose(n: float, k: np.ndarray | float) -> np.ndarray:
    log_ways: np.ndarray = -np.log1p(n) - special.betaln(n - k + 1, k + 1)
    return log_ways
