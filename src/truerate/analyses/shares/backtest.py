"""Leave-one-group-out errors of a share estimator.

Where the classifier's error rates differ by group, these errors choose the estimator for groups
without labels, and widen its interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.stats.correction import Tally, inverted

_MARGIN_FACTOR = 1.25
"""Multiplies the prediction margin. Neighbouring periods are alike, so the labelled ones differ
less than a later season will.
"""
_TREND_R_SQUARED = 0.5
"""The share of the errors' variance that a linear trend must explain to be extrapolated."""


@dataclass(frozen=True)
class Backtest:
    """One estimator's errors on the labelled groups, each estimated from the others' rates."""

    errors: Floats
    """Truth less estimate, with shape (groups, classes)."""
    counted: Floats
    """Each group's uncorrected mean label or score, with the same shape."""
    places: Ints
    """Each group's place in the order of all groups."""

    def is_beyond(self, counted: Floats) -> bool:
        """Whether some class's count lies outside the range that was tested."""
        return bool((counted != counted.clip(self.counted.min(0), self.counted.max(0))).any())

    @property
    def mean_absolute_error(self) -> float:
        return float(np.abs(self.errors).mean())

    def margins(self, place: int, confidence: float) -> tuple[Floats, Floats]:
        """How far below and above its estimate the true share of the group at `place` may lie.

        This is a Student's t prediction interval for one more error, plus any linear trend.
        """
        errors, groups = self.errors, len(self.errors)
        spread = errors.std(axis=0, ddof=1) * np.sqrt(1 + 1 / groups)
        margin = _MARGIN_FACTOR * special.stdtrit(groups - 1, 0.5 + confidence / 2) * spread
        # Errors that grow steadily from period to period may go on growing.
        positions, centred = self.places - self.places.mean(), errors - errors.mean(axis=0)
        slope = positions @ centred / (positions @ positions)
        steady = slope**2 * (positions @ positions) > _TREND_R_SQUARED * (centred**2).sum(axis=0)
        trend = np.where(steady & (groups >= 4), slope, 0) * (place - self.places.mean())
        down, up = margin - errors.mean(axis=0), margin + errors.mean(axis=0)
        return down.clip(0) + (-trend).clip(0), up.clip(0) + trend.clip(0)


def backtest(labelled: Tally, adjust: bool) -> Backtest:
    """The errors of the adjusted count or, without `adjust`, of plain counting.

    `labelled` has shape (groups, true classes, classes). The errors are shrunk to remove the
    sampling noise of each group's labels.
    """
    places = np.flatnonzero(labelled.first.any(axis=(1, 2)))
    tested = labelled[places]
    classes = tested.first.shape[-1]
    rows = tested.first.sum(axis=(1, 2))[:, None]
    truth, estimates = tested.first.sum(axis=2) / rows, tested.first.sum(axis=1) / rows
    counted, inverse = estimates, np.eye(classes)
    if adjust:
        others = Tally.of_counts((tested.first.sum(axis=0) - tested.first).clip(0)).means().mean
        adjusted = np.einsum("gj,gjk->gk", estimates, inverted(others))
        estimates = np.where(np.isnan(adjusted), estimates, adjusted.clip(0, 1))
        inverse = np.nan_to_num(inverted(tested.pooled().means().mean))
    errors = truth - estimates

    # Part of each error is only the noise of that group's few labels, which a large new group
    # will not have, and which adjusting magnifies.
    pooled = tested.pooled().means()
    row_variance = pooled.variance(inverse) * pooled.alpha.sum(axis=-1, keepdims=True)
    noise = ((truth**2 / tested.means().rows.clip(1)) @ row_variance).mean(axis=0)
    systematic = 1 - noise / ((errors**2).mean(axis=0) + 1e-300)
    return Backtest(errors * np.sqrt(systematic.clip(0.1, 1)), counted, places)
