"""Decision trees that need no depth limit, leaf size or pruning."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from truerate.arrays import Floats, Ints
from truerate.errors import check_choice, check_number, check_positive
from truerate.models.inputs import TableEstimator, class_codes, row_weights, target_numbers
from truerate.notes import printable
from truerate.report.view import counted, number, percent
from truerate.trees.targets import Classes, Numbers, Target
from truerate.trees.tree import Tree, likeliest


class _SmoothedTree(TableEstimator):
    def __init__(
        self,
        strength: float = 30.0,
        criterion: str = "evidence",
        min_gain: float = 0.01,
        pairs: bool = True,
        max_depth: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.strength, self.criterion, self.min_gain = strength, criterion, min_gain
        self.pairs, self.max_depth, self.random_state = pairs, max_depth, random_state

    def _grow(
        self,
        columns: list[pl.Series],
        sample_weight: Any,
        make: Callable[[Any, Floats, float], Target],
    ) -> None:
        """`make` is given the rows that have weight, their weights and the strength."""
        strength = check_positive("strength", self.strength)
        by_gain = check_choice("criterion", self.criterion, ("evidence", "entropy")) == "entropy"
        min_gain = check_number("min_gain", self.min_gain) if by_gain else None
        weights = row_weights(sample_weight, len(columns[0]))
        kept = weights > 0
        columns = columns if kept.all() else [column.filter(kept) for column in columns]
        target, pairs = make(kept, weights[kept], strength), bool(self.pairs)
        self._tree = Tree(
            self._names(), columns, weights[kept], target, self.max_depth, min_gain, pairs
        )
        self.feature_importances_, self.n_leaves_ = self._tree.importances, self._tree.leaves

    def apply(self, X: Any) -> Ints:
        """The number of each row's leaf."""
        columns = self._columns(X)
        return self._tree.apply(columns)

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int(self.n_leaves_)

    def outline(self) -> list[tuple[int, str, float, str]]:
        """Each node, parents first: its depth, condition, rows and smoothed prediction in words."""
        check_is_fitted(self)
        return self._tree.outline(self._words)

    def rules(self) -> str:
        """The tree as indented rules."""
        lines = (
            f"{'|   ' * depth}{words}: {value} ({counted(rows, 'row')})"
            for depth, words, rows, value in self.outline()
        )
        return "\n".join(map(printable, lines))

    def __str__(self) -> str:
        return self.rules() if hasattr(self, "n_leaves_") else repr(self)

    def plot(self, ax: Any = None) -> Any:
        """Draw the top of the tree, on these matplotlib axes if given, and return the figure."""
        from truerate.report.charts import plot
        from truerate.report.page import Outline

        return plot(Outline("Smoothed tree", self.outline()), "", ax)

    def _values(self, X: Any) -> Floats:
        columns = self._columns(X)
        return self._tree.predict(columns)

    def _words(self, value: Floats) -> str:
        raise NotImplementedError


class SmoothedTreeClassifier(ClassifierMixin, _SmoothedTree):  # type: ignore[misc]
    """A tree whose every node is smoothed toward its parent: q = (k + strength·parent) / (n +
    strength).

    It takes two classes, several, or a 0/1 matrix of labels. Strings and missing values are taken
    as they come. Whole sample weights count as that many rows, and others are relative.

    Args:
        strength: The parent's weight in each node, in rows.
        criterion: "evidence" cuts while the children's marginal likelihood beats the node's by more
            than the number of candidate cuts, and so stops by itself. "entropy" cuts while the gain
            on smoothed probabilities is above `min_gain` bits for each further child.
        pairs: Whether cuts on two features at once compete with single ones.
        max_depth: A limit, if the tree must fit a page.
        random_state: Has no effect, since growing draws nothing at random.

    >>> X = pl.DataFrame({"os": ["ios", "android"] * 50})
    >>> print(SmoothedTreeClassifier().fit(X, ["ok", "crash"] * 50))
    all rows: crash 50.0% (100 rows)
    |   os = ios: ok 81.2% (50 rows)
    |   os = android: crash 81.2% (50 rows)
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        columns, y = self._columns(X, y), np.asarray(y)
        self._multilabel = y.ndim == 2 and type_of_target(y) == "multilabel-indicator"
        if self._multilabel:
            self.classes_, codes, self._dtype = np.arange(y.shape[1]), (y > 0) * 1, y.dtype
        else:
            self.classes_, single = class_codes(y)
            codes = single[:, None]
        classes = 2 if self._multilabel else len(self.classes_)
        self._grow(columns, sample_weight, lambda kept, *more: Classes(codes[kept], classes, *more))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Shape (rows, classes); for several labels, the probability of each."""
        values = self._values(X)
        return values[:, 1::2] if self._multilabel else values

    def predict(self, X: Any) -> Any:
        chances = self.predict_proba(X)
        return (
            (chances > 0.5).astype(self._dtype)
            if self._multilabel
            else self.classes_[chances.round(12).argmax(axis=1)]
        )

    def _words(self, value: Floats) -> str:
        if self._multilabel:
            return ", ".join(map(percent, value[1::2]))
        return likeliest(list(self.classes_), value)


class SmoothedTreeRegressor(RegressorMixin, _SmoothedTree):  # type: ignore[misc]
    """`SmoothedTreeClassifier` for a number: each node's mean is smoothed toward its parent's.

    With criterion="entropy", `min_gain` is the share of a node's variance that a cut must explain.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        columns, numbers = self._columns(X, y), target_numbers(y)
        self._grow(columns, sample_weight, lambda kept, *more: Numbers(numbers[kept], *more))
        return self

    def predict(self, X: Any) -> Floats:
        return self._values(X)

    def _words(self, value: Floats) -> str:
        return number(float(value))
