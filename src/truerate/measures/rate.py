"""A failure rate, or a model metric that is one minus such a rate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.measures.base import Aims, Counted, Measure, Screen, every_row, search_strength, tails
from truerate.stats.binomial import exact_bounds
from truerate.stats.smoothing import shrink


class Rate(Measure):
    def __init__(
        self,
        totals: Floats,
        baseline: float | None,
        strength: float | None,
        lowest: bool,
        metric: str | None = None,
    ) -> None:
        """The sums are the failures and the cases that they are among, and then the rows if those
        differ. A `metric` is the share of the cases that do not fail."""
        self.name, self.totals, self._lowest = metric or "rate", totals, lowest
        self.strength = search_strength(strength, totals[1])
        plain = Screen.of(totals, 0, 1, False, self.strength)
        self.overall = self._shown(plain.prior) if totals[1] else math.nan
        self._prior = plain.prior if baseline is None else self._shown(baseline)
        prior = 1 - self._prior if lowest else self._prior
        total = plain.total if baseline is None else math.inf
        sought = replace(plain, flipped=lowest, prior=prior, total=total)
        self.screens, self.outcome = ((sought,), plain) if plain.varies else ((), None)

    def adds(self, values: Floats) -> Sequence[Amounts]:
        return list(values)

    def _shown(self, rate: float) -> float:
        """A failure rate as the measure's value, or the other way round."""
        return rate if self.name == "rate" else 1 - rate

    def severity(self, figures: dict[str, Any]) -> float:
        return float(self._shown(figures["smoothed"]) * (-1 if self._lowest else 1))

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        failures, cases = map(float, counted.sums[:2])
        independent = failures / counted.effect, cases / counted.effect
        bounds = exact_bounds(*independent, *tails(tail_probability, not screen.flipped))
        low, high = sorted(map(self._shown, bounds))
        return {
            "value": self._shown(failures / cases),
            "low": low,
            "high": high,
            "smoothed": self._shown(float(shrink(failures, cases, self._prior, self.strength))),
            "failures": round(failures),
            "excess": failures - cases * self._prior,
        }


class LabelRate(Rate):
    """Accuracy; or the recall, precision, specificity or NPV of the class `of`."""

    def __init__(self, metric: str, rows: Batches[Floats], of: int | None, options: Aims) -> None:
        self._metric, self._of = metric, of
        super().__init__(self._totals(rows), *options, metric)

    def adds(self, values: Floats) -> Sequence[Amounts]:
        truth, predicted = values[:2]
        if self._metric == "accuracy":
            return truth != predicted, every_row(values)
        true, called = truth == self._of, predicted == self._of
        among = {"recall": true, "precision": called, "specificity": ~true, "npv": ~called}[
            self._metric
        ]
        return among & (true != called), among, every_row(values)
