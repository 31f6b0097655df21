"""Columns that restate a model's truth or its prediction: a leak, or the model's own score.

A weak spot on such a column says only that the model errs where it is unsure, or where it errs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Batch
from truerate.counting.source import Source
from truerate.features.feature import FEW_VALUES, Feature
from truerate.features.grids import round_grid

_EXPLAINED = 0.9
"""A column restates a label if, guessing by it, this share of the errors of the best constant guess
go away."""
_BINS, _MOST_CELLS = 128, 4_000_000
_FEWEST_ERRORS = 20


@dataclass(frozen=True)
class Watched:
    """A label of each row that no searched column should restate."""

    reason: str
    """Why such a column is set aside."""
    labels: int
    label: Callable[[Floats], Ints]
    """From a batch's values."""
    numbers_only: bool = False
    """Whether only a number with many values is suspect. A simple model may well be a function of
    one category."""


@dataclass(frozen=True)
class _ByLabel:
    """Asks for the rows in each bin of a feature, by the label under the key `watched.reason`."""

    feature: int
    bins: Ints
    watched: Watched

    def count(self, batch: Batch) -> Floats:
        labels = self.watched.labels
        cells = (self.bins * labels).take(batch.codes[batch.features[self.feature]])
        cells += batch.keys[self.watched.reason]
        return (
            np.bincount(cells, None, (self.bins[-1] + 1) * labels)
            .reshape(-1, labels)
            .astype(np.float64)
        )


def restating_columns(
    source: Source, features: Sequence[Feature], watched: Sequence[Watched]
) -> dict[str, str]:
    """Each such column with its reason. One pass."""
    requests = [
        _ByLabel(index, bins, label)
        for index, feature in enumerate(features)
        for label in watched
        if (not label.numbers_only or (feature.roundness is not None and feature.size > FEW_VALUES))
        and (bins := _bins(feature))[-1] * label.labels <= _MOST_CELLS
    ]
    found: dict[str, str] = {}
    for request, counts in zip(requests, source.count(requests), strict=True):
        # Each bin's first row is guessed blind, so that many small bins explain nothing.
        errors = counts.sum() - (counts.max(axis=1) - 1).clip(0).sum()
        blind = counts.sum() - counts.sum(axis=0).max()
        seen = np.count_nonzero(counts.any(axis=1))
        if blind >= max(_FEWEST_ERRORS, seen) and errors - seen <= (1 - _EXPLAINED) * (
            blind - seen
        ):
            found.setdefault(features[request.feature].column, request.watched.reason)
    return found


def _bins(feature: Feature) -> Ints:
    """For each code, the missing value's included."""
    codes = np.arange(feature.size + 1)
    if feature.roundness is None:
        return codes
    return np.searchsorted(round_grid(feature.rows, feature.roundness, _BINS), codes, "right") - 1
