"""Small or oddly named changes that must raise an alarm, and their harmless neighbours."""

import numpy as np
import polars as pl
import pytest

import truerate as tr

ROWS = 50_000


def only(before, after, name="x"):
    (column,) = tr.find_drift({name: before}, {name: after}).columns
    return column


@pytest.mark.parametrize("shares", [(0.001, 0.03), (0.002, 0.006), (0, 0.002), (0.01, 0)])
@pytest.mark.parametrize(
    ("usual", "rare", "words"),
    [
        ([200, 404], 503, "503: "),
        (["ok", "slow"], "error", "error: "),
        ([False], True, "True: "),
        (["ok", "slow"], None, "missing "),
        (np.linspace(1, 5, 999).tolist(), None, "missing "),
        (np.linspace(-5, 5, 5000).tolist(), 0.0, "%"),
    ],
)
def test_a_rare_value_that_multiplies(shares, usual, rare, words):
    rng = np.random.default_rng(0)
    before, after = (
        pl.Series([*usual, rare]).gather(
            np.where(rng.random(ROWS) < share, len(usual), rng.integers(len(usual), size=ROWS))
        )
        for share in shares
    )
    column = only(before, after)
    assert column.drifted
    assert words in column.change


@pytest.mark.parametrize("unit", [1000, 100, 0.01, 0.001])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("law", "shape"), [("uniform", (1, 5)), ("lognormal", (3, 1))])
def test_a_few_prices_in_another_unit(unit, sign, law, shape):
    rng = np.random.default_rng(1)
    before, after = sign * getattr(rng, law)(*shape, (2, 5000))
    after[:150] *= unit
    assert only(before, after).drifted


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, rows, moved: rng.normal(0.05 * moved, 1 + 0.1 * moved, rows),
        lambda rng, rows, moved: rng.random(rows) + 0.03 * moved,
        lambda rng, rows, moved: rng.random(rows) + 0.03 * (1 - moved),
        lambda rng, rows, moved: rng.lognormal(0.08 * moved, 1, rows).round(2),
        lambda rng, rows, moved: rng.integers(18, 80, rows) + moved,
        lambda rng, rows, moved: rng.random(rows) < 0.01 + 0.002 * moved,
    ],
)
def test_a_harmless_shift_of_the_edges_is_no_alarm(draw):
    rng = np.random.default_rng(2)
    column = only(draw(rng, 300_000, 0), draw(rng, 300_000, 1))
    assert column.p_value < 1e-6
    assert not column.drifted


@pytest.mark.parametrize(
    "name",
    ["response_time", "loadTime", "lifetime", "update_count", "wait_ns", "sales_per_day", "time"],
)
def test_an_amount_named_like_a_time_is_compared(name):
    before, after = np.random.default_rng(3).integers(10, 50, (2, 500))
    assert only(before, after * 1000, name).drifted


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "event_time",
            range(1_700_000_000, 1_700_090_000, 900),
            range(1_700_090_000, 1_700_180_000, 900),
        ),
        ("updated", [1.70e12, 1.71e12], [1.72e12, 1.73e12]),
        ("date_key", [20240101, 20240102], [20240201, 20240202]),
        ("createdAt", [1.5, 2.5], [3.5, 4.5]),
        ("Time", [0.5, 99.5], [101.5, 150.5]),
        ("fiscal_year", [2023], [2024]),
        ("order_month", ["Jan"], ["Feb"]),
        ("date_opened", ["01/31/2024"], ["02/29/2024"]),
    ],
)
def test_a_true_time_is_set_aside(name, before, after):
    result = tr.find_drift(
        *(pl.DataFrame({name: list(side) * 100, "a": "x"}) for side in (before, after))
    )
    assert not result.alarming
    assert list(result.skipped) == [name]


def test_a_vanished_column_is_drift_unless_it_is_left_out():
    table = pl.DataFrame({"a": [1, 2] * 50, "b": ["x", "y"] * 50})
    result = tr.find_drift(table, table.drop("b"))
    assert [column.column for column in result.columns if column.drifted] == ["b"]
    assert "not in the current table" in result.to_html()
    assert tr.find_drift(table, table.drop("b"), columns="b").drifted
    assert not tr.find_drift(table, table.drop("b"), exclude="b").alarming
    assert not tr.find_drift(table, table.drop("b"), columns="a").alarming
    assert not tr.find_drift(table.drop("b"), table).alarming


def test_ids_that_go_missing_are_drift():
    ids = [f"order-{number}" for number in range(1000)]
    assert only(ids[:500], ids[500:900] + [None] * 100).change == "missing 0% → 20.0%"


def test_comparing_no_column_does_not_pass():
    result = tr.find_drift({"id": range(100)}, {"id": range(100, 200)})
    assert result.alarming
    assert str(result).startswith("No column could be compared")


@pytest.mark.parametrize("values", [[0.1, 0.2, 0.7], [1 / 3], [123456789.0, 987654321.0]])
def test_float_widths_are_no_drift(values):
    wide = pl.Series(values * 500)
    narrow = wide.cast(pl.Float32)
    assert only(wide, narrow).distance == only(narrow, wide).distance == 0
    assert only(wide * 1.5, narrow).drifted


def test_float32_that_was_widened_again_is_no_drift():
    wide = pl.Series([0.1, 0.2, 0.7] * 500)
    assert only(wide, wide.cast(pl.Float32).cast(pl.Float64)).distance == 0
