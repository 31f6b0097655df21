"""Tables of awkward shapes. Each has a column `failed`, and one segment in which that is common."""

from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.synthetic_tables import labels

Columns = dict[str, object]


def _words(numbers: np.ndarray) -> pl.Series:
    return "value " + pl.Series(numbers).cast(pl.String)


def _mixed(rng: np.random.Generator, rows: int, each: int = 6) -> Columns:
    return {f"s{i}": labels(rng, rows, "value ", 3 + 2 * (i % 8)) for i in range(each)} | {
        f"x{i}": rng.normal(50, 10, rows).round(1) for i in range(each)
    }


SHAPES: dict[str, Callable[[np.random.Generator, int], Columns]] = {
    "wide": lambda rng, rows: _mixed(rng, rows, 30),
    "numeric": lambda rng, rows: {f"x{i}": rng.gamma(2 + i, size=rows) for i in range(12)},
    "many-valued": lambda rng, rows: (
        _mixed(rng, rows, 3)
        | {f"k{i}": _words(rng.integers(30 * 3**i, size=rows)) for i in range(6)}
    ),
    "skewed": lambda rng, rows: (
        {f"s{i}": _words(rng.zipf(1.6, rows).clip(0, 300)) for i in range(6)}
        | {f"x{i}": rng.lognormal(0, 2, rows) * (rng.random(rows) < 0.7) for i in range(6)}
    ),
    "rare failures": _mixed,
    "object columns": lambda rng, rows: {
        f"s{i}": labels(rng, rows, "value ", 3 + 2 * i) for i in range(12)
    },
}


def shaped_table(shape: str, rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(7)
    table = pl.DataFrame(SHAPES[shape](rng, rows))
    first, second = (own.rank("min") / rows for own in table[:, :2])
    bad = ((first < 0.3) & (second > 0.5)).to_numpy()
    base = 0.001 if shape == "rare failures" else 0.06
    return table.with_columns(failed=rng.random(rows) < base * (1 + 3 * bad))


def with_model(table: pl.DataFrame) -> pl.DataFrame:
    """In place of `failed`: a truth, and a classifier that is wrong in those rows."""
    rng = np.random.default_rng(8)
    y = rng.random(table.height) < 0.3
    y_hat = y ^ table["failed"].to_numpy()
    p = (y_hat + rng.random(table.height)) / 2
    return table.drop("failed").with_columns(y=y * 1, y_hat=y_hat * 1, p0=1 - p, p1=p)
