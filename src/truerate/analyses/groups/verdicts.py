"""Which groups are worse or better than the typical group, with few false verdicts."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import special

from truerate.arrays import Bools, Floats, Ints
from truerate.stats.comparisons import Comparison

_SPENT = 0.5
"""The share of alpha that the tests get. The rest allows for a crowd that is chosen, and design
effects that are fitted, from the same rows."""
_MOST_RETESTS = 10
"""Each takes one group out of the crowd. Only the largest few can move its level."""


@dataclass(frozen=True)
class Verdicts:
    signs: Ints
    """For each group: 1 if it is worse, −1 if better, and otherwise 0."""
    sizes: Floats
    """As in `Comparison`."""
    alpha: float
    typical: float
    """The level of the crowd."""
    funnel: tuple[Floats, Floats, Floats]
    """Rising sizes, and the values between which a group of each size gets no verdict."""

    def of(self, groups: Ints) -> "Verdicts":
        return replace(self, signs=self.signs[groups], sizes=self.sizes[groups])


def verdict_column(verdicts: Verdicts | None, groups: int) -> pl.Series:
    signs = np.zeros(groups, np.int64) if verdicts is None else verdicts.signs
    return pl.Series("verdict", ["better", None, "worse"]).gather(signs + 1)


def judge(
    comparison: Comparison | None, bar: float | None, alpha: float, set_aside: Bools | bool
) -> Verdicts | None:
    """A group must differ from the crowd of typical groups and, on the same side, from the `bar`.

    Groups that are `set_aside` take no part. None if there is nothing to compare with.
    """
    if comparison is None:
        return None
    sizes = comparison.sizes
    tested = (sizes > 0) & ~np.asarray(set_aside)
    if tested.sum() < (2 if bar is None else 1):
        return None
    needed = -float(special.ndtri(_SPENT * alpha / (2 * tested.sum())))

    def sides(scores: Floats) -> Ints:
        return np.where(tested & (np.abs(scores) > needed), np.sign(scores), 0).astype(np.int64)

    signs, levels = [], []
    if tested.sum() > 1:
        crowd, scores = _find_crowd(comparison, tested, needed)
        signs.append(sides(scores))
        levels.append(comparison.level(crowd))
    if bar is not None:
        signs.append(sides(comparison.against_bar(bar)))
        levels.append(bar)
    grid = np.geomspace(sizes[tested].min() / 1.2, sizes[tested].max() * 1.2, 60)
    low, _ = comparison.limits(min(levels), needed, grid)
    _, high = comparison.limits(max(levels), needed, grid)
    agreed = np.where(signs[0] == signs[-1], signs[0], 0)
    return Verdicts(agreed, sizes, alpha, levels[0], (grid, low, high))


def _find_crowd(comparison: Comparison, tested: Bools, needed: float) -> tuple[Bools, Floats]:
    """The typical groups, and every group's score against them.

    They start as those whose intervals reach the median of all the intervals' ends. A group has two
    ends whatever its size, so a large one cannot make itself the standard. Then the member that
    differs most from the others leaves, for as long as one clearly does.
    """
    low, high = comparison.bounds(needed)
    ends, middle = np.sort(np.concatenate([low[tested], high[tested]])), tested.sum()
    crowd = tested & ~(low > ends[middle]) & ~(high < ends[middle - 1])
    scores = comparison.against_crowd(crowd)
    for _ in range(_MOST_RETESTS):
        distances = np.where(crowd, np.abs(scores), 0.0)
        if crowd.sum() <= 2 or distances.max() <= needed:
            break
        crowd[distances.argmax()] = False
        scores = comparison.against_crowd(crowd)
    return crowd, scores
