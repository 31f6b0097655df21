"""The daily and weekly cycle of a rate, from the periods in which nothing is thought to have
changed."""

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats

_HOUR = 3600e6
"""In microseconds."""
_CYCLES = ((_HOUR, 24), (24 * _HOUR, 7))
"""The length of a slot, and the slots in one turn: the hours of a day and the days of a week."""
_SIGNIFICANT = 0.01
_PICKED = 8.0
"""About what the choice of its ends adds to an interval's log-likelihood ratio."""


def cycle_factors(
    failures: Floats, trials: Floats, moments: Floats, usual: Bools
) -> tuple[Floats, float]:
    """By what its hour and its weekday multiply each period's rate, where they measurably do; and
    by what the noise in those factors multiplies a variance. Only the `usual` periods are used."""
    factors, noise = np.ones(len(trials)), 1.0
    for length, slots in _CYCLES:
        turn, slot = np.divmod((moments // length).astype(np.int64), slots)
        cells, cell = np.unique((turn * slots + slot)[usual], return_inverse=True)
        k, n = (np.bincount(cell, part[usual]) for part in (failures, trials * factors))
        k, n, place = k[n > 0], n[n > 0], cells[n > 0] % slots
        seen = len(np.unique(place))
        if seen < 2 or len(k) < 1.5 * seen or not k.any():
            continue
        sizes, rate = np.bincount(place, n, slots), k.sum() / n.sum()
        rates = np.bincount(place, k, slots) / sizes.clip(1e-300)
        # Residuals are taken relative to each slot's level, since a higher rate varies more.
        within = ((k - rates[place] * n) ** 2 / (n * (rates[place] + rate) / 2)).sum() / (
            len(k) - seen
        )
        between = (sizes @ (rates - rate) ** 2) / rate / (seen - 1)
        if special.fdtrc(seen - 1, len(k) - seen, between / max(within, 1e-300)) < _SIGNIFICANT:
            trust = 1 - within / between
            factors *= np.where(sizes > 0, 1 + trust * (rates / rate - 1), 1).clip(0.02)[slot]
            noise *= 1 + seen / (len(k) - seen)
    return factors, noise


def beyond_daily_swing(
    ratio: float, failures: Floats, trials: Floats, moments: Floats, inside: Bools
) -> float:
    """The log-likelihood `ratio` of the periods `inside` or, if one sine wave a day fits as well as
    they do, what they add to it. The wave stands in for the cycle in data that covers most of a
    day, but too few days to measure each hour."""
    if ratio <= 0:
        return ratio
    if not 18 * _HOUR <= np.ptp(moments) <= 72 * _HOUR or len(np.unique(moments // _HOUR % 24)) < 6:
        return ratio
    angle, rate = 2 * np.pi * moments / (24 * _HOUR), failures.sum() / trials.sum()
    wave, weights = np.c_[np.ones(len(angle)), np.sin(angle), np.cos(angle)], np.sqrt(trials)

    def gain(terms: Floats) -> float:
        fit = np.linalg.lstsq(terms * weights[:, None], failures / weights)[0]
        rates = (terms @ fit).clip(rate / 20, 1 - (1 - rate) / 20)
        return float(
            failures @ np.log(rates / rate) + (trials - failures) @ np.log((1 - rates) / (1 - rate))
        )

    swing = gain(wave)
    return ratio if swing <= ratio - _PICKED else min(gain(np.c_[wave, inside]) - swing, ratio)
