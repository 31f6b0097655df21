"""The design effects of given groups whose rows come in units, such as lots or requests."""

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats, Ints
from truerate.stats.metrics import divided

_POOLED_WEIGHT = 20.0
"""The weight, in units, of all the groups' evidence beside that of one group's residuals."""


def design_effects(
    totals: Floats, rows: Floats, group: Ints, loose: Bools, variance: Floats
) -> Floats:
    """The factor by which units multiply the variance of each group's mean.

    `totals`, `rows`, `group` and `loose` describe the parts: a part is one unit's rows in one
    group, or the group's loose rows, which name no unit and are independent. `variance` is each
    group's, for one row.

    A unit of n rows is taken to have the variance of n + rho·n·(n - 1) independent rows, with rho
    fitted to the squares of the residual totals, k - p·n. Where a unit's size depends on its
    outcome, as with retries, rho can exceed 1. A group with many units corrects the fit by its
    own residuals. Where no group has two units, each unit counts as one row.
    """

    def by_group(amounts: Floats) -> Floats:
        return np.bincount(group, amounts, len(variance)).astype(np.float64)

    def ratio(top: Floats, bottom: Floats) -> Floats:
        return np.nan_to_num(divided(top, bottom))

    all_rows, variance = by_group(rows), np.nan_to_num(variance)
    totals, rows = (np.where(loose, 0.0, amounts) for amounts in (totals, rows))
    size, units, pairs = by_group(rows), by_group(np.sign(rows)), (rows * (rows - 1)).clip(0)
    squares = (totals - rows * ratio(by_group(totals), size)[group]) ** 2
    # Residuals are about the group's own mean, which takes up some of each unit's variance.
    leverage = ratio(rows, size[group])
    kept = (1 - 2 * leverage + by_group(leverage**2)[group]) * (variance * (units > 1))[group]
    seen, independent, paired = by_group(squares), by_group(kept * rows), by_group(kept * pairs)
    if paired.sum() <= 0:
        return 1 + ratio(by_group(pairs), all_rows)
    rho = max(float((seen - independent).sum() / paired.sum()), 0.0)

    # A group that has met no long run of retries yet is as liable to one as the others.
    even_squares = ratio(size**2, units)
    unevenness = by_group(rows**2).sum() / even_squares.sum()
    group_pairs = np.maximum(by_group(pairs), even_squares * unevenness - size)
    evidence = np.minimum(ratio(seen**2, by_group(squares**2)), (units - 1).clip(0))
    misfit = ratio(seen, independent + rho * paired)
    correction = (evidence * misfit + _POOLED_WEIGHT) / (evidence + _POOLED_WEIGHT)
    excess = ((size + rho * group_pairs) * correction - size).clip(0, None) * (group_pairs > 0)
    # Few units, or a few that hold most of the variance, leave rho in doubt, so the interval is
    # widened as Student's is.
    freedom = float((units - 1).clip(0).sum())
    if squares.any():
        freedom = min(freedom, float(2 * squares.sum() ** 2 / (squares @ squares)))
    freedom = max(freedom, 2.0)
    doubt = float(special.stdtrit(freedom, 0.975) / special.ndtri(0.975)) ** 2
    return 1 + doubt * ratio(excess, all_rows)
