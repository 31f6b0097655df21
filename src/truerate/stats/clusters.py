"""How much noisier a figure is when rows come in units (lots, requests) that are alike within.

A design effect is the factor by which that multiplies a variance, so rows ÷ design effect is the
number of independent rows that would tell as much. A part is one unit's rows in one group.
Loose rows name no unit, and are independent of one another.
"""

import numpy as np

from truerate.arrays import Bools, Floats, Ints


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


def design_effects(
    totals: Floats, rows: Floats, group: Ints, loose: Bools, variance: Floats
) -> Floats:
    """Of each group's mean. Where no group has two units, each unit counts as one row."""
    alike, freedom = likeness(totals, rows * ~loose, group, variance)
    pairs = np.where(loose, rows, rows**2)
    size, squares = (np.bincount(group, own, len(variance)) for own in (rows, pairs))
    effects: Floats = 1 + (alike if freedom else 1) * (squares / size.clip(1e-300) - 1).clip(0)
    return effects


Pair = tuple[Floats, Floats]
"""The failures and the trials of each unit, and last those of the loose rows."""


def contrast_effect(inside: Pair, pool: Pair, trials: float) -> tuple[float, float]:
    """The design effect of "these rows against the rest of the pool", and its degrees of freedom.

    A row is worth `trials` trials. A unit that lies on both sides cancels out.
    """
    own, others = inside[1] / trials, (pool[1] - inside[1]).clip(0) / trials
    n, rest = float(own.sum()), float(others.sum())
    if min(n, rest) <= 0:
        return 1.0, np.inf
    alike, freedom = _likeness_around(inside, pool, trials)
    squares = ((own / n - others / rest)[:-1] ** 2).sum() + own[-1] / n**2 + others[-1] / rest**2
    uneven = float(squares) / (1 / n + 1 / rest)
    return max(1.0, 1 - alike + alike * uneven), max(freedom, 1)


def mean_effect(inside: Pair, pool: Pair, trials: float) -> float:
    """The design effect of a segment's own mean."""
    rows = inside[1] / trials
    return 1 + _likeness_around(inside, pool, trials)[0] * max(
        _pairs(rows) / float(rows.sum()) - 1, 0
    )


def _likeness_around(inside: Pair, pool: Pair, trials: float) -> tuple[float, float]:
    """A segment's own units may differ more than the others do, as when only one of them is bad."""
    units = len(inside[0])
    totals, rows = (
        np.concatenate([own, whole - own]) / trials for own, whole in zip(inside, pool, strict=True)
    )
    side, rows = np.repeat([0, 1], units), np.where(rows > 1e-6, rows, 0)
    rates = np.bincount(side, totals) / np.bincount(side, rows).clip(1e-300)
    variance = rates * (1 - rates) / trials
    rows[[units - 1, -1]] = 0
    pooled, freedom = likeness(totals, rows, side, variance)
    own, _ = likeness(totals[:units], rows[:units], side[:units], variance)
    return max(pooled, own), freedom


def effective_units(rows: Floats) -> float:
    """The number of equal units that these are worth."""
    return float(rows.sum() ** 2 / max(_pairs(rows), 1e-300))


def _pairs(rows: Floats) -> float:
    """The pairs of rows that are in one unit, each row with itself included."""
    return float(rows[:-1] @ rows[:-1] + rows[-1])
