"""The penalty of a segment: its correction for multiple tests, in units of log-likelihood.

Every segment that could ever be proposed gets a share of alpha, exp(−penalty), and the shares sum
to at most 1. A segment is significant when p·exp(penalty) ≤ alpha. That is a weighted Bonferroni
correction, so it holds however the search came upon the segment. Few conditions, few values and
round cuts get large shares, so the search prefers what a person would write.

A segment's rule is a set of conditions, each on one feature. A feature's values are numbered by
codes, and a condition's spans are half-open runs of those codes.
"""

import math
from collections.abc import Sequence

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Rule
from truerate.features.feature import Feature, Spans
from truerate.features.grids import round_grid
from truerate.stats.binomial import log_choose

MAX_LISTED = 6
"""The most values that one condition lists."""

GRIDS = (4, 8, 24, 128, 512)
"""An ordered feature is cut at round values into about this many bins, once for each entry. Each
grid spreads an equal share over its cuts, so a cut that is on a coarse grid has a small penalty."""

# Shares of one feature's part of alpha. Those that apply to any one feature sum to less than 1.
_MISSING = 0.05  # "is missing" and "is not missing"
_RANGE_END = 0.42  # each end is open or cut with this share, so ranges take 3.5 × 0.42² = 0.62
_LIST_UNORDERED, _LIST_ORDERED = (
    0.88,
    0.3,
)  # lists of values, on a feature without and with an order
_LONGER_UNORDERED, _LONGER_ORDERED = 0.33, 0.08  # a further value multiplies a list's share by this
_ALL_BUT = 0.01  # lists of the values that are left out
_CYCLIC_RANGES = 0.6  # split evenly over the size² ranges of a cycle, such as the hours of a day


class FeaturePenalties:
    """The penalty of each condition on one feature, and its grids of round cuts."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        roundness = feature.roundness
        self.ordered = roundness is not None
        self._known: dict[Spans, float] = {}
        self.grids: dict[int, Ints] = {}
        self.ends: Floats = np.zeros(0)
        """For each boundary 0 … size, the penalty of a range ending there."""
        if roundness is not None:
            self.grids = {bins: round_grid(feature.rows, roundness, bins) for bins in GRIDS}
            self.ends = self._end_penalties()

    def _end_penalties(self) -> Floats:
        size = self.feature.size
        if self.feature.cyclic:
            return np.full(size + 1, math.log(size / math.sqrt(_CYCLIC_RANGES)))
        share = np.full(size + 1, 1 / max(size - 1, 1))
        for grid in self.grids.values():
            share[grid[1:-1]] += 1 / max(len(grid) - 2, 1)
        share /= len(self.grids) + 1
        share[[0, size]] = 1
        penalties: Floats = -np.log(share * _RANGE_END)
        return penalties

    def of_list(self, values: int) -> float:
        """The penalty of one list of this many values. Lists of one length have equal shares."""
        size, share = self.feature.size, _LIST_ORDERED if self.ordered else _LIST_UNORDERED
        if values > max(MAX_LISTED, size / 2):
            values, share = size - values, _ALL_BUT
        longer = _LONGER_ORDERED if self.ordered else _LONGER_UNORDERED
        share *= 1 - longer
        return float(log_choose(size, values)) - math.log(share) - (values - 1) * math.log(longer)

    def of_ranges(self, low: Ints, high: Ints) -> Floats:
        """Penalties of runs of codes. Without an order, a run is one code or all of them."""
        size = self.feature.size
        penalties = np.full(len(low), -math.log(_MISSING))
        present = low < size
        if self.ordered:
            penalties[present] = self.ends[low[present]] + self.ends[high[present]]
        single = present & (high - low == 1) & (size > 1)
        value = self.of_list(1)
        penalties[single] = np.minimum(penalties[single], value) if self.ordered else value
        return penalties

    def of(self, spans: Spans) -> float:
        """The penalty of the condition that takes these runs of codes."""
        if spans not in self._known:
            self._known[spans] = self._of(spans)
        return self._known[spans]

    def _of(self, spans: Spans) -> float:
        (low, high), size = spans[0], self.feature.size
        values = sum(end - start for start, end in spans)
        if len(spans) == 1 and (self.ordered or values in (1, size)):
            return float(self.of_ranges(np.array([low]), np.array([high]))[0])
        if self.feature.cyclic and len(spans) == 2 and (low, spans[1][1]) == (0, size):
            return min(2 * float(self.ends[0]), self.of_list(values))
        return self.of_list(values)


class Penalties:
    """The penalties of rules of up to `depth` conditions.

    `screens` is the number of failure rates that are searched side by side; they split alpha.
    """

    def __init__(self, features: Sequence[Feature], depth: int, screens: int) -> None:
        self._screens = screens
        self.features = [FeaturePenalties(feature) for feature in features]
        self.depth = min(depth, len(features))
        self._choices = {
            (conditions, kept): float(log_choose(len(features) - kept, conditions - kept))
            for conditions in range(self.depth + 1)
            for kept in range(conditions + 1)
        }

    def of_choice(self, conditions: int, kept: int = 0) -> float:
        """The penalty of picking the features for `conditions`, of which `kept` are given."""
        return self._choices[conditions, kept]

    def of_shape(self, conditions: int) -> float:
        """The part of the penalty that depends only on the number of conditions.

        Each screen and depth has an equal share of alpha (Webb's layered critical values), which
        is split evenly among the choices of features.
        """
        return math.log(self.depth * self._screens) + self.of_choice(conditions)

    def of_conditions(self, rule: Rule) -> float:
        return sum(self.features[feature].of(spans) for feature, spans in rule)

    def of(self, rule: Rule) -> float:
        """The whole penalty of a rule."""
        return self.of_shape(len(rule)) + self.of_conditions(rule)
