"""`group_rates`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.errors import check_fraction, check_strength
from truerate.groups.result import key_dicts, key_label, shown, side_by_side
from truerate.progress import advance
from truerate.report.view import Section, View, counted, percent
from truerate.results import Record, Result, row_notes
from truerate.stats.priors import fit_rate_strength, rate_bounds
from truerate.stats.smoothing import shrink
from truerate.tables.frames import load
from truerate.tables.grouping import group_rows
from truerate.tables.outcomes import observe_failures
from truerate.tables.table import Names


@dataclass(frozen=True)
class GroupRate(Record):
    group: dict[str, Any]
    rows: int
    failures: int
    value: float
    smoothed: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class GroupRates(Result):
    rows: int
    overall: float
    baseline: float | None
    strength: float
    left_out: int
    null_conditions: int
    _by: pl.DataFrame
    _figures: pl.DataFrame

    @cached_property
    def groups(self) -> list[GroupRate]:
        """Highest smoothed rate first."""
        pairs = zip(key_dicts(self._by), self._figures.iter_rows(named=True), strict=True)
        return [GroupRate(key, **figures) for key, figures in pairs]

    def _keys(self) -> list[str]:
        return [*super()._keys(), "groups"]

    def to_polars(self) -> pl.DataFrame:
        return side_by_side(self._by, self._figures)

    def view(self) -> View:
        places, notes = shown(self._figures.height)
        groups = [self.groups[place] for place in places]
        header = [
            ", ".join(self._by.columns),
            "rows",
            "failures",
            "rate",
            "smoothed",
            "95% interval",
        ]
        rows = [
            [
                key_label(own.group),
                f"{own.rows:,}",
                f"{own.failures:,}",
                percent(own.value),
                percent(own.smoothed),
                f"{percent(own.low)} – {percent(own.high)}",
            ]
            for own in groups
        ]
        headline = (
            f"Smoothed rates run from {percent(groups[-1].smoothed)} to"
            f" {percent(groups[0].smoothed)} across {counted(len(self.groups), 'group')}."
            if len(groups) > 1
            else f"The rate is {percent(self.overall)}."
        )
        context = (
            f"{counted(self.rows, 'row')}, {percent(self.overall)} overall."
            f" Smoothing strength: {counted(self.strength, 'row')}"
            + ("." if self.baseline is None else f", toward {percent(self.baseline)}.")
        )
        notes += row_notes(self.left_out, self.null_conditions)
        return View(headline, context, [Section("", header, rows)], notes)


def group_rates(
    data: Any,
    failure: Any = None,
    by: Names = None,
    *,
    count: str | None = None,
    where: str | None = None,
    strength: float | Literal["auto"] = "auto",
    baseline: float | None = None,
) -> GroupRates:
    """Each group's failure rate, raw and smoothed, with a 95% interval.

    The smoothed rate is (failures + strength·prior) / (rows + strength). "auto" fits the strength
    to the groups by empirical Bayes. A missing value in `by` is a group of its own. The other
    arguments are as in `find_segments`.

    >>> table = {"line": ["a"] * 3 + ["b"] * 97, "failed": [1, 0, 0] + [1] * 9 + [0] * 88}
    >>> small = group_rates(table, "failed", by="line", strength=20).groups[0]
    >>> small.group, round(small.value, 2), round(small.smoothed, 2)
    ({'line': 'a'}, 0.33, 0.13)
    """
    given = check_strength(strength)
    baseline = None if baseline is None else check_fraction("baseline", baseline)
    advance("Reading", 0)
    observed = observe_failures(load(data), failure, count).complete(where)
    advance("Counting", 0.5)
    grouping = group_rows(observed.table, observed.table.resolve_all(by, "by"))
    rows, failures = grouping.sums(observed.values)
    overall = float(failures.sum() / rows.sum())
    prior = overall if baseline is None else baseline
    fitted = fit_rate_strength(failures, rows, prior)
    used = fitted.best if given is None else given
    smoothed = shrink(failures, rows, prior, used)
    low, high = rate_bounds(failures, rows, prior, min(used, fitted.weakest), 0.95)
    figures = pl.DataFrame(
        {
            "rows": rows.astype(np.int64),
            "failures": failures.astype(np.int64),
            "value": failures / rows,
            "smoothed": smoothed,
            "low": np.minimum(low, smoothed),
            "high": np.maximum(high, smoothed),
        }
    )
    order = np.argsort(-smoothed, kind="stable")
    return GroupRates(
        rows=round(rows.sum()),
        overall=overall,
        baseline=baseline,
        strength=used,
        **observed.left_out,
        _by=grouping.keys[order] if grouping.keys.width else grouping.keys,
        _figures=figures[order],
    )
