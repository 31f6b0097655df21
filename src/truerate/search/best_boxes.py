"""Finds the best boxes of one count table, from its prefix sums.

A box takes one option (a run of bins) on each of three axes x, y and z. Its evidence is its
log-likelihood ratio against the rest of the pool (the rows that no segment has claimed), less its
penalty for multiple testing. Two kinds are sought: the likely box has the most evidence, and the
severe boxes have the highest smoothed failure rate among those that are significant and need all
their conditions. A parent of a box is the box without one or more of its conditions.

Fixing x leaves a plane of prefix sums, and fixing y too leaves a line. Both are flat arrays with
failures and rows in turn. Cheap bounds rule out most lines, and most boxes of the other lines.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel, rare_subroutine, subroutine
from truerate.measures.screen import ELEVATED
from truerate.search.box_bounds import (
    Background,
    box_bound,
    line_bound,
    may_stand_out,
    rare_failure_bound,
)
from truerate.search.candidates import Options
from truerate.stats.likelihood import contrast, log_likelihood_ratio

# A box that is kept is a record of floats: its option on each axis, and then these.
FAILURES, ROWS, EVIDENCE, SMOOTHED, RECORD_SIZE = range(3, 8)


class Criteria(NamedTuple):
    """What boxes are compared with. The last three fields are those of `scan.Bars`."""

    prior: float
    """The usual failure rate, counted on `prior_rows` rows."""
    prior_rows: float
    strength: float
    """The smoothed rate is (failures + strength · prior) / (rows + strength)."""
    background: Background
    pool_rows: float
    base_penalty: float
    admit: float
    needed: tuple[float, float, float]


class _Table(NamedTuple):
    prefix: Floats
    options: Options
    axes: Ints
    """The numbers of its three axes in `options`. Axis 0 pads a table that has fewer."""


class _Box(NamedTuple):
    options: tuple[Any, Any, Any]
    failures: float
    rows: float


@kernel
def find_best_boxes(
    prefix: Floats, options: Options, axes: Ints, criteria: Criteria, severe: Floats, likely: Floats
) -> None:
    """Fill the empty records `severe`, and replace the record `likely` if a box beats it."""
    table, starts, low, high = (
        _Table(prefix, options, axes),
        options.starts,
        options.low,
        options.high,
    )
    flat, bins = prefix.ravel(), prefix.shape[2] - 1
    plane, line, squares = np.empty(prefix[0].size), np.empty(2 * bins + 2), np.empty(bins)
    least_penalty, pair_penalty = options.least_penalty[axes[2]], options.list_penalties[axes[2], 2]
    weakest = 0
    for x in range(starts[axes[0]], starts[axes[0] + 1]):
        _subtract(flat, high[x] * len(plane), low[x] * len(plane), plane)
        for y in range(starts[axes[1]], starts[axes[1] + 1]):
            _subtract(plane, high[y] * len(line), low[y] * len(line), line)
            penalty = criteria.base_penalty + options.penalties[x] + options.penalties[y]
            at_most = line_bound(line, criteria.background, squares) - penalty
            if line[-2] <= 0 or at_most - least_penalty <= min(likely[EVIDENCE], criteria.admit):
                continue
            if at_most - pair_penalty > likely[EVIDENCE]:
                _try_lists(table, criteria, x, y, line, penalty, squares, likely)
            weakest = _try_runs(table, criteria, x, y, line, penalty, severe, weakest, likely)


@subroutine
def _subtract(values: Floats, upper: int, lower: int, out: Floats) -> None:
    """out = values[upper:] − values[lower:]. Unsigned indexes let the loop be vectorised."""
    for at in range(len(out)):
        out[at] = values[np.uint64(upper + at)] - values[np.uint64(lower + at)]


@rare_subroutine
def _try_lists(
    table: _Table,
    criteria: Criteria,
    x: int,
    y: int,
    line: Floats,
    line_penalty: float,
    squares: Floats,
    likely: Floats,
) -> None:
    """Offer as the likely box ever longer lists of the line's bins with the largest `squares`."""
    options, axis = table.options, table.axes[2]
    bits, failures, rows = 0, 0.0, 0.0
    for length in range(1, options.list_penalties.shape[1]):
        at = 0
        for other in range(options.values[axis]):
            if squares[other] > squares[at]:
                at = other
        if squares[at] <= 0:
            break
        bits, squares[at] = bits | 1 << at, 0.0
        failures = failures + line[2 * at + 2] - line[2 * at]
        rows = rows + line[2 * at + 3] - line[2 * at + 1]
        ratio = log_likelihood_ratio(failures, rows, criteria.background.rate, criteria.pool_rows)
        evidence = ratio - options.list_penalties[axis, length] - line_penalty
        if evidence > likely[EVIDENCE]:
            # A list is recorded as a negative option: minus its bits.
            box = _Box((x, y, options.starts[axis] - bits), failures, rows)
            _record(likely, table, criteria, box, evidence)


@subroutine
def _try_runs(
    table: _Table,
    criteria: Criteria,
    x: int,
    y: int,
    line: Floats,
    line_penalty: float,
    severe: Floats,
    weakest: int,
    likely: Floats,
) -> int:
    """Offer each run of the line's bins as a likely and as a severe box.

    `weakest` is the slot of `severe` that the next severe box replaces; its new value is returned.
    """
    options, axis = table.options, table.axes[2]
    prior, strength, admits_all = criteria.prior, criteria.strength, math.isinf(criteria.admit)
    most_evidence, least_smoothed = likely[EVIDENCE], max(prior, severe[weakest, SMOOTHED])
    for z in range(np.uint64(options.starts[axis]), np.uint64(options.starts[axis + 1])):
        failures = line[2 * options.high[z]] - line[2 * options.low[z]]
        rows = line[2 * options.high[z] + 1] - line[2 * options.low[z] + 1]
        penalty = line_penalty + options.penalties[z]
        top, bottom = box_bound(failures, rows, criteria.background)
        may_be_likely = top > (penalty + most_evidence) * bottom
        may_be_severe = ((top > (penalty + criteria.admit) * bottom) | admits_all) & (
            failures + strength * prior > least_smoothed * (rows + strength)
        )
        if not (may_be_likely | may_be_severe) or failures <= rows * prior + 1e-9:
            continue
        box = _Box((x, y, np.int64(z)), failures, rows)
        if may_be_severe and not admits_all:
            may_be_severe = _may_beat_parents(table, box, line, criteria.needed[0])
        if may_be_severe or (
            may_be_likely
            and rare_failure_bound(failures, rows, criteria.background) - penalty > most_evidence
        ):
            ratio = log_likelihood_ratio(
                failures, rows, criteria.background.rate, criteria.pool_rows
            )
            evidence = ratio - penalty
            if evidence > most_evidence:
                most_evidence = evidence
                _record(likely, table, criteria, box, evidence)
            if may_be_severe and (admits_all or _admitted(table, criteria, box, evidence)):
                _record(severe[weakest], table, criteria, box, evidence)
                weakest = _weakest_slot(severe, weakest)
                least_smoothed = max(prior, severe[weakest, SMOOTHED])
    return weakest


@subroutine
def _may_beat_parents(table: _Table, box: _Box, line: Floats, margin: float) -> bool:
    """A quick bound for `_admitted`: most boxes that stand out owe it to fewer conditions."""
    prefix, low, high = table.prefix, table.options.low, table.options.high
    penalties, (x, y, z) = table.options.penalties, box.options
    if not may_stand_out(box.failures, box.rows, line[-2], line[-1], penalties[z] + margin):
        return False
    if table.axes[1]:
        failures, rows = _between(prefix[high[x], -1], prefix[low[x], -1], low[z], high[z])
        if not may_stand_out(box.failures, box.rows, failures, rows, penalties[y] + margin):
            return False
    if table.axes[0]:
        failures, rows = _between(prefix[-1, high[y]], prefix[-1, low[y]], low[z], high[z])
        return may_stand_out(box.failures, box.rows, failures, rows, penalties[x] + margin)
    return True


@subroutine
def _between(upper: Floats, lower: Floats, low: int, high: int) -> tuple[float, float]:
    """The failures and rows between two lines of prefix sums, in the bins from `low` to `high`."""
    return (
        (upper[high, 0] - lower[high, 0]) - (upper[low, 0] - lower[low, 0]),
        (upper[high, 1] - lower[high, 1]) - (upper[low, 1] - lower[low, 1]),
    )


@rare_subroutine
def _admitted(table: _Table, criteria: Criteria, box: _Box, evidence: float) -> bool:
    """Whether the box is significant, and fails clearly more than the rest of each parent."""
    if (
        evidence < criteria.admit
        or log_likelihood_ratio(box.failures, box.rows, criteria.prior, criteria.prior_rows)
        < ELEVATED
    ):
        return False
    padding = (table.axes[0] == 0) + 2 * (table.axes[1] == 0)
    for dropped in range(1, 8):  # a bit for each axis whose condition the parent lacks
        if dropped & padding:
            continue
        penalty, count = 0.0, 0
        for axis in range(3):
            if dropped >> axis & 1:
                penalty, count = penalty + table.options.penalties[box.options[axis]], count + 1
        failures, rows = _parent_sums(table, box, dropped)
        if contrast(box.failures, box.rows, failures, rows) < penalty + criteria.needed[count - 1]:
            return False
    return True


@subroutine
def _parent_sums(table: _Table, box: _Box, dropped: int) -> tuple[float, float]:
    """A parent's failures and rows, by inclusion and exclusion over its eight corners."""
    prefix, low, high, (x, y, z) = table.prefix, table.options.low, table.options.high, box.options
    x_ends = (0, prefix.shape[0] - 1) if dropped & 1 else (np.int64(low[x]), np.int64(high[x]))
    y_ends = (0, prefix.shape[1] - 1) if dropped & 2 else (np.int64(low[y]), np.int64(high[y]))
    z_ends = (0, prefix.shape[2] - 1) if dropped & 4 else (np.int64(low[z]), np.int64(high[z]))
    failures = rows = 0.0
    for corner in range(8):
        a, b, c = x_ends[corner & 1], y_ends[corner >> 1 & 1], z_ends[corner >> 2]
        sign = 1 if (corner ^ corner >> 1 ^ corner >> 2) & 1 else -1
        failures, rows = failures + sign * prefix[a, b, c, 0], rows + sign * prefix[a, b, c, 1]
    return failures, rows


@rare_subroutine
def _record(slot: Floats, table: _Table, criteria: Criteria, box: _Box, evidence: float) -> None:
    for axis in range(3):
        slot[axis] = box.options[axis] - table.options.starts[table.axes[axis]]
    slot[FAILURES], slot[ROWS], slot[EVIDENCE] = box.failures, box.rows, evidence
    slot[SMOOTHED] = (box.failures + criteria.strength * criteria.prior) / (
        box.rows + criteria.strength
    )


@rare_subroutine
def _weakest_slot(severe: Floats, weakest: int) -> int:
    """The slot with the lowest smoothed rate; in a tie, `weakest` stays."""
    for slot in range(len(severe)):
        if severe[slot, SMOOTHED] < severe[weakest, SMOOTHED]:
            weakest = slot
    return weakest
