"""Counts several tables at once, as the margins of one table over up to four axes.

Adding a row to a table costs about the same as long as the table stays in the cache, and a table
over four axes holds four over three.
"""

import math
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.compiled import kernel

_AXES, _MOST_CELLS, _BLOCK = 4, 24_000, 2048


class Cover(NamedTuple):
    joint: Ints
    """Shape (joint tables, 4): the axes of each, padded at the front with axis 0."""
    starts: Ints
    """Where each one's `members` begin, and where the last one's end."""
    members: Ints
    strides: Ints
    """Shape (members, 4): its step along each of the joint table's axes; 0 for one summed out."""


def one_each(tables: Ints) -> Cover:
    """For few rows, where adding up margins would cost more than it saves."""
    places = np.arange(len(tables) + 1)
    return Cover(
        np.pad(tables, ((0, 0), (1, 0))), places, places[:-1].copy(), np.zeros((0, _AXES), np.int64)
    )


def shared(tables: Ints, bins: Ints) -> Cover:
    """Greedy: the largest table that is left takes in the axes that bring the most others."""
    sizes = bins.tolist()
    own_axes = [tuple(axis for axis in own if axis) for own in tables.tolist()]
    left, depth = {own: at for at, own in enumerate(own_axes)}, len(own_axes[0])
    waiting = np.zeros((len(sizes),) * depth, np.int8)
    for order in permutations(range(depth)):
        waiting[tuple(tables[:, -depth:].T[list(order)])] = 1
    joint, starts, members, strides = [], [0], [], []
    for first in np.argsort(-bins[tables].prod(axis=1), kind="stable").tolist():
        if own_axes[first] not in left:
            continue
        axes = list(own_axes[first])
        while len(axes) < _AXES:
            gains = sum(waiting[own] for own in combinations(axes, depth - 1))
            gains = gains * (bins <= _MOST_CELLS / math.prod(sizes[axis] for axis in axes))
            gains[axes] = 0
            if not gains[best := int(gains.argmax())]:
                break
            axes = sorted([*axes, best])
        joint.append([0] * (_AXES - len(axes)) + axes)
        for own in filter(left.__contains__, combinations(axes, depth)):
            members.append(left.pop(own))
            steps = {
                axis: math.prod(sizes[later] for later in own[at + 1 :])
                for at, axis in enumerate(own)
            }
            strides.append([steps.get(axis, 0) for axis in joint[-1]])
            for order in permutations(own):
                waiting[order] = 0
        starts.append(len(members))
    return Cover(*(np.array(own, np.int64) for own in (joint, starts, members, strides)))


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
    """Add each row, or its amount, to its cell of every table. `binned` has shape (axes, rows)."""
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
                own = amounts[start:end]
                for i in range(end - start):
                    counts[cell[i]] += own[i]
        for member in range(first, last if last - first > 1 else first):
            margin = out[starts[cover.members[member]] :]
            _add_margin(counts, bins[a], bins[b], bins[c], bins[d], cover.strides[member], margin)


@kernel
def _cells(a: Ints, b: Ints, c: Ints, d: Ints, in_b: int, in_c: int, in_d: int, out: Ints) -> None:
    step_c = np.uint32(in_d)
    step_b = np.uint32(in_c * in_d)
    step_a = np.uint32(in_b * in_c * in_d)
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
    in_a: int,
    in_b: int,
    in_c: int,
    in_d: int,
    strides: Ints,
    out: Floats | Ints,
) -> None:
    source = 0
    for a in range(in_a):
        for b in range(in_b):
            for c in range(in_c):
                start = a * strides[0] + b * strides[1] + c * strides[2]
                for d in range(in_d):
                    out[np.uint64(start + d * strides[3])] += joint[np.uint64(source + d)]
                source += in_d
