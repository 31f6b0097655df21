"""Seeded tables of counts with exposure, and of rows with a risk score."""

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.synthetic_tables import labels

SEGMENT = "machine = 'm3' AND shift = 's1'"
"""2% of the rows."""

# How a row's count varies about its mean: not beyond chance, by a rate of its own, or in bunches.
NOISES = {
    "Poisson": lambda rng, mean: rng.poisson(mean),
    "Gamma rates": lambda rng, mean: rng.poisson(mean * rng.gamma(1.0, 1.0, len(mean))),
    "log-normal rates": lambda rng, mean: rng.poisson(mean * rng.lognormal(-0.32, 0.8, len(mean))),
    "bunches": lambda rng, mean: (
        (n := rng.poisson(mean / 2)) + rng.negative_binomial(n + 1e-12, 0.5)
    ),
}


def _columns(rng: np.random.Generator, rows: int) -> tuple[pl.DataFrame, np.ndarray]:
    table = pl.DataFrame(
        {
            "line": labels(rng, rows, "l", 4),
            "machine": labels(rng, rows, "m", 10),
            "shift": labels(rng, rows, "s", 5),
            "product": labels(rng, rows, "p", 25),
            "heat": rng.normal(60, 10, rows),
        }
    )
    return table, table.select(pl.sql_expr(SEGMENT)).to_series().to_numpy()


def exposure_table(rows: int, ratio: float, noise: str, seed: int, mean: float = 1) -> pl.DataFrame:
    """`flaws` in `metres`, which differ fourfold between lines. A row has about `mean` flaws."""
    rng = np.random.default_rng(seed)
    table, inside = _columns(rng, rows)
    line = table["line"].str.slice(1).cast(int).to_numpy()
    metres = 100 * (1 + line) * rng.uniform(0.5, 1.5, rows)
    flaws = NOISES[noise](rng, metres / 250 * mean * np.where(inside, ratio, 1))
    return table.with_columns(metres=metres, flaws=flaws)


def risk_table(rows: int, ratio: float, seed: int) -> pl.DataFrame:
    """`died` beside a `risk` of about 25% that follows the line and the heat."""
    rng = np.random.default_rng(seed)
    table, inside = _columns(rng, rows)
    line = table["line"].str.slice(1).cast(int).to_numpy()
    risk = expit(-1.95 + 0.5 * line + (table["heat"].to_numpy() - 60) / 20)
    return table.with_columns(risk=risk, died=rng.random(rows) < risk * np.where(inside, ratio, 1))
