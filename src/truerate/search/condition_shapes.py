"""Gives one condition its best shape: the range or list of a feature's values that fits best.

The input is the failures and rows of each code (numbered value) of the feature, among the rows that
meet the rule's other conditions. A shape is written as spans, half-open runs of codes. Its score is
its contrast (the log-likelihood ratio of its rows against the others) less its penalty for multiple
tests.

The search starts from an anchor, the condition as the scan proposed it, and takes in further rows
only if they do not fail significantly less than the anchor's. So a segment with an even rate is
recovered whole, and a severe one is not diluted.
"""

import math

import numpy as np

from truerate.arrays import Floats
from truerate.compiled import kernel
from truerate.features.feature import Spans, spans_of
from truerate.search.penalties import MAX_LISTED, FeaturePenalties
from truerate.stats.likelihood import contrast

_MAX_MOVES = 12
"""A limit on time: how often an end of a range is moved, the two ends in turn."""


def best_shape(
    penalties: FeaturePenalties, anchor: Spans, failures: Floats, rows: Floats, tolerance: float
) -> tuple[Spans, float]:
    """The best spans and their score. `tolerance` is the contrast that counts as significant."""
    feature, totals = penalties.feature, (float(failures.sum()), float(rows.sum()))

    def score(spans: Spans) -> float:
        return contrast(*_within(spans, failures, rows), *totals) - penalties.of(spans)

    shapes = [anchor]
    if anchor[0][0] < feature.size:
        present = failures[: feature.size], rows[: feature.size]  # without missing values
        if penalties.ordered:
            shapes.append(_best_range(penalties, anchor[0], *present, totals, tolerance))
        if feature.listable:
            shapes += _lists(anchor, *present, totals, tolerance)
    scores = {spans: score(spans) for spans in dict.fromkeys(shapes)}
    return max(scores.items(), key=lambda scored: scored[1])


def _within(spans: Spans, failures: Floats, rows: Floats) -> tuple[float, float]:
    return (
        sum(float(failures[low:high].sum()) for low, high in spans),
        sum(float(rows[low:high].sum()) for low, high in spans),
    )


def _lists(
    anchor: Spans, failures: Floats, rows: Floats, totals: tuple[float, float], tolerance: float
) -> list[Spans]:
    """Ever longer lists of the values that look most like the anchor and least like the rest."""
    anchor_failures, anchor_rows = _within(anchor, failures, rows)
    inside = (anchor_failures + 0.5) / (anchor_rows + 1)
    outside = (totals[0] - anchor_failures + 0.5) / (totals[1] - anchor_rows + 1)
    if not 0 < outside < inside < 1:
        return []
    # For each code, the log-likelihood ratio of the anchor's rate against the other rows' rate.
    likeness = failures * math.log(inside / outside)
    likeness += (rows - failures) * math.log((1 - inside) / (1 - outside))
    alike = np.flatnonzero(likeness > 0)
    codes = [
        code
        for code in alike[np.argsort(-likeness[alike], kind="stable")][: 4 * MAX_LISTED].tolist()
        if anchor[0][0] <= code < anchor[0][1]
        or contrast(
            anchor_failures, anchor_rows, anchor_failures + failures[code], anchor_rows + rows[code]
        )
        <= tolerance
    ]
    longest = min(len(codes), MAX_LISTED, len(rows) - 1)
    return [spans_of(codes[:length]) for length in range(1, longest + 1)]


def _best_range(
    penalties: FeaturePenalties,
    anchor: tuple[int, int],
    failures: Floats,
    rows: Floats,
    totals: tuple[float, float],
    tolerance: float,
) -> Spans:
    """The best range of an ordered feature; two spans if it wraps round the end of a cycle."""
    size, (low, high), turn = len(rows), anchor, 0
    if penalties.feature.cyclic:
        # With the anchor in the middle, a range can run through midnight.
        turn = (size - high - low) // 2
        failures, rows = np.roll(failures, turn), np.roll(rows, turn)
    before = np.zeros((2, size + 1))
    np.cumsum(failures, out=before[0, 1:])
    np.cumsum(rows, out=before[1, 1:])
    low, high = _climb(
        before[0], before[1], penalties.ends, low + turn, high + turn, totals, tolerance
    )
    return spans_of(np.arange(low - turn, high - turn) % size) if turn else ((low, high),)


@kernel
def _climb(
    k: Floats,
    n: Floats,
    ends: Floats,
    low: int,
    high: int,
    totals: tuple[float, float],
    tolerance: float,
) -> tuple[int, int]:
    """Move one end of the range at a time to its best place, until neither moves.

    `k` and `n` are the failures and rows before each boundary, and `ends` is the penalty of ending
    there. The range starts as the anchor, `low` to `high`.
    """
    first, last = low, high
    anchor_failures, anchor_rows = k[last] - k[first], n[last] - n[first]
    rate = totals[0] / totals[1]
    best = contrast(anchor_failures, anchor_rows, totals[0], totals[1]) - ends[low] - ends[high]
    for turn in range(_MAX_MOVES):
        before = best
        for end in range(high) if turn % 2 else range(low + 1, len(n)):
            a, b = (end, high) if turn % 2 else (low, end)
            failures, rows, penalty = k[b] - k[a], n[b] - n[a], ends[a] + ends[b]
            # The likelihood ratio is at most chi-square, which needs no logarithm.
            excess, variance = failures - rows * rate, rows * rate * (1 - rate)
            if excess * abs(excess) <= (best + penalty) * variance * (1 - rows / totals[1]):
                continue
            score = contrast(failures, rows, totals[0], totals[1]) - penalty
            if score <= best + 1e-9:
                continue
            wide_a, wide_b = min(a, first), max(b, last)
            if (
                contrast(anchor_failures, anchor_rows, k[last] - k[wide_a], n[last] - n[wide_a])
                <= tolerance
                and contrast(
                    anchor_failures, anchor_rows, k[wide_b] - k[first], n[wide_b] - n[first]
                )
                <= tolerance
            ):
                best, low, high = score, a, b
        if turn and best == before:
            break
    return low, high
