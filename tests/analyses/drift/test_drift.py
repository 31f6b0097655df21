import json

import numpy as np
import polars as pl
import pytest
from helpers import labels
from scipy import stats

import truerate as tr


def sample(rng, rows, shift=0.0):
    return pl.DataFrame(
        {
            "x": rng.normal(shift, 1, rows),
            "cost": rng.lognormal(size=rows),
            "gaps": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows))),
            "country": labels(rng, rows, 20),
            "host": rng.zipf(1.5, rows).clip(1, 500).astype(str),
            "stars": rng.integers(1, 6, rows),
        }
    )


def drifted(result):
    return {own.column for own in result.columns if own.drifted}


@pytest.mark.parametrize("sizes", [(100, 100), (1000, 1000), (10_000, 100)])
def test_equal_distributions_rarely_raise_an_alarm(sizes):
    rng = np.random.default_rng(sizes)
    results = [tr.find_drift(*(sample(rng, rows) for rows in sizes)) for _ in range(60)]
    assert sum(result.drifted or bool(result.segments) for result in results) <= 3


def test_each_kind_of_change_is_found_and_named():
    rng = np.random.default_rng(0)
    before, after = sample(rng, 5000), sample(rng, 4000, shift=0.5)
    after = after.with_columns(
        pl.col("country").replace({"v3": "Atlantis", "v4": "Atlantis"}),
        gaps=pl.when(pl.col("stars") > 1).then("gaps"),
    )
    result = tr.find_drift(before, after.to_pandas())
    columns = {own.column: own for own in result.columns}
    assert drifted(result) == {"x", "country", "gaps"}
    assert columns["x"].distance == pytest.approx(
        stats.ks_2samp(before["x"], after["x"]).statistic, abs=0.003
    )
    assert columns["x"].change.startswith("median")
    assert columns["country"].distance == pytest.approx(0.1, abs=0.02)
    assert (columns["country"].new_values, set(columns["country"].vanished_values)) == (
        ["Atlantis"],
        {"v3", "v4"},
    )
    assert columns["gaps"].current_missing == pytest.approx(0.28, abs=0.03)
    for own in result.segments:
        assert (own.reference_share, own.current_share) == (
            own.mask(before).mean(),
            own.mask(after).mean(),
        )
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert str(result).startswith("3 of 6 columns drifted")


def test_a_shift_too_small_to_matter_is_no_alarm():
    rng = np.random.default_rng(1)
    before, after = sample(rng, 200_000), sample(rng, 200_000, shift=0.05)
    result = tr.find_drift(before, after)
    assert result.columns[0].p_value < 1e-6
    assert not result.drifted
    assert not result.segments
    assert drifted(tr.find_drift(before, after, min_shift=0.01)) == {"x"}


def test_many_values_do_not_inflate_the_distance():
    rng = np.random.default_rng(2)
    before, after = (labels(rng, 50_000, 3000).alias("sku").to_frame() for _ in range(2))
    (only,) = tr.find_drift(before, pl.concat([after, pl.DataFrame({"sku": ["v1"] * 500})])).columns
    assert only.p_value < 1e-6
    assert only.distance < 0.05


def test_a_joint_shift_that_no_column_shows():
    rng = np.random.default_rng(3)

    def table(alike):
        phone = rng.random(5000) < 0.5
        return {"phone": phone, "app": phone == (rng.random(5000) < alike)}

    result = tr.find_drift(table(0.5), table(0.8))
    assert result.drifted
    assert not drifted(result)
    assert all(" AND " in own.description for own in result.segments)


def test_ids_and_the_separating_time_raise_no_alarm():
    rng = np.random.default_rng(4)

    def table(rows, month):
        return sample(rng, rows).with_columns(
            row=np.arange(rows),
            order_id=np.arange(rows) + 10**6 * month,
            trace=pl.Series([f"{month}-{n}" for n in range(rows)]),
            session=labels(rng, rows, rows // 8, f"{month}-"),
            at=np.datetime64(f"2024-0{month}-01", "ms")
            + rng.integers(rows * 10**6 // 3, size=rows),
            month=month,
        )

    result = tr.find_drift(table(5000, 1), table(1000, 2).with_columns(label=1))
    assert not result.drifted
    assert set(result.skipped) == {"row", "order_id", "trace", "session", "at", "month", "label"}


def test_a_measurement_that_moves_right_away_is_drift():
    rng = np.random.default_rng(5)
    assert drifted(tr.find_drift(sample(rng, 500), sample(rng, 500, shift=50))) == {"x"}


def test_columns_of_different_types():
    assert not tr.find_drift({"a": [1, 2] * 50}, {"A": [1.0, 2.0] * 50}).drifted
    assert tr.find_drift({"a": [1, 2] * 50}, {"a": [None] * 100}).drifted
    with pytest.raises(tr.InputError, match="give it one type"):
        tr.find_drift({"a": [1, 2]}, {"a": ["x", "y"]})
    with pytest.raises(tr.InputError, match="no column in common"):
        tr.find_drift({"a": [1]}, {"b": [1]})
