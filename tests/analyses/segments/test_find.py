"""The options and results of `find_segments`."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_exact, labels, mixed_table, planted

import truerate as tr

RATES = {"region = 'r0'": 0.12, "lot = 'L5'": 0.95, "product = 'p1' AND size = 'xl'": 0.6}
TABLE = planted(mixed_table(20_000, seed=4), 0.05, RATES)
FAILED = TABLE["failed"].to_numpy()
WORST_FIRST = ["product = p1 AND size = xl", "lot = L5", "region = r0"]


def found(*arguments, **options):
    return [segment.description for segment in tr.find_segments(*arguments, **options).segments]


def test_figures_follow_their_formulas():
    result = tr.find_segments(TABLE, "failed")
    assert [segment.description for segment in result.segments] == WORST_FIRST
    assert (result.rows, result.overall) == (20_000, FAILED.mean())
    assert result.strength == pytest.approx(20_000**0.5)
    for s in result.segments:
        assert s.value == s.failures / s.rows
        assert s.smoothed == tr.smooth_rate(s.failures, s.rows, result.overall, result.strength)
        assert s.excess == pytest.approx(s.failures - s.rows * result.overall)
        assert result.overall < s.low < s.value < s.high
        assert s.p_value < 0.05
    union = np.any([segment.mask(TABLE) for segment in result.segments], axis=0)
    assert (result.covered_rows, result.covered_failures) == (union.sum(), FAILED[union].sum())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["segments"][0]["rows"] > 0
    assert result.to_pandas()["description"].tolist() == WORST_FIRST


def test_the_kind_of_table_and_its_order_do_not_matter(tmp_path):
    expected = tr.find_segments(TABLE, "failed").to_dict()
    TABLE.write_parquet(path := tmp_path / "table.parquet")
    shuffled = TABLE.sample(fraction=1, shuffle=True, seed=1).select(reversed(TABLE.columns))
    repeated_index = TABLE.to_pandas().set_axis(np.zeros(len(TABLE)))
    for data in (shuffled, repeated_index, TABLE.to_arrow(), TABLE.lazy(), path, [str(path)]):
        assert tr.find_segments(data, "failed").to_dict() == expected


def test_totals_give_what_their_rows_give():
    rows = TABLE.drop("heat", "damp", "at", "machine")
    totals = rows.group_by(pl.exclude("failed")).agg(errors=pl.sum("failed"), cases=pl.len())
    frequencies = rows.group_by(pl.all()).len("cases")
    expected = tr.find_segments(rows, "failed").segments
    assert tr.find_segments(totals, "errors", count="cases").segments == expected
    assert tr.find_segments(frequencies, "failed", count="cases").segments == expected


def test_top_keeps_the_largest_excess_and_says_that_there_are_more():
    result = tr.find_segments(TABLE, "failed", top=2, strength=1)
    largest = max(tr.find_segments(TABLE, "failed").segments, key=lambda s: s.excess)
    assert [s.description for s in result.segments] == ["lot = L5", largest.description]
    assert (result.found, result.more) == (3, True)
    assert "1 more found" in str(result)


def test_sorting_by_excess_and_strength():
    excess = [s.excess for s in tr.find_segments(TABLE, "failed", sort="excess").segments]
    assert len(excess) == 3
    assert excess == sorted(excess, reverse=True)
    assert found(TABLE, "failed", strength=1)[0] == "lot = L5"


def test_columns_exclude_where_and_depth():
    assert found(TABLE, "failed", columns="REGION ") == ["region = r0"]
    assert "lot = L5" not in found(TABLE, "failed", exclude=["lot"])
    assert found(TABLE, "failed", where="product = 'p1'")[0] == "size = xl"
    assert not any(" AND " in own for own in found(TABLE, "failed", depth=1))


def test_lowest_finds_the_best():
    table = planted(TABLE, 0.3, {"region = 'r3'": 0.1})
    (best,) = tr.find_segments(table, "failed", lowest=True).segments
    assert best.description == "region = r3"
    assert best.excess < 0
    assert best.low < best.value < best.high < 0.3


def test_a_baseline_is_the_prior_and_a_bar_to_clear():
    result = tr.find_segments(TABLE, "failed", baseline=0.2)
    assert [s.description for s in result.segments] == WORST_FIRST[:2]
    assert result.segments[0].excess == result.segments[0].failures - 0.2 * result.segments[0].rows
    # A table that is evenly above its target has no segment to blame.
    assert found(planted(TABLE, 0.1, {}), "failed", baseline=0.01) == []


def test_giveaways_come_first_and_the_search_goes_on_without_them():
    rng = np.random.default_rng(0)
    table = TABLE.with_columns(
        refund=np.where(FAILED, 50 + rng.random(len(TABLE)), rng.random(len(TABLE))).round(2),
        code=labels(rng, len(TABLE), 30, "E").zip_with(TABLE["failed"], pl.Series(["none"])),
        ticket=pl.when("failed").then(pl.Series(rng.random(len(TABLE)))),
    )
    result = tr.find_segments(table, "failed")
    leaks = {"refund >= 50", "code != none", "ticket is not missing"}
    assert {s.description for s in result.giveaways} == leaks
    assert [s.description for s in result.segments] == WORST_FIRST
    assert_exact(table, result, FAILED)


def test_no_giveaway_merely_because_nearly_everything_fails():
    assert not tr.find_segments(planted(TABLE, 0.9, {"heat < 40": 0.5}), "failed").giveaways


@pytest.mark.parametrize(
    "table",
    [{"failed": [0, 1, 0]}, {"a": [1, 2], "failed": [0, 0]}, {"a": [1, 2], "failed": [1, 1]}],
)
def test_tables_with_nothing_to_find(table):
    result = tr.find_segments(pd.DataFrame(table), "failed")
    assert result.segments == []
    assert result.to_polars().is_empty()
    assert str(result).startswith("Nothing stands out")


def test_calls_from_several_threads_agree():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: found(TABLE, "failed or false"), range(3)))
    assert results == [WORST_FIRST] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "depth must be a whole number from 1 to 6"),
        ({"top": 2.5}, "top must be a whole number"),
        ({"alpha": 5}, "alpha must lie between 0 and 1"),
        ({"baseline": 5}, "such as 0.05 for 5%"),
        ({"strength": -1}, 'strength must be "auto" or a number'),
        ({"sort": "rate"}, "sort must be one of smoothed, excess"),
        ({"exclude": "regoin"}, 'no column "regoin". Did you mean "region"'),
        ({"columns": "failed"}, "nothing to search"),
        ({"where": "heat > 1000"}, "no row meets"),
        ({"where": "heat"}, "not true or false"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tr.InputError, match=message):
        tr.find_segments(TABLE, "failed", **options)
