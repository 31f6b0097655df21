"""The metrics on which two models can be compared, each as a loss for every row."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.errors import InputError
from truerate.features.ranks import Ranks
from truerate.measures.base import cell_rows
from truerate.measures.comparison import Losses, Paired
from truerate.outcomes.predictions import Predictions, errors, log_losses, score_of
from truerate.stats.metrics import placement_losses

PerRow = Callable[[Floats], Floats]
"""From one model's values, a number for each row."""

_OF_ONE_CLASS = ("recall", "specificity", "auc")


def _wrong(positive: int | None, values: Floats) -> Floats:
    truth, predicted = values[:2] if positive is None else values[:2] == positive
    return np.asarray(truth != predicted, np.float64)


def _complement(loss: float) -> float:
    return 1 - loss


_LOSSES: dict[str, tuple[Callable[[int | None, Floats], Floats], Callable[[float], float]]] = {
    "accuracy": (lambda _, values: _wrong(None, values), _complement),
    "recall": (_wrong, _complement),
    "specificity": (_wrong, _complement),
    "log_loss": (lambda _, values: log_losses(values), float),
    "mae": (lambda _, values: np.abs(errors(values)), float),
    "rmse": (lambda _, values: errors(values) ** 2, math.sqrt),
}
PAIRED_METRICS = (*_LOSSES, "auc")


def paired(metric: str, new: Predictions, old: Predictions, rows: Batches[Floats]) -> Paired:
    """`rows` have the new model's values and then the old one's."""
    positives = [model.labels.positive if model.labels else None for model in (new, old)]
    if metric in _OF_ONE_CLASS and None in positives:
        raise InputError(
            f"comparing two models on {metric} takes one class against the rest; name it with"
            " positive"
        )
    width = len(new.observed.census.totals)
    halves, class_weights = (slice(width), slice(width, None)), (1.0, 1.0)
    if metric == "auc":
        losses = [
            _placements(positive or 0, rows.map(partial(_half, half)))
            for positive, half in zip(positives, halves, strict=True)
        ]
        sizes = cell_rows(rows, lambda values: (values[0] == positives[0]).astype(np.int64), 2)
        # Each class weighs the same in all.
        class_weights = tuple(sizes.min() / sizes.clip(1))
    else:
        losses = [partial(_LOSSES[metric][0], positive) for positive in positives]
        class_weights = {"recall": (0.0, 1.0), "specificity": (1.0, 0.0)}.get(metric, class_weights)

    def both(values: Floats) -> Losses:
        weight = np.where(values[0] == positives[0], class_weights[1], class_weights[0])
        return Losses(losses[0](values[halves[0]]), losses[1](values[halves[1]]), weight)

    return Paired(both, _complement, True) if metric == "auc" else Paired(both, _LOSSES[metric][1])


def _half(half: slice, values: Floats) -> Floats:
    return values[half]


def _placements(positive: int, rows: Batches[Floats]) -> PerRow:
    """Each row's share of the other class that is ranked wrongly against it (DeLong)."""
    ranks = Ranks.of(rows.map(partial(score_of, positive)), False)

    def cell(values: Floats) -> Ints:
        rank = ranks.place(score_of(positive, values)).astype(np.int64)
        return np.asarray(2 * rank + (values[0] == positive))

    losses = placement_losses(cell_rows(rows, cell, 2 * len(ranks)))
    return lambda values: losses.take(cell(values))
