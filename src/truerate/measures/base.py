"""The seam between the search and what it measures."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from truerate.arrays import Amounts, Bools, Floats, Ints
from truerate.batches.base import Batches
from truerate.stats.binomial import binomial_tail, fisher_tail
from truerate.stats.likelihood import contrast, log_likelihood_ratio

ELEVATED = 4.5
"""A log-likelihood ratio; about three standard errors."""


class Aims(NamedTuple):
    baseline: float | None
    strength: float | None
    lowest: bool


@dataclass(frozen=True)
class Screen:
    """A stand-in failure rate that the search can count and prune on: sums[top] / sums[bottom].

    The search proposes and shapes segments on a screen; the measure itself tests and reports them.
    """

    top: int
    bottom: int
    flipped: bool
    """Whether low values of the ratio are the ones sought."""
    prior: float
    """The usual rate, after flipping."""
    total: float
    """The trials that the prior was counted on; infinite if it was given."""
    strength: float
    trials: float = 1.0
    """How many yes/no trials one row is worth: more than 1 if its numbers vary less than those."""

    @classmethod
    def of(
        cls,
        totals: Floats,
        top: int,
        bottom: int,
        flipped: bool,
        strength: float,
        trials: float = 1.0,
    ) -> "Screen":
        rate = float(totals[top] / max(totals[bottom], 1e-300))
        prior, total = 1 - rate if flipped else rate, float(totals[bottom]) * trials
        return cls(top, bottom, flipped, prior, total, float(strength) * trials, trials)

    @property
    def varies(self) -> bool:
        return 0 < self.prior < 1 and self.total > 0

    def pair(self, sums: Floats) -> tuple[Any, Any]:
        """(failures, trials), for one set of sums or for whole tables of them."""
        failures, rows = sums[self.top], sums[self.bottom]
        failures = rows - failures if self.flipped else failures
        return (
            (failures, rows) if self.trials == 1 else (failures * self.trials, rows * self.trials)
        )

    def excess(self, sums: Floats) -> float:
        failures, rows = self.pair(sums)
        return float(failures - rows * self.prior)

    def background(self, pool: Floats) -> tuple[float, float]:
        """The rate that a segment of the `pool` must stand out from, and the rows behind it."""
        failures, rows = self.pair(pool)
        if rows <= 0 or (math.isinf(self.total) and failures < rows * self.prior):
            return self.prior, math.inf
        return float(failures / rows), float(rows)

    def log_likelihood_ratio(self, sums: Floats, pool: Floats) -> float:
        return log_likelihood_ratio(*self.pair(sums), *self.background(pool))

    def noisier(self, sums: Floats) -> float:
        """By what factor these rows vary more than yes/no trials would: a high score varies
        more."""
        failures, rows = map(np.sum, self.pair(sums))
        return (
            1.0 if self.trials == 1 or rows <= 0 else max(1.0, float(failures / rows) / self.prior)
        )

    def contrast(self, sums: Floats, among: Floats) -> float:
        return contrast(*self.pair(sums), *self.pair(among)) / self.noisier(among)

    def elevated(self, sums: Floats) -> bool:
        """Whether the rows are clearly above the prior, and not just above what is left."""
        return log_likelihood_ratio(*self.pair(sums), self.prior, self.total) >= ELEVATED

    def lift(self, failures: Any, rows: Any) -> Any:
        """How far the smoothed rate is above the prior, in a unit that all screens share."""
        spread = math.sqrt(self.prior * (1 - self.prior) / self.trials)
        return (failures - rows * self.prior) / (rows + self.strength + 1e-300) / spread


class Counted(NamedTuple):
    """All that is known of a segment's rows."""

    sums: Floats
    cells: Floats | None = None
    """Its rows in each of the measure's cells."""
    effect: float = 1.0
    """The design effect: how many of its rows are worth one independent row."""


class Measure(ABC):
    name: str
    overall: Any
    strength: float
    totals: Floats
    """Of each of the sums that rows add to."""
    screens: tuple[Screen, ...]
    outcome: Screen | None = None
    """The yes/no outcome that a column could give away, if the measure has one."""
    cells = 0
    """For what sums cannot give, such as AUC, rows fall into cells, which are counted only for the
    segments that are found."""

    @abstractmethod
    def adds(self, values: Floats) -> Sequence[Amounts]:
        """What each row of a batch adds to each sum. The screens' sums come first, and the last is
        the rows that it stands for."""

    def cell(self, values: Floats) -> Ints:
        raise NotImplementedError

    def _totals(self, rows: Batches[Floats]) -> Floats:
        return rows.sum(
            lambda values: np.array([own.sum() for own in self.adds(values)], np.float64)
        )

    @property
    def screened_sums(self) -> int:
        return 1 + max((max(screen.top, screen.bottom) for screen in self.screens), default=0)

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        """The chance of rows looking this bad if they are like the rest of `pool`; uncorrected.

        This is the exact test, for screens that count yes/no outcomes.
        """
        among_others = fisher_tail(*screen.pair(sums), *screen.pair(pool))
        if math.isinf(screen.total):
            return max(among_others, binomial_tail(*screen.pair(sums), screen.prior))
        return among_others

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        """Whether the measure itself agrees with what its stand-in found."""
        return True

    @abstractmethod
    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        """A segment's figures. Selection favours one side of the interval, and the true value may
        lie beyond that side with chance `tail_probability`; beyond the other, with 2.5%."""

    @abstractmethod
    def severity(self, figures: dict[str, Any]) -> float:
        """The smoothed value, turned so that more is what the search seeks."""


def tails(tail_probability: float, seeks_high: bool) -> tuple[float, float]:
    """The chances that the true value may be below and above an interval."""
    return (tail_probability, 0.025) if seeks_high else (0.025, tail_probability)


def cell_rows(rows: Batches[Floats], cell: Callable[[Floats], Ints], cells: int) -> Floats:
    return rows.sum(lambda values: np.bincount(cell(values), None, cells).astype(np.float64))


def every_row(values: Floats) -> Bools:
    return np.ones(values.shape[1], bool)


def search_strength(given: float | None, rows: float) -> float:
    return math.sqrt(rows) if given is None else given
