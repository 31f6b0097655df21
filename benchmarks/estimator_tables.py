"""Tables for the trees, BART and the encoder."""

import numpy as np
import polars as pl

from benchmarks import real_tables

REAL = (
    "credit_data, bad",
    "wa_churn, left",
    "lending_club, bad",
    "mlc_churn, left",
    "attrition, left",
    "HealthInsurance, uninsured",
)
MOST_REAL_ROWS = 20_000
FLIPPED = 0.1


def real(name: str, seed: int) -> pl.DataFrame:
    table = real_tables.with_outcome(name)
    return table.sample(MOST_REAL_ROWS, seed=seed) if table.height > MOST_REAL_ROWS else table


def noisy_labels(rows: int, seed: int) -> pl.DataFrame:
    """20 numbers, of which five decide the label `y`. A share of the labels is then flipped."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(20, rows))
    label = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 0.5 * x[4] > 0
    return _features(x).with_columns(y=(label ^ (rng.random(rows) < FLIPPED)).astype(int))


def friedman(rows: int, new_rows: int, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Friedman 1 with noise 1, and the true function on the last rows, which are marked `new`."""
    rng, total = np.random.default_rng(seed), rows + new_rows
    x = rng.random((10, total))
    truth = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    table = _features(x).with_columns(y=rng.normal(truth), new=np.arange(total) >= rows)
    return table, truth[rows:]


def many_values(rows: int, values: int, seed: int) -> pl.DataFrame:
    """Five text columns, each of whose values shifts the chance of `y`."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(values, size=(5, rows))
    log_odds = np.take_along_axis(rng.normal(0, 0.5, (5, values)), codes, axis=1).sum(axis=0)
    text = _features(codes).select(pl.all().cast(pl.String).str.replace("^", "v"))
    return text.with_columns(y=(rng.logistic(log_odds) > 0).astype(int))


def _features(columns: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(columns)})
