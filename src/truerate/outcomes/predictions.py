"""A model's predictions beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.data.per_row import finite_numbers, per_row
from truerate.data.table import Names, Table, unnamed
from truerate.errors import InputError, check_choice, listing
from truerate.outcomes.labels import LabelColumn, Labels, Spelled, name_the_positive, read_labels
from truerate.outcomes.observations import Observations, Observed, Scope
from truerate.outcomes.scores import (
    Extent,
    by_class,
    choose_threshold,
    labels_from,
    read_scores,
    score_extents,
)

LABEL_METRICS = ("accuracy", "recall", "precision", "specificity", "npv", "f1", "mcc")
SCORE_METRICS = ("auc", "log_loss")
ERROR_METRICS = ("bias", "mae", "rmse", "std")
METRICS = (*LABEL_METRICS, *SCORE_METRICS, *ERROR_METRICS)

_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Predictions:
    observed: Observations
    """Its values are the truth, the prediction and any scores; for classes, the first two are
    codes."""
    labels: Labels | None
    """None for a regression."""
    scores: Extent | None = None
    given_labels: bool = True

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that these columns allow."""
        if self.labels is None:
            return ERROR_METRICS
        scored = SCORE_METRICS[: 1 + self.scores.are_probabilities] if self.scores else ()
        return (*(LABEL_METRICS if self.given_labels else ()), *scored)

    def default_metric(self, by_score: bool) -> str:
        if self.labels is None:
            return "mae"
        return "auc" if by_score and self.labels.positive is not None else "accuracy"

    def check_positive(self, metrics: Sequence[str]) -> None:
        """Of two classes, all but accuracy depend on which one is the positive."""
        labels = self.labels
        if (
            labels
            and len(labels.classes) == 2
            and labels.positive is None
            and set(metrics) != {"accuracy"}
        ):
            raise name_the_positive(labels)


def errors(values: Floats) -> Floats:
    """Prediction less truth."""
    return np.asarray(values[1] - values[0])


def class_codes(values: Floats) -> tuple[Ints, Ints]:
    truth, predicted = values[:2].astype(np.int64)
    return truth, predicted


def score_of(of: int, values: Floats) -> Floats:
    return np.asarray(values[2 if len(values) == 3 else 2 + of])


def log_losses(values: Floats) -> Floats:
    """−ln of the true class's probability, which is kept from 0 as in scikit-learn."""
    scores, truth, tiny = values[2:], values[0].astype(np.int64), np.finfo(np.float64).eps
    if len(scores) == 1:
        right = np.where(truth == 1, scores[0], 1 - scores[0])
    else:
        right = np.take_along_axis(scores, truth[None], axis=0)[0]
    return np.asarray(-np.log(right.clip(tiny, 1 - tiny)))


def read_predictions(
    scope: Scope,
    truth: Any,
    prediction: Any,
    score: Names,
    threshold: float | None,
    positive: Any,
    metrics: list[str],
) -> Predictions:
    """`metrics` are those asked for. They, or else the columns, tell a regression from classes."""
    for metric in metrics:
        check_choice("metric", metric, METRICS)
    check_output(prediction, score, threshold)
    given = {"truth": truth} | ({} if prediction is None else {"prediction": prediction})
    columns = [LabelColumn(role, per_row(scope.data, spec, role)) for role, spec in given.items()]
    set_aside = {
        name: f"defines the {column.role}" for column in columns for name in column.given.columns
    }
    scored = scope.data.resolve_all(score, "score")
    set_aside |= dict.fromkeys(scored, "defines the score")
    selected = scope.selected(set_aside)

    def regression() -> Predictions:
        return Predictions(
            Observations(scope, selected, set_aside, partial(_quantities, columns)), None
        )

    classes_meant = score is not None or positive is not None or set(metrics) - set(ERROR_METRICS)
    if metrics and not classes_meant:
        return regression()
    # Classes are read from all rows, so that `where` does not change which column is whose score.
    spelled, extents, agreement = selected.batches(set_aside).sum(
        lambda table: (
            tuple(column.found(table)[0] for column in columns),
            score_extents(table, scored),
            None
            if classes_meant
            else _agreement(*(column.given.values(table) for column in columns)),
        )
    )
    if agreement is not None and _is_quantity(spelled[0], spelled[1], *agreement):
        return regression()

    labels = read_labels(list(zip(given, spelled, strict=True)), positive)
    extent, labelled, cut = None, True, 0.0
    if score is not None:
        if len(labels.classes) == 2 and labels.positive is None:
            raise name_the_positive(labels)
        scored = by_class(scored, labels)
        extent = sum((extents[name] for name in scored), Extent())
        if prediction is None:
            labelled = threshold is not None or len(scored) > 1 or extent.are_probabilities
            cut = choose_threshold(len(scored), extent, threshold if labelled else 0.0)
    observe = partial(_classes, columns, labels, scored, cut)
    found = Predictions(Observations(scope, selected, set_aside, observe), labels, extent, labelled)
    if lacking := [metric for metric in metrics if metric not in found.metrics]:
        raise InputError(
            f"{listing(lacking)} cannot be had from these columns, which allow"
            f" {listing(found.metrics, 20)}. auc needs score, log_loss needs scores that are"
            " probabilities, and the others need prediction or threshold"
        )
    return found


def check_output(prediction: Any, score: Names, threshold: object) -> None:
    if prediction is None and score is None:
        raise InputError("name the model's predictions with prediction, or its scores with score")
    usable = isinstance(threshold, Real) and np.isfinite(float(threshold)) and prediction is None
    if threshold is not None and not usable:
        raise InputError("threshold must be a number, and goes with score in place of prediction")


def _quantities(columns: list[LabelColumn], table: Table) -> Observed:
    values = [finite_numbers(table, column.given.labels(table), column.role) for column in columns]
    return Observed(table, np.array(values))


def _classes(
    columns: list[LabelColumn], labels: Labels, scored: list[str], threshold: float, table: Table
) -> Observed:
    values = np.empty((2 + len(scored), table.height))
    for row, column in zip(values, columns, strict=False):
        row[:] = codes = labels.codes(column, table)
        row[codes < 0] = np.nan
    if scored:
        values[2:] = read_scores(table, scored)
    if len(columns) == 1:
        values[1] = labels_from(values[2:], threshold)
    return Observed(table, values)


def _agreement(truth: pl.Series, prediction: pl.Series) -> tuple[int, int]:
    """The rows in which two columns of numbers are equal, and those in which both have one."""
    if not (truth.dtype.is_numeric() and prediction.dtype.is_numeric()):
        return 0, 0
    equal = unnamed(truth).cast(pl.Float64) == unnamed(prediction).cast(pl.Float64)
    return int(equal.sum()), equal.count()


def _is_quantity(truth: Spelled, prediction: Spelled, equal: int, compared: int) -> bool:
    """Fractions, or many different numbers. A 0/1 truth beside fractions is scores given as
    labels."""
    if not (truth.numeric and prediction.numeric):
        return False
    if truth.values is not None and truth.values <= {0, 1}:
        return False
    many = truth.values is None or len(truth.values) > _MOST_NUMBERED_CLASSES
    # Numbered classes, such as the thousand of an image set, are mostly predicted exactly.
    return bool(truth.fraction or prediction.fraction or (many and equal <= compared / 2))
