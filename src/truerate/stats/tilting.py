"""A test for the mean of any bounded distribution, by exponential tilting."""

import numpy as np

from truerate.arrays import Floats


class Tilts:
    """The exponential family through one distribution, given as values and their shares."""

    def __init__(self, values: Floats, shares: Floats) -> None:
        mean = values @ shares
        spread = np.sqrt((values - mean) ** 2 @ shares)
        # `rate` maximises over this grid of tilts (per standard deviation), so it can only be low.
        steps = np.geomspace(1e-4, 60, 400)
        self._tilts = np.concatenate([-steps[::-1], [0], steps]) / spread
        exponents = np.outer(self._tilts, values - mean) + np.log(shares)
        peaks = exponents.max(axis=1)
        self._mean = mean
        self._cumulants = peaks + np.log(np.exp(exponents - peaks[:, None]).sum(axis=1))

    def rate(self, mean: float) -> float:
        """Cramér's rate: n rows have a mean this far out with chance at most exp(−n·rate)."""
        return float((self._tilts * (mean - self._mean) - self._cumulants).max())

    def log_likelihood_ratio(
        self, total: float, rows: float, all_total: float, all_rows: float
    ) -> float:
        """The log-likelihood ratio for "these rows have a higher mean than the others"."""
        others = all_rows - rows
        if rows <= 0 or others <= 0 or total / rows <= all_total / all_rows:
            return 0.0
        apart = rows * self.rate(total / rows) + others * self.rate((all_total - total) / others)
        return max(0.0, apart - all_rows * self.rate(all_total / all_rows))
