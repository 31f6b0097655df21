"""The metrics of a model: each one's words, which way is better, and the measure that searches
it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from truerate.arrays import Floats
from truerate.batches.base import Batches
from truerate.errors import InputError
from truerate.measures.base import Aims, Measure
from truerate.measures.composite import Area, Confusion
from truerate.measures.estimate import Estimate
from truerate.measures.label_rate import Among, LabelRate
from truerate.measures.mean import Mean, Number
from truerate.measures.regression import RootMeanSquare, StandardDeviation
from truerate.measures.wording import Wording
from truerate.outcomes.predictions import Predictions, errors, log_losses, score_of


class _Asked(NamedTuple):
    name: str
    wording: Wording
    rows: Batches[Floats]
    model: Predictions
    beta: float
    aims: Aims

    @property
    def positive(self) -> int | None:
        return self.model.labels.positive if self.model.labels else None


def _accuracy(asked: _Asked) -> Measure:
    return LabelRate(*asked[:3], asked.aims)


def _confusion(asked: _Asked, uses_true_negatives: bool = True) -> Measure:
    assert asked.model.labels is not None
    classes = len(asked.model.labels.classes)
    return Confusion(
        *asked[:3], classes, asked.positive, asked.beta, asked.aims, uses_true_negatives
    )


def _rate(among: Among, asked: _Asked) -> Measure:
    """With no positive class, it is the mean over the classes."""
    if asked.positive is None:
        return _confusion(asked)
    return LabelRate(*asked[:3], asked.aims, among, asked.positive)


def _area(asked: _Asked) -> Measure:
    if asked.positive is None:
        raise InputError(
            "the search on auc takes one class against the rest; name it with positive"
        )
    probabilities = bool(asked.model.scores and asked.model.scores.are_probabilities)
    return Area(asked.wording, asked.rows, asked.positive, probabilities, asked.aims)


def _mean(number: Number, asked: _Asked) -> Measure:
    return Mean(asked.name, asked.wording, number, asked.aims)


@dataclass(frozen=True)
class _BiasWording(Wording):
    target: float = 0.0

    def reference(self, overall: Any) -> float:
        return self.target

    def contrast(self, estimate: Estimate, overall: Any) -> str:
        return f"bias is {self.show(estimate.value)}, where it should be {self.target:g}"


class _Bias(Mean):
    """The mean error. It is judged against 0, or a given baseline, whatever the overall bias."""

    def __init__(self, asked: _Asked) -> None:
        self._target = asked.aims.baseline or 0.0
        wording = _BiasWording(asked.wording.noun, target=self._target)
        aims = asked.aims._replace(baseline=self._target)
        super().__init__(asked.name, wording, errors, aims, two_sided=True)

    def severity(self, estimate: Estimate) -> float:
        return abs(estimate.smoothed - self._target)


@dataclass(frozen=True)
class MetricTerms:
    wording: Wording
    better: Literal["high", "low", "zero", "neither"]


@dataclass(frozen=True)
class ModelMetric(MetricTerms):
    measure: Callable[[_Asked], Measure]


def _share(noun: str, among: Among) -> ModelMetric:
    return ModelMetric(Wording(noun, in_percent=True), "high", partial(_rate, among))


METRICS = {
    "accuracy": ModelMetric(Wording("accuracy", in_percent=True), "high", _accuracy),
    "recall": _share("recall", lambda true, called: true),
    "precision": _share("precision", lambda true, called: called),
    "specificity": _share("specificity", lambda true, called: ~true),
    "npv": _share("NPV", lambda true, called: ~called),
    "f1": ModelMetric(Wording("F{beta:g}"), "high", partial(_confusion, uses_true_negatives=False)),
    "mcc": ModelMetric(Wording("MCC"), "high", _confusion),
    "auc": ModelMetric(Wording("AUC"), "high", _area),
    "log_loss": ModelMetric(Wording("log loss"), "low", partial(_mean, log_losses)),
    "bias": ModelMetric(Wording("bias"), "zero", _Bias),
    "mae": ModelMetric(
        Wording("MAE"), "low", partial(_mean, lambda values: np.abs(errors(values)))
    ),
    "rmse": ModelMetric(
        Wording("RMSE"), "low", lambda asked: RootMeanSquare(*asked[:2], errors, asked.aims)
    ),
    "std": ModelMetric(
        Wording("std"), "low", lambda asked: StandardDeviation(*asked[:3], errors, asked.aims)
    ),
}

GROUP_METRICS: dict[str, MetricTerms] = {
    **METRICS,
    "selection_rate": MetricTerms(Wording("selection rate", in_percent=True), "neither"),
    "false_positive_rate": MetricTerms(Wording("FPR", in_percent=True), "low"),
    "false_negative_rate": MetricTerms(Wording("FNR", in_percent=True), "low"),
    "brier": MetricTerms(Wording("Brier score"), "low"),
    "average_precision": MetricTerms(Wording("avg. precision"), "high"),
}
"""With those that are given for groups, but not searched."""
COMPLEMENTS = {"false_positive_rate": "specificity", "false_negative_rate": "recall"}
"""Each is 1 less the other."""


def squared_misses(positive: int | None, values: Floats) -> Floats:
    """Each row's Brier score: of the positive class, or summed over all classes."""
    classes = range(len(values) - 2) if positive is None else [positive]
    return np.asarray(sum((score_of(of, values) - (values[0] == of)) ** 2 for of in classes))


def metric_wording(metric: str, beta: float) -> Wording:
    wording = GROUP_METRICS[metric].wording
    return replace(wording, noun=wording.noun.format(beta=beta))


def metric_measure(model: Predictions, metric: str, beta: float, aims: Aims) -> Measure:
    """It seeks where the model does worst; with `aims.lowest`, where it does best."""
    wording = metric_wording(metric, beta)
    return METRICS[metric].measure(
        _Asked(metric, wording, model.observed.values, model, beta, aims)
    )
