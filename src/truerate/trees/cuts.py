"""Kernels that count a node's rows and find its most promising cuts.

A row adds `amounts[row, i]` to the sum `slots[row, i]`: its weight to its class of each label, or
its weight and its weighted target. Cuts are compared by a normal approximation of the evidence.
"""

from typing import NamedTuple

import numpy as np

from truerate.arrays import Bools, Floats, Ints
from truerate.compiled import inlined, kernel
from truerate.trees.binning import MISSING

PAIR_BINS = 4
"""Pairs of cuts are screened on quartiles, so that a pair of features has only 16 cells."""


class Prior(NamedTuple):
    """The prior of a node's children, which is centred on the node.

    Over n rows, sum s has expectation n·mean[s], and one row's share of it has variance 1 /
    precision[s]. `strength` is the prior's weight, in rows.
    """

    mean: Floats
    precision: Floats
    weight_slots: int
    """The first sums, which add up to the rows' weight."""
    degrees_of_freedom: float
    strength: float


@kernel
def histogram(codes: Ints, rows: Ints, slots: Ints, amounts: Floats, sums: int) -> Floats:
    """Shape (features, codes, sums). `codes` has shape (rows, features)."""
    counts = np.zeros((codes.shape[1], MISSING + 1, sums))
    for row in rows:
        for part in range(slots.shape[1]):
            slot, amount = slots[row, part], amounts[row, part]
            for feature in range(codes.shape[1]):
                counts[feature, codes[row, feature], slot] += amount
    return counts


@inlined
def _approximate_evidence(sums: Floats, prior: Prior) -> float:
    """The log Bayes factor for a child with these sums having a mean other than the prior's.

    It is ½·[Σ precision·(sum − n·mean)² / (n + a) − df·ln(1 + n/a)], for n rows and strength a.
    """
    rows = residuals = 0.0
    for slot in range(prior.weight_slots):
        rows += sums[slot]
    for slot in range(len(sums)):
        residuals += prior.precision[slot] * (sums[slot] - rows * prior.mean[slot]) ** 2
    return (
        float(
            residuals / (rows + prior.strength)
            - prior.degrees_of_freedom * np.log1p(rows / prior.strength)
        )
        / 2
    )


@kernel
def code_order(counts: Floats, ordered: bool, prior: Prior) -> Ints:
    """The codes that have rows, in the order in which to cut them; missing numbers come last.

    `counts` has shape (parts of the node, codes, sums). Text goes by the sum that varies most.
    """
    rows = np.zeros(MISSING + 1)
    for part in range(len(counts)):
        for code in range(MISSING + 1):
            for slot in range(prior.weight_slots):
                rows[code] += counts[part, code, slot]
    seen = np.flatnonzero(rows > 1e-9)
    if ordered:
        return seen
    most, scores = -1.0, np.zeros(len(seen))
    for slot in range(counts.shape[2]):
        residuals, spread = np.zeros(len(seen)), 0.0
        for at, value in enumerate(seen):
            weight = counts[0, value, : prior.weight_slots].sum()
            residuals[at] = (counts[0, value, slot] - weight * prior.mean[slot]) / (
                weight + prior.strength
            )
            spread += prior.precision[slot] * residuals[at] ** 2 * (weight + prior.strength)
        if spread > most * (1 + 1e-9):
            most, scores = spread, residuals
    return seen[np.argsort(np.rint(scores * 1e9), kind="mergesort")]


@kernel
def best_cut(counts: Floats, ordered: bool, prior: Prior, left: Bools) -> tuple[float, int, int]:
    """The best cut's evidence over all parts, its number of codes on the left, and of all codes.

    `left` is filled with a mask of the codes that go left.
    """
    order = code_order(counts, ordered, prior)
    if len(order) < 2:
        return -np.inf, 0, len(order)
    parts, sums = counts.shape[0], counts.shape[2]
    total, above = np.zeros((parts, sums)), np.zeros(sums)
    for code in order:
        for part in range(parts):
            for slot in range(sums):
                total[part, slot] += counts[part, code, slot]
    best, best_taken, best_turn = -np.inf, 0, 0
    # Missing numbers are tried on either side, by turning them round to the front.
    for turn in range(2 if ordered and order[-1] == MISSING else 1):
        below = np.zeros((parts, sums))
        for taken in range(1, len(order)):
            evidence, moved = 0.0, order[taken - 1 - turn]
            for part in range(parts):
                for slot in range(sums):
                    below[part, slot] += counts[part, moved, slot]
                    above[slot] = total[part, slot] - below[part, slot]
                evidence += _approximate_evidence(below[part], prior) + _approximate_evidence(
                    above, prior
                )
            if evidence > best + 1e-7:
                best, best_taken, best_turn = evidence, taken, turn
    left[:] = False
    for taken in range(best_taken):
        left[order[taken - best_turn]] = True
    return best, best_taken, len(order)


@kernel
def best_cuts(counts: Floats, ordered: Bools, prior: Prior) -> tuple[Floats, Bools]:
    """`best_cut` for each feature."""
    found, left = np.zeros((len(counts), 3)), np.zeros((len(counts), MISSING + 1), np.bool_)
    for at in range(len(counts)):
        found[at, 0], found[at, 1], found[at, 2] = best_cut(
            counts[at : at + 1], ordered[at], prior, left[at]
        )
    return found, left


@kernel
def quarters(counts: Floats, ordered: Bools, prior: Prior) -> Ints:
    """For each feature and code, which quarter of the node's rows it is in."""
    quarter = np.zeros((len(counts), MISSING + 1), np.uint8)
    for at in range(len(counts)):
        total, before = counts[at, :, : prior.weight_slots].sum(), 0.0
        for code in code_order(counts[at : at + 1], ordered[at], prior):
            weight = counts[at, code, : prior.weight_slots].sum()
            quarter[at, code] = min(
                int((before + weight / 2) / total * PAIR_BINS + 1e-9), PAIR_BINS - 1
            )
            before += weight
    return quarter


@kernel
def best_pair(
    codes: Ints,
    rows: Ints,
    slots: Ints,
    amounts: Floats,
    features: Ints,
    quarter: Ints,
    prior: Prior,
) -> tuple[float, int, int, int]:
    """The two cuts between quarters with the most evidence beyond what each has alone.

    Gives that gain, the two features, and the quarters on the left of the first one's cut.
    """
    sums = len(prior.mean)
    coarse = np.empty((len(features), len(rows)), np.uint8)
    place, amount = (
        np.empty((slots.shape[1], len(rows)), np.uint32),
        np.empty((slots.shape[1], len(rows))),
    )
    for at, row in enumerate(rows):
        for position, feature in enumerate(features):
            coarse[position, at] = quarter[feature, codes[row, feature]]
        for part in range(slots.shape[1]):
            place[part, at], amount[part, at] = slots[row, part] * PAIR_BINS**2, amounts[row, part]
    best = (0.0, 0, 0, 0)
    cells, corner = np.zeros(sums * PAIR_BINS**2), np.zeros((9, sums))
    table = cells.reshape(sums, PAIR_BINS, PAIR_BINS)
    for a in range(len(features)):
        for b in range(a):
            cells[:] = 0
            for part in range(len(place)):
                for at in range(len(rows)):
                    cells[
                        np.uint32(place[part, at] + coarse[a, at] * PAIR_BINS + coarse[b, at])
                    ] += amount[part, at]
            for i in range(1, PAIR_BINS):
                for j in range(1, PAIR_BINS):
                    gain = _interaction(table, i, j, corner, prior)
                    if gain > best[0] + 1e-7:
                        best = (gain, features[a], features[b], i)
    return best


@inlined
def _interaction(table: Floats, i: int, j: int, corner: Floats, prior: Prior) -> float:
    """`corner` is scratch for the four quadrants, the four halves and the whole."""
    for slot in range(len(table)):
        for at in range(9):
            corner[at, slot] = 0
        for x in range(PAIR_BINS):
            for y in range(PAIR_BINS):
                corner[2 * (x >= i) + (y >= j), slot] += table[slot, x, y]
        for at in range(4):
            corner[4 + at // 2, slot] += corner[at, slot]
            corner[6 + at % 2, slot] += corner[at, slot]
            corner[8, slot] += corner[at, slot]
    gain = 0.0
    for at in range(9):
        gain += _approximate_evidence(corner[at], prior) * (-1 if 4 <= at < 8 else 1)
    return gain
