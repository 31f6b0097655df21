"""A grown tree: its leaves for new rows, and its rules in words."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.errors import check_whole
from truerate.report.view import percent
from truerate.trees.binning import encode, fit_binnings
from truerate.trees.growing import Grower, leaves_of
from truerate.trees.targets import Target


class Tree:
    def __init__(
        self,
        names: list[str],
        columns: list[pl.Series],
        weights: Floats,
        target: Target,
        max_depth: int | None,
        min_gain: float | None = None,
        pairs: bool = True,
    ) -> None:
        """`columns` come from `binning.plain`. Without `min_gain`, cuts are judged by evidence."""
        depth = math.inf if max_depth is None else check_whole("max_depth", max_depth, 0)
        self._binnings = fit_binnings(names, columns, weights)
        codes = np.ascontiguousarray(encode(self._binnings, columns).T)
        ordered = np.array([binning.cuts is not None for binning in self._binnings])
        self._nodes = Grower(codes, ordered, target, min_gain, pairs, depth).grow()
        self._predictions = target.predictions(np.array([node.value for node in self._nodes]))
        gains = np.zeros(len(columns))
        for node in self._nodes:
            for cut in node.cuts:
                gains[cut.feature] += node.gain / len(node.cuts)
        self.importances: Floats = gains / (gains.sum() or 1)
        self.leaves = sum(not node.cuts for node in self._nodes)

    def apply(self, columns: list[pl.Series]) -> Ints:
        return leaves_of(self._nodes, encode(self._binnings, columns).T)

    def predict(self, columns: list[pl.Series]) -> Floats:
        """Each row's probabilities, or its number."""
        return np.asarray(self._predictions[self.apply(columns)])

    def outline(self, words: Callable[[Floats], str]) -> list[tuple[int, str, float, str]]:
        """Each node, parents first: its depth, condition, rows and prediction in `words`."""
        nodes = self._nodes
        return [
            (nodes[at].depth, rule, nodes[at].rows, words(self._predictions[at]))
            for at, rule in self._walk()
        ]

    def _walk(self) -> Iterator[tuple[int, str]]:
        waiting = [(0, "all rows")]
        while waiting:
            at, rule = waiting.pop()
            yield at, rule
            node = self._nodes[at]
            sides = [
                [
                    self._binnings[cut.feature].words(side, cut.seen)
                    for side in (cut.left, ~cut.left)
                ]
                for cut in node.cuts
            ]
            children = enumerate(product(*sides) if sides else (), node.first_child)
            waiting += reversed([(child, " AND ".join(rules)) for child, rules in children])


def likeliest(classes: Sequence[object], chances: Floats) -> str:
    """The most probable class with its probability, such as "crash 81.2%"."""
    return f"{classes[int(chances.argmax())]} {percent(chances.max())}"
