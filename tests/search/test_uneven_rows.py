"""Rows that vary more than independent ones: totals, retries and rates that wander."""

import numpy as np
import polars as pl
import pytest
from helpers import jaccard, selected

import truerate as tr
from benchmarks import real_tables
from benchmarks.uneven_tables import KINDS, RATE, SEGMENT


def test_noise_rarely_shows_a_segment():
    cases = [make(seed, 1.0) for make in KINDS.values() for seed in range(200, 210)]
    assert (
        np.mean([tr.find_segments(table, **options).alarming for table, options in cases]) <= 0.05
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_true_segment_is_still_found(kind):
    table, options = KINDS[kind](300, 4.0)
    found = tr.find_segments(table, **options).segments
    assert jaccard(np.any([s.mask(table) for s in found], axis=0), selected(table, SEGMENT)) == 1


@pytest.mark.parametrize(
    "kind", ["300 lots of 2,000 to 6,000", "1,000 lots of 5 to 20,000", "40 lots"]
)
def test_intervals_from_totals_cover(kind):
    groups, segments = [], []
    for seed in range(25):
        table, options = KINDS[kind](seed, 1.0)
        groups += tr.group_rates(table, by="supplier", **options).groups
        segments += tr.find_segments(KINDS[kind](seed, 3.0)[0], columns="line", **options).segments
    assert np.mean([group.low <= RATE <= group.high for group in groups]) >= 0.93
    assert np.mean([found.low <= 3 * RATE <= found.high for found in segments]) >= 0.9


def test_an_outage_stands_out_from_the_wander():
    table, options = KINDS["a rate that wanders by the hour"](0, 1.0)
    outage = selected(table, "time >= '2024-02-10 06:00' AND time < '2024-02-10 18:00'")
    hit = pl.Series(outage & (np.random.default_rng(0).random(len(table)) < 0.5))
    (found,) = tr.find_segments(table.with_columns(pl.col("failed") | hit), **options).segments
    assert jaccard(found.mask(table), outage) > 0.95


def test_a_few_totals_are_taken_at_their_word():
    table = {"region": list("abcd"), "bad": [200, 300, 250, 1000], "made": [10_000] * 4}
    assert tr.find_segments(table, "bad", count="made").segments[0].description == "region = d"


def test_a_numbered_day_is_a_time():
    alarms = 0
    for seed in range(15):
        table, options = KINDS["a rate that wanders by the day"](seed + 400, 1.0)
        days = table.with_columns(day=pl.col("time").dt.ordinal_day()).drop("time")
        alarms += tr.find_segments(days, **options).alarming
    assert alarms <= 1


def test_a_high_season_is_no_wander():
    hotels = real_tables.with_outcome("hotel_rates, over 200")
    result = tr.find_segments(hotels, "failed")
    assert result.covered_failures > 0.7 * result.failures
