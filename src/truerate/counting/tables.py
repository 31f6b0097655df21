"""Dense count tables over up to three features at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel
from truerate.counting.batch import Batch, Rows, positions
from truerate.threads import spread, workers

# Long enough to pay for bringing a table into the cache, short enough that the block stays there.
_BLOCK = 8192


class Layout(NamedTuple):
    """Many tables in one flat array, in a form that kernels can take.

    An axis is a feature with its codes merged into bins. Axis 0 has one bin, and pads a table of
    fewer than three axes. The last axis of a table varies fastest.
    """

    features: Ints
    bins: Ints
    lookups: Ints
    """Every axis's map from code to bin, end to end."""
    lookup_starts: Ints
    tables: Ints
    """Shape (tables, 3): the axes of each."""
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
            rows = positions(selected & adding)
            if amounts is None:
                whole = np.zeros(counts.shape[1], np.uint32)
                self._fill(batch, rows, None, whole)
                counts[index] = whole
            else:
                self._fill(batch, rows, amounts, counts[index])
        return counts

    def _fill(self, batch: Batch, rows: Ints, weights: Floats | None, out: Floats | Ints) -> None:
        layout = self.layout._replace(features=batch.features[self.layout.features])
        tables = len(layout.tables)
        steps = len(rows) * tables / 3
        parts = workers(steps)
        spread(
            lambda part: _count(
                batch.codes,
                rows,
                weights,
                layout,
                tables * part // parts,
                tables * (part + 1) // parts,
                out,
            ),
            range(parts),
            steps,
        )


@kernel
def _count(
    codes: Ints,
    rows: Ints,
    weights: Floats | None,
    layout: Layout,
    first: int,
    last: int,
    out: Floats | Ints,
) -> None:
    """Add each row (or its weight) to its cell in tables `first` to `last`, a block at a time."""
    size = min(_BLOCK, len(rows))
    binned = np.empty((len(layout.bins), size), codes.dtype)
    binned[0] = 0
    binned_at = np.full(len(layout.bins), -1)
    pair, cell = np.empty(size, np.uint32), np.empty(size, np.uint32)
    amounts = np.empty(size)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        if weights is not None:
            for i in range(len(block)):
                amounts[i] = weights[block[i]]
        paired = (-1, -1)
        for table in range(first, last):
            a, b, c = layout.tables[table]
            counts = out[layout.starts[table] :]
            if b == 0 and weights is None:
                lookup = layout.lookups[layout.lookup_starts[c] :]
                _count_one(codes[layout.features[c]], block, lookup, counts)
                continue
            for axis in layout.tables[table]:
                if axis and binned_at[axis] != start:
                    lookup = layout.lookups[layout.lookup_starts[axis] :]
                    _look_up(codes[layout.features[axis]], block, lookup, binned[axis])
                    binned_at[axis] = start
            if paired != (a, b):
                paired = (a, b)
                _combine(binned[a], layout.bins[b], binned[b], pair)
            _combine(pair, layout.bins[c], binned[c], cell)
            if weights is None:
                for i in range(len(block)):
                    counts[cell[i]] += 1
            else:
                for i in range(len(block)):
                    counts[cell[i]] += amounts[i]


@kernel
def _count_one(codes: Ints, rows: Ints, lookup: Ints, counts: Floats | Ints) -> None:
    for row in rows:
        counts[lookup[codes[row]]] += 1


@kernel
def _look_up(codes: Ints, rows: Ints, lookup: Ints, out: Ints) -> None:
    for i in range(len(rows)):
        out[i] = lookup[codes[rows[i]]]


@kernel
def _combine(major: Ints, stride: int, minor: Ints, out: Ints) -> None:
    for i in range(len(out)):
        out[i] = np.uint32(major[i]) * np.uint32(stride) + np.uint32(minor[i])
