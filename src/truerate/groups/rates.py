"""`group_rates`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.errors import check_fraction, check_strength
from truerate.progress import advance
from truerate.report.view import Section, View, counted, percent
from truerate.results.base import Record, Result, row_notes
from truerate.results.groups import key_dicts, key_label, shown, side_by_side
from truerate.shares.flags import ErrorRates, read_checked
from truerate.stats.priors import fit_rate_strength, rate_bounds
from truerate.stats.smoothing import shrink
from truerate.tables.frames import load
from truerate.tables.grouping import Grouping, group_together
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


@dataclass(frozen=True)
class FlaggedGroupRate(GroupRate):
    """Of a classifier's flags. `failures`, `value`, `smoothed` and the interval are corrected."""

    counted: float
    tpr: float
    fpr: float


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
        kind = FlaggedGroupRate if "counted" in self._figures.columns else GroupRate
        return [kind(key, **figures) for key, figures in pairs]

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
        for row, own in zip(rows, groups, strict=True):
            if isinstance(own, FlaggedGroupRate):
                header[2:4], row[2] = ["flagged", "corrected"], percent(own.counted)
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
    labelled: Any = None,
    truth: Any = None,
    weight: str | None = None,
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
    checked = read_checked(labelled, failure, truth, weight)
    tables = {"new": observed.table} | ({"labelled": checked.table} if checked else {})
    keys, groups = group_together(tables, observed.table.resolve_all(by, "by"))
    grouping = Grouping(keys, groups["new"])
    rows, failures = grouping.sums(observed.values)
    if checked is None:
        overall, used, figures = _rates(rows, failures, baseline, given)
    else:
        errors = checked.by_group(groups["labelled"], grouping.size)
        overall, used, figures = _corrected(
            rows, failures, baseline, given, errors, checked.overall
        )
    order = np.argsort(-figures["smoothed"].to_numpy(), kind="stable")
    order = order[rows[order] > 0]
    return GroupRates(
        rows=round(rows.sum()),
        overall=overall,
        baseline=baseline,
        strength=used,
        left_out=observed.left_out,
        null_conditions=observed.null_count,
        _by=keys[order] if keys.width else keys,
        _figures=figures[order],
    )


def _rates(
    rows: Floats, failures: Floats, baseline: float | None, strength: float | None
) -> tuple[float, float, pl.DataFrame]:
    """The overall rate, the strength used, and each group's figures."""
    overall = float(failures.sum() / rows.sum())
    prior = overall if baseline is None else baseline
    fitted = fit_rate_strength(failures, rows, prior)
    used = fitted.best if strength is None else strength
    smoothed = shrink(failures, rows, prior, used)
    bounds = rate_bounds(failures, rows, prior, min(used, fitted.weakest), 0.95)
    return overall, used, _figures(rows, failures / rows, smoothed, *bounds)


def _corrected(
    rows: Floats,
    flags: Floats,
    baseline: float | None,
    strength: float | None,
    errors: ErrorRates,
    usual: ErrorRates,
) -> tuple[float, float, pl.DataFrame]:
    """As `_rates`, for flags. Each group is smoothed toward the flags that the prior would give
    it."""
    counted_share = flags / rows.clip(1)
    value = errors.true(counted_share)
    own_rates = np.ndim(errors.tpr) > 0
    overall = float(
        value @ rows / rows.sum() if own_rates else usual.true(flags.sum() / rows.sum())
    )
    prior = overall if baseline is None else baseline
    if strength is None:
        comparable = rows * usual.flagged(value) if own_rates else flags
        strength = fit_rate_strength(comparable, rows, float(usual.flagged(prior))).best
    smoothed = errors.true(shrink(flags, rows, errors.flagged(prior), strength))
    figures = _figures(rows, value, smoothed, *errors.bounds(counted_share, rows))
    extra = {"counted": counted_share, "tpr": errors.tpr + 0 * rows, "fpr": errors.fpr + 0 * rows}
    return overall, strength, figures.hstack(pl.DataFrame(extra))


def _figures(
    rows: Floats, value: Floats, smoothed: Floats, low: Floats, high: Floats
) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "rows": rows.astype(np.int64),
            "failures": np.rint(rows * value).astype(np.int64),
            "value": value,
            "smoothed": smoothed,
            "low": np.minimum(low, smoothed),
            "high": np.maximum(high, smoothed),
        }
    )
