"""Seeded tables with a boolean column `failed` and known segments, stated as SQL."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.judge import select

BASE_RATE = 0.05


@dataclass(frozen=True)
class Planted:
    table: pl.DataFrame
    conditions: list[str]


def string_table(rows: int, columns: int, seed: int) -> Planted:
    """Columns of 4 to 20 values, with a segment at each of depths 1, 2 and 3."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({f"c{i}": labels(rng, rows, "v", 4 + i % 17) for i in range(columns)})
    rates = {
        "c12 = 'v3'": 0.10,
        "c3 = 'v1' AND c6 = 'v2'": 0.20,
        "c0 = 'v0' AND c2 = 'v4' AND c4 = 'v5'": 0.35,
    }
    return plant(rng, table, BASE_RATE, rates)


def numeric_table(rows: int, columns: int, seed: int) -> Planted:
    """Standard normal columns, with a segment at each of depths 1, 2 and 3."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({f"x{i}": rng.normal(size=rows) for i in range(columns)})
    rates = {
        "x12 > 1.5": 0.10,
        "x3 > 1 AND x6 < -1.2": 0.20,
        "x0 > 0.8 AND x2 < -1 AND x4 > 0.9": 0.35,
    }
    return plant(rng, table, BASE_RATE, rates)


def plant(
    rng: np.random.Generator, table: pl.DataFrame, base: float, rates: dict[str, float]
) -> Planted:
    """A row fails at the highest rate of the segments that it is in, or else at the base rate."""
    chance = np.full(table.height, base)
    for mask, rate in zip(select(table, list(rates)), rates.values(), strict=True):
        chance[mask] = np.maximum(chance[mask], rate)
    return Planted(table.with_columns(failed=rng.random(table.height) < chance), list(rates))


def labels(rng: np.random.Generator, rows: int, prefix: str, values: int) -> pl.Series:
    return pl.Series([f"{prefix}{i}" for i in range(values)]).gather(
        rng.integers(values, size=rows)
    )
