"""Scans every count table of a plan for its best boxes, on several threads.

A count table holds failures and rows by the bins of up to three features. A box is one run of bins
on each axis, and so a candidate segment. Its evidence is its log-likelihood ratio against the other
rows of the pool (the rows that no segment has claimed), less its penalty for multiple testing.
This file turns each table into prefix sums; `best_boxes.py` searches those.
"""

from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel
from truerate.counting.tables import Layout
from truerate.measures.screen import Screen
from truerate.search.best_boxes import (
    EVIDENCE,
    FAILURES,
    RECORD_SIZE,
    ROWS,
    SMOOTHED,
    Criteria,
    find_best_boxes,
)
from truerate.search.box_bounds import Background
from truerate.search.candidates import Options, Plan
from truerate.threads import spread, workers


class Bars(NamedTuple):
    """The thresholds of a scan, all in units of log-likelihood."""

    base_penalty: float
    """The part of the penalty that all boxes of the scan share."""
    admit: float
    """The least evidence of a severe box; −inf admits every box above the prior, unchecked."""
    needed: tuple[float, float, float]
    """For one, two and three of a severe box's conditions: by how much their gain in
    log-likelihood over the box without them must exceed their penalties."""
    least_evidence: float
    """A table's most likely box is reported only if it has more evidence than this."""


class Boxes(NamedTuple):
    """The boxes that a scan found, one entry each in every array."""

    table: Ints
    options: Ints
    """Shape (boxes, 3): the condition on each axis, as `Axis.condition` takes it."""
    failures: Floats
    rows: Floats
    evidence: Floats


def scan(
    plan: Plan, counts: Floats, screen: Screen, pool: Floats, bars: Bars, keep: int, peels: int
) -> tuple[Boxes, Boxes]:
    """The severe and the likely boxes of every table.

    A table's severe boxes are the `keep` of highest smoothed rate among those that pass `bars`.
    Its likely box is the one with the most evidence. The `screen` says which of the sums in
    `counts` and `pool` stand for failures and rows.

    A table is scanned up to `peels` times, each time without the rows of the severe boxes found
    before, so that one table can offer several separate segments.
    """
    failures, rows = screen.pair(counts)
    rate, pool_rows = screen.background(pool)
    tables = len(plan.layout.tables)
    severe = np.zeros((tables, peels, keep, RECORD_SIZE))
    likely = np.zeros((tables, RECORD_SIZE))
    likely[:, EVIDENCE] = bars.least_evidence
    if 0 < rate < 1:
        background = Background.of(rate, pool_rows)
        criteria = Criteria(
            screen.prior, screen.total, screen.strength, background, pool_rows, *bars[:3]
        )
        # Most candidates are ruled out unvisited, so each counts as a quarter of a step.
        parts = workers(plan.candidates / 4)
        spread(
            lambda part: _scan_tables(
                failures, rows, plan.layout, plan.options, criteria, part, parts, severe, likely
            ),
            range(parts),
            plan.candidates,
        )
    return _boxes(severe.reshape(tables, -1, RECORD_SIZE)), _boxes(likely[:, None])


def _boxes(records: Floats) -> Boxes:
    """The filled records of an array of shape (tables, slots, RECORD_SIZE)."""
    table, slot = np.nonzero(records[:, :, ROWS])
    found = records[table, slot]
    return Boxes(table, found[:, :FAILURES].astype(np.int64), *found.T[FAILURES:SMOOTHED])


@kernel
def _scan_tables(
    failures: Floats,
    rows: Floats,
    layout: Layout,
    options: Options,
    criteria: Criteria,
    part: int,
    parts: int,
    severe: Floats,
    likely: Floats,
) -> None:
    """Fill `severe` and `likely` for one thread's tables: `part`, `part + parts`, and so on."""
    for table in range(part, len(layout.tables), parts):
        axes = layout.tables[table]
        cells = slice(layout.starts[table], layout.starts[table + 1])
        shape = (layout.bins[axes[0]], layout.bins[axes[1]], layout.bins[axes[2]])
        most_likely = likely[table]
        for peel in range(severe.shape[1]):
            peeled = severe[table, :peel, 0]
            prefix = _prefix_sums(failures[cells], rows[cells], shape, options, axes, peeled)
            find_best_boxes(prefix, options, axes, criteria, severe[table, peel], most_likely)
            if severe[table, peel, 0, ROWS] == 0:
                break
            # Only the whole table has a likely box: later peels get a record that none can beat.
            most_likely = np.full(RECORD_SIZE, np.inf)


@kernel
def _prefix_sums(
    cell_failures: Floats,
    cell_rows: Floats,
    shape: tuple[int, int, int],
    options: Options,
    axes: Ints,
    peeled: Floats,
) -> Floats:
    """prefix[a, b, c] is (failures, rows) summed over the cells [:a, :b, :c].

    Cells inside the `peeled` boxes, which are records as in `best_boxes.py`, count as empty.
    """
    prefix = np.zeros((shape[0] + 1, shape[1] + 1, shape[2] + 1, 2))
    for a in range(shape[0]):
        for b in range(shape[1]):
            start = (a * shape[1] + b) * shape[2]
            line = prefix[a + 1, b + 1]
            for c in range(shape[2]):
                line[c + 1, 0], line[c + 1, 1] = cell_failures[start + c], cell_rows[start + c]
            for box in peeled:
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
