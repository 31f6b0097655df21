"""Finds the best candidates in count tables. A candidate is a box, read off prefix sums."""

import math
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel
from truerate.counting.tables import Layout
from truerate.measures.base import Screen
from truerate.segments.candidates import Options, Plan
from truerate.stats.likelihood import contrast, surprise
from truerate.threads import spread, workers


class Bars(NamedTuple):
    """What a box must pass to be admitted. Evidence is its log-likelihood ratio less its price."""

    base_price: float
    """The part of the price that all boxes of the scan share."""
    admit: float
    """The least evidence; −inf admits every box above the prior, with no further check."""
    needed: tuple[float, float, float]
    """By how much more than their prices one, two or three conditions must beat going without."""


class Boxes(NamedTuple):
    table: Ints
    options: Ints
    """Shape (boxes, 3)."""
    failures: Floats
    rows: Floats
    evidence: Floats


class _Goal(NamedTuple):
    prior: float
    total: float
    strength: float
    base_price: float
    admit: float
    needed: tuple[float, float, float]


# What the kernels record of a box, after its three options.
_FAILURES, _ROWS, _EVIDENCE, _SMOOTHED = range(3, 7)


def scan(
    plan: Plan, counts: Floats, screen: Screen, bars: Bars, keep: int = 1, peels: int = 1
) -> tuple[Boxes, Boxes]:
    """From each table: the `keep` admitted boxes of highest smoothed rate, and that of most evidence.

    With `peels`, a table is scanned up to that many times, each time without the rows of the boxes
    found before, so that one table can offer several separate segments.
    """
    failures, rows = screen.pair(counts)
    goal = _Goal(screen.prior, screen.total, screen.strength, *bars)
    tables = len(plan.layout.tables)
    severe = np.zeros((tables, peels, keep, 7))
    likely = np.zeros((tables, 7))
    parts = workers(plan.candidates / 4)
    spread(
        lambda part: _scan_tables(
            failures, rows, plan.layout, plan.options, goal, part, parts, severe, likely
        ),
        range(parts),
        plan.candidates,
    )
    return _boxes(severe.reshape(tables, -1, 7)), _boxes(likely[:, None])


def _boxes(records: Floats) -> Boxes:
    table, slot = np.nonzero(records[:, :, _ROWS])
    found = records[table, slot]
    return Boxes(table, found[:, :3].astype(np.int64), *found.T[_FAILURES:_SMOOTHED])


@kernel
def _scan_tables(
    failures: Floats,
    rows: Floats,
    layout: Layout,
    options: Options,
    goal: _Goal,
    part: int,
    parts: int,
    severe: Floats,
    likely: Floats,
) -> None:
    for table in range(part, len(layout.tables), parts):
        axes = layout.tables[table]
        cells = slice(layout.starts[table], layout.starts[table + 1])
        k, n = failures[cells], rows[cells]
        shape = (layout.bins[axes[0]], layout.bins[axes[1]], layout.bins[axes[2]])
        best_evidence = likely[table]
        for peel in range(severe.shape[1]):
            prefix = _prefix_sums(k, n, shape, options, axes, severe[table, :peel, 0])
            _scan_boxes(prefix, options, axes, goal, severe[table, peel], best_evidence)
            if severe[table, peel, 0, _ROWS] == 0:
                break
            best_evidence = np.full(7, np.inf)


@kernel
def _prefix_sums(
    k: Floats, n: Floats, shape: tuple[int, int, int], options: Options, axes: Ints, gone: Floats
) -> Floats:
    """prefix[a, b, c] holds the failures and rows of all cells before those, less the `gone` boxes."""
    prefix = np.zeros((shape[0] + 1, shape[1] + 1, shape[2] + 1, 2))
    for a in range(shape[0]):
        for b in range(shape[1]):
            start = (a * shape[1] + b) * shape[2]
            line = prefix[a + 1, b + 1]
            for c in range(shape[2]):
                line[c + 1, 0], line[c + 1, 1] = k[start + c], n[start + c]
            for box in gone:
                x = options.starts[axes[0]] + int(box[0])
                y = options.starts[axes[1]] + int(box[1])
                z = options.starts[axes[2]] + int(box[2])
                if options.low[x] <= a < options.high[x] and options.low[y] <= b < options.high[y]:
                    for c in range(options.low[z], options.high[z]):
                        line[c + 1, 0] = line[c + 1, 1] = 0.0
            failures = rows = 0.0
            left, up, both = prefix[a + 1, b], prefix[a, b + 1], prefix[a, b]
            for c in range(1, shape[2] + 1):
                failures += line[c, 0]
                rows += line[c, 1]
                line[c, 0] = failures + left[c, 0] + up[c, 0] - both[c, 0]
                line[c, 1] = rows + left[c, 1] + up[c, 1] - both[c, 1]
    return prefix


@kernel
def _scan_boxes(
    prefix: Floats, options: Options, axes: Ints, goal: _Goal, severe: Floats, likely: Floats
) -> None:
    prior, starts, low, high = goal.prior, options.starts, options.low, options.high
    # For a box with excess d that is a share f of all rows, the likelihood ratio is at most
    # d²·(slack·(1 − f) + f) / (p·q·n·(1 − f)). That spares nearly every box its logarithms.
    slack = max(0.5, -math.log(prior) * prior / (1 - prior))
    variance, per_row = prior * (1 - prior), 1 / goal.total
    most_evidence = likely[_EVIDENCE] if likely[_ROWS] else -np.inf
    least_smoothed, weakest = prior, 0
    flat = prefix.reshape(len(prefix), -1)
    width = 2 * prefix.shape[2]
    slab, line = np.empty(flat.shape[1]), np.empty(width)
    for x in range(starts[axes[0]], starts[axes[0] + 1]):
        _subtract(flat[high[x]], flat[low[x]], slab)
        for y in range(starts[axes[1]], starts[axes[1] + 1]):
            _subtract(slab[high[y] * width :], slab[low[y] * width :], line)
            if line[-2] <= 0:
                continue
            shared = goal.base_price + options.prices[x] + options.prices[y]
            for z in range(np.uint64(starts[axes[2]]), np.uint64(starts[axes[2] + 1])):
                k = line[2 * high[z]] - line[2 * low[z]]
                n = line[2 * high[z] + 1] - line[2 * low[z] + 1]
                price, excess, share = shared + options.prices[z], k - n * prior, n * per_row
                top = excess * abs(excess) * (slack * (1 - share) + share)
                bottom = variance * n * (1 - share)
                may_be_likely = top > (price + most_evidence) * bottom
                may_be_severe = (top > (price + goal.admit) * bottom) & (
                    k + goal.strength * prior > least_smoothed * (n + goal.strength)
                )
                if not (may_be_likely | may_be_severe) or excess <= 1e-9:
                    continue
                evidence = surprise(k, n, prior, goal.total) - price
                smoothed = (k + goal.strength * prior) / (n + goal.strength)
                box = (x, y, np.int64(z))
                if evidence > most_evidence:
                    most_evidence = evidence
                    _record(likely, options, axes, box, k, n, evidence, smoothed)
                if (
                    may_be_severe
                    and evidence >= goal.admit
                    and (
                        math.isinf(goal.admit)
                        or _all_needed(prefix, options, axes, goal, box, k, n)
                    )
                ):
                    _record(severe[weakest], options, axes, box, k, n, evidence, smoothed)
                    for slot in range(len(severe)):
                        if severe[slot, _SMOOTHED] < severe[weakest, _SMOOTHED]:
                            weakest = slot
                    least_smoothed = max(prior, severe[weakest, _SMOOTHED])


@kernel
def _subtract(upper: Floats, lower: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = upper[i] - lower[i]


@kernel
def _record(
    slot: Floats,
    options: Options,
    axes: Ints,
    box: tuple[int, int, int],
    failures: float,
    rows: float,
    evidence: float,
    smoothed: float,
) -> None:
    for axis in range(3):
        slot[axis] = box[axis] - options.starts[axes[axis]]
    slot[_FAILURES], slot[_ROWS] = failures, rows
    slot[_EVIDENCE], slot[_SMOOTHED] = evidence, smoothed


@kernel
def _all_needed(
    prefix: Floats,
    options: Options,
    axes: Ints,
    goal: _Goal,
    box: tuple[int, int, int],
    failures: float,
    rows: float,
) -> bool:
    """Whether the box fails clearly more than the rest of every box with fewer of its conditions."""
    padding = (axes[0] == 0) + 2 * (axes[1] == 0)
    for dropped in range(1, 8):
        if dropped & padding:
            continue
        price, count = 0.0, 0
        for axis in range(3):
            if dropped >> axis & 1:
                price, count = price + options.prices[box[axis]], count + 1
        k = n = 0.0
        for corner in range(8):
            a = _end(options, box[0], prefix.shape[0], dropped & 1, corner & 1)
            b = _end(options, box[1], prefix.shape[1], dropped & 2, corner & 2)
            c = _end(options, box[2], prefix.shape[2], dropped & 4, corner & 4)
            sign = 1 if (corner ^ corner >> 1 ^ corner >> 2) & 1 else -1
            k, n = k + sign * prefix[a, b, c, 0], n + sign * prefix[a, b, c, 1]
        if contrast(failures, rows, k, n) < price + goal.needed[count - 1]:
            return False
    return True


@kernel
def _end(options: Options, option: int, boundaries: int, dropped: int, upper: int) -> int:
    if dropped:
        return boundaries - 1 if upper else 0
    return int(options.high[option] if upper else options.low[option])
