from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import code_column, selected

from truerate.data.distinct import distinct
from truerate.data.frames import as_table

RNG = np.random.default_rng(0)
ROWS = 5000
MOMENTS = np.datetime64("2024-03-01", "us") + RNG.integers(270 * 86_400 * 10**6, size=ROWS).astype(
    "m8[us]"
)


def some(values):
    return [values[index] for index in RNG.integers(len(values), size=ROWS)]


COLUMNS = {
    "long floats": pl.Series(RNG.normal(size=ROWS)),
    "close floats": pl.Series(1e9 + RNG.random(ROWS) * 1e-5),
    "tiny and huge": pl.Series(np.exp(RNG.normal(0, 100, ROWS))),
    "float32": pl.Series(RNG.random(ROWS).round(2), dtype=pl.Float32),
    "long float32": pl.Series(RNG.normal(size=ROWS), dtype=pl.Float32),
    "nan beside null": pl.Series(some([0.5, 1.5, 7.0, np.nan, None, np.inf, -np.inf])),
    "mostly zero": pl.Series(RNG.lognormal(size=ROWS) * (RNG.random(ROWS) < 0.6)),
    "small whole": pl.Series(some([-3, 0, 1, 2, 10, None])),
    "huge whole": pl.Series(some([2**62, 2**62 + 1, 5])),
    "epoch_ns": pl.Series(MOMENTS.astype(np.int64) * 1000 + 1),
    "decimal": pl.Series(some([Decimal("0.10"), Decimal("19.99"), Decimal("20.00")])),
    'it\'s "quoted"': pl.Series(some(["O'Hare", "", " a", "a,b", "日本", "\\", "x\ny", None])),
    "^a.*$": pl.Series(some([True, False, None])),
    "ranked": pl.Series(some(["low", "mid", "high"]), dtype=pl.Enum(["low", "mid", "high"])),
    "timestamp": pl.Series(MOMENTS),
    "zoned": pl.Series(MOMENTS).dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"),
    "nanoseconds": pl.Series(MOMENTS.astype("datetime64[ns]") + np.timedelta64(999, "ns")),
    "date": pl.Series(MOMENTS).dt.date(),
    "iso text": pl.Series(MOMENTS).dt.strftime("%Y-%m-%dT%H:%M:%S%.3f+02:00"),
    "duration": pl.Series(MOMENTS - MOMENTS.min()),
    "time of day": pl.Series(MOMENTS).dt.time(),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_the_sql_of_any_condition_selects_the_rows_with_its_codes(name):
    series, rng = COLUMNS[name].alias(name), np.random.default_rng(1)
    table = series.to_frame().to_arrow()
    for feature, codes in code_column(series, None):
        size = feature.size
        assert np.array_equal(np.bincount(codes, minlength=size)[:size], feature.rows)
        conditions = [((0, 1),), ((size - 1, size),), ((0, size),), ((size, size + 1),)]
        conditions += [(tuple(np.sort(rng.choice(size + 1, 2, False)).tolist()),) for _ in range(6)]
        if feature.listable and size > 2:
            conditions.append(((0, 1), (size - 1, size)))
        for spans in conditions:
            expected = np.any([(low <= codes) & (codes < high) for low, high in spans], axis=0)
            sql = feature.phrase(spans).sql
            assert np.array_equal(selected(table, sql), expected), sql


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(500), "row id"),
        ("order_id", RNG.choice(10**12, 500), "row id"),
        ("trace", [f"{n:x}" for n in range(500)], "row id"),
        ("note", [f"the part number {n} was late" for n in range(500)], "free text"),
        ("year", [2013] * 9, "constant"),
        ("site", ["a"] * 9, "constant"),
        ("gone", [np.nan] * 9, "always missing"),
        ("tags", [[1], [2]], "unsupported type"),
    ],
)
def test_columns_that_are_set_aside(name, values, reason):
    assert code_column(pl.Series(name, values), None).startswith(reason)


@pytest.mark.parametrize(
    ("name", "values", "weights"),
    [
        ("bytes", RNG.choice(10**9, 500), None),
        ("cents", RNG.permutation(500) * 7, None),
        ("timestamp", range(10**9, 10**9 + 500), None),
        ("client", [*map(str, range(500)), *["noisy"] * 40], None),
        ("host", [f"h{n}" for n in range(500)], np.full(500, 100.0)),
    ],
)
def test_columns_that_only_look_like_ids(name, values, weights):
    assert len(code_column(pl.Series(name, values), weights)) == 1


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "ranked": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
            "binned": pd.cut([1, 5], [0, 2, 9]),
            "mixed": [1, "a"],
            "tenant": [UUID(int=1), None],
            "india": pd.to_datetime(["2024-03-01T10:00:00+05:30"] * 2),
            0: pd.array([1, None], "Int64"),
        }
    )
    table = as_table(frame, "data")
    assert table.column("ranked").dtype == pl.Enum(["low", "high"])
    assert table.column("binned").to_list() == ["(0, 2]", "(2, 9]"]
    assert table.column("mixed").to_list() == ["1", "a"]
    assert table.column("tenant").to_list() == [str(UUID(int=1)), None]
    assert table.column("india").dt.strftime("%H:%M")[0] == "10:00"
    assert table.column("0").to_list() == [1, None]


def test_long_columns_of_shared_python_objects():
    values = some(["a", "b", None, np.nan]) * 3
    column = as_table(pd.DataFrame({"x": values}, dtype=object), "data").column("x")
    assert column.to_list() == [value if isinstance(value, str) else None for value in values]


@pytest.mark.parametrize("values", [3, 300, 70_000])
def test_distinct_agrees_with_numpy(values):
    text = RNG.integers(values, size=100_000).astype(str)
    found, (expected, position) = distinct(pl.DataFrame(text)), np.unique(text, return_inverse=True)
    assert found.values.to_series().to_list() == expected.tolist()
    assert np.array_equal(found.position, position)
