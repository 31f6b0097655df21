"""Turns rows into what each method needs: tallies of labels, or of a signal made from scores."""

from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.shares.samples import Sample
from truerate.stats.calibration import calibrate
from truerate.stats.correction import Tally
from truerate.stats.mixture import mixture_shares
from truerate.tables.scores import are_probabilities

_ROWS_FOR_A_GUESS = 20_000


@dataclass(frozen=True)
class Signal:
    new: Tally
    """Shape (groups, classes)."""
    labelled: Tally
    """Shape (groups, true classes, classes)."""


def tally_new(rows: Sample, signal: Floats | Ints, groups: int, classes: int) -> Tally:
    if rows.group.any():
        return Tally.of_rows(signal, rows.group, None, (groups, classes))
    only = Tally.of_rows(signal, rows.group, None, (1, classes))
    return Tally(*(np.pad(own, ((0, groups - 1), (0, 0))) for own in vars(only).values()))


def tally_labelled(rows: Sample, signal: Floats | Ints, groups: int, classes: int) -> Tally:
    assert rows.truth is not None
    cell = rows.group * classes + rows.truth
    return Tally.of_rows(signal, cell, rows.weights, (groups, classes, classes))


class Scores:
    """Both tables' scores, calibrated on the labelled rows."""

    def __init__(self, new: Sample, labelled: Sample, groups: int, classes: int) -> None:
        assert new.scores is not None
        assert labelled.scores is not None
        assert labelled.truth is not None
        self.new, self.labelled, self.groups, self.classes = new, labelled, groups, classes
        self._raw = new.scores, labelled.scores
        self._bounded = all(map(are_probabilities, self._raw))
        weights = np.ones(len(labelled)) if labelled.weights is None else labelled.weights
        logits = [self._logits(own) for own in self._raw]
        calibration = calibrate(logits[1], labelled.truth, weights)

        even = np.full(classes, 1 / classes)
        sampled = _evenly(logits[0], _ROWS_FOR_A_GUESS)
        guess = mixture_shares(calibration.posteriors(sampled, even).T, np.ones(classes))
        # Posteriors at these shares give the least variance: they lean away from the classes whose
        # mean is least well known. Any other choice would be just as unbiased.
        rows = np.bincount(labelled.truth, minlength=classes)
        noise = guess.clip(0.01) ** 2 / rows + guess.clip(0.01) / len(new)
        self.prior: Floats = noise / noise.sum()
        self.posteriors = [calibration.posteriors(own, self.prior) for own in logits]

    def weighted(self) -> Signal:
        """The scores as they are."""
        if self.classes == 2:
            return self._signal(*_stretched([own[0] for own in self._raw]))
        if not self._bounded:
            return self.calibrated()
        return self._signal(*((own + 1e-12) / (own + 1e-12).sum(axis=0) for own in self._raw))

    def calibrated(self) -> Signal:
        if self.classes == 2:
            return self._signal(*_stretched([own[1] for own in self.posteriors]))
        return self._signal(*self.posteriors)

    def most_likely(self) -> Floats:
        """Each group's maximum-likelihood shares, with shape (groups, classes)."""
        shares = np.full((self.groups, self.classes), np.nan)
        sizes, likelihoods = np.bincount(self.new.group), self.posteriors[0].T
        if len(sizes) > 1:
            likelihoods = likelihoods[np.argsort(self.new.group, kind="stable")]
        for group, own in enumerate(np.split(likelihoods, np.cumsum(sizes)[:-1])):
            if len(own):
                shares[group] = mixture_shares(own, 1 / self.prior)
        return shares

    def _signal(self, new: Floats, labelled: Floats) -> Signal:
        shape = self.groups, self.classes
        return Signal(
            tally_new(self.new, new, *shape), tally_labelled(self.labelled, labelled, *shape)
        )

    def _logits(self, scores: Floats) -> Floats:
        if self._bounded:
            scores = scores.clip(1e-9, 1 - 1e-9)
            scores = (
                np.log(scores / (1 - scores)) if self.classes == 2 else np.log(scores, out=scores)
            )
        return np.vstack([np.zeros_like(scores), scores]) if self.classes == 2 else scores


def _evenly(logits: Floats, most: int) -> Floats:
    """A sample, spread over the sorted scores so that the order of the rows does not matter."""
    if logits.shape[1] <= most:
        return logits
    if len(logits) == 2:
        picked = np.sort(logits[1])[:: logits.shape[1] // most]
        return np.vstack([np.zeros_like(picked), picked])
    return logits[:, np.argsort(logits[-1])[:: logits.shape[1] // most]]


def _stretched(scores: list[Floats]) -> list[Floats]:
    """Signals that fill 0 to 1. That changes no estimate, and puts the prior where scores can
    be."""
    low, high = min(own.min() for own in scores), max(own.max() for own in scores)
    scaled = [(own - low) / (high - low or 1) for own in scores]
    return [np.array([1 - own, own]) for own in scaled]
