"""A classifier's scores: one column for the positive class, or one column a class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.data.per_row import numbers
from truerate.data.table import Table
from truerate.errors import InputError, listing
from truerate.outcomes.labels import Labels


@dataclass(frozen=True)
class Extent:
    """The least and the greatest of some numbers. It adds up over batches."""

    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Floats) -> "Extent":
        low, high = (
            own.reduce(values, None, initial=end)
            for own, end in ((np.fmin, np.inf), (np.fmax, -np.inf))
        )
        return cls(float(low), float(high))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high))

    @property
    def are_probabilities(self) -> bool:
        return self.low >= 0 and self.high <= 1


def read_scores(table: Table, names: Sequence[str]) -> Floats:
    """Shape (columns, rows), with NaN where a score is missing."""
    return np.array([numbers(table.column(name), "score") for name in names])


def score_extents(table: Table, names: Sequence[str]) -> dict[str, Extent]:
    extents = {name: Extent.of(numbers(table.column(name), "score")) for name in names}
    for name, own in extents.items():
        if own.low == -np.inf or own.high == np.inf:
            raise InputError(f'score column "{name}" holds an infinite value')
    return extents


def by_class(names: list[str], labels: Labels) -> list[str]:
    """The column of the positive one of two classes; else one a class, in their order.

    Columns named after the classes, such as p_cat and p_dog, are matched by name. Others are taken
    in the sorted order of the classes, which is scikit-learn's.
    """
    classes = labels.classes
    if len(names) != len(classes) and (len(names), len(classes)) != (1, 2):
        raise InputError(
            f"score names {listing(names)}, but the classes are {listing(classes)}; give a"
            " column for each class, in that order"
        )
    if len(names) > 1:
        longest_first = sorted(classes, key=lambda own: -len(str(own)))
        meant = [
            next((c for c in longest_first if name.casefold().endswith(str(c).casefold())), None)
            for name in names
        ]
        if set(meant) != set(classes):
            meant = classes if len(classes) > 2 else sorted(classes, key=str)
        names = [names[meant.index(own)] for own in classes]
    return names[-1:] if len(classes) == 2 else names


def choose_threshold(columns: int, extent: Extent, given: float | None) -> float:
    """The score from which a row is positive; with more than two classes it has no use."""
    if columns > 1 and given is not None:
        raise InputError("threshold is for two classes; with more, the highest score wins")
    if columns == 1 and given is None and not (extent.are_probabilities or extent.low < 0):
        raise InputError("the scores are not probabilities or logits; give a threshold")
    return given if given is not None else 0.5 if extent.are_probabilities else 0.0


def labels_from(scores: Floats, threshold: float) -> Ints:
    """The class with the highest score; of two, the positive one from `threshold` up."""
    if len(scores) > 1:
        return np.asarray(scores.argmax(axis=0))
    return np.asarray(scores[0] >= threshold, np.int16)
