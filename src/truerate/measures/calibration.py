"""Calibration: a model's probabilities as the expectation of each row, tested on both sides."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.measures.base import Aims, Counted
from truerate.measures.estimate import Estimate, Totals
from truerate.measures.overdispersion import Counts
from truerate.measures.ratio import TRIALS, Ratio, RatioWording
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.outcomes.predictions import score_of
from truerate.report.view import counted, number, percent

TOO_LOW, TOO_HIGH = "scores too low", "scores too high"

_LEAST_CHANCE = 1e-6
"""Probabilities are kept this far from 0 and 1, so that every ratio and logit is finite."""


def events_and_chances(positive: int | None, values: Floats) -> tuple[Floats, Floats]:
    """Whether each row is positive, and the model's probability of that. With no positive class,
    the event is that the class with the highest score is the true one."""
    if positive is None:
        events, chances = values[0] == values[2:].argmax(axis=0), values[2:].max(axis=0)
    else:
        events, chances = values[0] == positive, score_of(positive, values)
    return events.astype(np.float64), chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)


@dataclass(frozen=True)
class CalibrationWording(RatioWording):
    @property
    def axis(self) -> Wording:
        return Wording("observed ÷ expected")

    def summary(self, totals: Totals, overall: Any) -> str:
        return (
            f"{counted(totals.rows, 'row')} with {totals.failures:,} {self.failure_noun}, where the"
            f" scores expect {number(totals.expected)}"
        )

    def contrast(self, estimate: Estimate, overall: Any) -> str:
        side = "low" if (estimate.excess or 0.0) > 0 else "high"
        return (
            f"scores are too {side}: they average {_mean_score(estimate)}, and"
            f" {percent(estimate.value)} are {self.failure_noun}"
        )

    def why_nothing(self, totals: Totals) -> str:
        return ""

    def whole_table(self, totals: Totals) -> str:
        side = "low" if (totals.failures or 0) > (totals.expected or 0.0) else "high"
        return f"Scores are too {side} in the table as a whole."

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        return {
            self.failure_noun: percent(estimate.value),
            "mean score": _mean_score(estimate),
            "ratio": number(estimate.ratio),
        }


def _mean_score(estimate: Estimate) -> str:
    return percent((estimate.expected or 0.0) / estimate.rows)


class Calibration(Ratio):
    name = "calibration"
    wording: CalibrationWording

    def __init__(self, positive: int | None, aims: Aims) -> None:
        super().__init__(aims, fitted=False, rows_are_counts=False)
        self._positive = positive
        events = "right labels" if positive is None else "positives"
        self.wording = CalibrationWording(in_percent=True, failure_noun=events)

    @classmethod
    def read(cls, *_: Any) -> Any:
        raise NotImplementedError("its rows come from read_predictions")

    def counts(self, values: Floats) -> Counts:
        return Counts(*events_and_chances(self._positive, values), np.ones(values.shape[1]))

    def sizes(self, values: Floats) -> tuple[Floats, Floats]:
        ones = np.ones(values.shape[1])
        return ones, ones

    def _set_totals(self, totals: Floats) -> None:
        super()._set_totals(totals)
        strength = self.strength * totals[1] / totals[-1]
        sides = (Screen.of(totals, 0, 1, flipped, strength) for flipped in (False, True))
        self.screens = tuple(screen.against(1 / TRIALS) for screen in sides if screen.varies)
        # A column that decides the truth is set aside as a leak, and is no giveaway.
        self.outcome = None

    def severity(self, estimate: Estimate) -> float:
        """How far the smoothed rate is from the mean score, in standard deviations of one row."""
        score = (estimate.expected or 0.0) / estimate.rows
        return float(abs(estimate.smoothed - score) / np.sqrt(score * (1 - score)))

    def misses_target(self, whole: Counted, alpha: float) -> bool:
        sides = (Screen(0, 1, flipped, 0.5, 1.0, 0.0) for flipped in (False, True))
        return all(self.stands_clear(self.estimate(whole, side, alpha / 2)) for side in sides)
