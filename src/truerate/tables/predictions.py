"""A model's predictions beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.errors import InputError, check_choice, listing
from truerate.tables.labels import Labels, name_the_positive, read_labels
from truerate.tables.outcomes import Observed, finite_numbers, label_column
from truerate.tables.scores import are_probabilities, by_class, labels_from, read_scores
from truerate.tables.table import Names, Table, without_nan

LABEL_METRICS = ("accuracy", "recall", "precision", "specificity", "npv", "f1", "mcc")
SCORE_METRICS = ("auc", "log_loss")
ERROR_METRICS = ("bias", "mae", "rmse", "std")
METRICS = (*LABEL_METRICS, *SCORE_METRICS, *ERROR_METRICS)

_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Predictions:
    observed: Observed
    """Its values are the truth, the prediction and any scores; for classes, the first two are
    codes."""
    labels: Labels | None
    """None for a regression."""
    given_labels: bool = True

    @property
    def errors(self) -> Floats:
        """Prediction less truth."""
        return np.asarray(self.observed.values[1] - self.observed.values[0])

    @property
    def codes(self) -> tuple[Ints, Ints]:
        truth, predicted = self.observed.values[:2].astype(np.int64)
        return truth, predicted

    @property
    def scores(self) -> Floats:
        return self.observed.values[2:]

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that these columns allow."""
        if self.labels is None:
            return ERROR_METRICS
        scored = SCORE_METRICS[: 1 + are_probabilities(self.scores)] if len(self.scores) else ()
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

    def score_of(self, of: int) -> Floats:
        return np.asarray(self.scores[0 if len(self.scores) == 1 else of])

    def log_losses(self) -> Floats:
        """−ln of the true class's probability, which is kept from 0 as in scikit-learn."""
        scores, truth, tiny = self.scores, self.codes[0], np.finfo(np.float64).eps
        if len(scores) == 1:
            right = np.where(truth == 1, scores[0], 1 - scores[0])
        else:
            right = np.take_along_axis(scores, truth[None], axis=0)[0]
        return np.asarray(-np.log(right.clip(tiny, 1 - tiny)))


def read_predictions(
    table: Table,
    truth: Any,
    prediction: Any,
    score: Names,
    threshold: float | None,
    positive: Any,
    metrics: list[str],
    where: str | None,
) -> Predictions:
    """`metrics` are those asked for. They, or else the columns, tell a regression from classes."""
    for metric in metrics:
        check_choice("metric", metric, METRICS)
    check_output(prediction, score, threshold)
    given = {"truth": truth} | ({} if prediction is None else {"prediction": prediction})
    columns = {}
    set_aside: dict[str, str] = {}
    for role, own in given.items():
        columns[role], names = label_column(table, own, role)
        set_aside |= dict.fromkeys(names, f"defines the {role}")
    classes_meant = score is not None or positive is not None or set(metrics) - set(ERROR_METRICS)
    if prediction is not None and not classes_meant and (metrics or _is_quantity(**columns)):
        values = np.array([finite_numbers(series, role) for role, series in columns.items()])
        return Predictions(Observed(table, values, set_aside).complete(where), None)

    labels = read_labels(list(columns.items()), positive)
    if len(labels.classes) == 2 and labels.positive is None and score is not None:
        raise name_the_positive(labels)
    rows = [np.where(codes >= 0, codes, np.nan) for codes in labels.codes]
    labelled = True
    if score is not None:
        named = read_scores(table, score, "score")
        scores = by_class(named, labels)
        set_aside |= dict.fromkeys(named, "defines the score")
        if prediction is None:
            labelled = threshold is not None or len(scores) > 1 or are_probabilities(scores)
            rows.append(labels_from(scores, threshold if labelled else 0.0).astype(np.float64))
        rows += list(scores)
    observed = Observed(table, np.array(rows), set_aside).complete(where)
    found = Predictions(observed, replace(labels, codes=[]), labelled)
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


def _is_quantity(truth: pl.Series, prediction: pl.Series) -> bool:
    """Fractions, or many different numbers. A 0/1 truth beside fractions is scores given as
    labels."""
    if not (truth.dtype.is_numeric() and prediction.dtype.is_numeric()):
        return False
    true, predicted = (
        without_nan(own).drop_nulls().cast(pl.Float64).to_numpy() for own in (truth, prediction)
    )
    if ((true == 0) | (true == 1)).all():
        return False
    fractions = any((own != np.floor(own)).any() for own in (true, predicted))
    # Numbered classes, such as the thousand of an image set, are mostly predicted exactly.
    exact = (truth == prediction).mean()
    many = truth.n_unique() > _MOST_NUMBERED_CLASSES and not (
        isinstance(exact, float) and exact > 0.5
    )
    return bool(fractions or many)
