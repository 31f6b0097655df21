"""How far one mix of categories is from another, by the chi-square distance."""

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.stats.good_turing import turing_shares

MANY_CATEGORIES = 100
"""With more categories than this, the table's shares are smoothed by Good-Turing."""
_MOST_NAMED = 3
"""The most categories named as over, and as under, so that they fit in a sentence."""
_LEAST_Z = 2.5
"""Standard errors by which a named category differs; √(2·ln categories) if that is more."""


def prior_mix(counts: Floats) -> Floats:
    """The whole table's shares. Among very many, rare categories' raw shares are mostly luck."""
    shares = turing_shares(counts)[0] if len(counts) > MANY_CATEGORIES else counts
    normalised: Floats = shares / shares.sum()
    return normalised


def distance(counts: Floats, category: Ints, group: Ints, prior: Floats, groups: int) -> Floats:
    """Σ (q − p)² / p for each group, where q is its shares and p the `prior`.

    `counts`, `category` and `group` list the cells that are not empty.

    Smoothing toward p with strength a multiplies it by (n / (n + a))².
    """
    rows = np.bincount(group, counts, groups)
    return (np.bincount(group, (counts / rows[group]) ** 2 / prior[category], groups) - 1).clip(0)


def distance_bounds(
    counts: Floats,
    category: Ints,
    group: Ints,
    prior: Floats,
    rows: Floats,
    z_low: float,
    z_high: float,
) -> tuple[Floats, Floats]:
    """An interval for each group's true distance. `rows` is its number of independent rows.

    Noise alone adds about (categories − 1) / rows to the raw distance, so the interval may lie
    below.
    """
    groups = len(rows)
    shares = counts / np.bincount(group, counts, groups)[group]
    ratio = shares / prior[category]
    first, second = (np.bincount(group, shares * ratio**power, groups) for power in (1, 2))
    noise = (np.bincount(group, ratio, groups) - first).clip(0) / (rows - 1).clip(1)
    root = np.sqrt((first - 1 - noise).clip(0))
    # The square root of the distance has about this standard error, and at least that of no signal.
    signal = np.sqrt((second - first**2).clip(0) / (first - 1).clip(1e-12)).clip(1)
    error = np.maximum(signal, (len(prior) / 2) ** 0.25 * (root**2 < noise)) / np.sqrt(rows)
    return (root - z_low * error).clip(0) ** 2, (root + z_high * error) ** 2


def standing_out(counts: Floats, prior: Floats, effect: float = 1) -> tuple[list[int], list[int]]:
    """The categories that are clearly over and clearly under their shares, furthest first.

    `effect` is the design effect: the factor by which dependent rows inflate the variance.
    """
    expected = counts.sum() * prior
    # Anscombe's transform gives all counts one variance, so that rare categories do not lead.
    z = (
        2
        * (np.sqrt(counts + 0.375) - np.sqrt(expected + 0.375))
        / np.sqrt(effect * (1 - prior + 1e-9))
    )
    clear = max(_LEAST_Z, np.sqrt(2 * np.log(len(prior))))
    over, under = (
        [int(at) for at in np.argsort(-signed, kind="stable")[:_MOST_NAMED] if signed[at] > clear]
        for signed in (z, -z)
    )
    return over, under
