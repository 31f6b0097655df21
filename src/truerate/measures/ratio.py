"""Failures observed against failures expected, where each row has an expectation of its own.

The smoothed ratio is (observed + a) / (expected + a), the mean of a Gamma posterior, where a is
what `strength` typical rows would expect. A subclass says how a row's expectation is had.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.measures import overdispersion
from truerate.measures.base import Aims, Counted, OutcomeMeasure, search_strength, tails
from truerate.measures.empirical_bayes import Groups
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.overdispersion import Counts, RowVariation
from truerate.measures.response import Response
from truerate.measures.screen import Screen
from truerate.measures.wording import Point, Wording
from truerate.report.view import counted, number
from truerate.stats.binomial import binomial_tail, exact_bounds
from truerate.stats.comparisons import CountComparison
from truerate.stats.links import LOG, noisy_or
from truerate.stats.metrics import divided
from truerate.stats.smoothing import shrink

TRIALS = 2.0**16
"""A Poisson count is the limit of a binomial one. With this many trials for each expected failure,
the binomial formulas give Poisson figures."""
_HEAVIEST = 4.0
"""The most that a row weighs in the screen, where its weight is 1 / (1 − its chance)."""

# The sums, after those of `RowVariation` or the screen's two.
_ANY, _ONE, _OBSERVED, _EXPECTED, _VARIANCE, _SIZE, _ROWS = range(-7, 0)


def chance_weights(chances: Floats) -> Floats:
    """So weighted, a yes/no row has a variance equal to its mean, as a Poisson count has."""
    return np.asarray(1 / (1 - chances).clip(1 / _HEAVIEST))


@dataclass(frozen=True)
class RatioWording(Wording):
    noun: str = "rate"

    def point(self, estimate: Estimate) -> Point:
        figures = estimate.ratio, estimate.ratio_smoothed, estimate.ratio_low, estimate.ratio_high
        value, smoothed, low, high = (math.nan if part is None else part for part in figures)
        return value, smoothed, low, high

    @property
    def axis(self) -> Wording:
        return Wording("ratio")

    def reference(self, overall: Any) -> float:
        return 1.0

    def summary(self, totals: Totals, overall: Any) -> str:
        failures, rows = counted(totals.failures or 0, "failure"), counted(totals.rows, "row")
        ratio = number((totals.failures or 0) / totals.expected if totals.expected else None)
        return f"{failures} in {rows}, against {number(totals.expected)} expected: {ratio} times"

    def contrast(self, estimate: Estimate, overall: Any) -> str:
        return f"failures are {number(estimate.ratio)} times those expected"

    def why_nothing(self, totals: Totals) -> str:
        return "" if totals.failures else "there are no failures"

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        compared = {"expected": number(estimate.expected), "ratio": number(estimate.ratio)}
        return super().value_cells(estimate) | compared


class Ratio(OutcomeMeasure):
    size_is_exposure = False
    """Whether the total of the first of `sizes` is reported as the exposure."""

    def __init__(self, aims: Aims, fitted: bool, rows_are_counts: bool) -> None:
        """A `fitted` expectation adds up to the observed total; a given one is a bar to clear.
        If the `rows_are_counts`, they may vary more than chance."""
        self.aims, self._fitted, self.rows_are_counts = aims, fitted, rows_are_counts
        self._level = 1.0
        """Scales a fitted expectation to the rows that are compared."""

    @abstractmethod
    def counts(self, values: Floats) -> Counts: ...

    @abstractmethod
    def sizes(self, values: Floats) -> tuple[Floats, Floats]:
        """Of each row: what the rate is per unit of, and the rows that it stands for."""

    def _plain_sums(self, values: Floats) -> list[Floats]:
        observed, expected, cases = self.counts(values)
        return [observed, expected, expected * (1 - expected / cases), *self.sizes(values)]

    def prepare(self, rows: Batches[Floats]) -> None:
        lines, plain = rows.sum(
            lambda values: (values.shape[1], np.sum(self._plain_sums(values), 1))
        )
        self.totals, self.overall = plain, float(plain[_OBSERVED] / plain[_SIZE])
        self.strength = search_strength(self.aims.strength, plain[_ROWS])
        self._prior_failures = self.strength * float(plain[_EXPECTED] / plain[_ROWS])
        if not (plain[_OBSERVED] and plain[_EXPECTED]):
            return
        self._typical = float(min(plain[_OBSERVED], plain[_EXPECTED]) / lines)
        if self.rows_are_counts and self.variation is None:
            self.variation = RowVariation.fit(rows, self.counts)
        self._set_totals(self.sum_rows(rows))

    def _set_totals(self, totals: Floats) -> None:
        self.totals, self.overall = totals, float(totals[_OBSERVED] / totals[_SIZE])
        screen = Screen.of(
            totals, 0, 1, self.aims.lowest, self.strength * totals[1] / totals[_ROWS]
        )
        self.screens = (
            (screen if self._fitted else screen.against(1 / TRIALS),) if screen.varies else ()
        )
        outcome = Screen.of(totals, len(totals) + _ANY, len(totals) + _ONE, False, self.strength)
        self.outcome = outcome if outcome.varies else None

    def response(self) -> Response:
        """Of Poisson counts whose expectation is in proportion to their size."""
        sums = 0, 1, _OBSERVED, _SIZE, _ROWS, RowVariation.CHANCE if self.variation else 1
        per_size = TRIALS * float(self.totals[_EXPECTED] / self.totals[_SIZE])
        return Response((LOG, noisy_or(1 / TRIALS)), sums, trials_per_size=per_size)

    def among(self, sums: Floats) -> "Ratio":
        measure = copy(self)
        measure._set_totals(sums)
        measure._level = float(sums[_OBSERVED] / sums[_EXPECTED]) if self._fitted else 1.0
        return measure

    def adds(self, values: Floats) -> Sequence[Amounts]:
        observed, expected, cases = counts = self.counts(values)
        weights = chance_weights(expected / cases)
        screened = observed * weights, expected * weights * TRIALS
        if self.variation is None:
            sums = [overdispersion.summable(part, self._typical) for part in screened]
        else:
            sums = self.variation.sums(*screened, counts)
        bounded = np.isfinite(cases).all()
        outcome = [observed, cases] if bounded else [observed > 0, np.ones(len(observed), bool)]
        return [*sums, *map(np.asarray, outcome), *self._plain_sums(values)]

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        if screen == self.outcome:
            return super().p_value(sums, pool, screen)
        if self.variation and (p_value := self.variation.p_value(sums, pool, screen)) is not None:
            return p_value
        return self._exact_p_value(sums, pool, screen.flipped)

    def _exact_p_value(self, sums: Floats, pool: Floats, lower: bool) -> float:
        """Given the pool's total, a Poisson count is binomial. Weighted yes/no rows have a lighter
        upper tail than that (Bennett), and unweighted ones a lighter lower tail (Hoeffding)."""
        both = np.array([sums, pool]).T
        if not lower:
            return self._poisson_tail(both[0], both[1] / TRIALS, lower=False)
        observed, expected, variance = both[[_OBSERVED, _EXPECTED, _VARIANCE]]
        # The passes' excess, added to its variance, is bounded by a Poisson count of that mean.
        of_passes = self._poisson_tail(variance + expected - observed, variance, lower=False)
        return min(self._poisson_tail(observed, expected, lower=True), of_passes)

    def _poisson_tail(self, counts: Floats, means: Floats, lower: bool) -> float:
        """Each array holds the segment's figure and then the pool's."""
        (observed, all_observed), (expected, all_expected) = counts, means
        all_observed, share = max(all_observed, observed), min(expected / (all_expected or 1), 1.0)
        if lower:
            among = binomial_tail(all_observed - observed, all_observed, 1 - share)
            alone = special.gammaincc(observed + 1, expected)
        else:
            among = binomial_tail(observed, all_observed, share)
            alone = special.gammainc(observed, expected) if observed > 0 else 1.0
        return among if self._fitted else max(among, float(alone))

    def add_up(self, sums: Floats) -> Totals:
        exposure = float(sums[_SIZE]) if self.size_is_exposure else None
        return Totals(round(sums[_ROWS]), round(sums[_OBSERVED]), exposure, float(sums[_EXPECTED]))

    def severity(self, estimate: Estimate) -> float:
        return (estimate.ratio_smoothed or 0.0) * (-1 if self.aims.lowest else 1)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        sums, effect = counted.sums, counted.effect
        observed, expected = float(sums[_OBSERVED]), float(sums[_EXPECTED])
        if self.variation:
            # The trials before their weighting by the design effect.
            trials = TRIALS * expected * min(expected / max(sums[_VARIANCE], 1e-300), _HEAVIEST)
            effect = max(effect, self.variation.design_effect(sums, trials, self.totals))
        # Yes/no cases with unequal chances vary less than a binomial count would.
        most = sums[_ROWS] if sums[_VARIANCE] < expected else TRIALS * max(observed, 1)
        chances = tails(tail_probability, not screen.flipped)
        low, high = np.multiply(exact_bounds(observed / effect, most / effect, *chances), most)
        sums, expected, prior = (
            sums.copy(),
            expected * self._level,
            self._prior_failures * self._level,
        )
        sums[_EXPECTED], smoothed = expected, float(shrink(observed, expected, 1.0, prior))
        bounds = divided(np.array([low, high]), np.array(expected))
        figures = self._figures(sums, smoothed, *bounds)
        figures = {key: float(figure) for key, figure in figures.items()}
        whole = {key: round(figures[key]) for key in ("rows", "failures")}
        return Estimate(**figures | whole, excess=observed - expected)

    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        parts = groups.parts.sums(lambda rows: self._plain_sums(rows.values))
        sums = np.array([groups.merged(part) for part in parts])
        observed, expected = sums[_OBSERVED], sums[_EXPECTED]
        rates = (observed + 0.5) / (expected + 0.5) / TRIALS
        effects = groups.effects(parts[_OBSERVED], parts[_EXPECTED] * TRIALS, rates)
        if self.rows_are_counts and groups.parts.loose is None:
            effects = groups.inflation * overdispersion.group_effects(groups.parts, self.counts)
        # The design effect of units is a multiple of a Poisson count's variance.
        binomial = (sums[_VARIANCE] < expected) & (groups.parts.loose is None)
        cases = np.where(binomial, sums[_ROWS], TRIALS * np.maximum(observed, expected))
        comparison = CountComparison(observed / effects, expected / effects, cases / effects)
        # Yes/no cases vary less than a Poisson count, by their mean chance.
        chance = 1 - np.nan_to_num(divided(sums[_VARIANCE], expected), nan=1.0)
        effects = effects * (1 - chance * (rates * TRIALS).clip(0, 1)).clip(1 / _HEAVIEST)
        totals = sums.sum(axis=1)
        row_trials = TRIALS * float(totals[_EXPECTED] / totals[_ROWS]) or 1.0
        figures = groups.share(
            self.name, observed, expected * TRIALS, 1 / TRIALS, effects, row_trials=row_trials
        )
        smoothed, low, high = (part * TRIALS for part in figures[1:])
        return GroupEstimates(
            self.add_up(totals),
            float(totals[_OBSERVED] / totals[_SIZE]),
            groups.strengths[self.name],
            self._figures(sums, smoothed, low, high),
            smoothed,
            comparison,
            None if self._fitted else 1.0,
        )

    def _figures(self, sums: Floats, smoothed: Any, low: Any, high: Any) -> dict[str, Any]:
        """The fields of an `Estimate`, from the smoothed ratio and its bounds."""
        expected_rate = sums[_EXPECTED] / sums[_SIZE]
        return {
            "rows": sums[_ROWS],
            "failures": sums[_OBSERVED],
            "value": sums[_OBSERVED] / sums[_SIZE],
            "smoothed": smoothed * expected_rate,
            "low": low * expected_rate,
            "high": high * expected_rate,
            "expected": sums[_EXPECTED],
            "ratio": divided(sums[_OBSERVED], sums[_EXPECTED]),
            "ratio_smoothed": smoothed,
            "ratio_low": low,
            "ratio_high": high,
        } | ({"exposure": sums[_SIZE]} if self.size_is_exposure else {})
