"""Judge segments by the rows that their SQL selects in DuckDB, with no help from truerate."""

from collections.abc import Sequence

import duckdb
import numpy as np
import polars as pl
from scipy.stats import binomtest

MIN_JACCARD = 0.8
MIN_CONTAINMENT = 0.8
MIN_LIFT = 1.2
MAX_P_VALUE = 0.05


def shown(result) -> list:
    """All the segments that a search puts before its user, in that order."""
    return [*result.giveaways, *result.segments]


def select(table: pl.DataFrame, conditions: Sequence[str]) -> list[np.ndarray]:
    """One row mask for each SQL condition. NULL is false."""
    if not conditions:
        return []
    columns = ", ".join(f"({sql}) IS TRUE AS mask_{i}" for i, sql in enumerate(conditions))
    with duckdb.connect() as connection:
        connection.register("data", table.to_arrow())
        return list(connection.sql(f"SELECT {columns} FROM data").fetchnumpy().values())


def jaccard(first: np.ndarray, second: np.ndarray) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def containment(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the smaller segment that lies in the larger."""
    return np.count_nonzero(first & second) / min(map(np.count_nonzero, (first, second)))


def count_recovered(planted: list[np.ndarray], found: list[np.ndarray]) -> int:
    return sum(any(jaccard(truth, mask) >= MIN_JACCARD for mask in found) for truth in planted)


def recovers(table: pl.DataFrame, planted: str, found: Sequence[str]) -> bool:
    """Whether any of the found conditions matches the planted one."""
    truth, *masks = select(table, [planted, *found])
    return bool(count_recovered([truth], masks))


def count_repeats(found: list[np.ndarray]) -> int:
    """Segments that lie mostly inside a higher one, or hold most of a higher one."""
    return sum(
        any(containment(mask, above) >= MIN_CONTAINMENT for above in found[:i])
        for i, mask in enumerate(found)
    )


def is_elevated(mask: np.ndarray, failed: np.ndarray) -> bool:
    """Whether the rows fail more than the table does, by a margin and beyond chance."""
    rows, failures, overall = int(mask.sum()), int(failed[mask].sum()), failed.mean()
    return bool(
        rows
        and failures >= MIN_LIFT * overall * rows
        and binomtest(failures, rows, overall, alternative="greater").pvalue < MAX_P_VALUE
    )


def covered(truth: float | np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return (low <= truth) & (truth <= high)
