"""`group_metrics`."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.errors import InputError, check_positive, check_strength
from truerate.files.load import load
from truerate.groups.metrics_result import GroupMetrics, Ranking
from truerate.groups.smoothers import Groups, around
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.stats.metrics import RATES, Figures, LabelMetrics, Marginals, areas, placement_losses
from truerate.tables.grouping import group_together, unit_codes
from truerate.tables.predictions import LABEL_METRICS, Predictions, read_predictions
from truerate.tables.table import Names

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
    model = read_predictions(
        load(data), truth, prediction, score, threshold, positive, asked, where
    )
    model.check_positive(wanted := asked or list(model.metrics))
    table = model.observed.table

    advance("Counting", 0.5)
    keys, places = group_together({"all": table}, table.resolve_all(by, "by"))
    groups = Groups(places["all"], max(keys.height, 1), unit_codes(table, unit)[0], given)
    classes = model.labels.classes if model.labels else []
    if groups.parts * len(classes) > MAX_CELLS:
        raise InputError(f"groups × classes may be at most {MAX_CELLS:,}; use fewer groups")
    rankings: list[Ranking] = []
    if model.labels is None:
        found = dict(_of_errors(groups, model.errors, wanted, of_std))
    else:
        found = dict(_of_labels(groups, model, wanted, beta))
        found |= dict(_of_scores(groups, model, wanted, rankings))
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
        rows=table.height,
        classes=classes or None,
        positive=classes[model.labels.positive]
        if model.labels and model.labels.positive is not None
        else None,
        overall={name: found[name, None][0] for name in wanted},
        strength=groups.strengths
        if len(classes) <= 2 or positive is not None
        else {"accuracy": groups.strengths.get("accuracy")},
        left_out=model.observed.left_out,
        _by=keys,
        _rows=np.bincount(groups.group, minlength=groups.size),
        _figures=figures,
        _beta=beta,
        _ranking=rankings[0] if len(rankings) == 1 else None,
    )


Found = Iterator[tuple[Key, tuple[float, Figures]]]
"""Each metric with its overall value and its groups' figures."""


def _of_errors(
    groups: Groups, errors: Floats, wanted: Sequence[str], of_std: float | None
) -> Found:
    for name in wanted:
        if name == "std":
            yield (name, None), (float(errors.std()), groups.spread(errors, of_std))
            continue
        values = {"bias": np.positive, "mae": np.abs, "rmse": np.square}[name](errors)
        finish = np.sqrt if name == "rmse" else np.positive
        yield (
            (name, None),
            (float(finish(values.mean())), Figures(*finish(groups.mean(name, values)))),
        )


def _of_labels(groups: Groups, model: Predictions, wanted: Sequence[str], beta: float) -> Found:
    assert model.labels is not None
    classes, of = len(model.labels.classes), model.labels.positive
    parts = Marginals.of(*model.codes, groups.part, groups.parts, classes)
    whole = Marginals(*(own.sum(axis=0, keepdims=True) for own in parts))
    by_group = LabelMetrics(parts, Marginals(*map(groups.merged, parts)), whole, groups.rate, beta)
    overall = LabelMetrics(whole, whole, whole, Groups(np.zeros(1, int), 1, None, 0.0).rate, beta)
    for name in (name for name in wanted if name in LABEL_METRICS):
        each = range(classes) if of is None and name in (*RATES, "f1") else ()
        for key, own in [(None, of), *zip(each, each, strict=True)]:
            yield (name, key), (float(overall.get(name, own).value[0]), by_group.get(name, own))


def _of_scores(
    groups: Groups, model: Predictions, wanted: Sequence[str], rankings: list[Ranking]
) -> Found:
    assert model.labels is not None
    if "log_loss" in wanted:
        losses = model.log_losses()
        yield ("log_loss", None), (float(losses.mean()), groups.mean("log_loss", losses))
    if "auc" not in wanted:
        return
    truth, of = model.codes[0], model.labels.positive
    each = range(len(model.labels.classes)) if of is None else [of]
    found = [_auc(groups, model.score_of(own), (truth == own) * 1, rankings) for own in each]
    if of is None:
        yield from ((("auc", own), figures) for own, figures in zip(each, found, strict=True))
    stacked = np.ma.masked_invalid([figures for _, figures in found])
    overall = np.ma.masked_invalid([value for value, _ in found]).mean(keepdims=True).filled(np.nan)
    yield ("auc", None), (float(overall[0]), Figures(*stacked.mean(axis=0).filled(np.nan)))


def _auc(
    groups: Groups, scores: Floats, positive: Ints, rankings: list[Ranking]
) -> tuple[float, Figures]:
    order = pl.Series(scores).arg_sort().to_numpy()
    scores, positive, group = scores[order], positive[order], groups.group[order]
    rank = np.cumsum(np.diff(scores, prepend=scores[0]) > 0)
    losses = placement_losses(rank, positive)
    found = areas(rank, positive, np.ones(len(rank)), group, groups.size, losses)
    if not (found.positives.any() and found.negatives.any()):
        return np.nan, Figures(*np.full((4, groups.size), np.nan))
    overall = 1 - float(losses @ positive / positive.sum())
    by_part = np.bincount(groups.part[order], losses, groups.parts).astype(np.float64)
    effects = groups.effects(by_part, groups.by_part(None), np.full(groups.size, losses.var()))
    worth, fewer = found.worth(overall), np.minimum(found.positives, found.negatives)
    # The area's variance is only approximated, so it takes a nominal 97.5% to cover 95%.
    figures = groups.share("auc", np.nan_to_num(found.own) * worth, worth, overall, effects, 0.975)
    if groups.fitted and worth.any():
        # The fit is in rows of a plain rate, but each class is smoothed in rows of its own.
        groups.strengths["auc"] *= float(fewer.sum() / worth.sum())
    rankings.append(Ranking(scores, positive, group, groups.strengths["auc"]))
    return overall, figures._replace(
        value=found.own, smoothed=found.smoothed(overall, groups.strengths["auc"])
    )
