"""Seeded tables whose rows vary more than independent ones: totals, retries, a wandering rate.

Each comes with the arguments of its search. With a `lift` above 1, `SEGMENT` fails that much more.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from benchmarks.synthetic_tables import labels

RATE, SEGMENT = 0.03, "line = 'l1'"
Case = tuple[pl.DataFrame, dict[str, str]]


def _columns(rng: np.random.Generator, rows: int, lift: float) -> tuple[pl.DataFrame, np.ndarray]:
    sizes = {"supplier": 8, "line": 5, "shift": 3}
    table = pl.DataFrame({name: labels(rng, rows, name[0], size) for name, size in sizes.items()})
    return table, RATE * np.where(table["line"] == "l1", lift, 1.0)


def _wander(rng: np.random.Generator, periods: int, memory: float, spread: float) -> np.ndarray:
    """Factors of mean 1 whose logarithm is autoregressive."""
    level = rng.normal(size=periods)
    for at in range(1, periods):
        level[at] = memory * level[at - 1] + np.sqrt(1 - memory**2) * level[at]
    return np.exp(spread * level - spread**2 / 2)


def totals(seed: int, lift: float, rows: int, sizes: tuple[int, int], memory: float | None) -> Case:
    """A row for each lot or, with a `memory`, for each day."""
    rng = np.random.default_rng(seed)
    table, rate = _columns(rng, rows, lift)
    made = np.exp(rng.uniform(*np.log(sizes), rows)).astype(int)
    if memory is not None:
        table = table.with_columns(day=np.datetime64("2024-01-01") + np.arange(rows))
    bad = rng.binomial(made, rate * _wander(rng, rows, memory or 0, 0.35))
    return table.with_columns(made=made, bad=bad), {"failure": "bad", "count": "made"}


def retries(seed: int, lift: float) -> Case:
    """A request that fails is tried eight times on average, and fails each time."""
    rng = np.random.default_rng(seed)
    table, rate = _columns(rng, 20_000, lift)
    failed = rng.random(len(rate)) < rate / (8 - 7 * rate)
    rows = np.repeat(np.arange(len(rate)), np.where(failed, rng.geometric(1 / 8, len(rate)), 1))
    table = table.with_row_index("request").with_columns(failed=failed)[rows]
    return table, {"failure": "failed", "unit": "request"}


def wandering(seed: int, lift: float, periods: int, memory: float) -> Case:
    """60,000 rows over 60 days, with a release that changes every ten."""
    rng = np.random.default_rng(seed)
    table, rate = _columns(rng, 60_000, lift)
    time = rng.random(len(rate))
    level = _wander(rng, periods, memory, 0.4)[(time * periods).astype(int)]
    return table.with_columns(
        time=np.datetime64("2024-01-01", "ms") + (time * 60 * 86_400_000).astype(int),
        release=np.char.add("v", (time * 6).astype(int).astype(str)),
        failed=rng.random(len(rate)) < rate * level,
    ), {"failure": "failed"}


KINDS: dict[str, Callable[[int, float], Case]] = {
    "300 lots of 2,000 to 6,000": partial(totals, rows=300, sizes=(2000, 6000), memory=None),
    "1,000 lots of 5 to 20,000": partial(totals, rows=1000, sizes=(5, 20_000), memory=None),
    "40 lots": partial(totals, rows=40, sizes=(2000, 6000), memory=None),
    "365 daily totals that wander": partial(totals, rows=365, sizes=(5000, 9000), memory=0.9),
    "retries": retries,
    "a rate for each day": partial(wandering, periods=60, memory=0.0),
    "a rate that wanders by the hour": partial(wandering, periods=1440, memory=0.97),
    "a rate that wanders by the day": partial(wandering, periods=60, memory=0.9),
}
