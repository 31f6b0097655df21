"""A classifier's scores: one column for the positive class, or one column a class."""

from collections.abc import Mapping

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.errors import InputError, listing
from truerate.tables.labels import Labels
from truerate.tables.outcomes import numbers
from truerate.tables.table import Names, Table


def read_scores(table: Table, score: Names, argument: str) -> dict[str, Floats]:
    """Each named column's numbers, NaN where one is missing."""
    scores = {
        name: numbers(table.column(name), "score") for name in table.resolve_all(score, argument)
    }
    for name, values in scores.items():
        if np.isinf(values).any():
            raise InputError(f'score column "{name}" holds an infinite value')
    return scores


def by_class(scores: Mapping[str, Floats], labels: Labels) -> Floats:
    """Shape (1, rows) for two classes; else (classes, rows), in the order of the classes.

    Columns named after the classes, such as p_cat and p_dog, are matched by name. Others are taken
    in the sorted order of the classes, which is scikit-learn's.
    """
    classes, names = labels.classes, list(scores)
    if len(names) != len(classes) and (len(names), len(classes)) != (1, 2):
        raise InputError(
            f"score names {listing(names)}, but the classes are {listing(classes)}; give a"
            " column for"
            " each class, in that order"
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
    return np.array([scores[name] for name in (names[-1:] if len(classes) == 2 else names)])


def are_probabilities(scores: Floats) -> bool:
    return not ((scores < 0) | (scores > 1)).any()


def labels_from(scores: Floats, threshold: float | None) -> Ints:
    """The class with the highest score; of two, the positive one from `threshold` up."""
    if len(scores) > 1:
        if threshold is not None:
            raise InputError("threshold is for two classes; with more, the highest score wins")
        return np.asarray(scores.argmax(axis=0))
    if threshold is None:
        if not (are_probabilities(scores) or (scores < 0).any()):
            raise InputError("the scores are not probabilities or logits; give a threshold")
        threshold = 0.5 if are_probabilities(scores) else 0.0
    return np.asarray(scores[0] >= threshold, np.int16)
