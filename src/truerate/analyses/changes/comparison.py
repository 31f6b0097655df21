"""Observed against a baseline's expectation, period by period, for any set of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from truerate.analyses.changes.baseline import Baseline
from truerate.analyses.changes.periods import Periods
from truerate.arrays import Bools, Floats
from truerate.counting.batch import Condition, Rows
from truerate.counting.tables import Layout, Tables
from truerate.effects.residuals import EXPECTED, SIZE, Residuals, residual_context
from truerate.features.feature import spans_of
from truerate.search.context import SearchContext
from truerate.stats.timelines import Timeline


def in_periods(context: SearchContext, periods: Bools) -> Condition:
    """Each row's period is coded after the context's features."""
    return Condition(len(context.penalties.features), spans_of(np.flatnonzero(periods)))


@dataclass(frozen=True)
class Comparison:
    context: SearchContext
    """Of the baseline's residuals, over all periods."""
    periods: Periods

    @classmethod
    def of(cls, context: SearchContext, periods: Periods, baseline: Baseline) -> "Comparison":
        residuals = residual_context(
            context, baseline.means, False, baseline.variance, may_turn=False
        )
        return cls(residuals, periods)

    @property
    def measure(self) -> Residuals:
        assert isinstance(self.context.measure, Residuals)
        return self.context.measure

    def sums(self, selections: Sequence[Rows]) -> list[Floats]:
        """For each selection, all sums by period. One pass."""
        period = len(self.context.penalties.features), np.arange(len(self.periods) + 1)
        layout, sums = Layout.of([period], np.array([[0, 0, 1]])), len(self.context.pool)
        return [
            counts[:, :-1]
            for counts in self.context.source.count(
                [Tables(layout, rows, sums) for rows in selections]
            )
        ]

    @cached_property
    def whole(self) -> Floats:
        return self.sums([Rows()])[0]

    def rates(self, sums: Floats) -> Timeline:
        """Of observed against expected: it moves when like rows fail more or less."""
        screen = replace(self.measure.screens[0], flipped=False)
        failures, trials = screen.pair(sums)
        return Timeline(failures, trials, screen.trials, self.periods.moments)

    def mixes(self, sums: Floats) -> Timeline:
        """Of the expectation itself: it moves when the mix of the rows does."""
        failures, trials = self.measure.as_trials(sums[EXPECTED], sums[SIZE])
        return Timeline(failures, trials, self.measure.screens[0].trials, self.periods.moments)
