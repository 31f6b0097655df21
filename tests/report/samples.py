"""One result of each kind, with names and sizes that strain a layout."""

from functools import cache

import numpy as np
import polars as pl
from helpers import labels

import truerate as tr
from truerate.demo import EXAMPLES, FLIGHTS

HOSTILE = "_</style><script>alert(1)</script> $x^$ \"'&\x1b[31m 日本語 " + "long_" * 14


def _scored(rows, groups):
    rng = np.random.default_rng(0)
    y, group = rng.random(rows) < 0.3, rng.integers(groups, size=rows)
    x = rng.normal((1 + group % 3) * (y - 0.5))
    name = pl.Series([f"{HOSTILE}{at}" for at in range(groups)])[group]
    return pl.DataFrame({HOSTILE: name, "y": y, "y_hat": x > 0, "p": 1 / (1 + np.exp(-x))})


def _fifty():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({f"{HOSTILE}{at}": labels(rng, 40_000, 200, HOSTILE) for at in range(55)})
    bad = table.select(pl.any_horizontal(pl.all() == f"{HOSTILE}0")).to_series().to_numpy()
    return tr.find_segments(table, rng.random(40_000) < np.where(bad, 0.6, 0.02), top=50, depth=1)


def _drift():
    flights, month = (
        pl.read_parquet(FLIGHTS).rename({"dest": HOSTILE}),
        pl.col("departure").dt.month(),
    )
    return tr.find_drift(flights.filter(month == 1), flights.filter(month == 7))


_MAKERS = {
    "flights": lambda: tr.find_segments(FLIGHTS, "cancelled"),
    "fifty": _fifty,
    "nothing": lambda: tr.find_segments({"a": [1, 2] * 9, "failed": [0, 0, 1] * 6}, "failed"),
    "mix": lambda: tr.find_segments(FLIGHTS, mix="origin", columns=["carrier", "distance"], top=4),
    "bias": lambda: tr.find_weak_spots(
        FLIGHTS, "arr_delay", "dep_delay", metric="bias", columns="carrier"
    ),
    "groups": lambda: tr.group_rates(_scored(30_000, 1000), "y != y_hat", HOSTILE),
    "metrics": lambda: tr.group_metrics(_scored(3000, 8), "y", "y_hat", score="p", by=HOSTILE),
    "shares": EXAMPLES[-1].run,
    "counts": lambda: tr.adjusted_count(596, 2000, 55, 45, 20, 380),
    "drift": _drift,
    "columns": lambda: tr.describe_columns(FLIGHTS),
}
KINDS = list(_MAKERS)


@cache
def sample(kind):
    return _MAKERS[kind]()
