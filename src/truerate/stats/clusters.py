"""How much noisier a figure is when rows come in units (lots, requests) that are alike within.

A design effect is the factor by which that multiplies a variance, so rows ÷ design effect is the
number of independent rows that would tell as much. A part is one unit's rows in one group.
Loose rows name no unit, and are independent of one another.
"""

import numpy as np

from truerate.arrays import Floats, Ints


def likeness(totals: Floats, rows: Floats, group: Ints, variance: Floats) -> tuple[float, float]:
    """The correlation of two rows of one unit, by analysis of variance; its degrees of freedom.

    `totals`, `rows` and `group` describe the parts; `variance` is each group's, for one row.
    """
    seen = (rows > 0) & (variance[group] > 0)
    totals, rows, group = totals[seen], rows[seen], group[seen]
    size = np.bincount(group, rows)[group]
    freedom = len(rows) - len(np.unique(group))
    room = float((rows - rows**2 / size).sum()) - freedom
    if freedom < 1 or room <= 1e-9:
        return 0.0, freedom
    misses = totals - rows * np.bincount(group, totals)[group] / size
    return float(
        np.clip(((misses**2 / rows / variance[group]).sum() - freedom) / room, 0, 1)
    ), freedom


Pair = tuple[Floats, Floats]
"""The failures and the trials of each unit, and last those of the loose rows."""


def contrast_effect(
    inside: Pair, pool: Pair, trials: float, given: bool = True
) -> tuple[float, float]:
    """The design effect of "these rows against the rest of the pool", and its degrees of freedom.

    A row is worth `trials` trials. A unit that lies on both sides cancels out. For units that
    were `given`, it is at least what their residual totals show.
    """
    segment, others = inside[1] / trials, (pool[1] - inside[1]).clip(0) / trials
    n, rest = float(segment.sum()), float(others.sum())
    if min(n, rest) <= 0:
        return 1.0, np.inf
    alike, freedom = _likeness_around(inside, pool, trials)
    squares = (
        ((segment / n - others / rest)[:-1] ** 2).sum() + segment[-1] / n**2 + others[-1] / rest**2
    )
    uneven = float(squares) / (1 / n + 1 / rest)
    rest_pair = pool[0] - inside[0], pool[1] - inside[1]
    seen = _residual_effect([inside, rest_pair]) if given else 1.0
    return max(1.0, 1 - alike + alike * uneven, seen), max(freedom, 1)


def mean_effect(inside: Pair, pool: Pair, trials: float, given: bool = True) -> float:
    """The design effect of a segment's own mean."""
    rows = inside[1] / trials
    typical_size = max(_pairs(rows) / float(rows.sum()), 1)
    modelled = 1 + _likeness_around(inside, pool, trials)[0] * (typical_size - 1)
    return max(modelled, _residual_effect([inside]) if given else 1.0)


def _residual_effect(sides: list[Pair]) -> float:
    """The design effect of one side's rate, or of the difference of two, from Σ(k − p·n)² over the
    units. Analysis of variance misses it where a unit's size depends on its outcome, as with
    retries."""
    influence, loose, chance = 0 * sides[0][0][:-1], 0.0, 0.0
    for sign, (failures, rows) in zip((1, -1), sides, strict=False):
        total, rate = float(rows.sum()), float(failures.sum() / rows.sum())
        influence = influence + sign * (failures - rate * rows)[:-1] / total
        loose += rate * (1 - rate) * float(rows[-1]) / total**2
        chance += rate * (1 - rate) / total
    return (float(influence @ influence) + loose) / chance if chance > 1e-300 else 1.0


def _likeness_around(inside: Pair, pool: Pair, trials: float) -> tuple[float, float]:
    """A segment's own units may differ more than the others do, as when only one of them is bad."""
    units = len(inside[0])
    totals, rows = (
        np.concatenate([part, whole - part]) / trials
        for part, whole in zip(inside, pool, strict=True)
    )
    side, rows = np.repeat([0, 1], units), np.where(rows > 1e-6, rows, 0)
    rates = np.bincount(side, totals) / np.bincount(side, rows).clip(1e-300)
    variance = rates * (1 - rates) / trials
    rows[[units - 1, -1]] = 0
    pooled, freedom = likeness(totals, rows, side, variance)
    within, _ = likeness(totals[:units], rows[:units], side[:units], variance)
    return max(pooled, within), freedom


def effective_units(rows: Floats) -> float:
    """The number of equal units that these are worth."""
    return float(rows.sum() ** 2 / max(_pairs(rows), 1e-300))


def _pairs(rows: Floats) -> float:
    """The pairs of rows that are in one unit, each row with itself included."""
    return float(rows[:-1] @ rows[:-1] + rows[-1])
