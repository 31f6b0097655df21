"""The seam between the search and what it measures."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from truerate.arrays import Floats
from truerate.stats.likelihood import surprise

ELEVATED = 4.5
"""A log-likelihood ratio; about three standard errors."""


@dataclass(frozen=True)
class Screen:
    """A stand-in failure rate that the search can count and prune on: sums[index] / sums[0].

    The search proposes and shapes segments on a screen; the measure itself tests and reports them.
    """

    index: int
    flipped: bool
    """Whether low values of the ratio are the ones sought."""
    prior: float
    """The usual rate, after flipping."""
    total: float
    """The rows that the prior was counted on; infinite if it was given."""
    strength: float

    def pair(self, sums: Floats) -> tuple[Any, Any]:
        """(failures, rows), for one set of sums or for whole tables of them."""
        return sums[0] - sums[self.index] if self.flipped else sums[self.index], sums[0]

    def excess(self, sums: Floats) -> float:
        failures, rows = self.pair(sums)
        return float(failures - rows * self.prior)

    def background(self, pool: Floats) -> tuple[float, float]:
        """The rate that a segment of the `pool` must stand out from, and the rows behind it."""
        failures, rows = self.pair(pool)
        if rows <= 0 or (math.isinf(self.total) and failures < rows * self.prior):
            return self.prior, math.inf
        return float(failures / rows), float(rows)

    def surprise(self, sums: Floats, pool: Floats) -> float:
        return surprise(*self.pair(sums), *self.background(pool))

    def elevated(self, sums: Floats) -> bool:
        """Whether the rows are clearly above the prior, and not just above what is left."""
        return surprise(*self.pair(sums), self.prior, self.total) >= ELEVATED

    def lift(self, failures: Any, rows: Any) -> Any:
        """How far the smoothed rate is above the prior, in a unit that all screens share."""
        spread = math.sqrt(self.prior * (1 - self.prior))
        return (failures - rows * self.prior) / (rows + self.strength + 1e-300) / spread


class Measure(ABC):
    name: str
    overall: float
    strength: float
    sums: Floats
    """What each row adds, with shape (sums, rows). The screens' sums come first."""
    screens: tuple[Screen, ...]
    outcome: Screen | None = None
    """The yes/no outcome that a column could give away, if the measure has one."""

    @property
    def screened_sums(self) -> int:
        return 1 + max((screen.index for screen in self.screens), default=0)

    @abstractmethod
    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        """The chance of rows looking this bad if they are like the rest of `pool`; uncorrected."""

    @abstractmethod
    def severity(self, sums: Floats, screen: Screen) -> float:
        """The smoothed value, turned so that more is what the search seeks."""

    @abstractmethod
    def figures(self, sums: Floats, screen: Screen, doubt: float) -> dict[str, Any]:
        """A segment's figures. Selection favours one side of the interval, and the true value may
        lie beyond that side with chance `doubt`; beyond the other, with 2.5%."""
