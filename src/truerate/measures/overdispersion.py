"""Allows for rows that are counts, and vary more than chance: lots, daily totals, policies.

Each row is weighted by 1 ÷ its design effect, so that a screen's sums vary as independent trials
would. A segment's test then rests on the spread of the rows about the rates inside and outside it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.batches.base import Batches
from truerate.counting.groups import Parts, Placed
from truerate.measures.screen import Screen
from truerate.stats.dispersion import (
    MIN_ROWS,
    Dispersion,
    Variation,
    exceeds_chance,
    fit_dispersion,
    residual_table,
)
from truerate.stats.smoothing import shrink


class Counts(NamedTuple):
    """One batch."""

    observed: Floats
    expected: Floats
    cases: Floats | float
    """The most that a row's count could be; infinite for a Poisson count."""


Counter = Callable[[Floats], Counts]
"""From a batch's values, its counts."""


class RowVariation:
    """What a measure keeps, and asks, about the variation between its rows."""

    SUMS = 7
    """How many `sums` gives. They are the measure's first."""
    CHANCE = 5
    """The place of the one that is the trials' variance by chance alone."""

    def __init__(self, dispersion: Dispersion, typical: float) -> None:
        """`typical` is about the mean count of a row."""
        self._dispersion, self._typical = dispersion, typical

    @classmethod
    def fit(cls, rows: Batches[Floats], counter: Counter) -> "RowVariation | None":
        """One pass: about one rate for all, without the rows far from it. None for few rows."""
        table = rows.sum(lambda values: residual_table(*counter(values)))
        lines, observed = table[:2].sum(axis=1)
        return (
            cls(fit_dispersion(table, robust=True), observed / lines) if lines >= MIN_ROWS else None
        )

    def sums(self, failures: Floats, trials: Floats, counts: Counts) -> list[Floats]:
        """What each row adds to a screen's two sums, and to the five that tell how rows vary."""
        effects = self._dispersion.effects(counts.expected, counts.cases)
        k, n = (summable(part / effects, self._typical) for part in (failures, trials))
        return [k, n, k * k, k * n, n * n, n / effects, trials * effects]

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float | None:
        """None if the rows vary only by chance, so that an exact test holds."""
        variation = _comparison(sums, pool)
        if not (self._dispersion or variation.extra):
            return None
        failures, trials = screen.pair(pool)
        priors = [(failures / trials, trials)]
        priors += [(screen.prior, math.inf)] if math.isinf(screen.total) else []
        return max(variation.tail(*screen.pair(sums), *prior) for prior in priors)

    def contrast_effect(self, sums: Floats, among: Floats, screen: Screen) -> float:
        """By what to divide the screen's log-likelihood ratio of some rows `among` others."""
        variation, (failures, trials) = _comparison(sums, among), screen.pair(among)
        if not variation.extra:
            return variation.chance
        inside, inside_trials = screen.pair(sums)
        return variation.effect(inside, inside_trials, failures / trials, trials)

    def design_effect(self, sums: Floats, trials: float, totals: Floats) -> float:
        """Of a segment's raw rate over its unweighted `trials`. A few rows say little of their own
        spread, so it is smoothed toward the whole table's, as that would be at the segment's
        rate."""
        spread, usual = Spread.of(sums), totals[0] / totals[1]
        growth = max(spread.rate * (1 - spread.rate) / (usual * (1 - usual) or 1), 1.0)
        seen = spread.seen - spread.chance if self._dispersion else spread.extra
        extra = shrink(seen * spread.freedom, spread.freedom, (1 - spread.chance) * growth, 10)
        return max(float(sums[6]) / trials * (spread.chance + float(extra)), 1.0)

    def refit(self, unclaimed: Floats) -> bool:
        """Scale the dispersion down to what the unclaimed rows show, if that is much less."""
        spread = Spread.of(unclaimed)
        if (
            not self._dispersion
            or spread.freedom < MIN_ROWS / 2
            or (spread.extra and spread.seen > 0.7)
        ):
            return False
        self._dispersion = self._dispersion.scaled(spread.extra / max(1 - spread.chance, 1e-9))
        return True


def summable(amounts: Floats, typical: float) -> Floats:
    """Rounded to a billionth of `typical`, so that most sums are exact in any order."""
    step = 2.0 ** min(math.floor(math.log2(typical)) - 30, 0)
    return np.asarray(np.rint(amounts / step) * step)


class Spread(NamedTuple):
    """Of some rows about their own rate. Variances are multiples of that of the weighted trials."""

    rate: float
    trials: float
    chance: float
    """The variance if the cases were independent."""
    seen: float
    freedom: float

    @classmethod
    def of(cls, sums: Floats) -> "Spread":
        k, n, squares, products, trial_squares, reweighted = map(float, sums[:6])
        if n <= 1e-6 or trial_squares <= 0:
            return cls(0.0, 0.0, 1.0, 1.0, 0.0)
        rate, rows = k / n, n * n / trial_squares
        chance, residual = reweighted / n, squares - 2 * rate * products + rate**2 * trial_squares
        if rows < 1.5 or not 0 < rate < 1:
            return cls(rate, n, chance, chance, 0.0)
        return cls(rate, n, chance, residual / (n * rate * (1 - rate) * (1 - 1 / rows)), rows - 1)

    @property
    def extra(self) -> float:
        significant = exceeds_chance(self.seen / self.chance, self.freedom)
        return self.seen - self.chance if significant else 0.0


def _comparison(sums: Floats, pool: Floats) -> Variation:
    """How much the difference between some rows and the rest of the `pool` varies by chance."""
    inside, outside = Spread.of(sums), Spread.of(pool - sums)
    freedom = inside.freedom + outside.freedom
    # The test's Gamma tail already lets a higher rate vary more.
    growth = max(inside.rate / outside.rate, 1.0) if outside.rate > 0 else 1.0
    share = inside.trials / max(inside.trials + outside.trials, 1e-300)
    # Small rows have weights near 1, so that most of their modelled variance is chance.
    modelled = (1 - inside.chance) / (1 - outside.chance) if outside.chance < 0.999 else 1.0
    segment = max(inside.extra / growth, outside.extra * modelled)
    other = outside.extra if outside.freedom >= MIN_ROWS else max(outside.extra, segment)
    chance = (1 - share) * inside.chance + share * outside.chance
    return Variation(chance, (1 - share) * segment + share * other, freedom, inside.freedom + 1)


def group_effects(parts: Parts, counter: Counter) -> Floats:
    """Each group's design effect, from the spread of the rows about their own group's rate."""
    observed, expected, squares = parts.sums(
        lambda rows: ((counts := counter(rows.values))[0], counts[1], counts[1] ** 2)
    )
    freedom = float((expected**2 / squares.clip(1e-300) - 1).clip(0).sum())
    if freedom < 2:
        return np.ones(len(parts))
    ratios = observed / expected.clip(1e-300)

    def fitted(rows: Placed) -> Counts:
        counts = counter(rows.values)
        at_own_rate = np.minimum(counts.expected * ratios[rows.part], counts.cases)
        return counts._replace(expected=at_own_rate)

    def residuals(rows: Placed) -> Floats:
        counts = fitted(rows)
        # A row draws its group's rate toward itself, by its share of the group.
        free = 1 - counts.expected / observed[rows.part].clip(1e-300)
        informative = (free > 0.01) & (counts.expected > 0) & (counts.expected < counts.cases)
        stretched = counts.expected + (counts.observed - counts.expected) / np.sqrt(free.clip(0.01))
        cases = np.broadcast_to(counts.cases, free.shape)
        return residual_table(*(part[informative] for part in (stretched, counts.expected, cases)))

    if not (dispersion := fit_dispersion(parts.batches.sum(residuals))):
        return np.ones(len(parts))

    def variances(rows: Placed) -> list[Floats]:
        counts = counter(rows.values)
        # A group with few failures by luck must not seem to vary less.
        level = np.minimum(counts.expected * ratios[rows.part].clip(pooled), counts.cases / 2)
        return [counts.expected * dispersion.effects(level, counts.cases)]

    pooled = observed.sum() / expected.sum()
    effects = parts.sums(variances)[0] / expected.clip(1e-300)
    # Intervals are built on normal quantiles, and this variance is only an estimate.
    widening = (special.stdtrit(freedom, 0.975) / special.ndtri(0.975)) ** 2
    return np.asarray(1 + (effects - 1).clip(0) * widening)
