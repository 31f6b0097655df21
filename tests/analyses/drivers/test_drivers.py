import json
import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import jaccard, labels, selected
from scipy import stats

import truerate as tr
from benchmarks import real_tables
from benchmarks.cause_tables import CAUSES, causes_table, slope_table
from benchmarks.count_tables import NOISES, SEGMENT, exposure_table
from benchmarks.uneven_tables import KINDS


def descriptions(result):
    return sorted(driver.description for driver in result.drivers)


def are_the_causes(table, result):
    masks = [driver.mask(table) for driver in result.drivers if driver.sql]
    return len(result.drivers) == 3 and all(
        any(jaccard(mask, selected(table, cause)) > 0.8 for mask in masks) for cause in CAUSES
    )


@pytest.mark.parametrize("combine", ["multiply", "by itself"])
def test_three_causes_come_back_as_three_lines(combine):
    tables = [causes_table(100_000, combine, seed) for seed in range(100, 110)]
    assert sum(are_the_causes(table, tr.find_drivers(table, "failed")) for table in tables) >= 9


def test_the_figures_are_those_of_the_true_model():
    table = causes_table(400_000, "multiply", 0, base=0.05)
    result = tr.find_drivers(table, "failed")
    host = next(driver for driver in result.drivers if driver.columns == ["host"])
    failed, rows = table["failed"].to_numpy(), selected(table, "host = 'h3'")
    assert (result.link, host.rows, host.failures) == ("log", rows.sum(), failed[rows].sum())
    assert 2.7 < host.low < 3 < host.high < 3.3
    assert host.ratio == pytest.approx(host.failures / host.expected, rel=0.02)
    assert host.attributable == pytest.approx(
        (host.failures - host.expected) / failed.sum(), rel=0.03
    )
    factors = [np.where(selected(table, cause), factor, 1) for cause, factor in CAUSES.items()]
    assert np.abs(result.predict(table) / (0.05 * np.prod(factors, axis=0)) - 1).mean() < 0.02
    assert str(result).count("associations") == 1
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert pickle.loads(pickle.dumps(result)).predict(table.head(5)).shape == (5,)


def test_a_logit_model_has_the_chances_of_statsmodels():
    rng = np.random.default_rng(0)
    x = (rng.random((20_000, 2)) < 0.3) * 1.0
    failed = rng.random(20_000) < 1 / (1 + np.exp(1 - x @ [2, -1.5]))
    table = {"a": x[:, 0] > 0, "b": x[:, 1] > 0}
    result = tr.find_drivers(table, failed)
    fitted = sm.Logit(failed, sm.add_constant(x)).fit(disp=False).predict()
    assert result.predict(table) == pytest.approx(fitted, abs=2e-4)


def test_noise_rarely_has_a_driver():
    tables = [causes_table(2000, "none", seed, 0.1) for seed in range(60)]
    alarms = [tr.find_drivers(table, "failed").alarming for table in tables]
    for seed, table in enumerate(tables[:40]):
        alarms.append(
            tr.find_drivers(
                table, mean=np.random.default_rng(seed).lognormal(0, 1.5, 2000)
            ).alarming
        )
    assert np.mean(alarms) <= 0.05


def test_rows_that_vary_more_than_chance_rarely_have_a_driver():
    cases = [make(seed, 1.0) for make in KINDS.values() for seed in range(5)]
    counts = [exposure_table(1000, 1, noise, seed, 5) for noise in NOISES for seed in range(5)]
    cases += [(table, {"failure": "flaws", "exposure": "metres"}) for table in counts]
    assert np.mean([tr.find_drivers(table, **options).alarming for table, options in cases]) <= 0.05


@pytest.mark.parametrize("kind", ["300 lots of 2,000 to 6,000", "retries", "a rate for each day"])
def test_a_true_driver_among_such_rows(kind):
    table, options = KINDS[kind](300, 4.0)
    found = [d for d in tr.find_drivers(table, **options).drivers if d.columns != ["time"]]
    assert [driver.description for driver in found] == ["line = l1"]
    assert found[0].low < 4 < found[0].high


def test_a_slope_is_one_curve_and_is_found_about_as_often_as_by_a_t_test():
    ours = theirs = 0
    for seed in range(40):
        table = slope_table(2000, 0.22, seed).drop("y")
        theirs += stats.pearsonr(table["x0"], table["failed"].cast(float)).pvalue < 0.005
        found = tr.find_drivers(table, "failed").drivers
        ours += [(d.kind, d.sql) for d in found if "x0" in d.columns] == [("curve", None)]
    assert ours >= 0.9 * theirs > 20


def test_exposure():
    table = exposure_table(20_000, 2.5, "Gamma rates", 0)
    result = tr.find_drivers(table, "flaws", exposure="metres")
    (driver,) = result.drivers
    assert jaccard(driver.mask(table), selected(table, SEGMENT)) == 1
    assert driver.low < 2.5 < driver.high
    assert result.predict(table) @ table["metres"].to_numpy() == pytest.approx(
        result.failures, rel=0.01
    )


def test_a_mean_has_differences_and_a_driver_may_lower_it():
    table, rng = causes_table(20_000, "none", 1).drop("failed"), np.random.default_rng(1)
    truth = 100 - 8 * selected(table, "host = 'h1'") + ((table["heat"].to_numpy() - 60) / 10) ** 2
    result = tr.find_drivers(table, mean=truth + rng.normal(0, 5, len(table)))
    host = next(driver for driver in result.drivers if driver.kind == "condition")
    assert descriptions(result) == ["heat", "host = h1"]
    assert host.low < -8 < host.high < -7
    assert "ratio" not in host.to_dict()
    assert np.abs(result.predict(table) - truth).mean() < 0.3
    assert "Mean by heat" in result.to_html()


def test_of_two_columns_that_say_the_same_one_is_the_stand_in():
    table = causes_table(50_000, "multiply", 2).with_columns(zone="z" + pl.col("region"))
    (driver,) = [
        d for d in tr.find_drivers(table, "failed").drivers if {"zone", "region"} & {*d.columns}
    ]
    assert {*driver.columns, *driver.stand_ins} == {"zone", "region"}


def test_new_rows_may_have_unseen_missing_and_extreme_values():
    churn = real_tables.with_outcome("wa_churn, left")
    result, first = tr.find_drivers(churn, "failed"), churn.head(1)
    changes = [
        {"contract": pl.lit("new")},
        {"contract": None, "tenure": None},
        {"tenure": 1e9},
        {"tenure": 72},
    ]
    unseen, missing, beyond, last = (result.predict(first.with_columns(**c))[0] for c in changes)
    assert 0 < min(unseen, missing) <= max(unseen, missing) < 1
    assert beyond == last
    assert result.predict(churn).mean() == pytest.approx(result.overall, abs=0.003)
    assert result.to_polars().height == len(result.drivers) <= 12


def test_a_leak_is_set_aside_and_a_dead_host_is_a_cause():
    table, rng = causes_table(60_000, "multiply", 3), np.random.default_rng(3)
    leaked = tr.find_drivers(
        table.with_columns(refund=pl.col("failed") & pl.Series(rng.random(60_000) < 0.97)), "failed"
    )
    assert are_the_causes(table, leaked)
    assert leaked.giveaways[0].description == "refund = true"
    host = labels(rng, 60_000, 10, "h")
    failed = rng.random(60_000) < np.where(host == "h0", 0.97, np.where(host == "h7", 0.04, 0.002))
    dead = tr.find_drivers({"host": host, "rack": host.is_in(["h0", "h1"])}, failed)
    assert ([g.description for g in dead.giveaways], descriptions(dead)) == (
        ["host = h0"],
        ["host = h7"],
    )


@pytest.mark.parametrize("failed", [[0, 0, 0], [1, 1, 1], [0, 1, 0]])
def test_nothing_found_is_a_normal_answer(failed):
    result = tr.find_drivers({"a": ["x", "y", "y"]}, failed)
    assert str(result).startswith("No driver stands out.")
    assert result.predict({"a": ["z"]}) == pytest.approx([np.mean(failed)])
    assert result.to_polars().is_empty()
    assert result.to_html()


def test_segments_that_are_intersections_point_to_drivers():
    assert "truerate drivers" in str(
        tr.find_segments(causes_table(200_000, "multiply", 0), "failed")
    )
