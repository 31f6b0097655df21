"""Truth that is known for some of the new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from truerate.arrays import Bools, Floats, Ints
from truerate.shares.estimators import Strata
from truerate.shares.samples import Sample

_CLEAR_STEP = 12.0
"""The log-likelihood ratio at which reviews are taken to follow the score."""


class Reviews:
    def __init__(self, new: Sample, groups: int, classes: int) -> None:
        assert new.truth is not None
        known = new.truth >= 0
        self._stratum, self._label = _strata(new, known, classes)
        cell, shape = new.group * len(self._label) + self._stratum, (groups, len(self._label))
        self._rows = np.bincount(cell, minlength=np.prod(shape)).reshape(shape).astype(np.float64)
        truths = np.bincount(
            (cell * classes + new.truth)[known], minlength=np.prod(shape) * classes
        )
        self._reviewed = truths.reshape(*shape, classes).astype(np.float64)
        self._known, self._stratum = new.only(known), self._stratum[known]

    def __getitem__(self, group: int) -> Strata:
        return Strata(self._label, self._rows[group], self._reviewed[group])

    def as_labelled(self) -> Sample | None:
        """The reviewed rows of groups reviewed in every label, weighted, if they hold every
        class."""
        known, seen = self._known, self._reviewed.sum(axis=2)
        weights = (self._rows / seen.clip(1))[known.group, self._stratum]
        whole = np.array([self[group].labels_reviewed(1).all() for group in range(len(seen))])
        rows = replace(known, weights=weights).only(whole[known.group])
        return rows if self._reviewed[whole].sum(axis=(0, 1)).all() else None


def _strata(new: Sample, known: Bools, classes: int) -> tuple[Ints, Ints]:
    """Each row's stratum, and each stratum's label."""
    if new.scores is None or classes > 2:
        return new.predicted, np.arange(classes)
    scores, stratum = new.scores[0], np.zeros(len(new), np.int64)
    labels: list[int] = []
    for label in (0, 1):
        own = new.predicted == label
        order = np.argsort(scores[own])
        steps = _steps(scores[own][order], known[own][order], depth=3)
        stratum[own] = len(labels) + np.searchsorted(steps, scores[own], side="right")
        labels += [label] * (len(steps) + 1)
    return stratum, np.array(labels)


def _steps(scores: Floats, known: Bools, depth: int) -> list[float]:
    """The sorted scores at which the chance of a review clearly changes."""
    places = np.flatnonzero(np.diff(scores)) + 1
    if not depth or not len(places):
        return []

    def fit(seen: Any, rows: Any) -> Floats:
        return np.asarray(
            special.xlogy(seen, seen / rows) + special.xlogy(rows - seen, 1 - seen / rows)
        )

    before, total, rows = (
        np.cumsum(known)[places - 1],
        np.array([known.sum()]),
        np.array([len(known)]),
    )
    gain = fit(before, places) + fit(total - before, rows - places) - fit(total, rows)
    if gain.max() < _CLEAR_STEP:
        return []
    at = places[gain.argmax()]
    below, above = (
        _steps(scores[part], known[part], depth - 1) for part in (slice(at), slice(at, None))
    )
    return [*below, float(scores[at]), *above]
