"""`group_metrics`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np

from truerate.analyses.groups.areas import Ranking, group_areas
from truerate.analyses.groups.metrics_result import GroupMetrics
from truerate.arrays import Bools, Floats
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
from truerate.stats.metrics import RATES, Figures, LabelMetrics, Marginals, between, divided
from truerate.stats.outliers import with_outliers
from truerate.stats.priors import rate_bounds
from truerate.stats.smoothing import shrink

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
    smoothed rates. Unless `strength` is given, a group that clearly lies outside the crowd keeps
    its place. A raw value that is undefined, such as recall without positives, is None. Rows that
    lack the truth, the prediction or a score are left out and counted.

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
    strays = np.zeros(len(classes), bool)
    if model.labels is None:
        found = dict(_of_errors(groups, wanted, of_std))
    else:
        counts = _marginals(groups.parts, len(classes))
        if model.labels.positive is None and given != 0:
            strays = counts.strays()
        found = dict(_of_labels(groups, counts, model.labels.positive, strays, wanted, beta))
        found |= dict(_of_scores(groups, part_rows, model, wanted, rankings))
    figures = {key: around(*metric) for key, (_, metric) in found.items()}
    # What is undefined on the whole table has no prior to be smoothed toward.
    undefined = Figures(*np.full((4, groups.size), np.nan))
    figures |= {key: undefined for key, (overall, _) in found.items() if np.isnan(overall)}
    if given == 0 and not of_std:
        # The raw values differ only in which classes a mean is over.
        figures = {
            key: around(value, np.where(np.isnan(value), smoothed, value), low, high)
            for key, (value, smoothed, low, high) in figures.items()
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
        stray_labels=[classes[at] for at in np.flatnonzero(strays)] or None,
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
        number = moments({"mae": np.abs, "rmse": np.square}.get(name, np.positive))
        if name == "std":
            spread = groups.spread(lambda rows: errors(rows.values), number, of_std)
            yield (name, None), (number.variance**0.5, spread)
            continue
        finish = np.sqrt if name == "rmse" else np.positive
        yield (
            (name, None),
            (float(finish(number.mean)), Figures(*finish(groups.mean(name, number)))),
        )


def _marginals(parts: Parts, classes: int) -> Marginals:
    size = len(parts)
    return parts.batches.sum(
        lambda rows: Marginals.of(
            *class_codes(rows.values), rows.part.astype(np.int64), size, classes
        )
    )


def _of_labels(
    groups: Groups,
    parts: Marginals,
    positive: int | None,
    strays: Bools,
    wanted: Sequence[str],
    beta: float,
) -> Found:
    whole = Marginals(*(counts.sum(axis=0, keepdims=True) for counts in parts))
    merged = Marginals(*map(groups.merged, parts))
    by_group = LabelMetrics(parts, merged, whole, groups.rate, beta, strays)
    overall = LabelMetrics(whole, whole, whole, _raw, beta, strays)

    def macro(name: str) -> Figures:
        """An outlier may have too few rows of each class to show, so its accuracy decides."""
        by_group.get("accuracy", None)
        weights = groups.outlier_weights["accuracy"]
        if not weights.any():
            return by_group.get(name, None)
        right, rows = parts.ratio("accuracy", None)
        accuracy = shrink(*merged.ratio("accuracy", None), 0.5, 1.0)
        effects = groups.effects(right, rows, accuracy * (1 - accuracy))[weights > 0]

        def unsmoothed(_: str, right: Floats, rows: Floats, prior: float) -> Figures:
            bounds = rate_bounds(right / effects, rows / effects, prior, 0.0, 0.95)
            return Figures(divided(right, rows), shrink(right, rows, prior, 0.0), *bounds)

        outliers = Marginals(*(counts[weights > 0] for counts in merged))
        apart = LabelMetrics(outliers, outliers, whole, unsmoothed, beta, strays).get(name, None)
        return with_outliers(by_group.get(name, None), weights, apart)

    for name in (name for name in wanted if name in LABEL_METRICS):
        is_macro = positive is None and name in (*RATES, "f1")
        figures = macro(name) if is_macro else by_group.get(name, positive)
        yield (name, None), (float(overall.get(name, positive).value[0]), figures)
        for of in range(len(strays) if is_macro else 0):
            yield (name, of), (float(overall.get(name, of).value[0]), by_group.get(name, of))


def _raw(name: str, right: Floats, rows: Floats, prior: float) -> Figures:
    return Figures(divided(right, rows), *np.full((3, 1), prior))


def _of_scores(
    groups: Groups, rows: Floats, model: Predictions, wanted: Sequence[str], rankings: list[Ranking]
) -> Found:
    """`rows` are the parts'."""
    assert model.labels is not None
    if "log_loss" in wanted:
        losses = groups.parts.moments(lambda batch: log_losses(batch.values))
        yield ("log_loss", None), (losses.mean, groups.mean("log_loss", losses))
    if "auc" not in wanted or model.scores is None:
        return
    of = model.labels.positive
    each = range(len(model.labels.classes)) if of is None else [of]
    found = []
    for label in each:
        value, figures, ranking = group_areas(groups, rows, label, model.scores.are_probabilities)
        found.append((value, figures))
        rankings += [ranking] if ranking and of is not None else []
    if of is None:
        yield from ((("auc", label), figures) for label, figures in zip(each, found, strict=True))
    stacked = np.ma.masked_invalid([figures for _, figures in found])
    overall = np.ma.masked_invalid([value for value, _ in found]).mean(keepdims=True).filled(np.nan)
    mean = Figures(*stacked.mean(axis=0).filled(np.nan))
    smoothed = between(mean.smoothed, mean.value, float(overall[0]))
    yield ("auc", None), (float(overall[0]), mean._replace(smoothed=smoothed))
