"""The errors of a regression that are the square root of a mean of squares."""

import math
from collections.abc import Sequence
from dataclasses import replace

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.measures.base import ONE_SIDE, Aims, Counted
from truerate.measures.estimate import Estimate
from truerate.measures.mean import Mean, Number
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.stats.smoothing import smoothed_variance

_FIGURES = ("value", "low", "high", "smoothed")


class RootMeanSquare(Mean):
    def __init__(self, name: str, wording: Wording, number: Number, aims: Aims) -> None:
        squared = aims._replace(baseline=aims.baseline and aims.baseline**2)
        super().__init__(name, wording, lambda values: number(values) ** 2, squared)

    @property
    def reference(self) -> float:
        return math.sqrt(self._prior)

    def _set_overall(self, mean: float) -> None:
        self.overall = math.sqrt(mean)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        squares = super().estimate(counted, screen, tail_probability)
        value, low, high, smoothed = (math.sqrt(squares[key]) for key in _FIGURES)
        return Estimate(rows=squares.rows, value=value, low=low, high=high, smoothed=smoothed)


class StandardDeviation(RootMeanSquare):
    """About each segment's own mean. It is screened on the squares about the whole table's."""

    def __init__(
        self, name: str, wording: Wording, rows: Batches[Floats], number: Number, aims: Aims
    ) -> None:
        total, size = rows.map(number).sum(lambda numbers: (float(numbers.sum()), len(numbers)))
        # Its last digits depend on the order of the rows, and would move rows between bins.
        centre = float(f"{total / size:.10g}")
        self._centred: Number = lambda values: number(values) - centre
        super().__init__(name, wording, self._centred, aims)

    def adds(self, values: Floats) -> Sequence[Amounts]:
        *sums, ones = super().adds(values)
        return [*sums, self._centred(values), ones]

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        """A segment whose errors are all shifted is far from the overall mean, but not spread."""
        found, usual = self.estimate(counted, screen, ONE_SIDE), math.sqrt(self._prior)
        shifted = _offset(counted) ** 2 > 0.1 * abs(found.value**2 - self._prior)
        clear = found.low > usual if self._sign(screen) > 0 else found.high < usual
        return super().confirms(counted, screen) and (clear or not shifted)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        about_all, offset = super().estimate(counted, screen, tail_probability), _offset(counted)
        value, low, high, _ = (
            math.sqrt(max(about_all[key] ** 2 - offset**2, 0)) for key in _FIGURES
        )
        variance = smoothed_variance(
            value**2 * about_all.rows,
            about_all.rows,
            offset,
            self._prior,
            self.strength,
            self.strength,
        )
        return replace(about_all, value=value, low=low, high=high, smoothed=math.sqrt(variance))


def _offset(counted: Counted) -> float:
    """The segment's mean error less the whole table's."""
    return float(counted.sums[-2] / counted.sums[-1])
