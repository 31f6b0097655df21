"""A measure turns a set of rows' sums into an estimate and a test.

It owns all that is particular to it: the inputs that it reads, what a row adds to each sum, its
test, its estimate for a segment and for given groups, and its words.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from truerate.arrays import Amounts, Bools, Floats, Ints
from truerate.batches.base import Batches
from truerate.measures.empirical_bayes import Groups
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.overdispersion import RowVariation
from truerate.measures.response import Response
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.outcomes.observations import Observations, Scope
from truerate.stats.binomial import binomial_tail, fisher_tail

ONE_SIDE = 0.025
"""The chance that the true value lies beyond one end of an ordinary 95% interval."""


class Aims(NamedTuple):
    """The user's settings that every measure takes."""

    baseline: float | None = None
    """The prior; None for the overall value."""
    strength: float | None = None
    """The prior's weight in rows; None for the default."""
    lowest: bool = False
    """Whether the best segments are sought."""


class Counted(NamedTuple):
    """All that is known of a segment's rows."""

    sums: Floats
    cells: Floats | None = None
    """Its rows in each of the measure's cells."""
    effect: float = 1.0
    """The design effect: how many of its rows are worth one independent row."""


class Measure(ABC):
    """What the search needs. A measure travels to Spark's executors, so it keeps no rows."""

    name: str
    wording: Wording
    aims: Aims
    overall: Any
    """The value on the whole table."""
    strength: float
    """The prior's weight in a search, in rows."""
    totals: Floats
    """The whole table's sums."""
    screens: tuple[Screen, ...] = ()
    outcome: Screen | None = None
    """The yes/no outcome that a column could give away, if the measure has one."""
    rows_are_counts = False
    """Whether `prepare` looks for variation between the rows beyond chance."""
    variation: RowVariation | None = None
    """Of rows that are counts, and so may vary more than chance."""
    cells = 0
    """For what sums cannot give, such as AUC, rows fall into this many cells, which are counted
    only for the segments that are found."""

    def prepare(self, rows: Batches[Floats]) -> None:  # noqa: B027
        """Make the passes that only a search needs, to set `totals` and `screens`."""

    @abstractmethod
    def adds(self, values: Floats) -> Sequence[Amounts]:
        """What each row of a batch adds to each sum. The screens' sums come first, and the last is
        the rows that it stands for. `values` has shape (numbers, rows)."""

    def cell(self, values: Floats) -> Ints:
        """Each row's cell, if the measure has `cells`."""
        raise NotImplementedError

    def sum_rows(self, rows: Batches[Floats]) -> Floats:
        return rows.sum(
            lambda values: np.array([amounts.sum() for amounts in self.adds(values)], np.float64)
        )

    @property
    def screened_sums(self) -> int:
        """How many of the first sums the screens use. Only those are counted in tables."""
        return 1 + max((max(screen.top, screen.bottom) for screen in self.screens), default=0)

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        """The chance of rows looking this bad if they are like the rest of `pool`; uncorrected.

        This is Fisher's exact test, and against a baseline also the exact binomial test.
        """
        among_others = fisher_tail(*screen.pair(sums), *screen.pair(pool))
        if math.isinf(screen.total):
            return max(among_others, binomial_tail(*screen.pair(sums), screen.prior))
        return among_others

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        """Whether the measure's own value agrees with what its screen found."""
        return True

    @property
    def reference(self) -> float | None:
        """What segments are compared with, on the scale of the wording's `point`."""
        return self.wording.reference(
            self.overall if self.aims.baseline is None else self.aims.baseline
        )

    def stands_clear(self, estimate: Estimate) -> bool:
        """Whether the interval leaves out the `reference`, if there is one."""
        _, _, low, high = self.wording.point(estimate)
        return self.reference is None or not low <= self.reference <= high

    def misses_target(self, whole: Counted, alpha: float) -> bool:
        """Whether all the rows together are clearly beyond the `reference`, on the side sought."""
        sought = Screen(0, 1, self.aims.lowest, prior=0.5, total=1.0, strength=0.0)
        estimate = self.estimate(whole, sought, alpha / 2)
        # A table that is exactly on target has the reference as its smoothed value.
        reference: Any = dict.fromkeys(
            ("smoothed", "ratio_smoothed", "difference_smoothed"), self.reference
        )
        on_target = replace(estimate, **reference)
        return self.stands_clear(estimate) and self.severity(estimate) > self.severity(on_target)

    def response(self) -> Response:
        """What a model of the rows is fitted to, if the measure can have drivers. It holds once the
        measure is prepared."""
        raise NotImplementedError

    def among(self, sums: Floats) -> "Measure":
        """The same measure as if the rows with these sums were the whole table. A measure that has
        an `outcome` gives this."""
        raise NotImplementedError

    def refit(self, unclaimed: Floats) -> bool:
        """Learn from the sums of the rows that no segment claimed. True asks for `prepare` and the
        search to be run again."""
        return self.variation is not None and self.variation.refit(unclaimed)

    @abstractmethod
    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        """A segment's figures. Selection flatters one end of the interval, and the true value may
        lie beyond that end with `tail_probability`; beyond the other, with 2.5%."""

    @abstractmethod
    def severity(self, estimate: Estimate) -> float:
        """The smoothed value, turned so that more is what the search seeks."""

    def add_up(self, sums: Floats) -> Totals:
        return Totals(round(sums[-1]))


class OutcomeMeasure(Measure):
    """A measure that `find_segments` and `group_rates` choose by the arguments that are given."""

    requires: ClassVar[tuple[str, ...]]
    """The arguments that choose it. The first names the outcome."""
    accepts: ClassVar[tuple[str, ...]] = ()
    """The further arguments that go with it."""

    @classmethod
    @abstractmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["OutcomeMeasure", Observations]:
        """Check the arguments in `inputs`, and read each row's numbers."""

    @abstractmethod
    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        """Each given group's figures, smoothed by a prior that is fitted to the groups."""


def tails(tail_probability: float, seeks_high: bool) -> tuple[float, float]:
    """The chances that the true value may be below and above a segment's interval."""
    return (tail_probability, ONE_SIDE) if seeks_high else (ONE_SIDE, tail_probability)


def cell_rows(rows: Batches[Floats], cell: Callable[[Floats], Ints], cells: int) -> Floats:
    return rows.sum(lambda values: np.bincount(cell(values), None, cells).astype(np.float64))


def every_row(values: Floats) -> Bools:
    return np.ones(values.shape[1], bool)


def search_strength(given: float | None, rows: float) -> float:
    return math.sqrt(rows) if given is None else given
