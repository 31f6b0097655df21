"""The measure for each model metric."""

import numpy as np

from truerate.errors import InputError
from truerate.measures.base import Aims, Measure
from truerate.measures.composite import Area, Confusion
from truerate.measures.mean import Direction, Mean, Number, Root, Spread
from truerate.measures.rate import LabelRate
from truerate.outcomes.predictions import Predictions, errors, log_losses
from truerate.stats.metrics import RATES

_MEANS: dict[str, tuple[type[Mean], Number]] = {
    "bias": (Mean, errors),
    "mae": (Mean, lambda values: np.abs(errors(values))),
    "rmse": (Root, errors),
    "std": (Spread, errors),
    "log_loss": (Mean, log_losses),
}


def weakness(model: Predictions, metric: str, beta: float, aims: Aims) -> Measure:
    """`lowest` seeks the least weak segments."""
    rows = model.observed.values
    if model.labels is None or metric == "log_loss":
        kind, number = _MEANS[metric]
        direction: Direction = "both" if metric == "bias" else "low" if aims.lowest else "high"
        return kind(metric, rows, number, direction, aims.baseline, aims.strength)
    of = model.labels.positive
    if metric == "accuracy" or (metric in RATES and of is not None):
        return LabelRate(metric, rows, of, aims)
    if metric != "auc":
        return Confusion(metric, rows, len(model.labels.classes), of, beta, aims)
    if of is None:
        raise InputError(
            "the search on auc takes one class against the rest; name it with positive"
        )
    return Area(rows, of, bool(model.scores and model.scores.are_probabilities), aims)
