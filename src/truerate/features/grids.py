"""Merges an ordered feature's fine bins into a few, at round cuts."""

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.features.cuts import tail_weighted


def round_grid(rows: Floats, roundness: Ints, bins: int) -> Ints:
    """The boundaries of at most this many bins: the roundest cut near each even step."""
    size = len(rows)
    if size <= bins:
        return np.arange(size + 1)
    place = tail_weighted(np.cumsum(rows)[:-1] / rows.sum()) * bins
    step = np.rint(place).clip(1, bins - 1)
    distance = np.abs(place - step)
    # The factors sort by step, then by nearness, then by roundness, in one key.
    # A cut far out in a tail serves only if its step has no other, however round it is.
    order = np.argsort(step * 1e6 + (distance > 0.5) * 1e5 + roundness + distance / 2)
    firsts = np.flatnonzero(np.diff(step[order], prepend=0))
    return np.concatenate([[0], order[firsts] + 1, [size]])
