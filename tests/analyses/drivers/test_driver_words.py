import datetime as dt
import json
import re

import numpy as np
import polars as pl
import pytest

import truerate as tr

ROWS = 20_000
X, CHANCE, COIN = np.random.default_rng(0).random((3, ROWS))


def places(result):
    """Where the headline says that the first curve lies."""
    return re.findall(r" at (.+?)(?= to |, and|\.$)", result.view().headline)


def test_a_report_gives_sql_for_conditions_alone():
    assert "<h3>SQL" not in tr.find_drivers({"x": X}, CHANCE < 0.05 + 0.4 * X).to_html()
    assert "<h3>SQL" in tr.find_drivers({"x": X > 0.5}, CHANCE < 0.05 + 0.4 * X).to_html()


@pytest.mark.parametrize(
    ("name", "others"),
    [("find_drivers", "mean"), ("find_changes", "mean"), ("find_segments", "mean or mix")],
)
def test_a_missing_failure_suggests_only_what_the_function_takes(name, others):
    with pytest.raises(tr.InputError, match=f"or use {others}$"):
        getattr(tr, name)({"n": [1, 2], "hours": [3, 4]}, count="n", exposure="hours")


def test_a_curve_says_what_it_is_compared_with():
    assert "best tenth" in str(tr.find_drivers({"x": X}, CHANCE < 0.05 + 0.4 * X))
    assert "best tenth" not in str(tr.find_drivers({"x": X > 0.5}, CHANCE < 0.05 + 0.4 * X))


@pytest.mark.parametrize("chance", [0.05 + 2 * (X - 0.5) ** 2, 0.55 - 2 * (X - 0.5) ** 2])
def test_a_curve_that_turns_is_told_from_left_to_right(chance):
    found = places(tr.find_drivers({"x": X}, chance > CHANCE))
    assert list(map(float, found)) == pytest.approx([0, 0.5, 1], abs=0.12)


def test_the_ends_of_a_narrow_curve_are_told_apart():
    found = places(tr.find_drivers({"x": 1000.5 + X / 10}, CHANCE < 0.05 + 0.4 * X))
    assert [float(at.replace(",", "")) for at in found] == pytest.approx([1000.5, 1000.6], abs=0.01)


def test_a_curve_of_mostly_zeros_is_told_by_its_tail():
    x = (X - 0.982).clip(0) * 55
    low, high = map(float, places(tr.find_drivers({"x": x}, mean=5 * x + CHANCE / 10)))
    assert low == 0
    assert high > 0.5


def test_infinite_numbers_are_called_so():
    x = np.select([X < 0.05, X > 0.95], [-np.inf, np.inf], X)
    result = tr.find_drivers({"x": x}, CHANCE < 0.05 + 0.4 * X)
    assert places(result) == ["-inf", "inf"]
    assert "e+300" not in result.to_html() + json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("days", "longest"), [(9, "2020-01-01 00:00:00"), (90, "2020-01-01")])
def test_a_timestamp_is_no_finer_than_its_curve_needs(days, longest):
    times = pl.Series([dt.datetime(2020, 1, 1) + dt.timedelta(days * x) for x in X[:5000]])
    failed = (0.05 + 0.4 * X > CHANCE)[:5000]
    result = tr.find_drivers({"x": times, "a": COIN[:5000] < 0.5}, failed)
    assert list(map(len, places(result))) == [len(longest)] * 2


def test_a_driver_that_lowers_the_rate_says_what_would_be_added_without_it():
    # The guarded rows are too few to be turned into their opposite.
    guarded = COIN < 0.15
    failed = np.where(guarded, 0.02, 0.5) > CHANCE
    result = tr.find_drivers({"guard": guarded}, failed)
    added = failed[~guarded].mean() / failed.mean() - 1
    assert result.drivers[0].attributable == pytest.approx(-added, rel=0.01)
    assert f"would be {added:.0%} higher" in result.view().headline
    assert f"+{added:.0%} without it" in str(result)


@pytest.mark.parametrize(("level", "share"), [(-5, None), (-0.95, None), (3, 0.5 / 4)])
def test_a_total_that_negative_values_cancel_has_no_shares(level, share):
    (driver,) = tr.find_drivers({"a": COIN < 0.5}, mean=level + (COIN < 0.5) + CHANCE).drivers
    assert driver.attributable == pytest.approx(share, abs=0.004)


def test_the_interval_of_a_condition_whose_rows_nearly_all_fail_covers_its_ratio():
    covered = []
    for seed in range(30):
        a, b, c, chance = np.random.default_rng(seed).random((4, 3000))
        inside = (a < 0.2) & (b < 0.15)
        table = {"a": a < 0.2, "b": b < 0.15, "c": c}
        driver = tr.find_drivers(table, chance < np.where(inside, 0.99, 0.1)).drivers[0]
        covered.append(driver.low < 9.9 < driver.high)
    assert sum(covered) >= 27
