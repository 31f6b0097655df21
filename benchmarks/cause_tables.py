"""Seeded tables in which a few separate causes raise the rate."""

import numpy as np
import polars as pl

from benchmarks.judge import select
from benchmarks.synthetic_tables import labels

CAUSES = {"host = 'h3'": 3.0, "route = 'r1' AND heat >= 70": 3.0, "region = 'g2'": 2.0}
"""By what each multiplies the rate, where it is the only one."""


def causes_table(rows: int, combine: str, seed: int, base: float = 0.03) -> pl.DataFrame:
    """The causes "multiply", or each fails rows "by itself"; with "none", nothing matters."""
    rng = np.random.default_rng(seed)
    sizes = {"host": "h" * 12, "route": "r" * 6, "region": "g" * 5, "client": "c" * 30, "os": "ooo"}
    table = pl.DataFrame(
        {name: labels(rng, rows, code[0], len(code)) for name, code in sizes.items()}
    )
    table = table.with_columns(heat=rng.normal(60, 15, rows), size=rng.lognormal(5, 1, rows))
    factors = np.where(select(table, list(CAUSES)), np.array([*CAUSES.values()])[:, None], 1)
    chance = {
        "multiply": base * factors.prod(axis=0),
        "by itself": 1 - (1 - base) * (1 - base * (factors - 1)).prod(axis=0),
        "none": base,
    }[combine]
    return table.with_columns(failed=rng.random(rows) < chance)


def slope_table(rows: int, slope: float, seed: int) -> pl.DataFrame:
    """Ten normal columns, of which `x0` moves the log-odds of `failed` and the mean of `y`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(10, rows))
    failed = rng.random(rows) < 1 / (1 + np.exp(1.4 - slope * x[0]))
    columns = {f"x{at}": values for at, values in enumerate(x)}
    return pl.DataFrame(
        columns | {"failed": failed, "y": 0.4 * slope * x[0] + rng.normal(size=rows)}
    )
