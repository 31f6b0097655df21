"""The terms of a model. Each gives every row a level, and every level an effect."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Batch, Rows, Rule
from truerate.features.cuts import tail_weighted
from truerate.features.feature import Bins, Feature
from truerate.features.grids import round_grid
from truerate.search.penalties import Penalties

_CONDITIONS_ALONE, _CONDITIONS_AMONG = 0.25, 0.7
"""The conditions' share of alpha for a model's only term, and for one of several. Alone, straight
lines get most, so that a slope is found about as often as by a t-test with Bonferroni's
correction."""
_PARTS = {1: 0.7, 2: 0.2, 3: 0.1}
"""The share of that for conditions of so many parts."""
_FULL = 7
"""The number of terms at which they have all the leniency that the false discovery rate allows."""
_SHAPES = {("value", 1): 0.9, ("rank", 1): 0.044} | dict.fromkeys(
    [("value", 2), ("value", 4), *(("rank", pieces) for pieces in (2, 3, 5, 8, 15))], 0.008
)
"""Each shape's share of the curves' alpha, by what it is straight in and its number of straight
pieces."""
_LEVELS, _FEWEST_VALUES = 48, 4


@dataclass(frozen=True)
class Term:
    key: Hashable
    """Terms with one key give rows the same levels."""
    shape: Hashable
    basis: Floats = field(compare=False)
    """Shape (levels, coefficients): the levels' effects are `basis @ coefficients`."""
    penalty: float = field(compare=False)
    """−ln of its share of the conditions' alpha, or of the curves'."""
    freedom: int = field(compare=False, default=1)
    """The coefficients that its test is about."""
    rule: Rule = field(compare=False, default=())
    """Of a condition, whose level is 1 in the rows that meet it."""
    feature: int = field(compare=False, default=-1)
    bounds: Ints | None = field(compare=False, default=None)
    """Of a curve: the first code of each level of its feature. A missing value has the last."""

    @property
    def features(self) -> list[int]:
        return [condition.feature for condition in self.rule] or [self.feature]

    def levels(self, batch: Batch) -> Ints:
        if self.bounds is None:
            return batch.mask(Rows(self.rule)).view(np.uint8)
        lookup = np.searchsorted(self.bounds, np.arange(self.bounds[-1] + 1), "right") - 1
        codes = batch.codes[batch.features[self.feature]]
        return np.asarray(lookup.astype(np.min_scalar_type(len(self.bounds))).take(codes))

    def share(self, terms: int) -> float:
        """Of alpha, in a model of so many terms. It grows with their number, at most as fast as in
        Benjamini and Hochberg's step-up procedure."""
        conditions = _CONDITIONS_ALONE if terms <= 1 else _CONDITIONS_AMONG
        leniency = max(terms * min(terms / _FULL, 1), 1)
        return (conditions if self.rule else 1 - conditions) * leniency * math.exp(-self.penalty)

    def p_value(self, log_likelihood_ratio: float, terms: int) -> float:
        """Corrected for every term that could have been proposed."""
        tail = special.chdtrc(self.freedom, 2 * max(log_likelihood_ratio, 0))
        return min(1.0, float(tail) / self.share(terms))

    def cost(self, alpha: float, terms: int) -> float:
        """The log-likelihood ratio at which it is significant, in a model of so many terms."""
        return float(special.chdtri(self.freedom, min(alpha * self.share(terms), alpha))) / 2


def condition_term(rule: Rule, penalties: Penalties) -> Term:
    shares = [_PARTS[parts + 1] for parts in range(penalties.depth)]
    penalty = penalties.of_choice(len(rule)) + penalties.of_conditions(rule)
    penalty -= math.log(_PARTS[len(rule)] / sum(shares))
    return Term(rule, None, np.array([[0.0], [1.0]]), penalty, rule=rule)


def curve_terms(index: int, feature: Feature, features: int) -> list[Term]:
    """Every shape of curve on an ordered feature, which is one of so many `features`."""
    if feature.roundness is None or feature.size < _FEWEST_VALUES:
        return []
    bounds = round_grid(feature.rows, feature.roundness, _LEVELS)
    rows = np.add.reduceat(feature.rows, bounds[:-1])
    ranks = (np.cumsum(rows) - rows / 2) / rows.sum()
    positions = {"value": level_values(feature, bounds), "rank": tail_weighted(ranks)}
    terms = []
    for (scale, pieces), share in _SHAPES.items():
        steps = np.arange(1, pieces) / pieces
        inner = np.searchsorted(ranks if scale == "value" else positions["rank"], steps)
        knots = np.unique(np.r_[0, inner.clip(0, len(rows) - 1), len(rows) - 1])
        if len(knots) == pieces + 1 and np.isfinite(np.ptp(at := positions[scale])):
            # Each coefficient is the rise over one piece.
            ramps = np.array([np.interp(at, at[knots[i : i + 2]], [0, 1]) for i in range(pieces)]).T
            basis = np.zeros((len(rows) + 1, pieces + feature.has_missing))
            basis[:-1, :pieces], basis[-1, pieces:] = ramps - rows @ ramps / rows.sum(), 1
            penalty = math.log(features / share)
            terms.append(
                Term(("curve", index), (scale, pieces), basis, penalty, pieces, (), index, bounds)
            )
    return terms


def level_values(feature: Feature, bounds: Ints) -> Floats:
    """The median of each level's values; of ordered categories, the median code."""
    before = np.r_[0, np.cumsum(feature.rows)]
    middles = np.searchsorted(before, (before[bounds[:-1]] + before[bounds[1:]]) / 2, "right") - 1
    middles = middles.clip(bounds[:-1], bounds[1:] - 1)
    values = feature.values.to_numpy()[middles] if isinstance(feature, Bins) else middles
    return np.asarray(values, np.float64).clip(-1e300, 1e300)
