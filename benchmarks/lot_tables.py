"""Seeded parts made in lots that differ by chance, with columns that are constant within a lot."""

import numpy as np
import polars as pl

from benchmarks.synthetic_tables import labels

LOTS, PARTS = 200, 150
RATE, LOT_SPREAD = 0.03, 0.012
# Column → its number of values.
LOT_LABELS = {"supplier": 8, "line": 4, "shift": 3}
LOT_COLUMNS = (*LOT_LABELS, "oven")
BAD_SUPPLIER = "supplier = 'v0'"


def lot_table(measure: str, excess: float, seed: int) -> pl.DataFrame:
    """The bad supplier's lots have `excess` added. A "mean" has a "rate"'s means and variance."""
    rng = np.random.default_rng(seed)
    lots = pl.DataFrame(
        {
            "lot": [f"L{i}" for i in range(LOTS)],
            **{name: labels(rng, LOTS, "v", values) for name, values in LOT_LABELS.items()},
            "oven": rng.normal(180, 5, LOTS).round(1),
        }
    )
    bad = lots.select(pl.sql_expr(BAD_SUPPLIER)).to_series().to_numpy()
    lot = rng.permutation(LOTS * PARTS) % LOTS
    level = (rng.normal(RATE, LOT_SPREAD, LOTS).clip(0) + excess * bad)[lot]
    parts = lots[lot].with_columns(station=labels(rng, len(lot), "s", 6))
    if measure == "rate":
        return parts.with_columns(failed=rng.random(len(lot)) < level)
    return parts.with_columns(latency=rng.normal(level, np.sqrt(RATE * (1 - RATE))))
