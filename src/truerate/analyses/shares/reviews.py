"""Truth that is known for some of the new rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from truerate.analyses.shares.estimators import Strata
from truerate.analyses.shares.samples import Sample
from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.features.ranks import Ranks
from truerate.outcomes.scores import Extent

_CLEAR_STEP = 12.0
"""The log-likelihood ratio at which reviews are taken to follow the score."""


class Reviews:
    def __init__(
        self, new: Batches[Sample], scores: Extent | None, groups: int, classes: int
    ) -> None:
        stratum, self._label = _strata(new, scores, classes)
        shape = (groups, len(self._label), classes + 1)

        def count(own: Sample) -> Floats:
            cells = np.ravel_multi_index((own.group, stratum(own), own.true + 1), shape)
            return np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.float64)

        counts = new.sum(count)
        self._new, self._stratum = new, stratum
        self._rows, self._reviewed = counts.sum(axis=2), counts[..., 1:]

    def __getitem__(self, group: int) -> Strata:
        return Strata(self._label, self._rows[group], self._reviewed[group])

    def as_labelled(self) -> Batches[Sample] | None:
        """The reviewed rows of groups reviewed in every label, weighted, if they hold every
        class."""
        stratum, weights = self._stratum, self._rows / self._reviewed.sum(axis=2).clip(1)
        whole = np.array([self[group].labels_reviewed(1).all() for group in range(len(weights))])

        def weighted(new: Sample) -> Sample | None:
            known = new.only((new.true >= 0) & whole[new.group])
            return (
                replace(known, weights=weights[known.group, stratum(known)]) if len(known) else None
            )

        return self._new.map(weighted) if self._reviewed[whole].sum(axis=(0, 1)).all() else None


def _strata(
    new: Batches[Sample], scores: Extent | None, classes: int
) -> tuple[Callable[[Sample], Ints], Ints]:
    """What gives each row's stratum, and each stratum's label."""
    if scores is None or classes > 2:
        return lambda own: own.predicted, np.arange(classes)
    ranks = Ranks.of(new.map(lambda own: own.scored[0]), scores.are_probabilities)

    def count(own: Sample) -> Floats:
        cell = own.predicted.astype(np.int64) * len(ranks) + ranks.place(own.scored[0])
        counts = [np.bincount(cell, amount, 2 * len(ranks)) for amount in (None, own.true >= 0)]
        return np.array(counts, np.float64).reshape(2, 2, -1)

    lookup = np.zeros((2, len(ranks)), np.int64)
    labels: list[int] = []
    for label, (rows, known) in enumerate(zip(*new.sum(count), strict=True)):
        held = np.flatnonzero(rows)
        steps = _steps(held, rows[held], known[held], depth=3)
        lookup[label] = len(labels) + np.searchsorted(steps, np.arange(len(ranks)), side="right")
        labels += [label] * (len(steps) + 1)
    return lambda own: lookup[own.predicted, ranks.place(own.scored[0])], np.array(labels)


def _steps(ranks: Ints, rows: Floats, known: Floats, depth: int) -> list[int]:
    """The ranks at which the chance of a review clearly changes."""
    if not depth or len(ranks) < 2:
        return []

    def fit(seen: Any, rows: Any) -> Floats:
        return np.asarray(
            special.xlogy(seen, seen / rows) + special.xlogy(rows - seen, 1 - seen / rows)
        )

    seen, passed = np.cumsum(known), np.cumsum(rows)
    gain = fit(seen[:-1], passed[:-1]) + fit(seen[-1] - seen[:-1], passed[-1] - passed[:-1])
    if gain.max() - fit(seen[-1], passed[-1]) < _CLEAR_STEP:
        return []
    at = int(gain.argmax()) + 1
    below, above = (
        _steps(ranks[part], rows[part], known[part], depth - 1)
        for part in (slice(at), slice(at, None))
    )
    return [*below, int(ranks[at]), *above]
