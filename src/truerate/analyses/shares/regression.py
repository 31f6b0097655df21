"""Uses the scores to sharpen a share that is estimated from reviewed rows.

This is the combined regression estimator of survey sampling. If a stratum's reviewed rows scored
lower than all its rows did, their share of positives is raised to match. With one stratum and the
raw score as the covariate, it is PPI++.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from truerate.analyses.shares.sample import Sample
from truerate.analyses.shares.tallies import MAX_CALIBRATED, as_logits
from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.outcomes.scores import Extent
from truerate.stats.calibration import calibrate

_MIN_ROWS = 20
"""A slope is not fitted on fewer reviewed rows."""
_UNEXPLAINED = 2.0
"""Added to the sums of squares: two mistakes of which the scores gave no warning.

A few labels can miss such mistakes altogether, which would make the scores look too good.
"""


@dataclass(frozen=True)
class Regression:
    """What the scores add to the strata. Arrays have the shape (groups, classes)."""

    shift: Floats
    """The change in the estimated shares."""
    unexplained: Floats
    """The part of the variance within strata that the scores leave."""


def regress(
    new: Batches[Sample],
    stratum: Callable[[Sample], Ints],
    rows: Floats,
    reviewed: Floats,
    extent: Extent,
) -> Regression | None:
    """Regresses the truth on the scores within strata; None if that gains nothing.

    `rows` has the shape (groups, strata), and `reviewed` (groups, strata, true classes).
    """
    seen, classes = reviewed.sum(axis=2), reviewed.shape[2]
    if not (_MIN_ROWS <= seen.sum() <= MAX_CALIBRATED and reviewed.sum(axis=(0, 1)).all()):
        return None

    def cells(batch: Sample) -> Ints:
        return np.asarray(batch.group.astype(np.int64) * rows.shape[1] + stratum(batch))

    def sums(cell: Ints, values: Floats) -> Floats:
        """From (classes, rows) to (groups, strata, classes)."""
        by_class = [np.bincount(cell, of_class, rows.size) for of_class in values]
        return np.asarray(by_class, np.float64).T.reshape(reviewed.shape)

    known = new.sum(lambda batch: batch.only(batch.true >= 0))
    cell, size = cells(known), seen.clip(1)[..., None]

    def centred(values: Floats) -> Floats:
        return np.asarray(values - (sums(cell, values) / size).reshape(-1, classes)[cell].T)

    truth = centred(np.eye(classes)[:, known.true])

    def fit(covariate: Callable[[Floats], Floats]) -> tuple[float, Floats]:
        """The slope and the residuals. One slope for all classes keeps their shares' sum at 1."""
        values = centred(covariate(known.scored))
        slope = float((values * truth).sum() / ((values**2).sum() + 1e-12))
        return slope, truth - slope * values

    covariate = min(_covariates(known, extent), key=lambda one: (fit(one)[1] ** 2).sum())
    slope, residuals = fit(covariate)
    # A slope fitted on these rows flatters them, and adds noise of its own.
    free = seen.sum() - np.count_nonzero(seen)
    optimism = (free + 1) / max(free - 2, 1)
    if optimism * (residuals**2).sum() >= (truth**2).sum():
        return None
    weight = (rows / rows.sum(axis=1, keepdims=True).clip(1) * (seen > 0))[..., None]
    everywhere = new.sum(lambda batch: sums(cells(batch), covariate(batch.scored)))
    gap = everywhere / rows.clip(1)[..., None] - sums(cell, covariate(known.scored)) / size
    after, before = (
        ((weight / size) ** 2 * (squares + _UNEXPLAINED / rows.shape[1])).sum(axis=1) + 1e-300
        for squares in (optimism * sums(cell, residuals**2), sums(cell, truth**2))
    )
    return Regression(slope * (weight * gap).sum(axis=1), after / before)


def _covariates(known: Sample, extent: Extent) -> list[Callable[[Floats], Floats]]:
    """Functions of the scores that the truth may follow: calibrated in two ways, and raw."""

    def calibrated(logits: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        fitted = calibrate(logits(known.scored), known.true, np.ones(len(known)))
        return lambda scores: fitted.posteriors(logits(scores), fitted.prior)

    def raw(scores: Floats) -> Floats:
        logits = as_logits(False, scores)
        return np.asarray(logits - logits.mean(axis=0))

    kinds = dict.fromkeys([False, extent.are_probabilities])
    return [*(calibrated(partial(as_logits, kind)) for kind in kinds), raw]
