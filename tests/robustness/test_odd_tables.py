"""On any table a call gives a result or an InputError, and the same one however the table is
held."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from helpers import assert_same, selected, small_batches
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import truerate as tr
from truerate.models import describe_tree

MOMENTS = [datetime(2024, 3, 31, 0, 30, tzinfo=UTC) + timedelta(hours=n**2) for n in range(30)]
KINDS = {
    "all missing": pl.Series([None], dtype=pl.String),
    "no type": pl.Series([None]),
    "constant": pl.Series([7]),
    "flags": pl.Series([True, False, False, None]),
    "bits": pl.Series([0, 1], dtype=pl.UInt8),
    "infinities": pl.Series([np.inf, -np.inf, 0.0, -0.0, 1.5]),
    "NaN beside null": pl.Series([np.nan, None, 0.25, 0.75]),
    "all NaN": pl.Series([np.nan]),
    "tiny and huge": pl.Series([1e-300, 1e70, -1e70, 5e-324]),
    "huge whole": pl.Series([2**63 - 1, 2**63 - 2, -(2**63), 0]),
    "unsigned": pl.Series([2**64 - 1, 1], dtype=pl.UInt64),
    "decimals": pl.Series([Decimal("0.10"), Decimal("19.99"), None]),
    "singles": pl.Series(np.linspace(0, 1, 50), dtype=pl.Float32),
    "words": pl.Series(["O'Hare", 'a "b"', "", " ", "日本", "א", "x\ny", "NA", None]),
    "yes and no": pl.Series(["Yes", "no", "NO", ""]),
    "ranked": pl.Series(["lo", "hi", None], dtype=pl.Enum(["lo", "unused", "hi"])),
    "categories": pl.Series(["b", "a"], dtype=pl.Categorical),
    "zoned": pl.Series(MOMENTS).dt.convert_time_zone("Europe/Paris"),
    "dates": pl.Series([date(1700, 1, 1), date(2024, 2, 29), date(2200, 12, 31)]),
    "iso text": pl.Series(["2024-01-01", "2024-03-05 10:00:00", None]),
    "nearly iso text": pl.Series(["2024-01-01"] * 40 + ["soon"]),
    "durations": pl.Series([timedelta(0), timedelta(days=-3, microseconds=1)]),
    "clock": pl.Series([time(0), time(23, 59)]),
    "lists": pl.Series([[1], []]),
    "bytes": pl.Series([b"\xff", b""]),
}
NAMES = [
    "a",
    'q"uote',
    "it's",
    "名前",
    "*",
    "^x.*$",
    "a.b",
    "select",
    "value",
    "rows",
    "é",
    " pad ",
]
CALLS = {
    "segments": lambda t, a, b: tr.find_segments(t, "failed"),
    "failure": lambda t, a, b: tr.find_segments(t, a, unit=b),
    "count": lambda t, a, b: tr.find_segments(t, "failed", count=a),
    "mean": lambda t, a, b: tr.find_segments(t, mean=a),
    "mix": lambda t, a, b: tr.find_segments(t, mix=[a, b]),
    "weak spots": lambda t, a, b: tr.find_weak_spots(t, a, b),
    "auc": lambda t, a, b: tr.find_weak_spots(t, "failed", score=a),
    "rates": lambda t, a, b: tr.group_rates(t, "failed", by=[a, b]),
    "means": lambda t, a, b: tr.group_rates(t, mean=a, by=b, unit="failed"),
    "mixes": lambda t, a, b: tr.group_rates(t, mix=a, by=b),
    "metrics": lambda t, a, b: tr.group_metrics(t, a, b, by="failed"),
    "scores": lambda t, a, b: tr.group_metrics(t, "failed", score=a, by=b),
    "shares": lambda t, a, b: tr.estimate_share(t, t, "failed", a, by=b),
    "scored shares": lambda t, a, b: tr.estimate_share(t, t, "failed", score=a, method="em"),
    "drift": lambda t, a, b: tr.find_drift(t, t),
}


@st.composite
def tables(draw):
    rows, rng = (
        draw(st.sampled_from([1, 2, 9, 300, 300])),
        np.random.default_rng(draw(st.integers(0, 99))),
    )
    names = rng.choice(NAMES, 3, replace=False).tolist()
    places = [rng.integers(60, size=rows) for _ in names]
    kinds = [KINDS[draw(st.sampled_from(list(KINDS)))] for _ in names]
    columns = [
        choices[at % len(choices)].alias(name)
        for choices, at, name in zip(kinds, places, names, strict=True)
    ]
    failed = rng.random(rows) < np.where(places[2] % len(kinds[2]) == 0, 0.6, 0.1)
    return pl.DataFrame([*columns, pl.Series("failed", failed)])


def answer(call, table, *names):
    try:
        result = call(table, *names)
    except tr.InputError:
        return None
    assert str(result)
    result.to_polars()
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


def in_name_order(result):
    """Drift lists columns of equal distance in the table's order."""
    if result and "columns" in result:
        result["columns"].sort(key=lambda column: column["column"])
    return result


QUICK = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    phases=["generate"],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.mark.parametrize("name", CALLS)
@QUICK
@given(tables())
def test_the_answer_depends_only_on_the_rows(name, table):
    call, names, before = CALLS[name], table.columns[:2], table.clone()
    expected = in_name_order(answer(call, table, *names))
    assert table.equals(before)
    shuffled = pl.DataFrame(
        table[np.random.default_rng(0).permutation(table.height)].get_columns()[::-1]
    )
    with small_batches(rows=100, characters=0):
        for other in (shuffled, table.to_arrow(), table.lazy()):
            assert_same(in_name_order(answer(call, other, *names)), expected)
    for segment in (expected or {}).get("segments", ()) if name == "segments" else ():
        assert selected(table.to_arrow(), segment["sql"]).sum() == segment["rows"]


@QUICK
@given(tables())
def test_pandas_frames_give_the_same_segments_and_are_left_as_they_were(table):
    frame = table.to_pandas()
    before = frame.copy(deep=True)
    found = answer(CALLS["segments"], frame, None, None)
    expected = answer(CALLS["segments"], table, None, None)
    assert [segment["rows"] for segment in found["segments"]] == [
        segment["rows"] for segment in expected["segments"]
    ]
    assert frame.equals(before)


@QUICK
@given(tables())
def test_columns_and_trees(table):
    assert len(answer(tr.describe_columns, table)["columns"]) == table.width
    answer(describe_tree, table, table.columns[0])
    answer(describe_tree, table, "failed")
