"""The measure of what a model leaves unexplained, which lets the one search propose its next
term."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from truerate.arrays import Amounts, Floats
from truerate.counting.batch import Batch, Rows
from truerate.counting.overlaps import Totals
from truerate.counting.source import Source
from truerate.measures.base import Counted, Measure
from truerate.measures.estimate import Estimate
from truerate.measures.overdispersion import summable
from truerate.measures.ratio import TRIALS, chance_weights
from truerate.measures.response import Outcomes, Response
from truerate.measures.screen import Screen
from truerate.search.context import SearchContext

Expectation = Callable[[Batch], Floats]
"""Each row's expected mean, on the scale of its response's trials."""

PLAIN_TOTAL, EXPECTED, SIZE, ROWS = range(-4, 0)
"""The last of the sums. A number's totals are about its response's offset."""

_NUMBER_RANGE = 64.0
"""In standard deviations: the residuals of a number are screened as scores from 0 to 1 over
this."""


class Residuals(Measure):
    """It is screened in both directions: counts on observed ÷ expected, numbers on their
    difference."""

    def __init__(self, measure: Measure, is_flat: bool, may_turn: bool = True) -> None:
        """If the expectation `is_flat`, the same for all rows, plain counts serve, and are
        quicker. If it `may_turn`, a table that mostly fails is screened on its successes."""
        self.name, self.wording, self.aims = measure.name, measure.wording, measure.aims
        self.overall, self.strength, self.variation = (
            measure.overall,
            measure.strength,
            measure.variation,
        )
        self._response, self._is_flat = measure.response(), is_flat
        totals, trials, _, _, rows, extra = (
            float(measure.totals[at]) for at in self._response.sums
        )
        self._typical, self._mostly_fails = totals / rows, may_turn and totals > trials / 2
        self._spread = (
            1.0 if self._response.is_count else math.sqrt(extra / trials - (totals / trials) ** 2)
        )

    def response(self) -> Response:
        return self._response

    def adds(self, values: Floats) -> Sequence[Amounts]:
        """`values` holds the fields of `Outcomes`, and then each row's expected mean."""
        rows, mean = Outcomes(*values[:-1]), values[-1]
        last = [
            rows.plain_totals,
            mean * rows.sizes * self._response.trials_per_size,
            rows.sizes,
            rows.rows,
        ]
        if not self._response.is_count:
            score = 0.5 + ((rows.totals - mean) / (_NUMBER_RANGE * self._spread)).clip(-0.5, 0.5)
            return [summable(score, 0.5), rows.trials, *last]
        failures, trials = rows.totals, rows.trials
        if not self._is_flat:
            # The rarer outcome is the one that is nearly a Poisson count.
            failures, mean = (
                (trials - failures, 1 - mean) if self._mostly_fails else (failures, mean)
            )
            weights = chance_weights(mean)
            failures = summable(failures * weights, self._typical)
            trials = np.rint(trials * mean * weights * TRIALS * 1024) / 1024
        chance = trials * rows.extra / rows.trials if self.variation else None
        moments = [] if chance is None else [failures**2, failures * trials, trials**2, chance]
        return [failures, trials, *moments, *last]

    def set_totals(self, totals: Floats, variance: float) -> None:
        """`variance` is that of a number's residuals."""
        self.totals = totals
        trials = (
            1.0 if self._response.is_count else (_NUMBER_RANGE * self._spread / 2) ** 2 / variance
        )
        strength = self.strength * totals[1] / totals[ROWS]
        screens = (Screen.of(totals, 0, 1, flipped, strength, trials) for flipped in (False, True))
        self.screens = tuple(screen for screen in screens if screen.varies)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        """Without an interval: a term's comes from the model that holds it."""
        sums, offset = counted.sums, self._response.offset
        value = self.value(sums)
        return Estimate(
            rows=round(sums[ROWS]),
            value=value,
            low=-math.inf,
            high=math.inf,
            smoothed=value,
            expected=float(sums[EXPECTED] + offset * sums[SIZE]),
            excess=float(sums[PLAIN_TOTAL] - sums[EXPECTED]),
        )

    def value(self, sums: Floats) -> float:
        return float(sums[PLAIN_TOTAL] / sums[SIZE]) + self._response.offset

    def carried_over(self, earlier: Floats, later: Floats) -> float:
        """The value that the `later` rows would have, if they missed their expectation as the
        `earlier` ones do."""
        expected = float(later[EXPECTED] / later[SIZE])
        if self._response.is_count:
            return expected * float(earlier[PLAIN_TOTAL] / (earlier[EXPECTED] or 1))
        return (
            expected
            + self._response.offset
            + float((earlier[PLAIN_TOTAL] - earlier[EXPECTED]) / earlier[SIZE])
        )

    def scale(self, sums: Floats) -> float:
        """What a change in these rows' value is large or small against."""
        return min(abs(self.value(sums)), math.inf if self._response.is_count else self._spread)

    def as_trials(self, totals: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Any totals of the outcome, as failures among trials that vary as it does."""
        if self._response.is_count:
            return totals, sizes * self._response.trials_per_size
        trials = self.screens[0].trials
        return (sizes / 2 + totals / (_NUMBER_RANGE * self._spread)) * trials, sizes * trials

    def severity(self, estimate: Estimate) -> float:
        return abs(estimate.excess or 0.0)


def residual_context(
    context: SearchContext,
    expectation: Expectation,
    is_flat: bool,
    variance: float = 1.0,
    may_turn: bool = True,
) -> SearchContext:
    """The same search on observed against expected. One pass; every later one expects anew."""
    measure = Residuals(context.measure, is_flat, may_turn)

    def against_expectation(batch: Batch) -> Batch:
        values = [*measure.response().outcomes(batch), expectation(batch)]
        return batch.with_sums(measure.adds(values))  # type: ignore[arg-type]

    source = Source(context.source.batches.map(against_expectation))
    sums = 2 + 4 * bool(measure.variation) + 4
    measure.set_totals(source.count([Totals(Rows((), context.removed), sums)])[0], variance)
    return replace(context, source=source, measure=measure, pool=measure.totals)
