"""Sums the classifier's output by group, and by true class for the labelled rows.

A row's signal is a vector over the classes that sums to 1: its label as an indicator, its scores,
or its calibrated posteriors. The adjusted count works on the mean of any of these.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from truerate.analyses.shares.sample import Sample
from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.errors import InputError
from truerate.outcomes.scores import Extent
from truerate.stats.calibration import calibrate
from truerate.stats.correction import Tally, inverted
from truerate.stats.mixture import Fit, climb, fit_of

MAX_CALIBRATED = 5_000_000
"""The most labelled rows that are collected into memory for calibration."""
_UNIFORM_WEIGHT = 0.5
"""With more than two classes, the uniform distribution's share of the posteriors' prior."""


@dataclass(frozen=True)
class Signal:
    """The sums of one signal in both tables."""

    new: Tally
    """Shape (groups, classes)."""
    labelled: Tally
    """Shape (groups, true classes, classes)."""


def tally_new(rows: Sample, signal: Floats | Ints, groups: int, classes: int) -> Tally:
    """Sums the signal by group."""
    if rows.group.any():
        return Tally.of_rows(signal, rows.group, None, (groups, classes))
    only = Tally.of_rows(signal, rows.group, None, (1, classes))
    return Tally(*(np.pad(sums, ((0, groups - 1), (0, 0))) for sums in vars(only).values()))


def tally_labelled(rows: Sample, signal: Floats | Ints, groups: int, classes: int) -> Tally:
    """Sums the weighted signal by group and true class."""
    cell = rows.group * classes + rows.true
    return Tally.of_rows(signal, cell, rows.weights, (groups, classes, classes))


class Scores:
    """Both tables' scores, calibrated on the labelled rows, which are held in memory for that."""

    def __init__(
        self,
        new: Batches[Sample],
        labelled: Batches[Sample],
        rows: int,
        extent: Extent,
        groups: int,
        classes: int,
    ) -> None:
        if rows > MAX_CALIBRATED and not labelled.whole:
            raise InputError(
                f"scores are calibrated on at most {MAX_CALIBRATED:,} labelled rows, and there are"
                f" {rows:,}; pass a random sample of them as labelled"
            )
        known = labelled.sum(lambda batch: batch)
        self.groups, self.classes, self._extent = groups, classes, extent
        self._raw = new, known
        logits = partial(as_logits, extent.are_probabilities)
        weights = np.ones(rows) if known.weights is None else known.weights
        calibration = calibrate(logits(known.scored), known.true, weights)

        def posteriors(prior: Floats, scores: Floats) -> Floats:
            return calibration.posteriors(logits(scores), prior)

        even = partial(posteriors, np.full(classes, 1 / classes))
        rates = tally_labelled(known, even(known.scored), groups, classes).pooled().means().mean
        total = new.sum(lambda batch: even(batch.scored).sum(axis=1))
        guess = np.nan_to_num(total / total.sum() @ inverted(rates), nan=1 / classes).clip(0.01, 1)
        # Posteriors at these shares give the least variance: they lean away from the classes whose
        # mean is least well known. Any other choice would be just as unbiased.
        noise = guess**2 / np.bincount(known.true, minlength=classes) + guess / total.sum()
        # Of many classes, a rare one's posterior would be too faint to measure its rates by.
        uniform_weight = _UNIFORM_WEIGHT if classes > 2 else 0.0
        self.prior: Floats = (1 - uniform_weight) * noise / noise.sum() + uniform_weight / classes
        self._posteriors = convert = partial(posteriors, self.prior)
        self.new = new.map(lambda batch: replace(batch, scores=convert(batch.scored)))
        self.labelled = replace(known, scores=convert(known.scored))
        """With `new`, the rows with their posteriors in place of their scores."""

    def weighted(self) -> Signal:
        """The signal of the uncalibrated scores. Logits of many classes are calibrated."""
        if self.classes == 2:
            return self._signal(*self._raw, partial(_rescaled, self._extent))
        if not self._extent.are_probabilities:
            return self.calibrated()
        return self._signal(
            *self._raw, lambda scores: (scores + 1e-12) / (scores + 1e-12).sum(axis=0)
        )

    def calibrated(self) -> Signal:
        """The signal of the calibrated posteriors."""
        if self.classes > 2:
            return self._signal(self.new, self.labelled, lambda posteriors: posteriors)
        ends = self._posteriors(np.array([[self._extent.low, self._extent.high]]))
        return self._signal(self.new, self.labelled, partial(_rescaled, Extent.of(ends[1])))

    def most_likely(self, starts: dict[int, Floats]) -> dict[int, Floats]:
        """These groups' maximum-likelihood shares. Their steps share the passes over the data."""
        scale, by_group = 1 / self.prior, self.new.map(_by_group).kept()
        optimisers = {group: climb(start) for group, start in starts.items()}
        tried, found = {group: next(optimiser) for group, optimiser in optimisers.items()}, {}
        while tried:
            for group, fit in by_group.sum(partial(_fits, scale, dict(tried))).items():
                try:
                    tried[group] = optimisers[group].send(fit)
                except StopIteration as finished:
                    found[group] = finished.value
                    del tried[group]
        return found

    def _signal(
        self, new: Batches[Sample], labelled: Sample, signal: Callable[[Floats], Floats]
    ) -> Signal:
        shape = self.groups, self.classes
        return Signal(
            new.sum(lambda batch: tally_new(batch, signal(batch.scored), *shape)),
            tally_labelled(labelled, signal(labelled.scored), *shape),
        )


def as_logits(are_probabilities: bool, scores: Floats) -> Floats:
    """A logit for each class, from the scores of one class or of all."""
    two_classes = len(scores) == 1
    if are_probabilities:
        scores = scores.clip(1e-9, 1 - 1e-9)
        scores = np.log(scores / (1 - scores)) if two_classes else np.log(scores, out=scores)
    return np.vstack([np.zeros_like(scores), scores]) if two_classes else scores


def _rescaled(extent: Extent, scores: Floats) -> Floats:
    """Two classes' signals, with the score rescaled to fill 0 to 1.

    That changes no estimate, and confines the prior to the range that scores can take.
    """
    scaled = (scores[-1] - extent.low) / (extent.high - extent.low or 1)
    return np.array([1 - scaled, scaled])


def _by_group(rows: Sample) -> dict[int, Floats]:
    """Each group's posteriors, with shape (rows, classes)."""
    sizes, likelihoods = np.bincount(rows.group), rows.scored.T
    if len(sizes) > 1:
        likelihoods = likelihoods[np.argsort(rows.group, kind="stable")]
    parts = enumerate(np.split(likelihoods, np.cumsum(sizes)[:-1]))
    return {group: part for group, part in parts if len(part)}


def _fits(scale: Floats, tried: dict[int, Floats], rows: dict[int, Floats]) -> dict[int, Fit]:
    return {g: fit_of(rows[g], scale, None, shares) for g, shares in tried.items() if g in rows}
