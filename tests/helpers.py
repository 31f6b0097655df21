"""Small tables, and checks that do not rely on the code under test."""

import duckdb
import numpy as np
import polars as pl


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
            "at": np.datetime64("2024-01-01", "ms") + rng.integers(120 * 86_400_000, size=rows),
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
