"""Failure rates of segments and groups, where the failures are a classifier's flags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from truerate.analyses.shares.estimators import Adjuster, Sampler, own_rates
from truerate.analyses.shares.samples import read_weights
from truerate.arrays import Bools, Floats, Ints
from truerate.data.load import load
from truerate.data.per_row import per_row
from truerate.data.source import InMemory
from truerate.data.table import Table
from truerate.errors import InputError
from truerate.outcomes.failures import failures_in
from truerate.stats.binomial import fisher_tail
from truerate.stats.correction import Means, Tally, adjust, lang_reiczigel
from truerate.stats.smoothing import shrink

_Z = float(special.ndtri(0.975))
_DIFFERENT = 0.025
# How many labels the rates outside a segment count for inside it: if its own differ significantly;
# if they do not; and for its interval, which must allow for a difference too small to show.
_IF_DIFFERENT, _IF_ALIKE, _IF_UNSURE = 2.0, 50.0, 10.0


@dataclass(frozen=True)
class ErrorRates:
    """Numbers, or an array with one for each group."""

    tpr: Any
    positives: Any
    fpr: Any
    negatives: Any

    @classmethod
    def of(cls, means: Means) -> "ErrorRates":
        mean, rows = means.mean, means.rows
        return cls(mean[..., 1, 1], rows[..., 1], mean[..., 0, 1], rows[..., 0])

    def true(self, flagged: Any) -> Any:
        return adjust(flagged, self.tpr, self.fpr)

    def flagged(self, true: Any) -> Any:
        return self.fpr + true * (self.tpr - self.fpr)

    def bounds(self, flagged: Any, rows: Any) -> tuple[Any, Any]:
        """A 95% interval that keeps its reach when the estimate is clipped."""
        low, high = lang_reiczigel(
            flagged, rows, self.tpr, self.positives, self.fpr, self.negatives, _Z
        )
        centre, known = (low + high) / 2, self.tpr > self.fpr
        moved = centre.clip(0, 1) - centre
        return np.where(known, low + moved, 0).clip(0, 1), np.where(known, high + moved, 1).clip(
            0, 1
        )


@dataclass(frozen=True)
class Checked:
    """The labelled rows: the classifier's flag beside the truth."""

    table: Table
    truth_columns: list[str]
    flag: Ints
    truth: Ints
    weights: Floats | None
    left_out: int

    def tally(self, group: Ints, groups: int) -> Tally:
        return Tally.of_rows(self.flag, 2 * group + self.truth, self.weights, (groups, 2, 2))

    @cached_property
    def means(self) -> Means:
        return self.tally(0 * self.truth, 1).pooled().means()

    @property
    def overall(self) -> ErrorRates:
        return ErrorRates.of(self.means)

    def by_group(self, group: Ints, groups: int, wary: bool = False) -> ErrorRates:
        """Each group's own rates, smoothed, if several groups have labels; else the overall
        ones."""
        tally = self.tally(group, groups + 1)[:groups]
        several = tally.first.any(axis=(1, 2)).sum() > 1
        return ErrorRates.of(own_rates(tally, wary)) if several else self.overall

    def inside(self, rows: Bools, lowest: bool) -> tuple[ErrorRates, bool]:
        """The smoothed rates in these rows, and whether they significantly push the flags the way
        that the search sought."""
        sides = self.tally(rows.astype(np.int64), 2).means()
        outside, inside = sides[0], sides[1]
        figures, pushed = [], False
        for true in (1, 0):
            n, others = inside.rows[true], outside.rows[true]
            here, usual = inside.mean[true, 1], (outside if others else inside).mean[true, 1]
            k, all_k, all_n = (
                round(here * n),
                round(here * n) + round(usual * others),
                round(n) + round(others),
            )
            higher = fisher_tail(k, round(n), all_k, all_n) < _DIFFERENT
            lower = fisher_tail(round(n) - k, round(n), all_n - all_k, all_n) < _DIFFERENT
            pushed |= lower if lowest else higher
            strength, borrowed = (
                (_IF_DIFFERENT,) * 2 if higher or lower else (_IF_ALIKE, _IF_UNSURE)
            )
            figures += [
                float(shrink(here * n, n, usual, min(strength, others))),
                n + min(borrowed, others),
            ]
        return ErrorRates(*figures), pushed


def read_checked(labelled: Any, failure: Any, truth: Any, weight: str | None) -> Checked | None:
    if labelled is None:
        if truth is not None or weight is not None:
            raise InputError(
                "truth and weight are columns of labelled, and none was given. Rows of the"
                " data take no weights; if they are totals, use count"
            )
        return None
    if not (isinstance(failure, str) or callable(failure)):
        raise InputError(
            "with labelled, failure must be a column, condition or function of both tables"
        )
    source = load(labelled, "labelled", per_row=(failure, truth))
    table = source.held()
    flags = per_row(InMemory(table), failure, "failure, in the labelled table")
    truths = per_row(InMemory(table), truth, "truth")
    flag, true = failures_in(flags, None)(table), failures_in(truths, None, "truth")(table)
    weights = np.ones(table.height)
    if weight is not None:
        weights = read_weights(table, table.resolve(weight, "weight"))
        weights = weights / (weights.mean() or 1)
    keep = ~np.isnan(flag.values[0] + true.values[0]) & (weights > 0)
    codes = (rows.values[0, keep].astype(np.int64) for rows in (flag, true))
    weighted = None if weight is None else weights[keep]
    checked = Checked(
        table.filter(keep),
        truths.columns,
        next(codes),
        next(codes),
        weighted,
        int((~keep).sum()),
    )
    if len(np.unique(checked.truth)) < 2:
        raise InputError("the labelled rows must hold both true failures and true passes")
    adjuster = Adjuster(Sampler("jeffreys", 0.95, 0), checked.means, "adjusted")
    if not adjuster.informative or checked.overall.tpr < checked.overall.fpr:
        raise InputError(
            "the flags cannot be corrected: on the labelled rows TPR"
            f" ({checked.overall.tpr:.0%}) is"
            f" not clearly above FPR ({checked.overall.fpr:.0%}); label more rows"
        )
    return checked
