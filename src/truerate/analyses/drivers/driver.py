"""One term of a fitted model as a driver: its effect, its interval and its share of the
failures."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats
from truerate.batches.base import Batches
from truerate.counting.batch import Condition, Rows
from truerate.data.dialects import Dialect
from truerate.effects.cells import Cells
from truerate.effects.model import Model
from truerate.effects.selection import ForwardSelection
from truerate.effects.terms import Term, level_values
from truerate.errors import InputError
from truerate.features.feature import Bins, Feature
from truerate.measures.base import ONE_SIDE
from truerate.results.base import Record, optional
from truerate.results.selection import Selection
from truerate.search.behind_giveaways import explained_share
from truerate.search.context import SearchContext
from truerate.search.segment import rule_phrase

_BEST_SHARE = 0.1
"""Without a curve, no row is worse off than the best this share of the rows are."""
_SAME, _MOST_VALUES = 0.75, 200
"""A column stands in for a condition if it explains this share of it, with no more values than
this."""
_CANCELLED = 0.1
"""A total has no shares if its negative parts are more than this share of it."""
_INFINITE = 1e300
"""Where `level_values` puts an infinite number."""
_MANY_DAYS = 14
_SATURATED = 0.5
"""Above this rate, the link has flattened too far for a coefficient's interval to serve alone."""


@dataclass(frozen=True)
class CurvePoint(Record):
    at: Any
    """The median of a bin of the column, as a number or in words."""
    rows: int
    value: float
    """The fitted rate or mean there, with the other drivers at their average."""


@dataclass(frozen=True, kw_only=True)
class Driver(Record):
    """A condition or a curve, with its effect when all the other drivers are allowed for."""

    kind: Literal["condition", "curve"]
    columns: list[str]
    description: str
    sql: str | None
    """A WHERE condition in DuckDB's dialect; None for a curve."""
    rows: int
    """Those that meet the condition, or that have the curve's number."""
    failures: int | None = optional()
    value: float
    """The raw rate or mean of those rows."""
    expected: float
    """Their fitted total without this driver. Without a curve, each row is at most as badly off as
    the best tenth."""
    ratio: float | None = optional()
    """By what it multiplies the rate of its rows."""
    difference: float | None = optional()
    """What it adds to the mean of its rows."""
    low: float
    high: float
    """With `low`, a 95% interval for the ratio or difference that allows for its selection."""
    attributable: float | None
    """The share of all failures, or of a number's total, that would go with it; negative if it
    lowers them. None if negative values cancel much of the total."""
    p_value: float
    stand_ins: list[str]
    """Other columns that say nearly the same."""
    curve: list[CurvePoint] | None = optional()

    def mask(self, data: Any) -> Bools:
        """For each row of `data`, whether it meets the condition."""
        return self._condition().mask(data)

    def to_sql(self, dialect: Dialect = "duckdb") -> str:
        """The condition for "duckdb", "spark" or "postgres"."""
        return self._condition().to_sql(dialect)

    def _condition(self) -> Selection:
        if self.sql is None:
            raise InputError(f"{self.description} is a curve, which selects no rows; use predict")
        condition = Selection()
        condition.sql = self.sql
        return condition

    @property
    def effect(self) -> float:
        """The ratio, or else the difference."""
        return (self.difference or 0.0) if self.ratio is None else self.ratio

    @property
    def excess(self) -> float:
        """The failures, or the total of a number, that go with it."""
        return self.effect * self.rows if self.ratio is None else (self.ratio - 1) * self.expected


def as_driver(
    selection: ForwardSelection, model: Model, reported: Model, term: Term, cells: Batches[Cells]
) -> Driver:
    """`model` is as it was selected, and `reported` as it is fitted to the plain values."""
    context, response = selection.context, selection.response
    features = [penalties.feature for penalties in context.penalties.features]
    without = selection.fitted(model, [other for other in model.terms if other != term], cells)
    inflation, terms = selection.inflation.get(term, 1.0), len(model.terms) - len(selection.forced)
    evidence = max(model.log_likelihood - without.log_likelihood, 1e-9) / inflation
    # Where all of a condition's rows fail, the Wald statistic is far too small.
    z = math.sqrt(2 * max(min(model.wald(term) / inflation, 1.5 * evidence), evidence / 1.5))
    selected = min(math.sqrt(term.cost(2 * ONE_SIDE, terms) / max(evidence, 1e-9)), 0.99)
    scales = np.array([1, 0, 1 - selected, 1 - special.ndtri(ONE_SIDE) / z])

    effects, holds = reported.effects(term), np.arange(len(term.basis)) == 1
    removable = effects
    if term.bounds is not None:
        rows = np.add.reduceat(features[term.feature].rows, term.bounds[:-1])
        best = np.quantile(effects[:-1], _BEST_SHARE, weights=rows, method="inverted_cdf")
        holds = np.arange(len(effects)) < len(rows)
        removable = np.where(holds, (effects - best).clip(0), 0)
    sums = cells.sum(
        partial(_sums, selection.response.value, reported, term, removable, holds, scales)
    )
    (rows_held, total, size), (fitted, expected, *bounds) = sums[:3], sums[3:]
    totals = context.measure.totals[list(response.sums[2:4])]
    whole = totals @ [1, response.offset]
    has_shares = cells.sum(partial(_negative_part, response.offset)) < _CANCELLED * whole
    figures = [
        amount / expected if response.is_count else (amount - expected) / size
        for amount in (fitted, *bounds)
    ]
    if response.is_count and term.rule and figures[0] > 1:
        scale = np.array([1, response.trials_per_size]) / inflation
        inside, outside = sums[1:3] * scale, (totals - sums[1:3]) * scale
        figures += _saturated_bounds(figures[0], inside, outside, ONE_SIDE * term.share(terms))
    phrase = rule_phrase(features, term.rule) if term.rule else None
    return Driver(
        kind="condition" if phrase else "curve",
        columns=list(dict.fromkeys(features[index].column for index in term.features)),
        description=phrase.words if phrase else features[term.feature].subject.words,
        sql=phrase.sql if phrase else None,
        rows=round(rows_held),
        failures=round(total) if response.is_count else None,
        value=float(total / size + response.offset),
        expected=float(expected),
        ratio=float(figures[0]) if response.is_count else None,
        difference=None if response.is_count else float(figures[0]),
        low=float(min(figures)),
        high=float(max(figures)),
        attributable=float((fitted - expected) / whole) if has_shares else None,
        p_value=term.p_value(evidence, terms),
        stand_ins=_stand_ins(context, term),
        curve=None if phrase else _curve(selection, reported, term, features[term.feature]),
    )


def _sums(
    value: Any, model: Model, term: Term, effects: Floats, holds: Any, scales: Floats, cells: Cells
) -> Floats:
    """Over the term's rows: rows, total, size, and the fitted total with its effect at each
    scale."""
    level, rows = cells.levels[term.key], cells.outcomes
    inside, eta, effect = holds[level], model.in_cells(cells), effects[level]
    fitted = [value(model.link.mean(eta + (scale - 1) * effect)) * rows.sizes for scale in scales]
    return np.array([part @ inside for part in (rows.rows, rows.plain_totals, rows.sizes, *fitted)])


def _saturated_bounds(ratio: float, inside: Floats, outside: Floats, tail: float) -> list[float]:
    """Where most of a condition's rows fail, its coefficient hardly moves their fitted total. The
    ratio is then as unsure as the plain rates are. Each side is its failures and its trials."""
    (failures, trials), (other_failures, other_trials) = inside, outside
    if not _SATURATED * trials <= failures <= trials:
        return []
    lowest = special.betaincinv(failures, trials - failures + 1, min(tail, ONE_SIDE))
    variance = 1 / (other_failures + 0.5) - 1 / (other_trials + 1)
    margin = -special.ndtri(ONE_SIDE) * math.sqrt(variance)
    below = math.hypot(margin, math.log(lowest * trials / failures))
    # The driver is significant, so its interval does not reach below 1.
    return [max(ratio * math.exp(-below), 1.0), ratio * math.exp(margin)]


def _negative_part(offset: float, cells: Cells) -> float:
    rows = cells.outcomes
    return float(-np.minimum(rows.plain_totals + offset * rows.sizes, 0).sum())


def _curve(
    selection: ForwardSelection, model: Model, term: Term, feature: Feature
) -> list[CurvePoint]:
    assert term.bounds is not None
    response, totals = selection.response, selection.context.measure.totals
    overall = float(totals[response.sums[2]] / totals[response.sums[3]]) / response.trials_per_size
    rows, effects = np.add.reduceat(feature.rows, term.bounds[:-1]), model.effects(term)[:-1]
    # The level at which the curve's rows average out to the overall value.
    centre = model.link.of(overall)
    for _ in range(20):
        mean = float(rows @ model.link.mean(centre + effects) / rows.sum())
        centre += model.link.of(overall) - model.link.of(mean)
    values = response.value(model.link.mean(centre + effects))
    positions = _positions(feature, level_values(feature, term.bounds))
    return [
        CurvePoint(at, round(size), float(value))
        for at, size, value in zip(positions, rows, values, strict=True)
    ]


def _positions(feature: Feature, medians: Floats) -> list[Any]:
    if not isinstance(feature, Bins):
        return [feature.value(int(at)) for at in medians]
    if feature.kind in ("number", "float32"):
        return [
            float(at) if abs(at) < _INFINITE else str(math.copysign(math.inf, at)) for at in medians
        ]
    # A median's fraction of a second is clutter, and so is its time of day among many days.
    times = [feature.number(at).words.partition(".")[0] for at in medians]
    days = [time.partition(" ")[0] for time in times]
    return days if len(set(days)) >= _MANY_DAYS else times


def _stand_ins(context: SearchContext, term: Term) -> list[str]:
    features = [penalties.feature for penalties in context.penalties.features]
    conditions = list(term.rule)
    if not conditions:
        rows = np.cumsum(features[term.feature].rows)
        conditions = [
            Condition(term.feature, ((0, max(int(np.searchsorted(rows, rows[-1] / 2)), 1)),))
        ]
    layout, bottom = context.candidates.coarse.layout, context.measure.screens[0].bottom
    everyone, *insides = context.source.count(
        [
            context.tables(layout, Rows(rule))
            for rule in ((), *((condition,) for condition in conditions))
        ]
    )
    named = {features[index].column for index in term.features}
    found = [
        feature.column
        for feature, start, end in zip(features, layout.starts, layout.starts[1:], strict=False)
        if feature.column not in named
        and end - start <= _MOST_VALUES
        and any(
            explained_share(inside[bottom, start:end], everyone[bottom, start:end]) >= _SAME
            for inside in insides
        )
    ]
    return list(dict.fromkeys(found))
