"""Finds the best candidates in count tables. A candidate is a box, read off prefix sums."""

import math
from typing import Any, NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import inlined, kernel
from truerate.counting.tables import Layout
from truerate.measures.base import ELEVATED, Screen
from truerate.search.candidates import Options, Plan
from truerate.stats.likelihood import contrast, log_likelihood_ratio
from truerate.threads import spread, workers


class Bars(NamedTuple):
    """What a box must pass to be admitted. Evidence is its log-likelihood ratio − penalty."""

    base_penalty: float
    """The part of the penalty that all boxes of the scan share."""
    admit: float
    """The least evidence; −inf admits every box above the prior, with no further check."""
    needed: tuple[float, float, float]
    """The margin over their penalties by which one, two or three conditions must beat going without."""
    least_evidence: float
    """Below this, a table's most likely box is of no interest."""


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
    rate: float
    pool: float
    """The rows that a box must stand out from, which fail at `rate`."""
    base_penalty: float
    admit: float
    needed: tuple[float, float, float]
    least_evidence: float


# What the kernels record of a box, after its three options.
_FAILURES, _ROWS, _EVIDENCE, _SMOOTHED = range(3, 7)


def scan(
    plan: Plan, counts: Floats, screen: Screen, pool: Floats, bars: Bars, keep: int, peels: int
) -> tuple[Boxes, Boxes]:
    """From each table: the `keep` admitted boxes of highest smoothed rate, and the most likely.

    With `peels`, a table is scanned up to that many times, each time without the rows of the boxes
    found before, so that one table can offer several separate segments.
    """
    failures, rows = screen.pair(counts)
    rate, others = screen.background(pool)
    goal = _Goal(screen.prior, screen.total, screen.strength, rate, others, *bars)
    tables = len(plan.layout.tables)
    severe = np.zeros((tables, peels, keep, 7))
    likely = np.zeros((tables, 7))
    parts = workers(plan.candidates / 4) if 0 < goal.rate < 1 else 0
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
    """prefix[a, b, c] holds the failures and rows of all earlier cells, less the `gone` boxes."""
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
    prefix: Floats,
    options: Options,
    axes: Ints,
    goal: _Goal,
    severe: Floats,
    likely: Floats,
) -> None:
    prior, rate, starts = goal.prior, goal.rate, options.starts
    low, high, lists = options.low, options.high, options.list_penalties[axes[2]]
    # For a box with excess d that is a share f of the pool, the likelihood ratio is at most
    # d²/n · (slack + f/(1 − f)) / (p·q). That spares nearly every box its logarithms. And d²/n is
    # at most its sum over the box's bins with an excess, which spares most whole lines.
    slack = max(0.5, -math.log(rate) * rate / (1 - rate))
    variance, per_row, per_failure = rate * (1 - rate), 1 / goal.pool, -math.log(rate)
    most_evidence = likely[_EVIDENCE] if likely[_ROWS] else goal.least_evidence
    least_smoothed, weakest = prior, 0
    flat, bins = prefix.ravel(), prefix.shape[2] - 1
    slab, line, squares = np.empty(prefix[0].size), np.empty(2 * bins + 2), np.empty(bins)
    any_x, any_y, across = flat[-len(slab) :], slab[-len(line) :], np.empty(len(line))
    cheapest = options.cheapest[axes[2]]
    for x in range(starts[axes[0]], starts[axes[0] + 1]):
        _subtract(flat, high[x] * len(slab), low[x] * len(slab), slab)
        for y in range(starts[axes[1]], starts[axes[1] + 1]):
            _subtract(slab, high[y] * len(line), low[y] * len(line), line)
            shared = goal.base_penalty + options.penalties[x] + options.penalties[y]
            share = min(line[-1] * per_row, 1 - 1e-12)
            at_most = _squares(line, rate, squares) * (slack + share / (1 - share)) / variance
            if line[-2] <= 0 or at_most - shared - cheapest <= min(most_evidence, goal.admit):
                continue
            if at_most - shared - lists[2] > most_evidence:
                codes, k, n, score = _best_list(
                    line, squares[: options.values[axes[2]]], lists, rate, goal.pool
                )
                if score - shared > most_evidence:
                    most_evidence = score - shared
                    listed = (x, y, starts[axes[2]] - codes)
                    _record(likely, options, axes, listed, k, n, most_evidence, 0.0)
            for z in range(np.uint64(starts[axes[2]]), np.uint64(starts[axes[2] + 1])):
                k = line[2 * high[z]] - line[2 * low[z]]
                n = line[2 * high[z] + 1] - line[2 * low[z] + 1]
                penalty, excess, share = shared + options.penalties[z], k - n * rate, n * per_row
                top = excess * abs(excess) * (slack * (1 - share) + share)
                bottom = variance * n * (1 - share)
                may_be_likely = top > (penalty + most_evidence) * bottom
                may_be_severe = (
                    (top > (penalty + goal.admit) * bottom) | math.isinf(goal.admit)
                ) & (k + goal.strength * prior > least_smoothed * (n + goal.strength))
                if not (may_be_likely | may_be_severe) or k <= n * prior + 1e-9:
                    continue
                if may_be_severe and not math.isinf(goal.admit):
                    # Most boxes that stand out owe it to fewer conditions, which is quick to see.
                    upper, lower = 2 * high[z], 2 * low[z]
                    may_be_severe = _may_beat(
                        k, n, line[-2], line[-1], options.penalties[z] + goal.needed[0]
                    ) and (
                        axes[1] == 0
                        or _may_beat(
                            k,
                            n,
                            any_y[upper] - any_y[lower],
                            any_y[upper + 1] - any_y[lower + 1],
                            options.penalties[y] + goal.needed[0],
                        )
                    )
                    if may_be_severe and axes[0]:
                        _subtract(any_x, high[y] * len(line), low[y] * len(line), across)
                        may_be_severe = _may_beat(
                            k,
                            n,
                            across[upper] - across[lower],
                            across[upper + 1] - across[lower + 1],
                            options.penalties[x] + goal.needed[0],
                        )
                    if not (may_be_likely | may_be_severe):
                        continue
                # Far above a low rate, chi-square is loose, and the failures themselves bound it.
                at_most = k * per_failure + excess**2 * per_row / (variance * (1 - share) + 1e-300)
                if not may_be_severe and at_most - penalty <= most_evidence:
                    continue
                evidence = log_likelihood_ratio(k, n, rate, goal.pool) - penalty
                smoothed = (k + goal.strength * prior) / (n + goal.strength)
                box: Any = (x, y, np.int64(z))
                if evidence > most_evidence:
                    most_evidence = evidence
                    _record(likely, options, axes, box, k, n, evidence, smoothed)
                if may_be_severe and _admitted(prefix, options, axes, goal, box, k, n, evidence):
                    _record(severe[weakest], options, axes, box, k, n, evidence, smoothed)
                    for slot in range(len(severe)):
                        if severe[slot, _SMOOTHED] < severe[weakest, _SMOOTHED]:
                            weakest = slot
                    least_smoothed = max(prior, severe[weakest, _SMOOTHED])


@inlined
def _may_beat(
    failures: float, rows: float, all_failures: float, all_rows: float, bar: float
) -> bool:
    """False only if `contrast` is below the bar: it is at most chi-square."""
    rate = all_failures / all_rows
    excess = failures - rows * rate
    return excess * abs(excess) >= bar * rate * (1 - rate) * rows * (1 - rows / all_rows)


@inlined
def _squares(line: Floats, rate: float, out: Floats) -> float:
    """excess² / rows of each bin that has an excess, and their sum."""
    total = 0.0
    for at in range(len(out)):
        rows = line[2 * at + 3] - line[2 * at + 1]
        excess = max(0.0, line[2 * at + 2] - line[2 * at] - rows * rate)
        out[at] = excess * excess / (rows + 1e-9)
        total += out[at]
    return total


@kernel
def _best_list(
    line: Floats, squares: Floats, penalties: Floats, rate: float, pool: float
) -> tuple[int, float, float, float]:
    """The best list of the bins that stand out most: bits, failures, rows, log_likelihood_ratio less penalty."""
    best = (0, 0.0, 0.0, -np.inf)
    codes, k, n = 0, 0.0, 0.0
    for length in range(1, len(penalties)):
        at = int(squares.argmax())
        if squares[at] <= 0:
            break
        codes, squares[at] = codes | 1 << at, 0.0
        k, n = k + line[2 * at + 2] - line[2 * at], n + line[2 * at + 3] - line[2 * at + 1]
        score = log_likelihood_ratio(k, n, rate, pool) - penalties[length]
        if score > best[3]:
            best = (codes, k, n, score)
    return best


@inlined
def _subtract(values: Floats, upper: int, lower: int, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = values[np.uint64(upper + at)] - values[np.uint64(lower + at)]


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
def _admitted(
    prefix: Floats,
    options: Options,
    axes: Ints,
    goal: _Goal,
    box: tuple[int, int, int],
    failures: float,
    rows: float,
    evidence: float,
) -> bool:
    """Whether the box is significant, and fails clearly more than the rest of each parent."""
    if math.isinf(goal.admit):
        return True
    if (
        evidence < goal.admit
        or log_likelihood_ratio(failures, rows, goal.prior, goal.total) < ELEVATED
    ):
        return False
    padding = (axes[0] == 0) + 2 * (axes[1] == 0)
    for dropped in range(1, 8):
        if dropped & padding:
            continue
        penalty, count = 0.0, 0
        for axis in range(3):
            if dropped >> axis & 1:
                penalty, count = penalty + options.penalties[box[axis]], count + 1
        k = n = 0.0
        for corner in range(8):
            a = _end(options, box[0], prefix.shape[0], dropped & 1, corner & 1)
            b = _end(options, box[1], prefix.shape[1], dropped & 2, corner & 2)
            c = _end(options, box[2], prefix.shape[2], dropped & 4, corner & 4)
            sign = 1 if (corner ^ corner >> 1 ^ corner >> 2) & 1 else -1
            k, n = k + sign * prefix[a, b, c, 0], n + sign * prefix[a, b, c, 1]
        if contrast(failures, rows, k, n) < penalty + goal.needed[count - 1]:
            return False
    return True


@kernel
def _end(options: Options, option: int, boundaries: int, dropped: int, upper: int) -> int:
    if dropped:
        return boundaries - 1 if upper else 0
    return int(options.high[option] if upper else options.low[option])
