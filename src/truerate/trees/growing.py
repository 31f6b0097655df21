"""Grows a smoothed tree until no cut's evidence exceeds its penalty.

The evidence is the log Bayes factor of the children against their parent. The penalty is the log of
the number of cuts that were on offer, which corrects for picking the best of them.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from truerate.arrays import Bools, Floats, Ints
from truerate.stats.binomial import log_choose
from truerate.trees.binning import MISSING, OTHER
from truerate.trees.cuts import (
    PAIR_BINS,
    Prior,
    best_cut,
    best_cuts,
    best_pair,
    histogram,
    quarters,
)
from truerate.trees.targets import Target

_PAIR_ROWS, _PAIR_FEATURES = 10_000, 40
"""A pair is picked on at most this many rows and features, and then judged on all the rows."""
_DISTINCT_CUTS = 4
"""Neighbouring cuts of a number give nearly the same children, so below the root they count as
few."""


@dataclass(frozen=True)
class Cut:
    """`left` and `seen` are masks over the feature's codes: those that go left, and those that
    the node's rows have.
    """

    feature: int
    left: Bools
    seen: Bools


@dataclass
class Node:
    rows: float
    value: Floats
    depth: int
    cuts: list[Cut] = field(default_factory=list)
    """One gives two children, and two give four: left-left, left-right, right-left, right-right."""
    first_child: int = 0
    gain: float = 0.0


@dataclass(frozen=True)
class Grower:
    codes: Ints
    """Shape (rows, features)."""
    ordered: Bools
    target: Target
    min_gain: float | None
    """None for the evidence rule."""
    pairs: bool
    max_depth: float

    def grow(self) -> list[Node]:
        rows = np.arange(len(self.codes), dtype=np.uint32)
        counts = self._count(rows)
        nodes = [self._node(counts[0].sum(axis=0), None)]
        waiting = [(nodes[0], rows, counts)]
        while waiting:
            node, rows, counts = waiting.pop()
            if node.depth >= self.max_depth or not self._cut(node, rows, counts):
                continue
            child = child_of(node.cuts, self.codes, rows)
            parts = [rows[child == index] for index in range(2 ** len(node.cuts))]
            # The largest child's counts are what the others leave.
            largest = max(range(len(parts)), key=lambda index: len(parts[index]))
            counted = {
                index: self._count(part) for index, part in enumerate(parts) if index != largest
            }
            counted[largest] = counts - sum(counted.values())
            node.first_child = len(nodes)
            for index, part in enumerate(parts):
                nodes.append(self._node(counted[index][0].sum(axis=0), node))
                if len(part) > 1:
                    waiting.append((nodes[-1], part, counted[index]))
        return nodes

    def _count(self, rows: Ints) -> Floats:
        return histogram(self.codes, rows, self.target.slots, self.target.amounts, self.target.sums)

    def _node(self, sums: Floats, parent: Node | None) -> Node:
        value = self.target.smoothed(sums, parent.value if parent else None)
        return Node(
            float(sums[: self.target.weight_slots].sum()), value, parent.depth + 1 if parent else 0
        )

    def _cut(self, node: Node, rows: Ints, counts: Floats) -> bool:
        """Give the node its best cut or pair of cuts, if that is worth making."""
        prior = self.target.prior(node.value, rows)
        found, left = best_cuts(counts, self.ordered, prior)
        if not len(usable := np.flatnonzero(found[:, 2] > 1)):
            return False
        penalties = np.array([self._penalty(node, at, *found[at, 1:]) for at in usable.tolist()])
        best = int(np.argmax(np.round(found[usable, 0] - penalties, 6)))
        feature, choice = (
            int(usable[best]),
            math.log(len(usable) * (1 + (self.pairs and len(usable) > 1))),
        )
        below = counts[feature, left[feature]].sum(axis=0)
        children = np.array([below, counts[feature].sum(axis=0) - below])
        cuts, score = (
            [(feature, left[feature])],
            self._score(children, prior, penalties[best] + choice),
        )
        if self.pairs and len(usable) > 1:
            leading = usable[np.argsort(-found[usable, 0].round(6), kind="stable")[:_PAIR_FEATURES]]
            pair = self._pair(node, rows, counts, np.sort(leading), prior)
            if pair and pair[0] > score:
                score, cuts, children = pair
        if score <= 0:
            return False
        node.cuts = [self._completed(at, side, counts[at]) for at, side in cuts]
        node.gain = max(self._evidence(children, prior), 0)
        return True

    def _penalty(self, node: Node, feature: int, taken: float, codes: float) -> float:
        """The log of the number of cuts like this one on its feature."""
        if self.ordered[feature]:
            return math.log(min(codes - 1, _DISTINCT_CUTS) if node.depth else codes - 1)
        return math.log((codes - 1) / 2) + float(log_choose(codes, taken))

    def _evidence(self, children: Floats, prior: Prior) -> float:
        return self.target.fit(children, prior) - self.target.fit(
            children.sum(axis=0, keepdims=True), prior
        )

    def _score(self, children: Floats, prior: Prior, penalty: float) -> float:
        if self.min_gain is None:
            return self._evidence(children, prior) - penalty
        return self.target.gain(children, prior) - self.min_gain * (len(children) - 1)

    def _pair(
        self, node: Node, rows: Ints, counts: Floats, features: Ints, prior: Prior
    ) -> tuple[float, list[tuple[int, Bools]], Floats] | None:
        """Two cuts that do clearly more together than apart; others are as well made one by one."""
        target, quarter = self.target, quarters(counts, self.ordered, prior)
        sample = np.ascontiguousarray(rows[:: -(-len(rows) // _PAIR_ROWS)])
        gain, first, second, taken = best_pair(
            self.codes, sample, target.slots, target.amounts, features, quarter, prior
        )
        penalty = math.log(len(features) * (len(features) - 1))
        if gain <= penalty + math.log(PAIR_BINS):
            return None
        sides, penalties = {first: quarter[first] < taken, second: np.zeros(MISSING + 1, bool)}, {}
        for held, moved in ((first, second), (second, first), (first, second)):
            part = rows[sides[held][self.codes[rows, held]]]
            column = np.ascontiguousarray(self.codes[part, moved][:, None])
            places = np.arange(len(part), dtype=np.uint32)
            (below,) = histogram(
                column, places, target.slots[part], target.amounts[part], target.sums
            )
            halves = np.array([below, counts[moved] - below])
            penalties[moved] = self._penalty(
                node, moved, *best_cut(halves, self.ordered[moved], prior, sides[moved])[1:]
            )
        children = np.array(
            [half[side].sum(axis=0) for half in halves for side in (sides[second], ~sides[second])]
        )
        score = self._score(children, prior, penalty + sum(penalties.values()))
        return score, [(first, sides[first]), (second, sides[second])], children

    def _completed(self, feature: int, left: Bools, counts: Floats) -> Cut:
        """Codes that the node never saw go with their neighbours, or else with most of its rows."""
        rows = counts[:, : self.target.weight_slots].sum(axis=1)
        seen = rows > 1e-9
        left = np.where(seen, left, rows[left].sum() >= rows.sum() / 2 - 1e-9)
        if self.ordered[feature]:
            low, high = (np.flatnonzero((side & seen)[:OTHER]) for side in (left, ~left))
            edge = (low[-1] + high[0] + 1) // 2 if len(low) and len(high) else OTHER * len(low)
            left[:MISSING] = np.arange(MISSING) < edge
        return Cut(feature, left, seen)


def child_of(cuts: list[Cut], codes: Ints, rows: Ints) -> Ints:
    child = np.zeros(len(rows), np.uint8)
    for cut in cuts:
        child = 2 * child + (~cut.left).view(np.uint8).take(codes[rows, cut.feature])
    return child


def leaves_of(nodes: list[Node], codes: Ints) -> Ints:
    """Each row's node. `codes` has shape (rows, features)."""
    leaf, waiting = np.zeros(len(codes), np.int64), [(0, np.arange(len(codes)))]
    while waiting:
        at, rows = waiting.pop()
        if not nodes[at].cuts or not len(rows):
            leaf[rows] = at
            continue
        child = child_of(nodes[at].cuts, codes, rows)
        waiting += [
            (nodes[at].first_child + index, rows[child == index])
            for index in range(2 ** len(nodes[at].cuts))
        ]
    return leaf
