"""BART's Markov chain (Chipman, George and McCulloch, 2010).

A tree is a heap: node i has children 2i and 2i + 1. A node at depth d splits with chance
0.95 / (1 + d)², by a rule drawn evenly from a feature's cuts, and no leaf may be empty. Trees have
few leaves, so every pass over the rows is one masked, vectorised loop for one leaf.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel, summing

MAX_DEPTH = 6
"""Node numbers then fit a byte, and the prior all but rules out deeper trees."""
NODES = 2 ** (MAX_DEPTH + 1)
ABSENT, LEAF = -2, -1


class Model(NamedTuple):
    cuts: Ints
    """For each feature, its number of cuts. Rows whose code is at most the cut go left."""
    leaf_variance: float
    noise_freedom: float
    noise_scale: float
    """The noise variance has an inverse chi-square prior; with no freedom, it is held where it
    is."""
    probit: bool
    offset: float


class Chain(NamedTuple):
    """The state of one chain. The first four have shape (trees, nodes)."""

    feature: Ints
    cut: Ints
    value: Floats
    rows: Ints
    leaf: Ints
    """Shape (trees, rows)."""
    target: Any
    residual: Any
    noise: Floats

    @classmethod
    def start(cls, target: Floats, trees: int, noise: float) -> "Chain":
        feature, cut, rows = np.zeros((3, trees, NODES), np.int32)
        feature[:], feature[:, 1], rows[:, 1] = ABSENT, LEAF, len(target)
        leaf, single = np.ones((trees, len(target)), np.uint8), target.astype(np.float32)
        return cls(
            feature,
            cut,
            np.zeros((trees, NODES)),
            rows,
            leaf,
            single,
            single.copy(),
            np.array([noise]),
        )


@summing
def _total(leaf: Ints, residual: Any, node: np.uint8) -> float:
    total = np.float32(0)
    for row in range(len(leaf)):
        total += residual[row] * np.float32(leaf[row] == node)
    return float(total)


@summing
def _left_totals(
    leaf: Ints, residual: Any, codes: Ints, cut: np.uint8, one: np.uint8, other: np.uint8
) -> tuple[int, float, float]:
    """Of the rows of two leaves that a cut sends left: their count and sum, and how many are
    `one`'s."""
    rows = total = ones = np.float32(0)
    for row in range(len(leaf)):
        left = np.float32(((leaf[row] == one) | (leaf[row] == other)) & (codes[row] <= cut))
        rows += left
        total += residual[row] * left
        ones += left * np.float32(leaf[row] == one)
    return int(rows), float(total), float(ones)


@kernel
def _add(leaf: Ints, out: Any, node: np.uint8, amount: np.float32) -> None:
    for row in range(len(leaf)):
        out[row] += amount * np.float32(leaf[row] == node)


@kernel
def _route(
    leaf: Ints,
    codes: Ints,
    cut: np.uint8,
    one: np.uint8,
    other: np.uint8,
    left: np.uint8,
    right: np.uint8,
) -> None:
    for row in range(len(leaf)):
        current = leaf[row]
        moved = left if codes[row] <= cut else right
        leaf[row] = moved if (current == one) | (current == other) else current


@kernel
def _log_marginal(rows: float, total: float, noise: float, leaf_variance: float) -> float:
    """A leaf's log marginal likelihood, less what all partitions share."""
    spread = noise + rows * leaf_variance
    return (math.log(noise / spread) + leaf_variance * total**2 / (noise * spread)) / 2


@kernel
def _split_probability(node: int) -> float:
    depth = int(math.log2(node + 0.5))
    return 0.95 / (1 + depth) ** 2 if depth < MAX_DEPTH else 0.0


@kernel
def _nodes(feature: Ints, leaves: Ints, twigs: Ints) -> tuple[int, int]:
    """List the leaves, and the twigs: nodes whose children are both leaves. Gives their numbers."""
    found = twig_count = 0
    node, last = 1, 1
    while node <= last:
        if feature[node] == LEAF:
            leaves[found], found = node, found + 1
        elif feature[node] >= 0:
            last = 2 * node + 1
            if feature[2 * node] == LEAF and feature[last] == LEAF:
                twigs[twig_count], twig_count = node, twig_count + 1
        node += 1
    return found, twig_count


@kernel
def _log_growth(node: int, leaves: int, twigs: int) -> float:
    """Prior and proposal odds of splitting a leaf, given the leaves before and the twigs after."""
    prior = (
        _split_probability(node)
        * (1 - _split_probability(2 * node)) ** 2
        / (1 - _split_probability(node))
    )
    return math.log(prior * leaves / twigs * (1 / 3 if node == 1 else 1))


@kernel
def _update(
    codes: Ints,
    model: Model,
    chain: Chain,
    tree: int,
    rng: Any,
    leaves: Ints,
    twigs: Ints,
    totals: Floats,
) -> None:
    """Propose to grow, prune or change the tree, and then draw its leaves' values."""
    feature, value, rows, leaf = (
        chain.feature[tree],
        chain.value[tree],
        chain.rows[tree],
        chain.leaf[tree],
    )
    residual, noise, variance, u8 = chain.residual, chain.noise[0], model.leaf_variance, np.uint8
    leaf_count, twig_count = _nodes(feature, leaves, twigs)
    for node in leaves[:leaf_count]:
        totals[node] = _total(leaf, residual, u8(node)) + rows[node] * value[node]

    # 0 grows a leaf, 1 prunes a twig, and 2 changes a twig's rule.
    move = rng.integers(0, 3) if twig_count else 0
    node = leaves[rng.integers(0, leaf_count)] if move == 0 else twigs[rng.integers(0, twig_count)]
    left, right = 2 * node, 2 * node + 1
    one, other = (node, node) if move == 0 else (left, right)
    if move:
        totals[node] = totals[left] + totals[right]
    whole = _log_marginal(rows[node], totals[node], noise, variance)
    now = (
        whole
        if move == 0
        else _log_marginal(rows[left], totals[left], noise, variance)
        + _log_marginal(rows[right], totals[right], noise, variance)
    )
    if move == 1:
        if math.log(rng.random()) < whole - now - _log_growth(node, leaf_count - 1, twig_count):
            _add(leaf, residual, u8(left), np.float32(value[left] - value[right]))
            _route(leaf, codes[0], u8(0), u8(left), u8(right), u8(node), u8(node))
            feature[node], feature[left], feature[right], value[node] = (
                LEAF,
                ABSENT,
                ABSENT,
                value[right],
            )
    elif _split_probability(node) > 0:
        chosen = rng.integers(0, len(codes))
        cut = rng.integers(0, model.cuts[chosen])
        if move == 2 and rng.random() < 0.5:
            # A short step finds the best place of a good cut far sooner than fresh draws do.
            chosen, cut = feature[node], chain.cut[tree, node] + rng.integers(-8, 9)
        count, total, ones = 0, 0.0, 0.0
        if 0 <= cut < model.cuts[chosen]:
            count, total, ones = _left_totals(
                leaf, residual, codes[chosen], u8(cut), u8(one), u8(other)
            )
        if 0 < count < rows[node]:
            total += ones * value[one] + (count - ones) * value[other]
            odds = (
                _log_marginal(count, total, noise, variance)
                + _log_marginal(rows[node] - count, totals[node] - total, noise, variance)
                - now
            )
            if move == 0:
                odds += _log_growth(
                    node, leaf_count, twig_count + (node == 1 or feature[node ^ 1] != LEAF)
                )
            if math.log(rng.random()) < odds:
                if move:
                    _add(leaf, residual, u8(one), np.float32(value[one] - value[other]))
                _route(leaf, codes[chosen], u8(cut), u8(one), u8(other), u8(left), u8(right))
                feature[node], chain.cut[tree, node], feature[left], feature[right] = (
                    chosen,
                    cut,
                    LEAF,
                    LEAF,
                )
                value[left] = value[right] = value[other]
                rows[left], rows[right] = count, rows[node] - count
                totals[left], totals[right] = total, totals[node] - total

    for node in leaves[: _nodes(feature, leaves, twigs)[0]]:
        posterior_variance = 1 / (rows[node] / noise + 1 / variance)
        drawn = (
            posterior_variance * totals[node] / noise
            + math.sqrt(posterior_variance) * rng.standard_normal()
        )
        _add(leaf, residual, u8(node), np.float32(value[node] - drawn))
        value[node] = drawn


@kernel
def _above(least: float, rng: Any) -> float:
    """A standard normal draw that is above `least` (Robert, 1995)."""
    while True:
        if least < 0.3:
            draw = rng.standard_normal()
            if draw > least:
                return float(draw)
        else:
            rate = (least + math.sqrt(least**2 + 4)) / 2
            draw = least + rng.standard_exponential() / rate
            if rng.random() <= math.exp(-((draw - rate) ** 2) / 2):
                return float(draw)


@kernel
def advance(
    codes: Ints, sign: Floats, model: Model, chain: Chain, rng: Any, iterations: int
) -> None:
    """`codes` has shape (features, rows). For probit, `sign` is +1 or −1 by each row's class."""
    leaves, twigs, totals = np.zeros(NODES, np.int64), np.zeros(NODES, np.int64), np.zeros(NODES)
    for _ in range(iterations):
        squares = 0.0
        for row in range(len(chain.residual)):
            if model.probit:
                mean = chain.target[row] - chain.residual[row]
                miss = sign[row] * _above(-sign[row] * (mean + model.offset), rng)
                chain.target[row], chain.residual[row] = mean + miss, miss
            squares += float(chain.residual[row]) ** 2
        if model.noise_freedom:
            freedom = model.noise_freedom + len(chain.residual)
            chain.noise[0] = (model.noise_freedom * model.noise_scale + squares) / rng.chisquare(
                freedom
            )
        for tree in range(len(chain.feature)):
            _update(codes, model, chain, tree, rng, leaves, twigs, totals)


def snapshot(chain: Chain) -> Any:
    """The trees' nodes, parents first, as rows of (node, feature, cut or value)."""
    tree, node = np.nonzero(chain.feature != ABSENT)
    feature = chain.feature[tree, node]
    last = np.where(feature == LEAF, chain.value[tree, node], chain.cut[tree, node])
    return np.column_stack([node, feature, last]).astype(np.float32)


@kernel
def evaluate(codes: Ints, nodes: Any, out: Any) -> None:
    """Add one snapshot's sum of trees to `out`."""
    leaf, u8 = np.ones(len(out), np.uint8), np.uint8
    for at in range(len(nodes)):
        node, feature = int(nodes[at, 0]), int(nodes[at, 1])
        if node == 1:
            leaf[:] = 1
        if feature == LEAF:
            _add(leaf, out, u8(node), nodes[at, 2])
        else:
            _route(
                leaf,
                codes[feature],
                u8(nodes[at, 2]),
                u8(node),
                u8(node),
                u8(2 * node),
                u8(2 * node + 1),
            )
