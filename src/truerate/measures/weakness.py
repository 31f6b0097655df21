"""The measure for each model metric."""

import numpy as np

from truerate.errors import InputError
from truerate.measures.base import Measure
from truerate.measures.composite import Area, Confusion
from truerate.measures.mean import Direction, Mean, Root, Spread
from truerate.measures.rate import Rate
from truerate.stats.metrics import RATES
from truerate.tables.predictions import Predictions


def weakness(
    model: Predictions,
    metric: str,
    beta: float,
    baseline: float | None,
    strength: float | None,
    lowest: bool,
) -> Measure:
    """`lowest` seeks the least weak segments."""
    direction: Direction = "low" if lowest else "high"
    if model.labels is None:
        if metric == "bias":
            return Mean(metric, model.errors, "both", baseline, strength)
        if metric == "mae":
            return Mean(metric, np.abs(model.errors), direction, baseline, strength)
        return (Root if metric == "rmse" else Spread)(
            metric, model.errors, direction, baseline, strength
        )
    if metric == "log_loss":
        return Mean(metric, model.log_losses(), direction, baseline, strength)

    (truth, predicted), of = model.codes, model.labels.positive
    options, ones = (baseline, strength, lowest), np.ones(len(truth))
    if metric == "accuracy":
        return Rate(np.stack([truth != predicted, ones]), *options, metric)
    if metric == "auc":
        if of is None:
            raise InputError(
                "the search on auc takes one class against the rest; name it with positive"
            )
        return Area(model.score_of(of), (truth == of) * 1, options)
    if metric in RATES and of is not None:
        true, called = truth == of, predicted == of
        among = {"recall": true, "precision": called, "specificity": ~true, "npv": ~called}[metric]
        return Rate(np.stack([among & (true != called), among, ones]), *options, metric)
    return Confusion(metric, (truth, predicted), len(model.labels.classes), of, beta, options)
