"""Finds a small share of a column's rows that multiplied, which a distance hardly shows.

`counts` and `present` are as in `columns`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Bools, Floats, Ints
from truerate.features.feature import Bins, Feature
from truerate.features.readings import TIME_KINDS
from truerate.stats.binomial import fisher_tail

_FOLD = 2
"""A share has multiplied if it is this many times the other table's."""
_LEAST_SHARE = 0.01
"""As a fraction of `min_shift`: below it, a share is too small to matter however it grew."""
_REACH = 1.5
"""A value is far out if it is this many times as far from the median as the other table's tail.
A shift or stretch of the whole column that gets there has a large distance anyway."""
_SHRINK_FACTORS = (2, 5, 50)
"""A value is also far out if it is this many times as near to zero. A harmless shift brings at
most `min_shift` / factor of the rows there, so a larger share is asked for."""


@dataclass(frozen=True)
class Multiplied:
    """The codes from `low` to `high` − 1, with a p-value corrected for all that were tried."""

    low: int
    high: int
    p_value: float


@dataclass(frozen=True)
class _Candidates:
    """Ranges of codes: their `rows` in table `side`, and the other table's that they must beat."""

    side: int
    low: Ints
    high: Ints
    rows: Floats
    other_rows: Floats
    least_share: float


def multiplied(feature: Feature, counts: Floats, min_shift: float) -> Multiplied | None:
    """The value or tail whose share most surely doubled or halved, by Fisher's test."""
    sizes, present = counts.sum(axis=1), counts[:, :-1]
    least = _LEAST_SHARE * min_shift
    codes = np.arange(feature.size) if feature.listable else _spikes(present, sizes)
    # Picking values by their rows in both tables together is no evidence of a change.
    codes = codes[present[:, codes].sum(axis=0) >= max(2, least * sizes.min())]
    families = [
        [
            _Candidates(
                side, codes, codes + 1, present[side, codes], present[1 - side, codes], least
            )
            for side in (0, 1)
        ]
    ]
    if isinstance(feature, Bins) and not feature.listable and present.sum(axis=1).all():
        families.append(
            [*_tails(feature, present, 0, min_shift), *_tails(feature, present, 1, min_shift)]
        )
    found = []
    for family in families:
        tests = len(families) * sum(len(candidates.low) for candidates in family)
        for candidates in family:
            size, other_size = sizes[candidates.side], sizes[1 - candidates.side]
            rows, other_rows = candidates.rows, candidates.other_rows
            for at in np.flatnonzero(
                _has_multiplied(rows / size, other_rows / other_size, candidates.least_share)
            ):
                p_value = fisher_tail(rows[at], size, rows[at] + other_rows[at], sizes.sum())
                span = int(candidates.low[at]), int(candidates.high[at])
                found.append((min(1.0, tests * p_value), -rows[at] / size, span))
    if not found:
        return None
    p_value, _, span = min(found)
    return Multiplied(*span, p_value)


def _has_multiplied(share: Floats, other_share: Floats, least_share: float) -> Bools:
    return np.asarray((share >= _FOLD * other_share) & (share > least_share))


def gaps_multiplied(missing: Floats, min_shift: float) -> bool:
    """Whether the share of rows without a value, or with one, doubled or halved."""
    shares = np.array([missing, 1 - missing])
    return bool(_has_multiplied(shares, shares[:, ::-1], _LEAST_SHARE * min_shift).any())


def _spikes(present: Floats, sizes: Floats) -> Ints:
    """The bins of a quantity that stand out as one common value, such as 0 or 999 for "unknown"."""
    rows, padded = present.sum(axis=0), np.pad(present, ((0, 0), (2, 2)))
    beside = np.maximum(padded[:, 1:-3].sum(axis=0), padded[:, 3:-1].sum(axis=0))
    around = padded[:, :-4] + padded[:, 1:-3] + padded[:, 3:-1] + padded[:, 4:]
    shares = around / sizes[:, None]
    # Where the edge of the column has moved, a bin that is merely wide changes with its neighbours.
    moved = _has_multiplied(shares, shares[::-1], 0).any(axis=0)
    return np.flatnonzero(rows > _FOLD * np.where(moved, around.sum(axis=0), beside))


def _tails(feature: Bins, present: Floats, side: int, min_shift: float) -> Iterator[_Candidates]:
    """The rows of table `side` that lie far beyond the other table's tails, or far nearer to zero.

    The other table's tails are its 0, 1, 3, 7, … outermost rows.
    """
    values, size = feature.values.to_numpy().clip(-1e300, 1e300), feature.size
    for sign in (1, -1):
        # Both ends are handled as the lower one.
        ascending = sign * values[::sign]
        below = np.pad(present[:, ::sign].cumsum(axis=1), ((0, 0), (1, 0)))
        other = below[1 - side]
        median = ascending[np.searchsorted(other[1:], other[-1] / 2)]
        edges = _tail_edges(other, 0)
        limits = median - _REACH * (median - ascending[edges])
        tails = [(0, edges, limits, _LEAST_SHARE * min_shift)]
        if feature.kind not in TIME_KINDS:
            positive = int(np.searchsorted(ascending, 0, side="right"))
            edges = _tail_edges(other, positive)
            tails += [
                (positive, edges, ascending[edges] / factor, min_shift / factor)
                for factor in _SHRINK_FACTORS
            ]
        for start, edges, limits, least_share in tails:
            ends = np.searchsorted(ascending, limits)
            starts = np.full(len(ends), start)
            low, high = (starts, ends) if sign == 1 else (size - ends, size - starts)
            rows = below[side, ends] - below[side, start]
            yield _Candidates(side, low, high, rows, other[edges] - other[start], least_share)


def _tail_edges(below: Floats, start: int) -> Ints:
    """The last codes with at most 0, 1, 3, 7, … rows from `start` up to them, to an eighth of all.

    `below` holds the rows below each code, and then all rows.
    """
    rows = below[-1] - below[start]
    if not rows:
        return np.zeros(0, np.int64)
    outermost = 2.0 ** np.arange(max(1, int(np.log2(rows)) - 2)) - 1
    return np.unique(np.searchsorted(below, below[start] + outermost, side="right") - 1)
