"""Each group's raw metrics, with the influence of each row on them.

A row's influence is the metric's derivative by the row's weight. The squares of weight × influence
add up to the metric's variance.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from truerate.analyses.groups.model_rows import ModelParts
from truerate.analyses.groups.rankings import Steps, class_sizes, rank_scores
from truerate.arrays import Bools, Floats, Ints
from truerate.measures.model_metrics import COMPLEMENTS, squared_misses
from truerate.outcomes.predictions import Predictions, class_codes, errors, log_losses, score_of
from truerate.stats.metrics import Marginals, divided

_STEP = 1e-30
"""An imaginary step gives a derivative without the rounding error of a difference."""


class Linearised(NamedTuple):
    value: Floats
    influence: Callable[[Floats, Ints], Floats]
    """Given rows' values and their groups."""
    trials: Floats | None = None
    """The effective rows that the metric rests on, unless it is a mean of a loss."""


def linearise(
    parts: ModelParts, model: Predictions, wanted: Sequence[str], beta: float, skip_strays: bool
) -> dict[str, Linearised]:
    of, classes = (model.labels.positive, len(model.labels.classes)) if model.labels else (None, 0)

    @cache
    def counts(power: int) -> Marginals:
        if power != 1 and not parts.weighted:
            return counts(1)
        return Marginals(*map(parts.merged, parts.marginals(classes, power)))

    @cache
    def ranked(label: int) -> tuple[Steps, Floats]:
        ranking, ranks = rank_scores(
            parts, label, bool(model.scores and model.scores.are_probabilities)
        )
        return Steps(ranking, parts.groups, ranks), class_sizes(parts, label).min(axis=0)

    def one(name: str) -> Linearised:
        if name in ("auc", "average_precision"):
            labels = range(classes) if of is None else [of]
            return _of_ranks(name, {label: ranked(label) for label in labels})
        if name in ("log_loss", "brier"):
            return _of_mean(
                parts, name, partial(squared_misses, of) if name == "brier" else log_losses
            )
        if model.labels is None:
            return _of_mean(parts, name, errors)
        if of is not None:
            counted = np.arange(classes) == of
        else:
            counted = ~counts(0).strays() if skip_strays else np.ones(classes, bool)
        return _of_labels(name, counts(1), counts(2), counted, of is None, beta)

    return {name: one(name) for name in wanted}


def _of_mean(parts: ModelParts, name: str, number: Callable[[Floats], Floats]) -> Linearised:
    owner, centres = parts.owner, np.zeros(parts.groups)
    if name == "std":
        centres = parts.moments(lambda rows: number(rows.values)).means
    change = {"mae": np.abs, "rmse": np.square, "std": np.square}.get(name, np.positive)

    def loss(values: Floats, group: Ints) -> Floats:
        return np.asarray(change(number(values) - centres[group]))

    means = parts.moments(lambda rows: loss(rows.values, owner[rows.part])).means
    value, slope = np.abs(means), np.where(means < 0, -1.0, 1.0)
    if change is np.square:
        value = np.sqrt(value)
        slope = np.nan_to_num(divided(np.full(len(value), 0.5), value))
    slope = slope / parts.merged(parts.sizes[1])
    return Linearised(value, lambda values, at: (loss(values, at) - means[at]) * slope[at])


def _of_ranks(name: str, by_class: dict[int, tuple[Steps, Floats]]) -> Linearised:
    found = {label: steps.metric(name) for label, (steps, _) in by_class.items()}
    values = np.array([value for value, _ in found.values()])
    defined = np.isfinite(values).sum(axis=0).astype(float)

    def influence(rows: Floats, group: Ints) -> Floats:
        total = np.zeros(len(group))
        for label, (steps, _) in by_class.items():
            step = steps.place(score_of(label, rows), group)
            total += np.nan_to_num(found[label][1][(rows[0] == label).astype(np.intp), step])
        return divided(total, defined[group])

    trials = np.sum([fewer for _, fewer in by_class.values()], axis=0)
    return Linearised(divided(np.nansum(values, axis=0), defined), influence, trials)


def _fraction(name: str, beta: float, right: Any, true: Any, called: Any, rows: Any) -> Any:
    """The top and the bottom of each class's metric."""
    if name in COMPLEMENTS:
        top, bottom = _fraction(COMPLEMENTS[name], beta, right, true, called, rows)
        return bottom - top, bottom
    cleared = rows - true - called + right
    return {
        "accuracy": (right, rows),
        "selection_rate": (called, rows),
        "recall": (right, true),
        "precision": (right, called),
        "specificity": (cleared, rows - true),
        "npv": (cleared, rows - called),
        "f1": (right, (beta**2 * true + called) / (1 + beta**2)),
    }[name]


def _of_labels(
    name: str, counts: Marginals, squares: Marginals, counted: Bools, macro: bool, beta: float
) -> Linearised:
    """`squares` are the sums of squared weights. The metric is over the classes `counted`."""
    sums, square_sums = (
        [*each, each.true.sum(axis=1, keepdims=True) + 0 * each.true] for each in (counts, squares)
    )
    total = sums[3]

    def effective(metric: str) -> Floats:
        among, squared = (_fraction(metric, beta, *each)[1] for each in (sums, square_sums))
        return np.asarray(np.nan_to_num(divided(among**2, squared)) * (among > 1e-14 * total))

    def nudged(formula: Callable[..., Any]) -> list[Floats]:
        return [
            formula(*(each + 1j * _STEP * (at == moved) for at, each in enumerate(sums))).imag
            / _STEP
            for moved in range(4)
        ]

    if name == "mcc":
        taken = np.ones_like(counted) if macro else counted
        value, slopes = _correlation(*(each * taken for each in sums))
        fewer = np.minimum(effective("recall"), effective("specificity"))
        slopes, trials = [slope * taken for slope in slopes], fewer @ taken
    else:
        sizes = effective(name)
        if name == "accuracy":
            shares, trials = np.ones_like(total), sizes[:, 0]
        else:
            present = counted & (counts.true + counts.called > 0 if macro else sizes > 0)
            shares = divided(present.astype(np.float64), present.sum(axis=1, keepdims=True))
            trials = np.minimum((sizes * present).sum(axis=1), effective("accuracy")[:, 0])

        def terms(*arguments: Any) -> Any:
            top, bottom = _fraction(name, beta, *arguments)
            return shares * (sizes > 0) * (top / np.where(sizes > 0, bottom, 1))

        value, slopes = terms(*sums).sum(axis=1), nudged(terms)
        if name in COMPLEMENTS:
            value += (shares * (sizes == 0)).sum(axis=1)
    by_right, by_true, by_called, by_row = *slopes[:3], slopes[3].sum(axis=1)

    def influence(values: Floats, group: Ints) -> Floats:
        truth, called = class_codes(values)
        of_truth = by_right[group, truth] * (truth == called) + by_true[group, truth]
        return np.asarray(of_truth + by_called[group, called] + by_row[group])

    return Linearised(value, influence, trials)


def _correlation(
    right: Floats, true: Floats, called: Floats, rows: Floats
) -> tuple[Floats, list[Floats]]:
    """The MCC, and its derivatives by each argument. It is 0 where a side has one class."""
    top = (right * rows - true * called).sum(axis=1, keepdims=True)
    spreads = [(side * (rows - side)).sum(axis=1, keepdims=True) for side in (true, called)]
    varied = np.minimum(*spreads) > 1e-14 * rows.max(axis=1, keepdims=True) ** 2
    of_true, of_called = (np.where(varied, spread, np.inf) for spread in spreads)
    bottom = np.sqrt(of_true * of_called)
    value = top / bottom
    return value[:, 0], [
        rows / bottom,
        -called / bottom - value * (rows - 2 * true) / of_true / 2,
        -true / bottom - value * (rows - 2 * called) / of_called / 2,
        right / bottom - value * (true / of_true + called / of_called) / 2,
    ]
