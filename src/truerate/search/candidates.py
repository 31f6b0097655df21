"""Plans which count tables the search fills, and which candidate segments it tries in each.

A feature's values are numbered by codes. An axis merges the codes into bins and lists its options:
the runs of bins that may serve as a condition. A count table crosses one to three axes (its depth),
and a candidate takes one option on each. Every option has a penalty, its correction for multiple
testing in units of log-likelihood. A budget limits the tables of each depth.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Condition, Rule
from truerate.counting.tables import Layout, offsets
from truerate.features.feature import FEW_VALUES, Bins, Feature, spans_of
from truerate.features.readings import TIME_KINDS
from truerate.search.penalties import MAX_LISTED, FeaturePenalties, Penalties

GRID_AT_DEPTH = {1: 128, 2: 24, 3: 8}
"""Into how many bins an ordered feature is cut, by the number of conditions."""

SHORT_RUNS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
"""Alone, a feature is also tried in runs of this many fine bins, which finds a short outage."""

MAX_SCANNED_LIST = 52
"""The scan tries lists on features of up to this many values: the bits that a float holds."""
_NO_LISTS = np.full(MAX_LISTED + 1, np.inf)

_STRETCHES = {2: 512, 3: 64}
"""The bins of a time that every combination has, by the number of conditions."""
_PERIOD_NUMBER = re.compile(r"(?i)(day|week)([_ ]?(index|number|no))?")
_MANY_VALUES = 20
"""From this many values on, a feature may name clusters of rows rather than kinds of rows."""

# The budget of each depth.
MAX_CELLS = 6_000_000
"""Cells in all tables, which bounds memory: 96 MB with two sums a cell."""
MAX_CANDIDATES = 100_000_000
"""Candidates in all tables, which bounds the time of a scan."""
TABLE_ROWS = 2_500_000_000
"""Tables × rows, which bounds the time of counting."""
MIN_TABLES, MAX_TABLES = 2_600, 30_000
"""The range of tables allowed, whatever the rows. 2,600 is every triple of 26 features."""


@dataclass(frozen=True)
class Axis:
    """A feature's codes merged into bins, and the runs of bins that are tried as conditions."""

    feature: int
    bounds: Ints
    """The first code of each bin, and one past the last code."""
    low: Ints
    high: Ints
    """With `low`, for each option: it takes the bins from `low` up to, but without, `high`."""
    penalties: Floats
    list_penalties: Floats
    """The penalty of a list of 0, 1, 2 … bins; infinite if the scan makes no such list."""
    values: int
    """The number of bins, not counting that of missing values."""

    @property
    def lookup(self) -> tuple[int, Ints]:
        """The feature, and the bin of each of its codes."""
        return self.feature, np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def condition(self, option: int) -> Condition:
        """A negative option is a list: minus the number with a bit set for each of its codes."""
        if option < 0:
            codes = (code for code in range(MAX_SCANNED_LIST) if -option >> code & 1)
            return Condition(self.feature, spans_of(codes))
        span = int(self.bounds[self.low[option]]), int(self.bounds[self.high[option]])
        return Condition(self.feature, (span,))


class Options(NamedTuple):
    """The fields of every `Axis` end to end, in a form that kernels can take.

    Axis 0 pads tables of fewer than three axes. Its one option takes all rows, with no penalty.
    """

    starts: Ints
    """Where each axis's options begin, and where the last one's end."""
    low: Ints
    high: Ints
    penalties: Floats
    least_penalty: Floats
    """For each axis, the smallest penalty of its options."""
    list_penalties: Floats
    """Shape (axes, list lengths)."""
    values: Ints
    """Each axis's bins, not counting that of missing values."""


class Plan:
    """Count tables of one depth, and the candidates inside them."""

    def __init__(self, axes: Sequence[Axis], tables: Ints) -> None:
        """`tables` has shape (tables, depth) and holds positions in `axes`."""
        self.axes, self.depth = axes, int(tables.shape[1])
        lookups = [axis.lookup for axis in axes]
        self.layout = Layout.of(lookups, np.pad(tables + 1, ((0, 0), (3 - self.depth, 0))))
        self.options = Options(
            offsets([1, *(len(axis.low) for axis in axes)]),
            np.concatenate([np.zeros(1, np.uint32), *(axis.low for axis in axes)]),
            np.concatenate([np.ones(1, np.uint32), *(axis.high for axis in axes)]),
            np.concatenate([[0.0], *(axis.penalties for axis in axes)]),
            np.array([0.0, *(axis.penalties.min() for axis in axes)]),
            np.array([_NO_LISTS, *(axis.list_penalties for axis in axes)]),
            np.array([1, *(axis.values for axis in axes)]),
        )
        self.candidates = int(np.diff(self.options.starts)[self.layout.tables].prod(axis=1).sum())

    @classmethod
    def of_each(cls, axes: Sequence[Axis]) -> "Plan":
        """A plan with one table for each axis alone."""
        return cls(axes, np.arange(len(axes))[:, None])

    def rule(self, table: int, options: Sequence[int]) -> Rule:
        """The conditions of the candidate that takes these options in this table."""
        pairs = zip(self.layout.tables[table].tolist(), options, strict=True)
        return tuple(self.axes[axis - 1].condition(option) for axis, option in pairs if axis)


class Candidates:
    """The plans of one search, by depth, for data of `rows` rows that add to `sums` sums."""

    def __init__(
        self, penalties: Penalties, rows: int, sums: int, through: int | None = None
    ) -> None:
        """With `through`, a time, every combination has that feature, in short stretches too."""
        self.penalties = penalties
        self.plans: dict[int, Plan] = {}
        self.partial = set(range(len(GRID_AT_DEPTH) + 1, penalties.depth + 1))
        """The depths at which some candidates are reached only by extending good parents."""
        axes = {
            depth: [
                _axis(index, feature_penalties, depth)
                for index, feature_penalties in enumerate(penalties.features)
            ]
            for depth in GRID_AT_DEPTH
            if depth <= penalties.depth
        }
        for depth, depth_axes in axes.items():
            if depth > 1 and through is not None:
                stretches = _stretches(through, penalties.features[through], _STRETCHES[depth])
                depth_axes = [stretches, *(axis for axis in depth_axes if axis.feature != through)]
            elif depth > 1:
                depth_axes = sorted(
                    depth_axes, key=lambda axis: _list_gain(penalties.features[axis.feature])
                )
            # More sums a cell leave room for fewer cells, down to 40% of the budget.
            tables = _affordable(
                depth_axes, depth, rows, MAX_CELLS * max(2 / sums, 0.4), through is not None
            )
            if through is None and len(tables) < math.comb(len(depth_axes), depth):
                self.partial.add(depth)
            if len(tables):
                self.plans[depth] = Plan(depth_axes, tables)
        self.times = [
            index for index, feature in enumerate(penalties.features) if _is_time(feature.feature)
        ]
        """The features over which the rate may wander."""
        self.many_valued = [
            index
            for index, feature_penalties in enumerate(penalties.features)
            if _could_be_units(feature_penalties.feature)
        ]
        """The features that may name clusters of rows, such as lots or hosts."""
        if not penalties.features:
            return
        self.fine = [Layout.of([axis.lookup], np.array([[0, 0, 1]])) for axis in axes[1]]
        """For each feature alone, a table of every code."""
        self.coarse = Plan.of_each(axes[min(2, penalties.depth)])
        """Every feature alone, in fewer bins."""

    def coarse_alone(self, feature: int) -> Layout:
        return Layout.of([self.coarse.axes[feature].lookup], np.array([[0, 0, 1]]))


def _is_time(feature: Feature) -> bool:
    """A date or timestamp, or a running number of days or weeks."""
    if not isinstance(feature, Bins):
        return False
    return feature.kind in TIME_KINDS or bool(
        feature.size > 31 and _PERIOD_NUMBER.fullmatch(feature.column)
    )


def _could_be_units(feature: Feature) -> bool:
    """Whether its values are many, and each has several rows: lots, hosts, days."""
    one_each = not isinstance(feature, Bins) or feature.exact
    return one_each and _MANY_VALUES <= feature.size <= feature.rows.sum() / 2


def _list_gain(penalties: FeaturePenalties) -> tuple[bool, int]:
    """A sort key that puts last the feature that gains most from lists of values.

    The scan makes lists only on a table's last axis.
    """
    size = penalties.feature.size
    return not penalties.ordered and 2 < size <= MAX_SCANNED_LIST, size


def _affordable(
    axes: Sequence[Axis], depth: int, rows: int, max_cells: float, with_first: bool = False
) -> Ints:
    """The choices of features that fit the budget, smallest tables first; at depth 1, all."""
    allowed = min(max(MIN_TABLES, TABLE_ROWS / rows), MAX_TABLES)
    fixed = (0,) if with_first and depth > 1 else ()
    if depth > 1 and math.comb(len(axes) - len(fixed), depth - len(fixed)) > allowed:
        return np.zeros((0, depth), np.int64)
    tables = np.array(
        [(*fixed, *rest) for rest in combinations(range(len(fixed), len(axes)), depth - len(fixed))]
    )
    if depth == 1:
        return tables
    cells = np.array([len(axis.bounds) - 1.0 for axis in axes])[tables].prod(axis=1)
    options = np.array([float(len(axis.low)) for axis in axes])[tables].prod(axis=1)
    size = np.maximum(cells / max_cells, options / MAX_CANDIDATES)
    order = np.argsort(size, kind="stable")
    used = np.maximum(cells[order].cumsum() / max_cells, options[order].cumsum() / MAX_CANDIDATES)
    if used[-1] <= 1:
        return tables
    # Once the search cannot be complete, only a quarter of the budget is spent. Tables of equal
    # size stay or go together, so that the order of the columns does not matter.
    fitting: Ints = tables[size < size[order][np.argmax(used > 0.25)]]
    return fitting


def _axis(index: int, penalties: FeaturePenalties, depth: int) -> Axis:
    """Feature number `index` as an axis of tables of this depth. Missing values get a last bin."""
    feature = penalties.feature
    size = feature.size
    grid = penalties.grids[GRID_AT_DEPTH[depth]] if penalties.ordered else np.array([0, size])
    every_code = depth == 1 or size <= FEW_VALUES or not penalties.ordered
    bounds = np.arange(size + 1) if every_code else grid
    first, last = _pairs(len(grid))
    low, high = (grid[first], grid[last]) if every_code else (first, last)
    wanted = (high - low < len(bounds) - 1) | feature.has_missing
    low, high = low[wanted], high[wanted]
    if every_code:
        finer = depth == 1 and penalties.ordered and len(grid) <= size
        low, high = _with_runs(low, high, size, SHORT_RUNS if finer else (1,))
    if feature.has_missing:
        low, high = np.append(low, len(bounds) - 1), np.append(high, len(bounds))
        bounds = np.append(bounds, size + 1)
    lists = _NO_LISTS.copy()
    if every_code and feature.listable and size <= MAX_SCANNED_LIST:
        for length in range(2, min(MAX_LISTED + 1, size)):
            lists[length] = penalties.of_list(length)
    return Axis(
        index,
        bounds,
        low.astype(np.uint32),
        high.astype(np.uint32),
        penalties.of_ranges(bounds[low], bounds[high]),
        lists,
        len(bounds) - 1 - feature.has_missing,
    )


def _stretches(index: int, penalties: FeaturePenalties, bins: int) -> Axis:
    """A time in bins of equal rows, with runs of 1, 2, 4 … bins, and those that reach the end."""
    feature = penalties.feature
    before = np.r_[0, np.cumsum(feature.rows)]
    bounds = np.union1d(
        np.searchsorted(before, np.linspace(0, before[-1], bins, endpoint=False)), [0, feature.size]
    )
    size = len(bounds) - 1
    lengths = [1 << power for power in range(size.bit_length()) if 1 << power < size]
    runs = {
        (low, low + length)
        for length in lengths
        for low in range(0, size - length + 1, max(length // 2, 1))
    }
    low, high = np.array(
        sorted(runs | {(low, size) for low in range(0, size, max(size // 16, 1))}), np.uint32
    ).T.copy()
    costs = penalties.of_ranges(bounds[low], bounds[high]).clip(None, math.log(len(low)))
    return Axis(
        index,
        np.r_[bounds, feature.size + 1] if feature.has_missing else bounds,
        low,
        high,
        costs,
        _NO_LISTS,
        size,
    )


def _with_runs(low: Ints, high: Ints, size: int, lengths: Sequence[int]) -> tuple[Ints, Ints]:
    """These ranges, and every run of codes that has one of the lengths."""
    other = ~np.isin(high - low, lengths)
    starts = [np.arange(size - length + 1) for length in lengths]
    ends = [start + length for start, length in zip(starts, lengths, strict=True)]
    return np.concatenate([*starts, low[other]]), np.concatenate([*ends, high[other]])


@cache
def _pairs(boundaries: int) -> tuple[Ints, Ints]:
    """Every pair first < last of this many boundaries."""
    first, last = np.triu_indices(boundaries, 1)
    return first, last
