"""Estimators of one group's class shares: counting, stratifying and the adjusted count.

Each gives a point estimate and Monte Carlo draws, whose quantiles are its interval. A classifier's
rates are the matrix of P(its label | true class).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats, Ints
from truerate.stats.correction import Means, Tally, clipped, determinant, inverted, lang_reiczigel
from truerate.stats.priors import Strength, fit_rate_strength

_MIN_POSSIBLE_DRAWS = 400
"""With fewer draws, too few lie beyond each end of an interval to place it."""


@dataclass(frozen=True)
class Estimate:
    """One group's estimated shares. Arrays hold one figure for each class."""

    method: str
    shares: Floats
    unclipped: Floats
    """The shares before they were confined to 0 to 1."""
    draws: Floats
    """Shape (draws, classes), not clipped. NaN where the classifier told nothing."""
    low: Floats
    high: Floats
    """With `low`, the interval from sampling noise alone, not clipped."""
    label_variance: Floats
    """The variance due to the labelled rows; infinite if the classifier is uninformative."""
    row_variance: Floats
    """The variance due to the new rows."""
    bias_bounds: Floats
    """Shape (2, classes): how far down and up errors other than sampling noise may reach."""

    def widened(self, down: Floats | float, up: Floats | float) -> "Estimate":
        """A copy whose bias bounds are at least `down` and `up`."""
        bounds = np.array(np.broadcast_arrays(down, up, self.shares)[:2])
        return replace(self, bias_bounds=np.maximum(self.bias_bounds, bounds))

    def stretched(self, shift: Floats) -> "Estimate":
        """A copy whose interval also covers this interval moved by `shift`."""
        return self._with_margins(self._margins + np.array([-shift, shift]).clip(0))

    def reaching(self, other: "Estimate") -> "Estimate":
        """A copy whose interval also covers the interval of `other`."""
        down, up = self.unclipped - other.low.clip(0), other.high.clip(None, 1) - self.unclipped
        return self._with_margins(np.array([down, up]).clip(0, 1))

    @property
    def _margins(self) -> Floats:
        return np.array([self.unclipped - self.low, self.high - self.unclipped]).clip(0, 1)

    def _with_margins(self, margins: Floats) -> "Estimate":
        """A copy with the bias bounds that bring the interval's two margins up to these."""
        return self.widened(*np.sqrt((margins**2 - self._margins**2).clip(0)))

    def moved(self, shares: Floats, method: str) -> "Estimate":
        """A copy with another method's shares, and an interval that holds for either method."""
        low = np.minimum(self.low, self.low + shares - self.unclipped)
        high = np.maximum(self.high, self.high + shares - self.unclipped)
        return replace(self, method=method, shares=shares, low=low, high=high)

    def interval(self) -> tuple[Floats, Floats]:
        """The final interval: sampling noise and bias bounds, added in quadrature.

        A clipped estimate keeps its margins, so the interval never shrinks to a point.
        """
        possible = self.unclipped.clip(0, 1)
        down = np.hypot((self.unclipped - self.low).clip(0), self.bias_bounds[0])
        up = np.hypot((self.high - self.unclipped).clip(0), self.bias_bounds[1])
        return np.clip(possible - down, 0, self.shares), np.clip(possible + up, self.shares, 1)


@dataclass(frozen=True)
class Strata:
    """One group's new rows, stratified by the classifier's label.

    A label is split further by score if the chance of a review depends on the score. A reviewed row
    is one whose true class is known.
    """

    label: Ints
    """The classifier's label in each stratum."""
    rows: Floats
    """The number of rows in each stratum."""
    reviewed: Floats
    """Counts of reviewed rows, with shape (strata, true classes)."""
    shift: Floats | None = None
    """How far the scores move each class's share; None if they are not used."""
    unexplained: Floats | float = 1.0
    """For each class, the part of the variance within strata that the scores leave."""

    def labels_reviewed(self, least: int) -> Bools:
        """For each label, whether this many of its rows, or all of them, have their truth."""
        seen, rows = (
            np.bincount(self.label, counts) for counts in (self.reviewed.sum(axis=1), self.rows)
        )
        return np.asarray(seen >= np.minimum(least, rows))


class Sampler:
    """Draws each source of noise once, so that groups that share rates share their errors."""

    def __init__(self, interval: str, confidence: float, seed: int) -> None:
        self.interval, self.confidence = interval, confidence
        self.z = float(special.ndtri(0.5 + confidence / 2))
        self.rng = np.random.default_rng(seed)

    def draw(self, means: Means) -> Floats:
        return means.draw(self.rng, self.interval == "bootstrap")

    def bounds(self, draws: Floats) -> tuple[Floats, Floats]:
        """The equal-tailed interval of the draws. A NaN draw counts against both ends."""
        tail = int(len(draws) * (1 - self.confidence) / 2)
        low, high = (
            np.partition(np.where(np.isnan(signed), -np.inf, signed), tail, axis=0)[tail]
            for signed in (draws, -draws)
        )
        return low, -high

    def estimate(
        self,
        method: str,
        shares: Floats,
        draws: Floats,
        label_variance: Floats,
        row_variance: Floats,
    ) -> Estimate:
        """An estimate whose interval comes from `draws`, with no allowance for bias."""
        bias_bounds = np.zeros((2, len(shares)))
        return Estimate(
            method,
            shares,
            shares,
            draws,
            *self.bounds(draws),
            label_variance,
            row_variance,
            bias_bounds,
        )

    def counted(self, new: Means) -> Estimate:
        """The classifier's own shares, uncorrected."""
        variance = new.variance(np.eye(len(new.mean)))
        return self.estimate("count", new.mean, self.draw(new), 0 * variance, variance)

    def stratified(self, strata: Strata) -> Estimate:
        """Σ P(stratum) · P(truth | stratum), moved and narrowed by what the scores add."""
        new, given = Tally.of_counts(strata.rows).means(), Tally.of_counts(strata.reviewed).means()
        identity = np.eye(strata.reviewed.shape[1])
        seen = strata.reviewed.any(axis=1, keepdims=True)
        truth = np.where(seen, given.mean, identity[strata.label])
        shares = new.mean @ truth
        draws = np.einsum("dj,djk->dk", self.draw(new), self.draw(given))
        labels, rows = new.mean**2 @ given.variance(identity), new.variance(truth)
        if strata.shift is not None and strata.labels_reviewed(1).all():
            # What the scores explain is still noise, but that of all the rows.
            explained = (1 - strata.unexplained) * labels
            between = explained * strata.reviewed.sum() / strata.rows.sum()
            scale = np.sqrt(1 - (explained - between) / (labels + rows))
            moved = (shares + strata.shift).clip(0)
            moved /= moved.sum()
            shares, draws = moved, moved + (draws - shares) * scale
            labels, rows = labels - explained, rows + between
        found = self.estimate("stratified", shares, draws, labels, rows)
        # Many thin strata each add a little prior, which pulls all the draws one way.
        centre = np.median(draws, axis=0)
        return found.stretched(shares - centre) if len(strata.rows) > 2 else found

    def half_stratified(self, strata: Strata, rates: Means) -> Estimate:
        """For two classes, where only rows of one label were reviewed, such as the flagged ones.

        Those give the share that is flagged and positive, and dividing by the TPR gives the rest.
        """
        label = int(strata.label[strata.reviewed.sum(axis=1).argmax()])
        has_label = strata.label == label
        new, given = Tally.of_counts(strata.rows).means(), Tally.of_counts(strata.reviewed).means()
        right = np.einsum(
            "dj,dj->d", self.draw(new)[:, has_label], self.draw(given)[:, has_label, label]
        )
        draws = right / self.draw(rates[label])[:, label]
        share = min(
            1.0,
            new.mean[has_label]
            @ given.mean[has_label, label]
            / max(rates.mean[label, label], 1e-9),
        )
        order = slice(None, None, 1 if label else -1)
        shares, draws = (
            np.array([1 - share, share])[order],
            np.column_stack([1 - draws, draws])[:, order],
        )
        rows = new.variance(given.mean)
        return self.estimate("stratified", shares, draws, (draws.var(axis=0) - rows).clip(0), rows)


class Adjuster:
    """The adjusted count: solves counted shares = true shares @ rates for the true shares.

    `rates` has shape (true classes, classes). The classifier is `informative` unless the sign of
    their determinant is uncertain; if it is, `estimate` returns the count with unbounded error.
    """

    def __init__(self, sampler: Sampler, rates: Means, method: str) -> None:
        self.sampler, self.rates, self.method = sampler, rates, method
        self.inverse = inverted(rates.mean)
        draws = sampler.draw(rates)
        self.drawn = inverted(draws)
        flipped = (determinant(draws) * determinant(rates.mean) <= 0).mean()
        # Of many classes, two that are hard to tell apart need not spoil the others' shares.
        most_flipped = 0.025 if len(rates.mean) == 2 else 0.25
        self.informative = bool(flipped < most_flipped and np.isfinite(self.inverse).all())

    def estimate(self, new: Means, counted: Floats) -> Estimate:
        sampler, rates = self.sampler, self.rates
        draws = self._draws(new)
        if not self.informative:
            unknown = np.full(len(counted), np.inf)
            return sampler.estimate("count", counted, draws * np.nan, unknown, 0 * counted)
        unclipped = new.mean @ self.inverse
        shares = clipped(unclipped, new.mean, rates.mean)
        labels = shares**2 @ rates.variance(self.inverse)
        found = sampler.estimate(self.method, shares, draws, labels, new.variance(self.inverse))
        found = replace(found, unclipped=unclipped)
        if sampler.interval != "lang-reiczigel":
            return found
        (_, fpr), (_, tpr) = rates.mean
        low, high = lang_reiczigel(
            new.mean[1], new.rows, tpr, rates.rows[1], fpr, rates.rows[0], sampler.z
        )
        return replace(found, low=np.array([1 - high, low]), high=np.array([1 - low, high]))

    def possible(self, new: Means, counted: Floats) -> Estimate:
        """As `estimate`, with an interval from only those rates that could have given the count."""
        found, draws = self.estimate(new, counted), self._draws(new)
        draws = draws[(draws >= 0).all(axis=1)]
        if len(draws) < _MIN_POSSIBLE_DRAWS:
            return found
        low, high = self.sampler.bounds(draws)
        return replace(found, low=low, high=high)

    def _draws(self, new: Means) -> Floats:
        return np.asarray(np.einsum("dj,djk->dk", self.sampler.draw(new), self.drawn))


def next_group_rates(labelled: Tally) -> Means:
    """The rates of a group without labels: the overall ones, as unsure as the groups may vary."""
    overall, strength = (
        labelled.pooled().means().mean,
        np.array([s.weakest for s in _strengths(labelled)]),
    )
    rows = 1 / (1 / strength + 1 / labelled.pooled().means().rows.clip(1))
    return Means(overall, rows, rows[:, None] * overall + 1e-3)


def _strengths(labelled: Tally) -> list[Strength]:
    """For each true class, how closely the groups' recalls follow the overall one."""
    by_group, overall = labelled.means(), labelled.pooled().means()
    return [
        fit_rate_strength(
            by_group.mean[:, k, k] * by_group.rows[:, k], by_group.rows[:, k], overall.mean[k, k]
        )
        for k in range(len(overall.mean))
    ]


def own_rates(labelled: Tally, wary: bool = False) -> Means:
    """Each group's rates, smoothed toward the overall ones as far as the groups agree.

    `wary` smooths less than the labels find plausible, since one odd group can hide among the rest.
    """
    by_group, overall = labelled.means(), labelled.pooled().means()
    fitted = _strengths(labelled)
    best = np.array([strength.best for strength in fitted])[:, None]
    weakest = np.array([strength.weakest for strength in fitted])[:, None]
    # The more groups there are that look alike, the less likely any one of them is the odd one.
    groups = np.count_nonzero(by_group.rows.any(axis=1))
    weight = np.maximum(weakest / 3, 2.0 * groups) if wary else weakest
    rows, strength = by_group.rows[..., None], weight if wary else best
    mean = (by_group.mean * rows + strength * overall.mean) / (rows + strength)
    return Means(mean, by_group.rows + weight[:, 0], by_group.alpha + weight * overall.mean)
