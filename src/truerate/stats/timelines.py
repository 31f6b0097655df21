"""Whether, and when, a rate changed: intervals of periods, tested against the wobble of the
others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats, Ints
from truerate.stats.cycles import beyond_daily_swing, cycle_factors
from truerate.stats.likelihood import contrast
from truerate.stats.wander import wander_effect

MANY_PERIODS = 24
"""With fewer, the wobble is measured on the periods as they are, and its memory is not."""
_PRIOR_FREEDOM = 20.0
"""What the wobble of other timelines counts for, in periods, in that of a short one."""
_ALREADY_HIGH = 1.3
"""Of few earlier periods, one whose rate is this many times their median is an episode of its own.
An incident has often begun before it is noticed, or comes and goes."""
_DOUBT = 0.02
"""The chance that a long timeline wobbles by more than it is taken to."""
_ORDINARY = 0.2
"""A wobble, as a share of the rate, that is assumed unless the data rules it out."""
_COARSE = 160
"""Intervals are first sought between this many boundaries, and as short runs of periods."""
_LEAST_HISTORY = 0.02
"""The share of the trials that must come before a change."""


class Interval(NamedTuple):
    start: int
    stop: int
    """One past its last period."""

    def mask(self, periods: int) -> Bools:
        inside = np.zeros(periods, bool)
        inside[self.start : self.stop] = True
        return inside


class Shift(NamedTuple):
    log_ratio: float
    """Of the rate inside to the rate in the history."""
    evidence: float
    """A log-likelihood ratio that allows for the wobble: half the square of a normal deviate."""

    def p_value(self, penalty: float = 0.0) -> float:
        """Two-sided, and corrected for a share of alpha of exp(−penalty)."""
        return math.exp(
            min(math.log(2) + special.log_ndtr(-math.sqrt(2 * self.evidence)) + penalty, 0)
        )


@dataclass(frozen=True)
class Timeline:
    """A screen's failures and trials in each period."""

    failures: Floats
    trials: Floats
    row_trials: float = 1.0
    """The trials that one row is worth, if its outcome is a score."""
    moments: Floats | None = None
    """When each period starts, in microseconds, if the time is a clock's."""

    def shift(self, inside: Bools, history: Bools, usual_wobble: float | None = None) -> Shift:
        """The change from the `history` to the periods `inside`, beyond cycles and wobble.

        `usual_wobble` is the relative variance between periods that other timelines have.
        """
        line, noise = self.without_cycles(history)
        used = (inside | history) & (line.trials > 0)
        k, n, inside = line.failures[used], line.trials[used], inside[used]
        (now, before), (size, earlier) = (
            [part[side].sum() for side in (inside, ~inside)] for part in (k, n)
        )
        if not (size and earlier):
            return Shift(0.0, 0.0)
        rate = (now + before) / (size + earlier)
        log_ratio = math.log(
            (now + 0.5) / (size * rate + 0.5) / ((before + 0.5) / (earlier * rate + 0.5))
        )
        if now / size < rate:
            # A fall is a rise of the history over the periods inside.
            inside = ~inside
        ratio = contrast(k[inside].sum(), n[inside].sum(), k.sum(), n.sum())
        if noise == 1 and self.moments is not None:
            ratio = beyond_daily_swing(ratio, k, n, self.moments[used], inside)
        if ratio <= 0:
            return Shift(0.0, 0.0)
        if len(k) < MANY_PERIODS:
            return Shift(log_ratio, _beyond_wobble(ratio / noise, k, n, inside, usual_wobble))
        effect = wander_effect((k * inside, n * inside), (k, n), self.row_trials, skewed=False)
        return Shift(log_ratio, ratio / max(effect, _unseen_wobble(k, n, inside)) / noise)

    def calm(self, history: Bools) -> Bools:
        """A short history, without the periods in which the rate was already high."""
        seen = history & (self.trials > 0)
        if not 3 <= seen.sum() < MANY_PERIODS:
            return history
        rates = self.failures[seen] / self.trials[seen]
        usual = (
            np.quantile(rates, 0.5, method="inverted_cdf", weights=self.trials[seen]) * self.trials
        )
        bound = np.maximum(_ALREADY_HIGH * usual, usual + 3 * np.sqrt(usual + 1))
        return np.asarray(history & (self.failures <= bound))

    def without_cycles(self, history: Bools) -> tuple["Timeline", float]:
        """With each period's trials scaled by its cycle, and the variance factor that this
        brings."""
        if self.moments is None:
            return self, 1.0
        factors, noise = cycle_factors(self.failures, self.trials, self.moments, history)
        return replace(self, trials=self.trials * factors, moments=None), noise

    def intervals(self, first: int) -> list[Interval]:
        """The likeliest intervals from period `first` on: of a rise and of a fall, that end and
        that go on, with the cycles taken out and left in. The likeliest come first."""
        lines = [self.without_cycles(np.ones(len(self.trials), bool))[0], self]
        found: dict[Interval, float] = {}
        for line in lines[: 1 + (not np.array_equal(lines[0].trials, self.trials))]:
            ranked = sorted(_likeliest(line.failures, line.trials, first), reverse=True)
            found |= {
                interval: at for at, (_, interval) in enumerate(ranked) if interval not in found
            }
        return sorted(found, key=found.__getitem__)

    def penalty(self, interval: Interval) -> float:
        """For having picked the interval: there are about ten kinds of length, and more places for
        a short one."""
        periods, share = len(self.trials), self.trials[slice(*interval)].sum() / self.trials.sum()
        if interval.stop == periods:
            return math.log(min(periods, 60))
        return math.log(min(periods**2 / 2, 150 / max(share, 1e-9)))


def wobble(failures: Floats, trials: Floats, side: Ints, doubt: float = 0.0) -> tuple[float, float]:
    """The relative variance of the periods' rates beyond chance, about each `side`'s own rate, and
    its degrees of freedom. With `doubt`, the upper bound that is too low with that chance."""
    sizes = np.bincount(side, trials)[side]
    rates = np.bincount(side, failures)[side] / sizes
    usable = (rates > 0) & (rates < 1)
    freedom = float(usable.sum() - len(np.unique(side[usable])))
    if freedom < 1:
        return 0.0, 0.0
    k, n, p, total = (part[usable] for part in (failures, trials, rates, sizes))
    squares = ((k - n * p) ** 2 / (n * p * (1 - p))).sum()
    squares *= freedom / special.chdtri(freedom, 1 - doubt) if doubt else 1
    return max(float((squares - freedom) / (n * p / (1 - p) * (1 - n / total)).sum()), 0.0), freedom


def _unseen_wobble(failures: Floats, trials: Floats, inside: Bools) -> float:
    """The variance factor of the largest ordinary wobble that a long timeline cannot rule out."""
    stretch = ((np.cumsum(trials) - trials) / trials.sum() * MANY_PERIODS + 1e-9).astype(np.intp)
    cells, cell = np.unique(2 * stretch + inside, return_inverse=True)
    k, n = (np.bincount(cell, part).astype(np.float64) for part in (failures, trials))
    side = cells % 2
    relative, _ = wobble(k, n, side, doubt=_DOUBT)
    return 1 + min(relative, _ORDINARY**2) * _wobble_weight(k, n, side == 1)


def _wobble_weight(failures: Floats, trials: Floats, inside: Bools) -> float:
    """What a relative variance of 1 adds to the comparison's variance, in chance variances."""
    sizes = np.array([trials[side].sum() for side in (inside, ~inside)])
    odds = failures.sum() / (trials - failures).sum()
    return float(odds * ((trials / np.where(inside, *sizes)) ** 2).sum() / (1 / sizes).sum())


def _beyond_wobble(
    ratio: float, failures: Floats, trials: Floats, inside: Bools, usual: float | None
) -> float:
    """A log-likelihood ratio between few periods, as that of a normal deviate with the p-value of
    a moderated t-test: the wobble is smoothed toward the `usual` one."""
    relative, freedom = wobble(failures, trials, inside.astype(np.intp))
    if usual is not None:
        relative = (relative * freedom + usual * _PRIOR_FREEDOM) / (freedom + _PRIOR_FREEDOM)
        freedom += _PRIOR_FREEDOM
    if not freedom:
        return ratio
    weight = _wobble_weight(failures, trials, inside)
    # Satterthwaite's degrees of freedom. A wobble that looks small by luck must not raise them.
    freedom *= (1 + 1 / (max(relative, _ORDINARY**2) * weight)) ** 2
    tail = special.stdtr(freedom, -math.sqrt(2 * ratio / (1 + relative * weight)))
    return float(special.ndtri(max(tail, 1e-300)) ** 2 / 2)


def _likeliest(failures: Floats, trials: Floats, first: int) -> Iterator[tuple[float, Interval]]:
    k, n, periods = np.r_[0, np.cumsum(failures)], np.r_[0, np.cumsum(trials)], len(trials)
    first = max(first, int(np.searchsorted(n, _LEAST_HISTORY * n[-1])), 1)
    if first >= periods or not 0 < (rate := k[-1] / max(n[-1], 1e-300)) < 1:
        return

    def signed_ratio(start: Ints | int, stop: Ints | int) -> Floats:
        bad, size = k[stop] - k[start], n[stop] - n[start]
        parts = [(bad, size * rate), (size - bad, size * (1 - rate))]
        parts += [
            (k[-1] - bad, (n[-1] - size) * rate),
            (n[-1] - size - k[-1] + bad, (n[-1] - size) * (1 - rate)),
        ]
        ratio = sum(
            special.kl_div(np.maximum(seen, 0), np.maximum(mean, 1e-9)) for seen, mean in parts
        )
        return np.asarray(np.sign(bad - size * rate) * ratio)

    every = np.arange(first, periods)
    marks = np.unique(np.searchsorted(n, np.linspace(0, n[-1], _COARSE)).clip(first, periods))
    starts, stops = (marks[part] for part in np.triu_indices(len(marks), 1))
    for length in 2 ** np.arange(max(periods // _COARSE, 1).bit_length() + 1):
        runs = every[:: max(length // 2, 1)]
        starts, stops = np.r_[starts, runs], np.r_[stops, (runs + length).clip(None, periods)]
    closed, open_ended = signed_ratio(starts, stops), signed_ratio(every, periods)
    for sign in (1, -1):
        if (ratio := (sign * open_ended).max()) > 0:
            yield float(ratio), Interval(int(every[(sign * open_ended).argmax()]), periods)
        start, stop = (int(part[(sign * closed).argmax()]) for part in (starts, stops))
        for _ in range(2):
            start = first + int((sign * signed_ratio(np.arange(first, stop), stop)).argmax())
            ratios = sign * signed_ratio(start, np.arange(start + 1, periods + 1))
            stop = start + 1 + int(ratios.argmax())
        if stop < periods and ratios.max() > 0:
            yield float(ratios.max()), Interval(start, stop)
