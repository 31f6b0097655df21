"""Small tables, and checks that do not rely on the code under test."""

from contextlib import contextmanager
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl
import pytest

from truerate.batches.base import Held
from truerate.data.table import Table
from truerate.features.coding import coder
from truerate.features.summaries import summarise


def selected(table, sql):
    """The rows that DuckDB selects with this WHERE condition."""
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("analysed", table)
        query = (
            f"SELECT place FROM (SELECT *, row_number() OVER () AS place FROM analysed) WHERE {sql}"
        )
        return np.isin(np.arange(1, len(table) + 1), database.sql(query).fetchnumpy()["place"])


def jaccard(one, other):
    return (one & other).sum() / (one | other).sum()


def labels(rng, rows, values, prefix="v"):
    return pl.Series([f"{prefix}{value}" for value in range(values)])[
        rng.integers(values, size=rows)
    ]


def mixed_table(rows, seed):
    rng = np.random.default_rng(seed)
    sizes = ["xs", "s", "m", "l", "xl", "xxl"]
    return pl.DataFrame(
        {
            "region": labels(rng, rows, 6, "r"),
            "product": labels(rng, rows, 12, "p"),
            "lot": labels(rng, rows, max(rows // 60, 2), "L"),
            "machine": 7000 + rng.integers(max(rows // 60, 2), size=rows),
            "size": pl.Series(sizes, dtype=pl.Enum(sizes))[rng.integers(6, size=rows)],
            "heat": rng.normal(60, 12, rows),
            "damp": pl.Series(
                np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)), nan_to_null=True
            ),
            "at": np.datetime64("2024-01-01", "ms")
            + rng.integers(120 * 86_400_000, size=rows).astype("m8[ms]"),
        }
    )


def chances(table, base, rates):
    """`rates` maps SQL conditions to the value in their rows; later ones win."""
    chance = np.full(len(table), base, float)
    for sql, rate in rates.items():
        chance[selected(table, sql)] = rate
    return chance


def planted(table, base, rates, seed=0):
    draws = np.random.default_rng(seed + 1000).random(len(table))
    return table.with_columns(failed=draws < chances(table, base, rates))


def assert_exact(table, result, failed):
    """Each segment's SQL and mask select exactly the rows that its figures describe."""
    for segment in [*result.giveaways, *result.segments]:
        rows = selected(table, segment.sql)
        assert (rows.sum(), failed[rows].sum()) == (segment.rows, segment.failures), segment.sql
        assert (segment.mask(table) == rows).all()


def assert_no_repeats(table, segments):
    masks = [selected(table, segment.sql) for segment in segments]
    for place, one in enumerate(masks):
        for other in masks[:place]:
            assert (one & other).sum() < 0.8 * min(one.sum(), other.sum())


def code_column(series, weights):
    """A column's features with their codes, or the reason that it is set aside."""
    table = Table.of(series.to_frame())
    found = coder(series.name, summarise(Held([(table, weights)]), table.names)[series.name])
    return (
        found
        if isinstance(found, str)
        else list(zip(found.features, found.codes(table), strict=True))
    )


def assert_same(one, other, where="result"):
    """Counts and words exactly; figures but for the last digits, which depend on the order of a
    sum."""
    if isinstance(other, dict):
        assert one.keys() == other.keys(), where
        for key in other:
            assert_same(one[key], other[key], f"{where}.{key}")
    elif isinstance(other, list):
        assert len(one) == len(other), where
        for place, pair in enumerate(zip(one, other, strict=True)):
            assert_same(*pair, f"{where}[{place}]")
    elif isinstance(other, float):
        assert one == pytest.approx(other, rel=1e-6, abs=1e-9), where
    else:
        assert one == other, where


@contextmanager
def small_batches(rows, characters):
    """Sizes at which a small table takes every path of data that does not fit in memory."""
    with (
        patch("truerate.data.source.BATCH_ROWS", rows),
        patch("truerate.data.files.lines.CHUNK", characters),
        patch("truerate.data.files.opening.BLOCK", characters // 4),
    ):
        yield
