"""Simple Good-Turing smoothing (Gale and Sampson, 1995)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.errors import InputError, first_line


def good_turing(counts: Any) -> tuple[Any, float]:
    """The probability of each category that was seen, and of all those that were not.

    A count r becomes r* = (r + 1)·N(r + 1)/N(r), where N(r) is the number of categories seen r
    times, taken from a log-log line once the raw N(r) no longer differ from it significantly. The
    unseen categories get N(1)/N, shared between any counts of 0 that are given.

    Args:
        counts: An array of counts, or a mapping from category to count. The result has its form.

    >>> seen, unseen = good_turing({"a": 5, "b": 2, "c": 1, "d": 1, "e": 1})
    >>> unseen, round(seen["a"], 2), round(sum(seen.values()), 9)
    (0.3, 0.37, 0.7)
    """
    try:
        numbers = np.asarray(
            list(counts.values()) if isinstance(counts, Mapping) else counts, float
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"counts must be numbers: {first_line(error)}") from error
    whole = np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))
    if numbers.ndim != 1 or not whole.all() or not numbers.any():
        raise InputError("counts must be whole numbers of 0 or more, and not all 0")
    shares, unseen = turing_shares(numbers)
    shaped = (
        dict(zip(counts, shares.tolist(), strict=True)) if isinstance(counts, Mapping) else shares
    )
    return shaped, unseen


def turing_shares(counts: Floats) -> tuple[Floats, float]:
    """`good_turing` for counts that are known to be valid."""
    seen = counts > 0
    r, place, times = np.unique(counts[seen], return_inverse=True, return_counts=True)
    # If every category was seen once, N(1)/N would leave those that were seen no chance at all.
    unseen = min(float(times[r == 1].sum()), counts.sum() - 0.5) / float(counts.sum())
    adjusted = _adjusted(r, times.astype(np.float64)) if len(r) > 1 else r
    shares = np.full(len(counts), unseen / max((~seen).sum(), 1))
    shares[seen] = (1 - unseen) * adjusted[place] / (adjusted @ times)
    return shares, float(unseen)


def _adjusted(r: Floats, times: Floats) -> Floats:
    """r* for each distinct count r, where `times` is N(r)."""
    before, after = np.r_[0, r[:-1]], np.r_[r[1:], 2 * r[-1] - r[-2]]
    slope = np.polyfit(np.log(r), np.log(2 * times / (after - before)), 1)[0]
    # A line flatter than −1 would raise every count, which the method does not allow.
    smooth = r * (1 + 1 / r) ** (min(slope, -1.0) + 1)
    following = np.where(np.diff(r, append=np.inf) == 1, np.r_[times[1:], 0], 0)
    raw = (r + 1) * following / times
    noise = (r + 1) / times * np.sqrt(following * (1 + following / times))
    differs = (following > 0) & (np.abs(raw - smooth) > 1.96 * noise)
    return np.where(np.logical_and.accumulate(differs), raw, smooth)
