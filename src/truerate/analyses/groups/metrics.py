"""`group_metrics`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from truerate.analyses.groups.areas import average_precisions, group_areas
from truerate.analyses.groups.comparison import compare
from truerate.analyses.groups.gaps import BoundedGroups, Bounds, changed_bounds
from truerate.analyses.groups.label_figures import Found, Key, of_labels
from truerate.analyses.groups.metrics_result import GroupMetrics
from truerate.analyses.groups.model_rows import ModelParts
from truerate.analyses.groups.rankings import Ranking, rank_scores
from truerate.arrays import Floats
from truerate.counting.groups import Moments
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import InputError, check_choice, check_positive, check_strength, listing
from truerate.features.grouping import Grouping, group_together
from truerate.measures.empirical_bayes import around
from truerate.measures.model_metrics import COMPLEMENTS, squared_misses
from truerate.outcomes.numbers import NumberInput
from truerate.outcomes.observations import Scope
from truerate.outcomes.predictions import (
    ERROR_METRICS,
    LABEL_METRICS,
    Predictions,
    errors,
    log_losses,
    read_predictions,
)
from truerate.outcomes.side_by_side import observe_together
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.stats.metrics import Figures, between

MAX_CELLS = 20_000_000
"""Of groups × classes."""

_USUAL = (*LABEL_METRICS, "auc", "log_loss", *ERROR_METRICS)
_READ_AS = COMPLEMENTS | {
    "selection_rate": "recall",
    "brier": "log_loss",
    "average_precision": "auc",
}
"""The metrics that are given only when named, each with a usual one that needs the same columns."""


@recorded
def group_metrics(
    data: Any,
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Names = None,
    by: Names = None,
    metrics: Names = None,
    positive: Any = None,
    threshold: float | None = None,
    beta: float = 1.0,
    where: str | None = None,
    strength: float | Literal["auto"] = "auto",
    std_strength: float | Literal["auto"] = "auto",
    unit: Names = None,
    weight: Any = None,
    against: Any = None,
) -> GroupMetrics:
    """Each group's model metrics, raw and smoothed, with 95% intervals and the gaps between groups.

    Each rate is smoothed toward the same rate on the whole table, and F1 and MCC are made from the
    smoothed rates. Unless `strength` is given, a group that clearly lies outside the crowd keeps
    its place. A raw value that is undefined, such as recall without positives, is None. Rows that
    lack the truth, the prediction or a score are left out and counted.

    Args:
        truth: The true labels or numbers: a column, SQL expression, array or function.
        prediction: The model's labels or numbers, given in the same ways.
        score: The column of scores for the positive class, or one column for each class.
        by: The columns that define the groups.
        metrics: By default, those of these that the columns allow. For classes: accuracy, recall,
            precision, specificity, npv, f1, mcc, auc, log_loss. For a regression: bias
            (prediction − truth), mae, rmse, std (of the errors). When named, also selection_rate,
            false_positive_rate, false_negative_rate, brier and average_precision.
        positive: The positive class, where that is not obvious. Of more than two classes, the one
            to judge against the rest; by default, metrics are means over the classes.
        threshold: Without `prediction`, the score from which a row is positive.
        beta: Makes `f1` the F-beta score.
        strength: The prior's weight in rows; "auto" fits one for each rate.
        std_strength: The same for `std`; "auto" follows `strength`.
        unit: The column of independent units, if rows are alike within one.
        weight: Each row's sample weight, given as `truth` is. Only the weights' ratios matter.
        against: An older model's predictions or, without `prediction`, its scores. Adds the
            paired differences, on the rows that both models have.

    >>> table = {"site": ["a", "a", "b", "b"], "y": [1, 0, 1, 1], "y_hat": [1, 0, 0, 1]}
    >>> second = group_metrics(table, "y", "y_hat", by="site", strength=4).groups[1]
    >>> second.group, second.recall.value, round(second.recall.smoothed, 2)
    ({'site': 'b'}, 0.5, 0.61)
    """
    given, beta = check_strength(strength), check_positive("beta", beta)
    of_std = check_strength(std_strength, "std_strength")
    asked = [metrics] if isinstance(metrics, str) else list(metrics or ())
    advance("Reading", 0)
    source = load(
        data, per_row=(truth, prediction, weight, None if prediction is None else against)
    )
    keyed, units = source.resolve_all(by, "by"), source.resolve_all(unit, "unit")
    weights = None if weight is None else NumberInput(source, weight, "weight")
    scope = Scope(source, where, [*keyed, *units])
    model = _read(scope, truth, prediction, score, threshold, positive, asked)
    wanted = list(dict.fromkeys(asked)) or [name for name in model.metrics if name in _USUAL]
    model.check_positive(wanted)
    older = []
    if against is not None:
        if prediction is not None and score is not None:
            raise InputError(
                "against is an older model's predictions or its scores, so give prediction or"
                " score, not both"
            )
        labels, scores = (None, against) if prediction is None else (against, None)
        if model.labels and model.labels.positive is not None:
            positive_class = model.labels.classes[model.labels.positive]
        else:
            positive_class = None
        # Unless metrics are named, scores are compared on those that both models allow.
        needed = asked if prediction is None else wanted
        try:
            older = [_read(scope, truth, labels, scores, threshold, positive_class, needed)]
        except InputError as error:
            raise InputError(f"against: {error}") from None
        wanted = [name for name in wanted if _READ_AS.get(name, name) in older[0].metrics]
    observed = observe_together([model, *older], weights)

    def grouped(columns: list[str]) -> Grouping:
        return group_together({"new": (observed.tables(columns), columns)}, columns)["new"]

    advance("Counting", 0.5)
    grouping = grouped(keyed)
    parts = ModelParts.read(observed, grouping, units, model, weights is not None)
    groups = BoundedGroups(parts, given)
    classes = model.labels.classes if model.labels else []
    if len(parts) * len(classes) > MAX_CELLS:
        raise InputError(f"groups × classes may be at most {MAX_CELLS:,}; use fewer groups")
    rankings: list[Ranking] = []
    strays = np.zeros(len(classes), bool)
    if model.labels is None:
        found = dict(_of_errors(groups, wanted, of_std))
    else:
        counts, of = parts.marginals(len(classes)), model.labels.positive
        if of is None and given != 0:
            strays = (parts.marginals(len(classes), 0) if weights else counts).strays()
        labelled = [name for name in wanted if _READ_AS.get(name, name) in LABEL_METRICS]
        found = dict(of_labels(groups, parts, counts, of, strays, labelled, beta))
        found |= dict(_of_scores(groups, parts, model, wanted, rankings))
    figures = {key: around(*metric.figures) for key, metric in found.items()}
    # What is undefined on the whole table has no prior to be smoothed toward.
    undefined = Figures(*np.full((4, groups.size), np.nan))
    figures |= {key: undefined for key, metric in found.items() if np.isnan(metric.overall)}
    if given == 0 and not of_std:
        # The raw values differ only in which classes a mean is over.
        figures = {
            key: around(value, np.where(np.isnan(value), smoothed, value), low, high)
            for key, (value, smoothed, low, high) in figures.items()
        }
    comparison = None
    if older:
        whole = (
            ModelParts.read(observed, grouped([]), units, model, parts.weighted) if keyed else None
        )
        comparison = compare(parts, whole, (model, older[0]), wanted, beta, given != 0)
    read = model.observed.census.rows + model.observed.census.left_out
    weightless = read - observed.census.rows - observed.census.left_out
    return GroupMetrics(
        rows=observed.census.rows,
        classes=classes or None,
        positive=classes[model.labels.positive]
        if model.labels and model.labels.positive is not None
        else None,
        overall={name: found[name, None].overall for name in wanted},
        strength=groups.strengths
        if len(classes) <= 2 or positive is not None
        else {"accuracy": groups.strengths.get("accuracy")},
        left_out=observed.census.left_out,
        effective_rows=float(parts.sizes[1].sum() ** 2 / parts.sizes[2].sum()) if weights else None,
        weightless=weightless or None,
        stray_labels=[classes[at] for at in np.flatnonzero(strays)] or None,
        _by=grouping.keys,
        _rows=groups.merged(parts.sizes[0]).astype(np.int64),
        _figures=figures,
        _bounds={name: found[name, None].bounds for name in wanted},
        _comparison=comparison,
        _beta=beta,
        _ranking=rankings[0] if rankings else None,
    )


def _read(
    scope: Scope,
    truth: Any,
    prediction: Any,
    score: Names,
    threshold: float | None,
    positive: Any,
    asked: list[str],
) -> Predictions:
    for name in asked:
        check_choice("metric", name, (*_USUAL, *_READ_AS))
    usual = [name for name in asked if name not in _READ_AS]
    # Any metric of classes tells classes from a regression; accuracy needs the least.
    implied = ["accuracy"] if score is None and len(usual) < len(asked) else []
    model = read_predictions(scope, truth, prediction, score, threshold, positive, usual + implied)
    if lacking := [name for name in asked if _READ_AS.get(name, name) not in model.metrics]:
        raise InputError(
            f"{listing(lacking)} cannot be had from these columns. average_precision needs score,"
            " brier needs scores that are probabilities, and the rates need prediction or threshold"
        )
    if "selection_rate" in asked and model.labels and model.labels.positive is None:
        raise InputError(
            "selection_rate is the share of rows that are given one class; name it with positive,"
            f" as one of {listing(model.labels.classes)}"
        )
    return model


def _of_errors(
    groups: BoundedGroups, wanted: Sequence[str], of_std: float | None
) -> Iterator[tuple[Key, Found]]:
    @cache
    def moments(change: Callable[[Floats], Floats]) -> Moments:
        return groups.parts.moments(lambda rows: change(errors(rows.values)))

    for name in wanted:
        number = moments({"mae": np.abs, "rmse": np.square}.get(name, np.positive))
        if name == "std":
            overall = number.variance**0.5
            figures = groups.spread(lambda rows: errors(rows.values), number, of_std)
        elif name == "rmse":
            overall, figures = number.mean**0.5, _root(groups.mean(name, number))
        else:
            overall, figures = number.mean, groups.mean(name, number)
        squared = name in ("std", "rmse")
        bounds = partial(changed_bounds, _root, groups.bounds) if squared else groups.bounds
        yield (name, None), Found(overall, figures, bounds)


def _root(figures: Figures) -> Figures:
    return Figures(*np.sqrt(figures))


def _of_scores(
    groups: BoundedGroups,
    parts: ModelParts,
    model: Predictions,
    wanted: Sequence[str],
    rankings: list[Ranking],
) -> Iterator[tuple[Key, Found]]:
    assert model.labels is not None
    of = model.labels.positive

    def mean_loss(name: str, loss: Callable[[Floats], Floats]) -> Found:
        losses = parts.moments(lambda batch: loss(batch.values))
        return Found(losses.mean, groups.mean(name, losses), groups.bounds)

    if "log_loss" in wanted:
        yield ("log_loss", None), mean_loss("log_loss", log_losses)
    if "brier" in wanted:
        yield ("brier", None), mean_loss("brier", partial(squared_misses, of))
    found: dict[str, list[Found]] = {
        name: [] for name in ("auc", "average_precision") if name in wanted
    }
    if not found or model.scores is None:
        return
    for label in range(len(model.labels.classes)) if of is None else [of]:
        ranked = rank_scores(parts, label, model.scores.are_probabilities)
        if "auc" in found:
            area, ranking = group_areas(groups, parts, label, *ranked)
            found["auc"].append(area)
            rankings += [ranking] if ranking and of is not None else []
        if "average_precision" in found:
            found["average_precision"].append(average_precisions(groups, parts, label, *ranked))
    for name, by_class in found.items():
        if of is None:
            yield from (((name, label), each) for label, each in enumerate(by_class))
        overall = float(_class_mean([[each.overall] for each in by_class])[0])
        mean = Figures(*_class_mean([each.figures for each in by_class]))
        mean = mean._replace(smoothed=between(mean.smoothed, mean.value, overall))
        bounds = partial(_class_mean_bounds, [each.bounds for each in by_class])
        yield (name, None), Found(overall, mean, bounds)


def _class_mean(by_class: Sequence[Any]) -> Floats:
    """Over the classes for which a figure is defined."""
    return np.asarray(np.ma.masked_invalid(by_class).mean(axis=0).filled(np.nan))


def _class_mean_bounds(by_class: list[Bounds], tail: float) -> Figures:
    return Figures(*_class_mean([bounds(tail) for bounds in by_class]))
