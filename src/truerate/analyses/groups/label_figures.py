"""Each group's metrics of predicted labels."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.analyses.groups.gaps import Bounds, changed_bounds, share_bounds
from truerate.analyses.groups.model_rows import ModelParts
from truerate.arrays import Bools, Floats
from truerate.measures.empirical_bayes import Groups
from truerate.measures.model_metrics import COMPLEMENTS
from truerate.stats.metrics import RATES, Figures, LabelMetrics, Marginals, divided
from truerate.stats.outliers import with_outliers
from truerate.stats.priors import rate_bounds
from truerate.stats.smoothing import shrink

Key = tuple[str, int | None]
"""A metric, and the class that it is given for, if that is not the whole result's."""
Ratio = tuple[Floats, Floats]


class Found(NamedTuple):
    overall: float
    figures: Figures
    bounds: Bounds


class _Rescaled(Marginals):
    """Counts whose rates are each on a scale of their own, such as that of effective rows."""

    ratios: dict[Key, Ratio]

    def ratio(self, metric: str, of: int | None) -> Ratio:
        return self.ratios[metric, of]


def _rescaled(counts: Marginals, keys: list[Key], ratio: Callable[..., Ratio]) -> Marginals:
    rescaled = _Rescaled(*counts)
    rescaled.ratios = {key: ratio(*key) for key in keys}
    return rescaled


def _ratio(counts: Marginals, metric: str, of: int | None) -> Ratio:
    """Sums of weights leave rounding errors where they are subtracted; these are cleared."""
    total = counts.true.sum(axis=1)
    right, rows = (
        (counts.called[:, of], total) if metric == "selection_rate" else counts.ratio(metric, of)
    )
    right, rows = (np.where(each > 1e-14 * total, each, 0.0) for each in (right, rows))
    return np.where(rows - right > 1e-14 * total, right, rows), rows


def of_labels(
    groups: Groups,
    parts: ModelParts,
    counts: Marginals,
    positive: int | None,
    strays: Bools,
    wanted: Sequence[str],
    beta: float,
) -> Iterator[tuple[Key, Found]]:
    """`counts` are the parts' sums of weights."""
    whole = Marginals(*(each.sum(axis=0, keepdims=True) for each in counts))
    merged = Marginals(*map(groups.merged, counts))
    squares = parts.marginals(len(strays), power=2) if parts.weighted else None

    def effective(metric: str, of: int | None) -> Ratio:
        """By part. Only the weights of the rows that a rate is among set its sample size."""
        right, rows = _ratio(counts, metric, of)
        if squares is None:
            return right, rows
        # No effective sample is below one row, whatever the rounding.
        scale = parts.scale(rows, np.fmax(_ratio(squares, metric, of)[1], rows**2 / parts.sizes[0]))
        return right * scale, rows * scale

    def independent(metric: str, of: int | None) -> Ratio:
        """By group."""
        right, rows = effective(metric, of)
        k, n = groups.merged(right), groups.merged(rows)
        rate = shrink(k, n, 0.5, 1.0)
        effects = groups.effects(right, rows, rate * (1 - rate))
        return k / effects, n / effects

    classes = range(len(strays)) if positive is None else [positive]
    keys: list[Key] = [("accuracy", None), *((name, of) for name in RATES for of in classes)]
    by_part, trials = counts, merged
    if parts.weighted:
        by_part, whole = (
            _rescaled(counts, keys, effective),
            _rescaled(whole, keys, partial(_ratio, whole)),
        )
    if parts.weighted or parts.loose is not None:
        trials = _rescaled(merged, keys, independent)
    by_group = LabelMetrics(by_part, merged, whole, groups.rate, beta, strays)
    overall = LabelMetrics(whole, whole, whole, _raw, beta, strays)

    def macro(name: str) -> Figures:
        """An outlier may have too few rows of each class to show, so its accuracy decides."""
        by_group.get("accuracy", None)
        weights = groups.outlier_weights["accuracy"]
        if not weights.any():
            return by_group.get(name, None)
        at = weights > 0
        outliers = Marginals(*(each[at] for each in merged))
        theirs = _rescaled(outliers, keys, lambda *key: tuple(np.array(trials.ratio(*key))[:, at]))
        apart = LabelMetrics(theirs, outliers, whole, _unsmoothed, beta, strays).get(name, None)
        return with_outliers(by_group.get(name, None), weights, apart)

    def found(name: str, of: int | None) -> Found:
        if name in COMPLEMENTS:
            value, figures, bounds = found(COMPLEMENTS[name], of)
            groups.strengths[name] = groups.strengths[COMPLEMENTS[name]]
            return Found(
                1 - value, _complement(figures), partial(changed_bounds, _complement, bounds)
            )
        if name == "selection_rate":
            value = float(divided(*_ratio(whole, name, of))[0])
            figures = groups.rate(name, *effective(name, of), value)
            return Found(value, figures, partial(share_bounds, *independent(name, of), value))
        return Found(
            float(overall.get(name, of).value[0]),
            macro(name) if of is None and name in (*RATES, "f1") else by_group.get(name, of),
            partial(_bounds, trials, merged, whole, beta, strays, (name, of)),
        )

    for name in wanted:
        yield (name, None), found(name, positive)
        if positive is None and name in (*RATES, *COMPLEMENTS, "f1"):
            yield from (((name, of), found(name, of)) for of in classes)


def _complement(figures: Figures) -> Figures:
    return Figures(1 - figures.value, 1 - figures.smoothed, 1 - figures.high, 1 - figures.low)


def _raw(name: str, right: Floats, rows: Floats, prior: float) -> Figures:
    return Figures(divided(right, rows), *np.full((3, 1), prior))


def _unsmoothed(name: str, right: Floats, rows: Floats, prior: float) -> Figures:
    bounds = rate_bounds(right, rows, prior, 0.0, 0.95)
    return Figures(divided(right, rows), shrink(right, rows, prior, 0.0), *bounds)


def _bounds(
    trials: Marginals,
    groups: Marginals,
    whole: Marginals,
    beta: float,
    strays: Bools,
    key: Key,
    tail: float,
) -> Figures:
    def exact(_: str, right: Floats, rows: Floats, prior: float) -> Figures:
        return share_bounds(right, rows, prior, tail)

    return LabelMetrics(trials, groups, whole, exact, beta, strays).get(*key)
