"""Dense count tables (contingency tables) over up to three features at once.

A feature's values are numbered by codes, and a cell holds sums over its rows, such as the failures.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel
from truerate.counting.batch import Batch, Rows, positions
from truerate.counting.covers import Cover, count_cover, one_each, shared
from truerate.threads import spread, workers

_AT_ONCE = 1 << 20
"""Rows that are binned at a time, which bounds the memory of their copy."""
_WORTH_SHARING = 120_000
"""From this many rows on, tables are counted as margins of joint ones (see `covers.py`). Adding up
margins takes a fixed time, which fewer rows do not repay."""


class Layout(NamedTuple):
    """Many tables in one flat array, in a form that kernels can take.

    An axis is a feature with its codes merged into bins. Axis 0 has one bin, and pads a table of
    fewer than three axes. The last axis of a table varies fastest.
    """

    features: Ints
    bins: Ints
    """With `features`, for each axis: its feature and its number of bins."""
    lookups: Ints
    """Every axis's map from code to bin, end to end."""
    lookup_starts: Ints
    tables: Ints
    """Shape (tables, 3): the axes of each, in rising order. All have the same number."""
    starts: Ints
    """Where each table begins, and where the last ends."""

    @classmethod
    def of(cls, axes: Sequence[tuple[int, Ints]], tables: Ints) -> "Layout":
        """`axes` holds (feature, lookup) pairs, which `tables` numbers from 1."""
        lookups = [np.zeros(1, np.uint32), *(lookup for _, lookup in axes)]
        bins = np.array([int(lookup[-1]) + 1 for lookup in lookups])
        return cls(
            np.array([0, *(feature for feature, _ in axes)]),
            bins,
            np.concatenate(lookups).astype(np.uint32),
            offsets([len(lookup) for lookup in lookups]),
            np.ascontiguousarray(tables, np.int64),
            offsets(bins[tables].prod(axis=1)),
        )


def offsets(sizes: Sequence[int] | Ints) -> Ints:
    """Where each of these sizes begins when laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


@dataclass(frozen=True)
class Tables:
    """Asks for the first `sums` sums in every cell. The answer has shape (sums, cells)."""

    layout: Layout
    rows: Rows
    sums: int

    def count(self, batch: Batch) -> Floats:
        selected = batch.bits(self.rows)
        counts = np.zeros((self.sums, self.layout.starts[-1]))
        for index in range(self.sums):
            adding, amounts = batch.sums[index]
            if (
                index
                and amounts is None is batch.sums[0].amounts
                and np.array_equal(adding, batch.sums[0].adding)
            ):
                # The same rows add 1 to this sum as to the first, so its tables are the same.
                counts[index] = counts[0]
                continue
            rows = positions(selected & adding)
            if amounts is None:
                whole = np.zeros(counts.shape[1], np.uint32)
                self._fill(batch, rows, None, whole)
                counts[index] = whole
            else:
                self._fill(batch, rows, amounts, counts[index])
        return counts

    def _fill(self, batch: Batch, rows: Ints, amounts: Floats | None, out: Floats | Ints) -> None:
        """Add these rows, or their amounts, to every table in `out`."""
        layout = self.layout._replace(features=batch.features[self.layout.features])
        for start in range(0, len(rows), _AT_ONCE):
            chunk = rows[start : start + _AT_ONCE]
            weights = None if amounts is None else amounts[chunk]
            if layout.tables[0, 1]:
                self._joint(layout, batch.codes, chunk, weights, out)
            else:
                _in_parts(
                    len(chunk) * len(layout.tables),
                    partial(_count_each, batch.codes, chunk, weights, layout, out),
                )

    def _joint(
        self, layout: Layout, codes: Ints, rows: Ints, weights: Floats | None, out: Floats | Ints
    ) -> None:
        """As `_fill`, for tables of two or three axes."""
        binned = np.zeros((len(layout.bins), len(rows)), codes.dtype)
        _in_parts(binned.size, partial(_look_up, codes, rows, layout, binned))
        cover = self._shared if len(rows) >= _WORTH_SHARING else one_each(layout.tables)
        steps = len(rows) * len(cover.joint) / 3
        _in_parts(
            steps, partial(count_cover, binned, weights, layout.bins, layout.starts, cover, out)
        )

    @cached_property
    def _shared(self) -> Cover:
        return shared(self.layout.tables, self.layout.bins)


def _in_parts(steps: float, work: Callable[[int, int], None]) -> None:
    """Call work(part, parts) on as many threads as a job of this many steps is worth."""
    parts = workers(steps)
    spread(lambda part: work(part, parts), range(parts), steps)


@kernel
def _count_each(
    codes: Ints,
    rows: Ints,
    weights: Floats | None,
    layout: Layout,
    out: Floats | Ints,
    part: int,
    parts: int,
) -> None:
    """Add the rows to tables of one axis. This thread takes every `parts`-th, from `part`."""
    for table in range(part, len(layout.tables), parts):
        axis, counts = layout.tables[table, 2], out[layout.starts[table] :]
        column, lookup = codes[layout.features[axis]], layout.lookups[layout.lookup_starts[axis] :]
        for i in range(len(rows)):
            counts[lookup[column[rows[i]]]] += 1 if weights is None else weights[i]


@kernel
def _look_up(codes: Ints, rows: Ints, layout: Layout, binned: Ints, part: int, parts: int) -> None:
    """Write each row's bin on each axis into `binned`, of shape (axes, rows)."""
    for axis in range(1 + part, len(binned), parts):
        column, lookup = codes[layout.features[axis]], layout.lookups[layout.lookup_starts[axis] :]
        out = binned[axis]
        for i in range(len(rows)):
            out[i] = lookup[column[rows[i]]]
