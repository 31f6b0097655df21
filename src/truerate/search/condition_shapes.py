"""Gives one condition its best shape, from the counts of every code under the other conditions.

The best shape has the highest likelihood ratio less penalty. It starts from an anchor, the condition
as the scan proposed it, and may take in further rows only if they do not fail significantly less
than the anchor's. So a flat segment is recovered whole, and a severe one is not watered down.
"""

import math

import numpy as np

from truerate.arrays import Floats
from truerate.compiled import kernel
from truerate.features.feature import Spans, spans_of
from truerate.search.penalties import MAX_LISTED, FeaturePenalties
from truerate.stats.likelihood import contrast


def best_shape(
    penalties: FeaturePenalties, anchor: Spans, failures: Floats, rows: Floats, tolerance: float
) -> tuple[Spans, float]:
    """The best spans and their score. `tolerance` is the contrast that counts as significant."""
    feature, totals = penalties.feature, (float(failures.sum()), float(rows.sum()))

    def score(spans: Spans) -> float:
        return contrast(*_within(spans, failures, rows), *totals) - penalties.of(spans)

    shapes = [anchor]
    if anchor[0][0] < feature.size:
        k, n = failures[: feature.size], rows[: feature.size]
        if penalties.ordered:
            shapes.append(_best_range(penalties, anchor[0], k, n, totals, tolerance))
        if feature.listable:
            shapes += _lists(anchor, k, n, totals, tolerance)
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
    k, n = _within(anchor, failures, rows)
    inside, outside = (k + 0.5) / (n + 1), (totals[0] - k + 0.5) / (totals[1] - n + 1)
    if not 0 < outside < inside < 1:
        return []
    likeness = failures * math.log(inside / outside)
    likeness += (rows - failures) * math.log((1 - inside) / (1 - outside))
    alike = np.flatnonzero(likeness > 0)
    codes = [
        code
        for code in alike[np.argsort(-likeness[alike], kind="stable")][: 4 * MAX_LISTED].tolist()
        if anchor[0][0] <= code < anchor[0][1]
        or contrast(k, n, k + failures[code], n + rows[code]) <= tolerance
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
    """Move one end at a time to its best place, until neither moves. `k`, `n`: prefix sums."""
    first, last = low, high
    core_k, core_n = k[last] - k[first], n[last] - n[first]
    rate = totals[0] / totals[1]
    best = contrast(core_k, core_n, totals[0], totals[1]) - ends[low] - ends[high]
    for turn in range(12):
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
                contrast(core_k, core_n, k[last] - k[wide_a], n[last] - n[wide_a]) <= tolerance
                and contrast(core_k, core_n, k[wide_b] - k[first], n[wide_b] - n[first])
                <= tolerance
            ):
                best, low, high = score, a, b
        if turn and best == before:
            break
    return low, high
