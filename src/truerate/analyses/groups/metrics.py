"""`group_metrics`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np

from truerate.analyses.groups.areas import Ranking, group_areas
from truerate.analyses.groups.metrics_result import GroupMetrics
from truerate.arrays import Floats
from truerate.counting.groups import Moments, Parts
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import InputError, check_positive, check_strength
from truerate.features.grouping import group_together
from truerate.measures.empirical_bayes import Groups, around
from truerate.outcomes.observations import Scope
from truerate.outcomes.predictions import (
    LABEL_METRICS,
    Predictions,
    class_codes,
    errors,
    log_losses,
    read_predictions,
)
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.stats.metrics import RATES, Figures, LabelMetrics, Marginals, divided

MAX_CELLS = 20_000_000
"""Of groups × classes."""

Key = tuple[str, int | None]
"""A metric, and the class that it is given for, if that is not the whole result's."""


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
) -> GroupMetrics:
    """Each group's model metrics, raw and smoothed, with 95% intervals and the gaps between groups.

    Each rate is smoothed toward the same rate on the whole table, and F1 and MCC are made from the
    smoothed rates. A raw value that is undefined, such as recall without positives, is None. Rows
    that lack the truth, the prediction or a score are left out and counted.

    Args:
        truth: The true labels or numbers: a column, SQL expression, array or function.
        prediction: The model's labels or numbers, given in the same ways.
        score: The column of scores for the positive class, or one column for each class.
        by: The columns that define the groups.
        metrics: By default, all that the columns allow. For classes: accuracy, recall, precision,
            specificity, npv, f1, mcc, auc, log_loss. For a regression: bias (prediction − truth),
            mae, rmse, std (of the errors).
        positive: The positive class, where that is not obvious. Of more than two classes, the one
            to judge against the rest; by default, metrics are means over the classes.
        threshold: Without `prediction`, the score from which a row is positive.
        beta: Makes `f1` the F-beta score.
        strength: The prior's weight in rows; "auto" fits one for each rate.
        std_strength: The same for `std`; "auto" follows `strength`.
        unit: The column of independent units, if rows are alike within one.

    >>> table = {"site": ["a", "a", "b", "b"], "y": [1, 0, 1, 1], "y_hat": [1, 0, 0, 1]}
    >>> second = group_metrics(table, "y", "y_hat", by="site", strength=4).groups[1]
    >>> second.group, second.recall.value, round(second.recall.smoothed, 2)
    ({'site': 'b'}, 0.5, 0.61)
    """
    given, beta = check_strength(strength), check_positive("beta", beta)
    of_std = check_strength(std_strength, "std_strength")
    asked = [metrics] if isinstance(metrics, str) else list(metrics or ())
    advance("Reading", 0)
    source = load(data, per_row=(truth, prediction))
    keyed, units = source.resolve_all(by, "by"), source.resolve_all(unit, "unit")
    scope = Scope(source, where, [*keyed, *units])
    model = read_predictions(scope, truth, prediction, score, threshold, positive, asked)
    model.check_positive(wanted := asked or list(model.metrics))

    advance("Counting", 0.5)
    grouping = group_together({"new": (model.observed.tables(keyed), keyed)}, keyed)["new"]
    groups = Groups(Parts.of(model.observed, grouping, units).kept(), given)
    classes = model.labels.classes if model.labels else []
    if len(groups.parts) * len(classes) > MAX_CELLS:
        raise InputError(f"groups × classes may be at most {MAX_CELLS:,}; use fewer groups")
    (part_rows,) = groups.parts.sums(lambda _: [None])
    rankings: list[Ranking] = []
    if model.labels is None:
        found = dict(_of_errors(groups, wanted, of_std))
    else:
        found = dict(_of_labels(groups, model, wanted, beta))
        found |= dict(_of_scores(groups, part_rows, model, wanted, rankings))
    figures = {key: around(*own) for key, (_, own) in found.items()}
    # What is undefined on the whole table has no prior to be smoothed toward.
    undefined = Figures(*np.full((4, groups.size), np.nan))
    figures |= {key: undefined for key, (overall, _) in found.items() if np.isnan(overall)}
    if given == 0 and not of_std:
        # The raw values differ only in which classes a mean is over.
        figures = {
            key: around(own.value, np.where(np.isnan(own.value), own.smoothed, own.value), *own[2:])
            for key, own in figures.items()
        }
    return GroupMetrics(
        rows=model.observed.census.rows,
        classes=classes or None,
        positive=classes[model.labels.positive]
        if model.labels and model.labels.positive is not None
        else None,
        overall={name: found[name, None][0] for name in wanted},
        strength=groups.strengths
        if len(classes) <= 2 or positive is not None
        else {"accuracy": groups.strengths.get("accuracy")},
        left_out=model.observed.census.left_out,
        _by=grouping.keys,
        _rows=groups.merged(part_rows).astype(np.int64),
        _figures=figures,
        _beta=beta,
        _ranking=rankings[0] if rankings else None,
    )


Found = Iterator[tuple[Key, tuple[float, Figures]]]
"""Each metric with its overall value and its groups' figures."""


def _of_errors(groups: Groups, wanted: Sequence[str], of_std: float | None) -> Found:
    @cache
    def moments(change: Callable[[Floats], Floats]) -> Moments:
        return groups.parts.moments(lambda rows: change(errors(rows.values)))

    for name in wanted:
        own = moments({"mae": np.abs, "rmse": np.square}.get(name, np.positive))
        if name == "std":
            spread = groups.spread(lambda rows: errors(rows.values), own, of_std)
            yield (name, None), (own.variance**0.5, spread)
            continue
        finish = np.sqrt if name == "rmse" else np.positive
        yield (name, None), (float(finish(own.mean)), Figures(*finish(groups.mean(name, own))))


def _of_labels(groups: Groups, model: Predictions, wanted: Sequence[str], beta: float) -> Found:
    assert model.labels is not None
    classes, of, size = len(model.labels.classes), model.labels.positive, len(groups.parts)
    parts = groups.parts.batches.sum(
        lambda rows: Marginals.of(
            *class_codes(rows.values), rows.part.astype(np.int64), size, classes
        )
    )
    whole = Marginals(*(own.sum(axis=0, keepdims=True) for own in parts))
    by_group = LabelMetrics(parts, Marginals(*map(groups.merged, parts)), whole, groups.rate, beta)
    overall = LabelMetrics(whole, whole, whole, _raw, beta)
    for name in (name for name in wanted if name in LABEL_METRICS):
        each = range(classes) if of is None and name in (*RATES, "f1") else ()
        for key, own in [(None, of), *zip(each, each, strict=True)]:
            yield (name, key), (float(overall.get(name, own).value[0]), by_group.get(name, own))


def _raw(name: str, right: Floats, rows: Floats, prior: float) -> Figures:
    return Figures(divided(right, rows), *np.full((3, 1), prior))


def _of_scores(
    groups: Groups, rows: Floats, model: Predictions, wanted: Sequence[str], rankings: list[Ranking]
) -> Found:
    """`rows` are the parts'."""
    assert model.labels is not None
    if "log_loss" in wanted:
        losses = groups.parts.moments(lambda own: log_losses(own.values))
        yield ("log_loss", None), (losses.mean, groups.mean("log_loss", losses))
    if "auc" not in wanted or model.scores is None:
        return
    of = model.labels.positive
    each = range(len(model.labels.classes)) if of is None else [of]
    found = []
    for own in each:
        value, figures, ranking = group_areas(groups, rows, own, model.scores.are_probabilities)
        found.append((value, figures))
        rankings += [ranking] if ranking and of is not None else []
    if of is None:
        yield from ((("auc", own), figures) for own, figures in zip(each, found, strict=True))
    stacked = np.ma.masked_invalid([figures for _, figures in found])
    overall = np.ma.masked_invalid([value for value, _ in found]).mean(keepdims=True).filled(np.nan)
    yield ("auc", None), (float(overall[0]), Figures(*stacked.mean(axis=0).filled(np.nan)))
