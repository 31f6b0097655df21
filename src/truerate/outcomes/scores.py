"""A classifier's scores: one column for the positive class, or one column a class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.data.per_row import numbers
from truerate.data.table import Table
from truerate.errors import InputError, listing
from truerate.outcomes.labels import Labels

_ROUNDING = 0.011
"""How far the sum of two scores may be off, if each was rounded to two decimals."""


@dataclass(frozen=True)
class Extent:
    """The least and the greatest of some numbers. It adds up over batches."""

    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Floats) -> "Extent":
        low, high = (
            extreme.reduce(values, None, initial=end)
            for extreme, end in ((np.fmin, np.inf), (np.fmax, -np.inf))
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
    """It also checks the scores."""
    scores = read_scores(table, names)
    extents = {name: Extent.of(column) for name, column in zip(names, scores, strict=True)}
    for name, extent in extents.items():
        if extent.low == -np.inf or extent.high == np.inf:
            raise InputError(f'score column "{name}" holds an infinite value')
    if len(names) == 2:
        _check_complementary(names, *scores)
    return extents


def _check_complementary(names: Sequence[str], first: Floats, second: Floats) -> None:
    """Two classes' scores determine each other, as two models' scores do not.

    They are probabilities, percentages, opposite logits or log-probabilities.
    """
    total = first + second
    misses = [total - 1, total / 100 - 1, total, np.exp(np.minimum([first, second], 1)).sum(0) - 1]
    unrelated = (np.abs(misses) > _ROUNDING).all(axis=0)
    if unrelated.any():
        row = int(unrelated.argmax())
        raise InputError(
            f"score names {listing(names)}, but {first[row]:.3g} and {second[row]:.3g} in one row"
            " do not add up to 1, as the scores of two classes do. Give only the positive class's"
            " column, and compare two models with against; with more classes, give a column for"
            " each class"
        )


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
        longest_first = sorted(classes, key=lambda label: -len(str(label)))
        meant = [
            next((c for c in longest_first if name.casefold().endswith(str(c).casefold())), None)
            for name in names
        ]
        if set(meant) != set(classes):
            meant = classes if len(classes) > 2 else sorted(classes, key=str)
        names = [names[meant.index(label)] for label in classes]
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
