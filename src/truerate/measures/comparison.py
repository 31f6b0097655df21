"""Two models on the same rows. The test is paired: it is on each row's difference in loss."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.features.sketch import Sketch
from truerate.measures.base import Aims, Counted, Measure, every_row, search_strength, tails
from truerate.measures.estimate import Estimate, Totals
from truerate.measures.screen import Screen
from truerate.measures.wording import Point, Wording
from truerate.report.view import counted
from truerate.stats.smoothing import shrink

_CAPPED_SHARE = 0.01
"""The search caps this share of the differences that are not 0, so that no few rows decide it."""
_STEPS = 1 << 20
"""Screened amounts are multiples of 1/_STEPS, so that their sums are exact in any order."""
_AGREES = 2.0
"""By how many standard errors the uncapped difference must be beyond 0."""

# The screen's sums are of the capped difference, scaled to run from 0 to 1 with no change at 1/2.
_SCORE, _WEIGHT, _SPREAD, _OLD, _CHANGE, _CHANGE_SQUARE, _CHANGE_WEIGHT, _WEIGHT_SQUARE = range(8)


class Losses(NamedTuple):
    """Of each row of a batch."""

    new: Floats
    old: Floats
    weight: Floats
    """From 0, for a row that the metric is not about, to 1."""


class Paired(NamedTuple):
    """A metric as a weighted mean of a loss."""

    losses: Callable[[Floats], Losses]
    shown: Callable[[float], float]
    """From a mean loss, the metric."""
    of_pairs: bool = False
    """Whether a row's loss is a mean over its pairs with other rows, which it shares with them."""


@dataclass(frozen=True)
class _PairedScreen(Screen):
    def noisier(self, sums: Floats) -> float:
        """Two models may agree in most rows, and so differ far more than usual in the others."""
        spread, weight = float(np.sum(sums[_SPREAD])), float(np.sum(sums[_WEIGHT]))
        return max(spread / weight * self.trials, 1.0) if weight > 0 else 1.0


@dataclass(frozen=True)
class ComparisonWording(Wording):
    def point(self, estimate: Estimate) -> Point:
        value, smoothed, low, high = (
            estimate[f"difference{end}"] for end in ("", "_smoothed", "_low", "_high")
        )
        return value, smoothed, low, high

    @property
    def axis(self) -> Wording:
        return Wording(f"change in {self.noun}", self.in_percent)

    def reference(self, overall: Any) -> float:
        return 0.0

    def summary(self, totals: Totals, overall: Any) -> str:
        return counted(totals.rows, "row")

    def headline(
        self, listed: int, first: Estimate, covered: Totals, totals: Totals, overall: Any
    ) -> str:
        verb, where = "wins" if self.lowest else "loses", "There" if listed == 1 else "In the first"
        return (
            f"It {verb} in {counted(listed, 'segment')}, with {counted(covered.rows, 'row')}."
            f" {where}, {self.contrast(first, overall)}."
        )

    def contrast(self, estimate: Estimate, overall: Any) -> str:
        cells = self.value_cells(estimate)
        return f"{self.noun} goes from {cells['old']} to {cells['new']}"

    def why_nothing(self, totals: Totals) -> str:
        return f"no segment has a clear {'gain' if self.lowest else 'loss'} of its own"

    def whole_table(self, whole: Estimate, worsening: float) -> str:
        """`worsening` is 1 if a higher value is worse, and −1 if a lower one is."""
        change, _, low, high = self.point(whole)
        verdict = "worse" if change * worsening > 0 else "better"
        verdict = "neither clearly better nor worse" if low <= 0 <= high else verdict
        return (
            f"The new model is {verdict} overall: {self.contrast(whole, None)}, a change of"
            f" {self._signed(change)} (95% interval {self._signed(low)} to {self._signed(high)})."
        )

    def cells(self, estimate: Estimate) -> dict[str, str]:
        _, smoothed, low, high = map(self._signed, self.point(estimate))
        interval = {"95% interval": f"{low} to {high}", "smoothed": smoothed}
        return {"rows": f"{estimate.rows:,}"} | self.value_cells(estimate) | interval

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        change = estimate.difference or 0.0
        old, new = self.show(estimate.value - change), self.show(estimate.value)
        return {"old": old, "new": new, "change": self._signed(change)}

    def _signed(self, change: float) -> str:
        return ("+" if change > 0 else "") + self.show(change)


class Comparison(Measure):
    """`value` is the new model's metric, and `difference` is that less the old model's."""

    wording: ComparisonWording

    def __init__(self, name: str, wording: Wording, paired: Paired, aims: Aims) -> None:
        self.name, self.aims, self._paired = name, aims, paired
        self.wording = ComparisonWording(wording.noun, wording.in_percent, lowest=aims.lowest)
        self.worsening = math.copysign(1, paired.shown(1.0) - paired.shown(0.0))
        self._side = -1 if aims.lowest else 1

    def prepare(self, rows: Batches[Floats]) -> None:
        sizes = rows.sum(partial(_sizes, self._paired.losses))
        differing = np.cumsum(sizes.rows * (sizes.values > 0))
        cap = sizes.values[np.searchsorted(differing, (1 - _CAPPED_SHARE) * differing[-1])]
        self._cap = float(cap) or 1.0
        self.totals = totals = self.sum_rows(rows)
        self.strength = search_strength(self.aims.strength, totals[-1])
        self._prior_weight = self.strength * float(totals[_WEIGHT] / totals[-1])
        self.overall = self._paired.shown(_per_weight(totals, totals[_OLD] + totals[_CHANGE]))
        if totals[_SPREAD] > 0:
            trials = float(totals[_WEIGHT] / totals[_SPREAD])
            screen = _PairedScreen.of(
                totals, _SCORE, _WEIGHT, self.aims.lowest, self._prior_weight, trials
            )
            self.screens = (screen.against(0.5),)

    @property
    def screened_sums(self) -> int:
        return _SPREAD + 1

    def adds(self, values: Floats) -> Sequence[Amounts]:
        new, old, weight = self._paired.losses(values)
        change = weight * (new - old)
        capped = weight * ((new - old) / self._cap).clip(-1, 1)
        screened = (weight + capped) / 2, weight, capped**2
        exact = (np.rint(amounts * _STEPS) / _STEPS for amounts in screened)
        return [
            *exact,
            weight * old,
            change,
            change**2,
            change * weight,
            weight**2,
            every_row(values),
        ]

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        """The larger of two: that the new model is no worse here, and that it is no worse here
        than in the rest of the pool. For labels, the first is McNemar's test."""
        rest = pool - sums
        if min(sums[_WEIGHT], rest[_WEIGHT]) <= 0:
            return 1.0
        (mean, variance), (usual, usual_variance) = map(_capped_mean, (sums, rest))
        variance *= self._sharing(sums)
        alone = self._side * mean / math.sqrt(variance)
        among = self._side * (mean - usual) / math.sqrt(variance + usual_variance)
        return float(special.ndtr(-min(alone, among)))

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        change, error = self._change_and_error(counted)
        return self._side * change > _AGREES * error

    def severity(self, estimate: Estimate) -> float:
        return self._side * self.worsening * (estimate.difference_smoothed or 0.0)

    def misses_target(self, whole: Counted, alpha: float) -> bool:
        change, error = self._change_and_error(whole)
        return bool(self._side * change > -special.ndtri(alpha / 2) * error)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        return self.figures(counted, tail_probability)

    def figures(self, counted: Counted, tail_probability: float) -> Estimate:
        sums, shown = counted.sums, self._paired.shown
        change, error = self._change_and_error(counted)
        below, above = tails(tail_probability, not self.aims.lowest)
        changes = (
            change,
            float(shrink(sums[_CHANGE], sums[_WEIGHT], 0.0, self._prior_weight)),
            change + error * special.ndtri(below),
            change - error * special.ndtri(above),
        )
        old = _per_weight(sums, sums[_OLD])
        value, smoothed, *ends = (shown(max(float(old + each), 0.0)) for each in changes)
        (low, high), before = sorted(ends), shown(old)
        return Estimate(
            rows=round(sums[-1]),
            value=value,
            smoothed=smoothed,
            low=low,
            high=high,
            difference=value - before,
            difference_smoothed=smoothed - before,
            difference_low=low - before,
            difference_high=high - before,
        )

    def _change_and_error(self, counted: Counted) -> tuple[float, float]:
        sums = counted.sums
        change = _per_weight(sums, sums[_CHANGE])
        squares = (
            sums[_CHANGE_SQUARE]
            - 2 * change * sums[_CHANGE_WEIGHT]
            + change**2 * sums[_WEIGHT_SQUARE]
        )
        unseen = self._cap**2 if self.screens else 0.0
        variance = (max(squares, 0) + unseen) * counted.effect * self._sharing(sums)
        return change, _per_weight(sums, math.sqrt(variance))

    def _sharing(self, sums: Floats) -> float:
        """By what factor the variance grows, where rows also move the losses of one another."""
        return (1 + _per_weight(self.totals, sums[_WEIGHT])) ** 2 if self._paired.of_pairs else 1.0


def _sizes(losses: Callable[[Floats], Losses], values: Floats) -> Sketch:
    new, old, weight = losses(values)
    return Sketch.of(np.abs(new - old) * (weight > 0))


def _per_weight(sums: Floats, total: float) -> float:
    return float(total / sums[_WEIGHT]) if sums[_WEIGHT] else math.nan


def _capped_mean(sums: Floats) -> tuple[float, float]:
    """The mean capped difference, and its variance. A few rows may not have met a rare large
    difference yet, so one of the size of the cap is added."""
    weight = float(sums[_WEIGHT])
    return float(2 * sums[_SCORE] / weight - 1), float((sums[_SPREAD] + 1) / weight**2)
