"""Counts several tables at once, as the margins of one joint table over up to four axes.

Adding a row to a table costs about the same as long as the table stays in the processor's cache,
and a table over four axes has four three-way margins. A cover is a set of joint tables such that
each wanted table is a margin, or member, of one of them. An axis is a feature in bins; axis 0 has
one bin, and pads a table that has fewer axes.
"""

import math
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel

_AXES = 4
_MOST_CELLS = 24_000
"""Cells in a shared joint table: at most 192 kB, so that it stays in the cache."""
_BLOCK = 2048
"""Rows whose cell numbers are computed at a time, in a loop that can be vectorised."""


class Cover(NamedTuple):
    joint: Ints
    """Shape (joint tables, 4): the axes of each, padded at the front with axis 0."""
    starts: Ints
    """Where each one's `members` begin, and where the last one's end."""
    members: Ints
    """The numbers of the wanted tables, grouped by joint table."""
    strides: Ints
    """Shape (members, 4): its step along each of the joint table's axes; 0 for one summed out."""


def one_each(tables: Ints) -> Cover:
    """Each table as its own joint table: for few rows, margins cost more than they save."""
    places = np.arange(len(tables) + 1)
    return Cover(
        np.pad(tables, ((0, 0), (1, 0))), places, places[:-1].copy(), np.zeros((0, _AXES), np.int64)
    )


def shared(tables: Ints, bins: Ints) -> Cover:
    """A greedy cover: the largest table left takes in the axes that cover the most others."""
    sizes = bins.tolist()
    table_axes = [tuple(axis for axis in table if axis) for table in tables.tolist()]
    left, depth = {table: at for at, table in enumerate(table_axes)}, len(table_axes[0])
    # 1 at every ordering of the axes of each table that is not covered yet.
    waiting = np.zeros((len(sizes),) * depth, np.int8)
    for order in permutations(range(depth)):
        waiting[tuple(tables[:, -depth:].T[list(order)])] = 1
    joint, starts, members, strides = [], [0], [], []
    for first in np.argsort(-bins[tables].prod(axis=1), kind="stable").tolist():
        if table_axes[first] not in left:
            continue
        axes = list(table_axes[first])
        while len(axes) < _AXES:
            gains = sum(waiting[others] for others in combinations(axes, depth - 1))
            gains = gains * (bins <= _MOST_CELLS / math.prod(sizes[axis] for axis in axes))
            gains[axes] = 0
            if not gains[best := int(gains.argmax())]:
                break
            axes = sorted([*axes, best])
        joint.append([0] * (_AXES - len(axes)) + axes)
        for member in filter(left.__contains__, combinations(axes, depth)):
            members.append(left.pop(member))
            steps = {
                axis: math.prod(sizes[later] for later in member[at + 1 :])
                for at, axis in enumerate(member)
            }
            strides.append([steps.get(axis, 0) for axis in joint[-1]])
            for order in permutations(member):
                waiting[order] = 0
        starts.append(len(members))
    return Cover(*(np.array(field, np.int64) for field in (joint, starts, members, strides)))


@kernel
def count_cover(
    binned: Ints,
    amounts: Floats | None,
    bins: Ints,
    starts: Ints,
    cover: Cover,
    out: Floats | Ints,
    part: int,
    parts: int,
) -> None:
    """Add each row, or its amount, to its cell of every table.

    `binned` has shape (axes, rows), and table t begins at `out[starts[t]]`. Of `parts` threads,
    this is number `part`, and takes every `parts`-th joint table.
    """
    scratch, cell = np.empty(_MOST_CELLS, out.dtype), np.empty(_BLOCK, np.uint32)
    for at in range(part, len(cover.joint), parts):
        a, b, c, d = cover.joint[at]
        first, last = cover.starts[at], cover.starts[at + 1]
        counts: Any = out[starts[cover.members[first]] :]
        if last - first > 1:
            counts = scratch[: bins[a] * bins[b] * bins[c] * bins[d]]
            for i in range(len(counts)):
                counts[i] = 0
        for start in range(0, binned.shape[1], _BLOCK):
            end = min(start + _BLOCK, binned.shape[1])
            _cells(
                binned[a, start:end],
                binned[b, start:end],
                binned[c, start:end],
                binned[d, start:end],
                bins[b],
                bins[c],
                bins[d],
                cell,
            )
            if amounts is None:
                for i in range(end - start):
                    counts[cell[i]] += 1
            else:
                block = amounts[start:end]
                for i in range(end - start):
                    counts[cell[i]] += block[i]
        for member in range(first, last if last - first > 1 else first):
            margin = out[starts[cover.members[member]] :]
            _add_margin(counts, bins[a], bins[b], bins[c], bins[d], cover.strides[member], margin)


@kernel
def _cells(
    a: Ints, b: Ints, c: Ints, d: Ints, bins_b: int, bins_c: int, bins_d: int, out: Ints
) -> None:
    """Each row's cell in a joint table, from its bins on the four axes."""
    step_c = np.uint32(bins_d)
    step_b = np.uint32(bins_c * bins_d)
    step_a = np.uint32(bins_b * bins_c * bins_d)
    for i in range(len(a)):
        out[i] = (
            np.uint32(a[i]) * step_a
            + np.uint32(b[i]) * step_b
            + np.uint32(c[i]) * step_c
            + np.uint32(d[i])
        )


@kernel
def _add_margin(
    joint: Floats | Ints,
    bins_a: int,
    bins_b: int,
    bins_c: int,
    bins_d: int,
    strides: Ints,
    out: Floats | Ints,
) -> None:
    """Add a joint table to one member, summing over the axes whose stride is 0."""
    source = 0
    for a in range(bins_a):
        for b in range(bins_b):
            for c in range(bins_c):
                start = a * strides[0] + b * strides[1] + c * strides[2]
                for d in range(bins_d):
                    out[np.uint64(start + d * strides[3])] += joint[np.uint64(source + d)]
                source += bins_d
