"""Counts the reviewed new rows, those whose true class is known, by group and stratum.

Reviewers often favour flagged or high-scoring rows. So rows are stratified by the classifier's
label, and by score wherever the review rate changes, and are taken as random within a stratum.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from truerate.analyses.shares.estimators import Strata
from truerate.analyses.shares.regression import Regression, regress
from truerate.analyses.shares.sample import Sample
from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.features.ranks import Ranks
from truerate.outcomes.scores import Extent

_MIN_LOG_LIKELIHOOD_RATIO = 12.0
"""In nats: the evidence needed to split a stratum. It is high since every cut is tried."""
_SELECTIVE_ALPHA = 0.005
"""The chance that reviews of random rows are taken for selective ones."""


class Reviews:
    """The new rows' counts by stratum. Indexing by a group's number gives its `Strata`."""

    def __init__(
        self, new: Batches[Sample], scores: Extent | None, groups: int, classes: int
    ) -> None:
        stratum, self._label = _strata(new, scores, classes)
        shape = (groups, len(self._label), classes + 1)

        def count(batch: Sample) -> Floats:
            cells = np.ravel_multi_index((batch.group, stratum(batch), batch.true + 1), shape)
            return np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.float64)

        counts = new.sum(count)
        self._new, self._stratum, self._scores = new, stratum, scores
        self._rows, self._reviewed = counts.sum(axis=2), counts[..., 1:]

    def __getitem__(self, group: int) -> Strata:
        return Strata(self._label, self._rows[group], self._reviewed[group])

    def with_scores(self, group: int) -> Strata:
        """The group's strata, with what the scores add to them."""
        if (fit := self._regression) is None:
            return self[group]
        return replace(self[group], shift=fit.shift[group], unexplained=fit.unexplained[group])

    @cached_property
    def _regression(self) -> Regression | None:
        if self._scores is None:
            return None
        return regress(self._new, self._stratum, self._rows, self._reviewed, self._scores)

    def are_selective(self) -> bool:
        """Whether some stratum was reviewed more than others of its group (Mantel-Haenszel)."""
        seen = self._reviewed.sum(axis=2)
        total, drawn = self._rows.sum(axis=1, keepdims=True), seen.sum(axis=1, keepdims=True)
        share = self._rows / total.clip(1)
        variance = drawn * share * (1 - share) * (total - drawn) / (total - 1).clip(1)
        excess = np.abs((seen - drawn * share).sum(axis=0)) - 0.5
        limit = -special.ndtri(_SELECTIVE_ALPHA / len(self._label))
        return bool((excess > limit * np.sqrt(variance.sum(axis=0))).any())

    def as_labelled(self) -> Batches[Sample] | None:
        """The reviewed rows as a labelled table, each weighted by 1 / its stratum's review rate.

        Only groups with reviews under every label are used. None if a true class is absent.
        """
        stratum, weights = self._stratum, self._rows / self._reviewed.sum(axis=2).clip(1)
        usable = np.array([self[group].labels_reviewed(1).all() for group in range(len(weights))])

        def weighted(new: Sample) -> Sample | None:
            known = new.only((new.true >= 0) & usable[new.group])
            return (
                replace(known, weights=weights[known.group, stratum(known)]) if len(known) else None
            )

        return self._new.map(weighted) if self._reviewed[usable].sum(axis=(0, 1)).all() else None


def _strata(
    new: Batches[Sample], scores: Extent | None, classes: int
) -> tuple[Callable[[Sample], Ints], Ints]:
    """A function from rows to their strata, and the classifier's label in each stratum."""
    if scores is None or classes > 2:
        return lambda batch: batch.predicted, np.arange(classes)
    ranks = Ranks.of(new.map(lambda batch: batch.scored[0]), scores.are_probabilities)

    def count(batch: Sample) -> Floats:
        cell = batch.predicted.astype(np.int64) * len(ranks) + ranks.place(batch.scored[0])
        counts = [np.bincount(cell, amount, 2 * len(ranks)) for amount in (None, batch.true >= 0)]
        return np.array(counts, np.float64).reshape(2, 2, -1)

    lookup = np.zeros((2, len(ranks)), np.int64)
    labels: list[int] = []
    for label, (rows, known) in enumerate(zip(*new.sum(count), strict=True)):
        occupied = np.flatnonzero(rows)
        steps = _change_points(occupied, rows[occupied], known[occupied], depth=3)
        lookup[label] = len(labels) + np.searchsorted(steps, np.arange(len(ranks)), side="right")
        labels += [label] * (len(steps) + 1)
    return lambda batch: lookup[batch.predicted, ranks.place(batch.scored[0])], np.array(labels)


def _change_points(ranks: Ints, rows: Floats, reviewed: Floats, depth: int) -> list[int]:
    """The score ranks at which the review rate changes, by binary segmentation `depth` deep."""
    if not depth or len(ranks) < 2:
        return []

    def log_likelihood(seen: Any, rows: Any) -> Floats:
        return np.asarray(
            special.xlogy(seen, seen / rows) + special.xlogy(rows - seen, 1 - seen / rows)
        )

    seen, passed = np.cumsum(reviewed), np.cumsum(rows)
    gain = log_likelihood(seen[:-1], passed[:-1]) + log_likelihood(
        seen[-1] - seen[:-1], passed[-1] - passed[:-1]
    )
    if gain.max() - log_likelihood(seen[-1], passed[-1]) < _MIN_LOG_LIKELIHOOD_RATIO:
        return []
    at = int(gain.argmax()) + 1
    below, above = (
        _change_points(ranks[part], rows[part], reviewed[part], depth - 1)
        for part in (slice(at), slice(at, None))
    )
    return [*below, int(ranks[at]), *above]
