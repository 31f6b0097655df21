"""The figures that a measure gives for a segment, for given groups, and for the whole table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats
from truerate.results.base import Record, optional
from truerate.stats.comparisons import Comparison


@dataclass(frozen=True, kw_only=True)
class Estimate(Record):
    """The figures of one set of rows. A field that the measure lacks is None, and is no key."""

    rows: int
    """With `count`, the cases that the rows stand for."""
    value: float
    """The raw rate, mean or metric. With `exposure`, the failures per unit of it."""
    low: float
    high: float
    """With `low`, a 95% interval for the true value."""
    smoothed: float
    """The value after adding `strength` typical rows."""
    failures: int | None = optional()
    excess: float | None = optional()
    """The failures, or the total of a number, beyond what the prior would give."""
    exposure: float | None = optional()
    expected: float | None = optional()
    """The failures, or the total of a number, that were to be expected of these rows."""
    ratio: float | None = optional()
    """Failures ÷ expected."""
    ratio_smoothed: float | None = optional()
    ratio_low: float | None = optional()
    ratio_high: float | None = optional()
    difference: float | None = optional()
    """The mean less the expected mean. A mean may be negative, so it has no ratio."""
    difference_smoothed: float | None = optional()
    difference_low: float | None = optional()
    difference_high: float | None = optional()
    over: list[str] | None = optional()
    under: list[str] | None = optional()
    shares: dict[str, float] | None = optional()
    """Of a mix: the share here of each category that is `over` or `under` its usual share."""
    counted: float | None = optional()
    """Of a classifier's flags: the share of the rows that it flagged."""
    tpr: float | None = optional()
    fpr: float | None = optional()
    """With `tpr`, the classifier's error rates in these rows, smoothed."""
    labelled_rows: int | None = optional()
    reference_share: float | None = optional()
    current_share: float | None = optional()
    """In drift: with `reference_share`, the segment's share of each table."""


@dataclass(frozen=True)
class Totals:
    """What a set of rows adds up to. The fields are as in `Estimate`."""

    rows: int
    failures: int | None = None
    exposure: float | None = None
    expected: float | None = None


@dataclass(frozen=True)
class GroupEstimates:
    """The figures of all the given groups."""

    totals: Totals
    overall: Any
    """The value on the whole table: a number or, for a mix, each category's share."""
    strength: float
    """The prior's weight in rows, as given or as fitted to the groups."""
    columns: dict[str, Any]
    """For each field of `Estimate` that the measure has, an array with an item for each group."""
    severity: Floats
    """What the groups are ranked by, highest first."""
    comparison: Comparison | None = None
    """The test behind verdicts, if the measure has one."""
    bar: float | None = None
    """A given level, such as a baseline, that a group with a verdict must also be beyond."""

    def uncompared(self, groups: Bools | bool) -> "GroupEstimates":
        """These groups lose their ratio or difference, and come last."""
        at = np.flatnonzero(groups)
        blanked = {
            name: pl.Series(column).scatter(at, None)
            for name, column in self.columns.items()
            if len(at) and name.startswith(("ratio", "difference"))
        }
        severity = np.where(groups, -np.inf, self.severity)
        return replace(self, columns=self.columns | blanked, severity=severity)
