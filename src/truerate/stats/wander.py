"""A rate that wanders over time, and what that does to a comparison of two sets of rows.

Neighbouring periods are alike, so a stretch of time, or anything that is tied to one, differs from
the rest by more than its rows' number suggests. The wander is measured at several lengths of
period, as a first-order autoregression, and the length at which the comparison is least sure
counts.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats
from truerate.stats.clusters import Pair
from truerate.stats.dispersion import Variation, exceeds_chance

_PERIODS = (2048, 256, 64, 16)
"""Into how many periods of about equal rows the time is cut."""
_FEWEST_PERIODS = 10
_CAP = 3.0
"""Residuals count for at most this many standard deviations, so that a storm is not wander."""
_MOST_CORRELATION = 0.95
_MOST_WANDER = 0.5
"""The variance of the log-odds between periods up to which they wander: a standard deviation that
doubles the odds. What goes beyond, such as a high season, is a finding."""
_SIGNIFICANT, _LIKELY = 0.02, 0.25
"""The p-values at which a table wanders, and at which wander is still left beside a segment of
it."""


def wanders(pool: Pair, trials: float) -> bool:
    """Whether the rate differs between periods by more than chance and a few storms give. A pair
    has an item for each fine bin of the time, in order; a row is worth `trials`."""
    return any(_fit(sides, trials, _SIGNIFICANT) for sides in _periods([pool], trials))


def wander_effect(inside: Pair, pool: Pair, trials: float, skewed: bool) -> float:
    """By what to divide the log-likelihood ratio of "these rows against the rest of the pool".

    Without `skewed`, periods far above the others count as storms, and not as the wander's own
    tail.
    """
    failures, rows, all_failures, all_rows = (float(part.sum()) for part in (*inside, *pool))
    effects, rate = [1.0], all_failures / all_rows
    for sides in _periods([inside, (pool[0] - inside[0], pool[1] - inside[1])], trials):
        if fitted := _fit(sides, trials, _LIKELY):
            # No wander is larger than the bound, however little is known of its size.
            bound = fitted._replace(
                likeness=_MOST_WANDER * rate * (1 - rate) * trials, freedom=math.inf
            )
            effects.append(
                min(
                    _variation(sides[:, 1], wander)
                    ._replace(skewed=skewed)
                    .effect(failures, rows, rate, all_rows)
                    for wander in (fitted, bound)
                )
            )
    return max(effects)


class _Wander(NamedTuple):
    likeness: float
    """The correlation of two rows of one period."""
    memory: float
    """The correlation of one period's rate with the next one's."""
    freedom: float


def _periods(pairs: list[Pair], trials: float) -> Iterator[Floats]:
    """For each length of period, an array of shape (pairs, failures and rows, periods)."""
    sides = np.array(pairs) / trials
    sides[:, 1] = np.where(sides[:, 1] > 1e-6, sides[:, 1], 0)
    rows = sides[:, 1].sum(axis=0)
    for periods in _PERIODS if sides[:, 1].sum(axis=1).all() else ():
        before = np.floor((np.cumsum(rows) - rows) / rows.sum() * periods + 1e-9)
        yield np.add.reduceat(sides, np.flatnonzero(np.diff(before, prepend=-1)), axis=2)


def _fit(sides: Floats, trials: float, level: float) -> _Wander | None:
    """From the residuals about each side's own rate. None if they are no more than chance."""
    failures, rows = sides[:, 0], sides[:, 1]
    rates = failures.sum(axis=1, keepdims=True) / rows.sum(axis=1, keepdims=True)
    variances = rates * (1 - rates) / trials
    residuals, chance = (failures - rates * rows).sum(axis=0), (variances * rows).sum(axis=0)
    # A period's shift moves both sides together.
    shared = (np.sqrt(variances.clip(0)) * rows).sum(axis=0) ** 2
    if (seen := chance > 0).sum() < _FEWEST_PERIODS:
        return None
    residuals, chance, shared = residuals[seen], chance[seen], shared[seen]
    likeness, capped = _robust_likeness(residuals, chance, shared)
    freedom = len(capped) - 2
    if not exceeds_chance(float((capped**2 / chance).sum()) / freedom, freedom, level):
        return None
    scaled = capped / np.sqrt(chance + likeness * shared)
    wandering = np.mean(likeness * shared / (chance + likeness * shared))
    lagged = (scaled[1:] @ scaled[:-1]) / (scaled @ scaled)
    # The sample's correlation is low by about (2 + 4r) / periods, and thinned by chance variation.
    lagged += (2 + 4 * max(lagged, 0)) / len(scaled)
    correlation = float(np.clip(lagged / max(wandering, 1e-9), 0, _MOST_CORRELATION))
    effective = freedom * (1 - correlation**2) / (1 + correlation**2)
    return _Wander(likeness, correlation, max(effective, _FEWEST_PERIODS / 2))


def _variation(rows: Floats, wander: _Wander) -> Variation:
    """Of the difference between two sides, which have these `rows` in each period."""
    sizes = rows.sum(axis=1)
    contrast = rows[0] / sizes[0] - rows[1] / sizes[1]
    kernel = wander.memory ** np.abs(np.arange(1 - len(contrast), len(contrast)))
    uneven, inside = (
        part @ np.convolve(kernel, part, "valid") for part in (contrast, rows[0] / sizes[0])
    )
    return Variation(1.0, wander.likeness * uneven / (1 / sizes).sum(), wander.freedom, 1 / inside)


def _robust_likeness(residuals: Floats, chance: Floats, shared: Floats) -> tuple[float, Floats]:
    """The ρ at which the capped residuals have the variance chance + ρ·shared, and those residuals
    about their own centre."""
    likeness, centred = 0.0, residuals
    for _ in range(30):
        variance = chance + likeness * shared
        capped = centred.clip(-_CAP * np.sqrt(variance), _CAP * np.sqrt(variance))
        weights, size = shared / variance**2, np.sqrt(shared)
        # A storm raises the mean, and would leave every calm period below it.
        centred = centred - size * ((capped / variance) @ size) / (shared / variance).sum()
        unbiased = capped**2 * len(capped) / (len(capped) - 2)
        before, likeness = (
            likeness,
            max(float(weights @ (unbiased - chance) / (weights @ shared)), 0),
        )
        if likeness <= 1.01 * before and likeness >= 0.99 * before:
            break
    return likeness, capped
