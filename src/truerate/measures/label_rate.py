"""Model metrics that are the share of some rows that the model gets right."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from truerate.arrays import Amounts, Bools, Floats
from truerate.batches.base import Batches
from truerate.measures.base import Aims, Counted, every_row
from truerate.measures.estimate import Estimate
from truerate.measures.rate import Rate
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording

Among = Callable[[Bools, Bools], Bools]
"""From which rows are truly positive and which are called so, the rows that a metric is about."""


class LabelRate(Rate):
    """The search runs on the errors, and the figures are 1 − their rate."""

    def __init__(
        self,
        name: str,
        wording: Wording,
        rows: Batches[Floats],
        aims: Aims,
        among: Among | None = None,
        positive: int | None = None,
    ) -> None:
        """Without `among`, it is the accuracy over all rows and classes."""
        self._among, self._positive = among, positive
        errors = None if aims.baseline is None else 1 - aims.baseline
        super().__init__(self.sum_rows(rows), aims._replace(baseline=errors))
        self.name = name
        self.wording = replace(wording, failure_noun="errors")

    def _shown(self, rate: float) -> float:
        return 1 - rate

    def adds(self, values: Floats) -> Sequence[Amounts]:
        truth, predicted = values[:2]
        if self._among is None:
            return truth != predicted, every_row(values)
        true, called = truth == self._positive, predicted == self._positive
        among = self._among(true, called)
        return among & (true != called), among, every_row(values)

    def severity(self, estimate: Estimate) -> float:
        return -super().severity(estimate)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        errors = super().estimate(counted, screen, tail_probability)
        return replace(
            errors,
            value=1 - errors.value,
            low=1 - errors.high,
            high=1 - errors.low,
            smoothed=1 - errors.smoothed,
        )
