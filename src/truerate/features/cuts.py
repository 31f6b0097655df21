"""Where to cut a number or a time into fine bins, at the places a person would pick."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from truerate.arrays import Bools, Floats, Ints

FINE_BINS = 2048
"""About the most bins of a measured number: it bounds the size of every table of counts."""

SECOND = 1e6
"""Times are cut as microseconds on the column's own clock."""
HOUR = 3600 * SECOND
DAY = 24 * HOUR

Rounder = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Cuts:
    """Cut i lies between bins i and i + 1. A value equal to it goes up, unless it is `strict`."""

    at: Floats
    strict: Bools
    roundness: Ints
    """Lower is rounder."""


def tail_weighted(share: Floats) -> Floats:
    """Stretch a cumulative share so that even steps in the result are finer in the tails."""
    stretched: Floats = np.arcsin(np.sqrt(np.clip(share, 0, 1))) * (2 / np.pi)
    return stretched


def landmarks(values: Floats, rows: Floats) -> Floats:
    """About `FINE_BINS` of the sorted distinct values, so that each cut can fall between two."""
    reached = np.cumsum(rows)
    shares = np.sin(np.linspace(0, np.pi / 2, FINE_BINS)) ** 2
    picks = np.searchsorted(reached, shares * reached[-1])
    # A common value (0, or 999 for "unknown") gets a bin to itself.
    common = picks[:-1][np.diff(picks) == 0]
    picks = np.concatenate([picks, common - 1, common + 1])
    marks: Floats = values[np.unique(picks.clip(0, len(values) - 1))]
    return marks


def cut_numbers(marks: Floats) -> Cuts:
    """The roundest number between each two neighbours, both included.

    >>> cuts = cut_numbers(np.array([0.0, 0.013, 0.48, 0.52, 1234.0]))
    >>> cuts.at.tolist(), cuts.strict.tolist()
    ([0.0, 0.4, 0.5, 1000.0], [True, False, False, False])
    """
    finite = marks.clip(-1e308, 1e308)
    top = math.floor(math.log10(max(np.abs(finite).max(), 1e-300)))
    return _roundest(finite[:-1], finite[1:], _decimal_ladder(top), closed=True)


def cut_times(marks: Floats) -> Cuts:
    """The roundest moment after each mark, up to and including the next."""
    steps = [DAY, 6 * HOUR, HOUR, *(n * SECOND for n in (900, 300, 60, 10, 1, 1e-3, 1e-6))]
    ladder: list[Rounder] = [partial(_floor_calendar, unit) for unit in "YM"]
    ladder += [partial(_floor_step, step) for step in steps]
    return _roundest(marks[:-1], marks[1:], ladder, closed=False)


def _roundest(low: Floats, high: Floats, ladder: Iterable[Rounder], closed: bool) -> Cuts:
    """Cuts between each `low` and `high`, by the first rounder of the `ladder` that falls
    between.

    The ladder goes from coarse to fine. If `closed`, a cut may equal `low`.
    """
    at = high.copy()
    roundness = np.full(len(at), np.iinfo(np.int16).max)
    waiting = np.arange(len(at))
    for rung, floor in enumerate(ladder):
        with np.errstate(over="ignore"):
            rounded = floor(high[waiting])
        above = rounded >= low[waiting] if closed else rounded > low[waiting]
        fits = above & (rounded <= high[waiting])
        at[waiting[fits]], roundness[waiting[fits]] = rounded[fits], rung
        if not len(waiting := waiting[~fits]):
            break
    return Cuts(at + 0.0, at == low, roundness)


def _decimal_ladder(top: int) -> Iterator[Rounder]:
    yield np.zeros_like
    for power in range(top, -300, -1):
        yield partial(_floor_decimal, 1, power)
        yield partial(_floor_decimal, 5, power - 1)


def _floor_decimal(digit: int, power: int, values: Floats) -> Floats:
    # Dividing by a power of ten gives the float nearest to the decimal; multiplying may not.
    up, down = digit * 10.0 ** max(power, 0), 10.0 ** max(-power, 0)
    steps = np.rint(values * down / up)
    rounded: Floats = np.where(steps * up / down > values, steps - 1, steps) * up / down
    return rounded


def _floor_step(step: float, values: Floats) -> Floats:
    return values - values % step


def _floor_calendar(unit: str, values: Floats) -> Floats:
    moments = values.astype(np.int64).astype("datetime64[us]")
    return moments.astype(f"datetime64[{unit}]").astype("datetime64[us]").astype(np.float64)
