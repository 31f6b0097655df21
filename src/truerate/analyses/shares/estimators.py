"""One group's shares by one method, with draws that carry their noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats, Ints
from truerate.stats.correction import Means, Tally, clipped, determinant, inverted, lang_reiczigel
from truerate.stats.priors import fit_rate_strength


@dataclass(frozen=True)
class Estimate:
    """Arrays hold one figure a class."""

    method: str
    shares: Floats
    unclipped: Floats
    draws: Floats
    """Shape (draws, classes), not clipped. NaN where the classifier told nothing."""
    low: Floats
    high: Floats
    """From sampling noise alone, and not clipped."""
    label_variance: Floats
    row_variance: Floats
    slack: Floats
    """Shape (2, classes): how far down and up errors other than sampling noise may reach."""

    def widened(self, down: Floats | float, up: Floats | float) -> "Estimate":
        reach = np.array(np.broadcast_arrays(down, up, self.shares)[:2])
        return replace(self, slack=np.maximum(self.slack, reach))

    def stretched(self, shift: Floats) -> "Estimate":
        """With room for the whole interval to be off by this much."""
        return self._out_to(self._reach + np.array([-shift, shift]).clip(0))

    def reaching(self, other: "Estimate") -> "Estimate":
        """With room for another estimate's interval."""
        down, up = self.unclipped - other.low.clip(0), other.high.clip(None, 1) - self.unclipped
        return self._out_to(np.array([down, up]).clip(0, 1))

    @property
    def _reach(self) -> Floats:
        return np.array([self.unclipped - self.low, self.high - self.unclipped]).clip(0, 1)

    def _out_to(self, further: Floats) -> "Estimate":
        return self.widened(*np.sqrt((further**2 - self._reach**2).clip(0)))

    def moved(self, shares: Floats, method: str) -> "Estimate":
        """Another method's point, with an interval that holds for either of the two."""
        low = np.minimum(self.low, self.low + shares - self.unclipped)
        high = np.maximum(self.high, self.high + shares - self.unclipped)
        return replace(self, method=method, shares=shares, low=low, high=high)

    def interval(self) -> tuple[Floats, Floats]:
        """An estimate that was clipped keeps its reach, so the interval never shrinks to a
        point."""
        possible = self.unclipped.clip(0, 1)
        down = np.hypot((self.unclipped - self.low).clip(0), self.slack[0])
        up = np.hypot((self.high - self.unclipped).clip(0), self.slack[1])
        return np.clip(possible - down, 0, self.shares), np.clip(possible + up, self.shares, 1)


@dataclass(frozen=True)
class Strata:
    """One group's new rows by the classifier's label, split further by score if reviews follow
    it."""

    label: Ints
    rows: Floats
    reviewed: Floats
    """Shape (strata, true classes)."""

    def labels_reviewed(self, least: int) -> Bools:
        """For each label, whether this many of its rows, or all of them, have their truth."""
        seen, rows = (
            np.bincount(self.label, own) for own in (self.reviewed.sum(axis=1), self.rows)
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
        """A draw in which the classifier told nothing counts against both ends."""
        tail = int(len(draws) * (1 - self.confidence) / 2)
        low, high = (
            np.partition(np.where(np.isnan(own), -np.inf, own), tail, axis=0)[tail]
            for own in (draws, -draws)
        )
        return low, -high

    def estimate(
        self, method: str, shares: Floats, draws: Floats, labels: Floats, rows: Floats
    ) -> Estimate:
        slack = np.zeros((2, len(shares)))
        return Estimate(method, shares, shares, draws, *self.bounds(draws), labels, rows, slack)

    def counted(self, new: Means) -> Estimate:
        variance = new.variance(np.eye(len(new.mean)))
        return self.estimate("count", new.mean, self.draw(new), 0 * variance, variance)

    def stratified(self, strata: Strata) -> Estimate:
        """Σ P(stratum) · P(truth | stratum)."""
        new, given = Tally.of_counts(strata.rows).means(), Tally.of_counts(strata.reviewed).means()
        identity = np.eye(strata.reviewed.shape[1])
        seen = strata.reviewed.any(axis=1, keepdims=True)
        truth = np.where(seen, given.mean, identity[strata.label])
        shares = new.mean @ truth
        draws = np.einsum("dj,djk->dk", self.draw(new), self.draw(given))
        labels = new.mean**2 @ given.variance(identity)
        found = self.estimate("stratified", shares, draws, labels, new.variance(truth))
        # Many thin strata each add a little prior, which pulls all the draws one way.
        centre = np.median(draws, axis=0)
        return found.stretched(shares - centre) if len(strata.rows) > 2 else found

    def half_stratified(self, strata: Strata, rates: Means) -> Estimate:
        """For two classes, where only rows of one label were reviewed, such as the flagged ones.

        Those give the share that is flagged and positive, and dividing by the TPR gives the rest.
        """
        label = int(strata.label[strata.reviewed.sum(axis=1).argmax()])
        own = strata.label == label
        new, given = Tally.of_counts(strata.rows).means(), Tally.of_counts(strata.reviewed).means()
        right = np.einsum("dj,dj->d", self.draw(new)[:, own], self.draw(given)[:, own, label])
        draws = right / self.draw(rates[label])[:, label]
        share = min(
            1.0, new.mean[own] @ given.mean[own, label] / max(rates.mean[label, label], 1e-9)
        )
        order = slice(None, None, 1 if label else -1)
        shares, draws = (
            np.array([1 - share, share])[order],
            np.column_stack([1 - draws, draws])[:, order],
        )
        rows = new.variance(given.mean)
        return self.estimate("stratified", shares, draws, (draws.var(axis=0) - rows).clip(0), rows)


class Adjuster:
    """The adjusted count with one set of rates, whose shape is (true classes, classes)."""

    def __init__(self, sampler: Sampler, rates: Means, method: str) -> None:
        self.sampler, self.rates, self.method = sampler, rates, method
        self.inverse = inverted(rates.mean)
        draws = sampler.draw(rates)
        self.drawn = inverted(draws)
        flipped = (determinant(draws) * determinant(rates.mean) <= 0).mean()
        # Of many classes, two that are hard to tell apart need not spoil the others' shares.
        most = 0.025 if len(rates.mean) == 2 else 0.25
        self.informative = bool(flipped < most and np.isfinite(self.inverse).all())

    def estimate(self, new: Means, counted: Floats) -> Estimate:
        sampler, rates = self.sampler, self.rates
        draws = np.einsum("dj,djk->dk", sampler.draw(new), self.drawn)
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


def own_rates(labelled: Tally, wary: bool = False) -> Means:
    """Each group's rates, smoothed toward the overall ones as far as the groups agree.

    `wary` smooths less than the labels find plausible, since one odd group can hide among the rest.
    """
    own, overall = labelled.means(), labelled.pooled().means()
    fitted = [
        fit_rate_strength(own.mean[:, k, k] * own.rows[:, k], own.rows[:, k], overall.mean[k, k])
        for k in range(len(overall.mean))
    ]
    best = np.array([strength.best for strength in fitted])[:, None]
    weakest = np.array([strength.weakest for strength in fitted])[:, None]
    # The more groups there are that look alike, the less likely any one of them is the odd one.
    groups = np.count_nonzero(own.rows.any(axis=1))
    weight = np.maximum(weakest / 3, 2.0 * groups) if wary else weakest
    rows, strength = own.rows[..., None], weight if wary else best
    mean = (own.mean * rows + strength * overall.mean) / (rows + strength)
    return Means(mean, own.rows + weight[:, 0], own.alpha + weight * overall.mean)
