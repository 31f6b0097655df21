"""Faults that a larger one, or a test on ranks, could hide; and gates that must fail."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_exact, labels

import truerate as tr


def hosts(seed, background, dead=0.97, rows=40_000):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({"host": labels(rng, rows, 10, "h"), "route": labels(rng, rows, 8, "r")})
    table = table.with_columns(rack=pl.col("host").is_in(["h0", "h1", "h2"]))
    chance = np.where(
        table["host"] == "h0", dead, np.where(table["route"] == "r5", 8, 1) * background
    )
    return table.with_columns(failed=rng.random(rows) < chance)


@pytest.mark.parametrize("background", [0.002, 0.01], ids=["a giveaway", "a segment"])
def test_a_dead_host_hides_no_second_fault_and_its_rack_is_not_blamed(background):
    table = hosts(0, background)
    result = tr.find_segments(table, "failed")
    found = [*result.giveaways, *result.segments]
    assert [s.description for s in found] == ["host = h0", "route = r5, apart from (host = h0)"]
    assert_exact(table, result, table["failed"].to_numpy())
    rest = table.filter(pl.col("host") != "h0")["failed"].mean()
    assert result.overall_without_giveaways == pytest.approx(rest)
    assert found[1].excess == pytest.approx(found[1].failures - rest * found[1].rows)
    assert set(result.to_polars()["description"]) == {s.description for s in found}


def test_a_rack_is_not_blamed_where_nothing_else_fails():
    result = tr.find_segments(hosts(1, 0.0), "failed")
    assert ([s.description for s in result.giveaways], result.segments) == (["host = h0"], [])


@pytest.mark.parametrize("leaked", [0.93, 1.0])
def test_a_cause_shows_behind_leaks_of_which_five_are_listed(leaked):
    rng, table = np.random.default_rng(2), hosts(2, 0.0, dead=0.0)
    failed = rng.random(len(table)) < np.where(table["host"] == "h4", 0.05, 0.01)
    leak = failed & (rng.random(len(table)) < leaked)
    table = table.with_columns(failed=failed, **{f"leak{at}": leak for at in range(8)})
    result = tr.find_segments(table, "failed")
    assert [s.description for s in result.segments] == ["host = h4"]
    assert len(result.giveaways) == 5
    assert sum(why.startswith("giveaway") for why in result.skipped.values()) == 8


@pytest.mark.parametrize("sign", [1, -1])
def test_a_mean_that_timeouts_raise(sign):
    rng, table = np.random.default_rng(3), hosts(3, 0.0).drop("failed", "rack")
    slow = (table["host"] == "h3").to_numpy()
    ms = np.where(slow & (rng.random(len(slow)) < 0.02), 9000, rng.lognormal(4 - 0.2 * slow, 0.6))
    (found,) = tr.find_segments(table, mean=sign * ms, lowest=sign < 0).segments
    assert (found.description, found.value) == ("host = h3", pytest.approx(sign * ms[slow].mean()))


def test_timeouts_that_fall_anywhere_raise_no_alarm():
    rng, table, alarms = np.random.default_rng(4), hosts(4, 0.0, rows=5000).drop("failed"), 0
    for _ in range(40):
        ms = np.where(rng.random(5000) < 0.004, 30_000, 50 * rng.pareto(1.5, 5000))
        alarms += tr.find_segments(table, mean=ms).alarming
    assert alarms <= 2


def test_no_interval_of_a_significant_segment_holds_the_overall_value():
    rng, table, seen = np.random.default_rng(5), hosts(5, 0.0, rows=6000).drop("failed"), 0
    for _ in range(15):
        scale = np.where(table["host"] == "h5", 2.5, 1) * np.where(table["route"] == "r2", 1.8, 1)
        result = tr.find_segments(table, mean=scale * rng.lognormal(0, 1.6, 6000))
        assert all(found.low > result.overall for found in result.segments)
        seen += len(result.segments)
    assert seen >= 15


@pytest.mark.parametrize(
    ("options", "beyond"),
    [
        ({"failure": "failed", "baseline": 0.01}, True),
        ({"failure": "failed", "baseline": 0.3}, False),
        ({"failure": "failed", "baseline": 0.9}, False),
        ({"failure": "failed", "baseline": 0.9, "lowest": True}, True),
        ({"failure": "ms > 0", "baseline": 0.01}, True),
        ({"failure": "failed", "expected": "0.1 + 0 * ms"}, True),
        ({"failure": "failed", "exposure": "ms", "baseline": 0.001}, True),
        ({"mean": "ms", "baseline": 20}, True),
        ({"mean": "0 * ms + 30", "baseline": 20}, True),
        ({"mean": "ms", "baseline": 80}, False),
    ],
)
def test_an_outage_everywhere_fails_the_gate(options, beyond):
    rng = np.random.default_rng(6)
    table = {"host": labels(rng, 4000, 5), "failed": rng.random(4000) < 0.3}
    result = tr.find_segments(table | {"ms": rng.uniform(40, 60, 4000)}, columns="host", **options)
    assert (result.segments, result.beyond_target, result.alarming) == ([], beyond, beyond)
    assert str(result).startswith("The table as a whole") == beyond


@pytest.mark.parametrize("metric", ["accuracy", "f1", "auc"])
def test_a_model_below_its_target_everywhere_fails_the_gate(metric):
    rng = np.random.default_rng(7)
    y = rng.random(3000) < 0.5
    table = {"site": labels(rng, 3000, 4), "y": y, "p": (y + 2 * rng.random(3000)) / 3}
    low, high = (
        tr.find_weak_spots(table, "y", score="p", metric=metric, baseline=b) for b in (0.6, 0.95)
    )
    assert (low.alarming, high.alarming) == (False, True)


def test_a_leak_and_the_models_own_score_are_set_aside():
    rng = np.random.default_rng(8)
    y = rng.random(5000) < 0.3
    p = 1 / (1 + np.exp(-rng.normal(3 * y - 1.5)))
    table = {
        "site": labels(rng, 5000, 4),
        "y": y,
        "guess": p > 0.5,
        "p": p,
        "paid": y * rng.uniform(1, 9, 5000),
    }
    result = tr.find_weak_spots(table, "y", "guess")
    assert not result.segments
    assert "own score" in result.skipped["p"]
    assert "leak" in result.skipped["paid"]
    assert tr.find_weak_spots(table, "y", "guess", columns="p").segments


def test_a_result_states_what_it_counted():
    table = {"status": [200, 500] * 20, "g": ["a"] * 40}
    for result in (
        tr.find_segments(table, "status >= 500"),
        tr.group_rates(table, "status >= 500", "g"),
    ):
        assert result.definition == {"failure": "status >= 500"}
        assert "Failure: status >= 500." in str(result)
