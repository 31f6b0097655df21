"""Seeded logs in which nothing changes, or one thing does."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.synthetic_tables import labels

FIRST = datetime(2025, 3, 1)
OUTAGE, BAD, MINUTES = "host = 'h3'", "route = 'r0'", 25
SIZES = {"host": 20, "region": 4, "client": 8, "method": 3, "plan": 3, "os": 5}


def log_table(
    kind: str,
    seed: int,
    rows: int = 100_000,
    days: int = 1,
    wobble: float = 0.0,
    cycle: float = 0.0,
) -> tuple[pl.DataFrame, datetime]:
    """`kind` is "none", "mix", "outage" or "everywhere". Also gives the moment of the change.

    `BAD` always fails six times as much. The rate wobbles by the hour and swings over the day, each
    by the given share.
    """
    rng = np.random.default_rng(seed)
    minutes, start = rng.uniform(0, days * 1440, rows), int(rng.uniform(0.55, 0.85) * days * 1440)
    later = minutes >= start
    table = pl.DataFrame({name: labels(rng, rows, name[0], size) for name, size in SIZES.items()})
    bad = rng.random(rows) < np.where(later & (kind == "mix"), 0.35, 0.1)
    table = table.with_columns(
        route=np.char.add("r", np.where(bad, 0, rng.integers(1, 8, rows)).astype(str))
    )
    chance = np.where(bad, 0.09, 0.015) * np.where(later & (kind == "everywhere"), 2, 1)
    chance *= rng.lognormal(0, wobble, days * 24)[(minutes // 60).astype(int)]
    chance *= 1 + cycle * np.sin(2 * np.pi * minutes / 1440)
    if kind == "outage":
        chance[later & (minutes < start + MINUTES) & (table["host"] == "h3").to_numpy()] = 0.6
    time = np.datetime64(FIRST, "ms") + (minutes * 60).astype(int) * 1000
    return table.with_columns(time=time, failed=rng.random(rows) < chance), FIRST + timedelta(
        minutes=start
    )


def is_told_right(kind: str, result, start: datetime) -> bool:
    """An outage's ends must be within four minutes."""
    moved = (result.everywhere is not None, result.mix_changed, len(result.segments))
    if kind != "outage":
        return moved == (kind == "everywhere", kind == "mix", 0)
    if moved != (False, False, 1) or result.segments[0].description != "host = h3":
        return False
    ends = zip((result.segments[0].start, result.segments[0].end), (0, MINUTES), strict=True)
    return all(
        end and abs(end - start - timedelta(minutes=after)) <= timedelta(minutes=4)
        for end, after in ends
    )
