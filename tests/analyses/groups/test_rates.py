import json
from datetime import date

import numpy as np
import polars as pl
import pytest

import truerate as tr


def simulated(rng, truth, most_rows):
    rows = rng.integers(3, most_rows, len(truth))
    table = {"g": np.arange(len(truth)), "n": rows, "k": rng.binomial(rows, truth)}
    result = tr.group_rates(table, "k", "g", count="n")
    return result, result.to_polars().sort("g")


def test_the_fitted_strength_is_the_one_that_made_the_groups():
    rng = np.random.default_rng(0)
    truth = rng.beta(4, 36, 10_000)
    result, groups = simulated(rng, truth, 60)
    assert result.strength == pytest.approx(40, rel=0.2)
    assert ((groups["smoothed"] - truth) ** 2).sum() < ((groups["value"] - truth) ** 2).sum() / 2


@pytest.mark.parametrize(
    ("groups", "draw"),
    [
        (300, lambda rng, n: rng.beta(4, 36, n)),
        (6, lambda rng, n: rng.beta(4, 36, n)),
        (100, lambda rng, n: np.full(n, 0.1)),
        (100, lambda rng, n: np.where(rng.random(n) < 0.1, 0.4, 0.05)),
    ],
)
def test_intervals_cover(groups, draw):
    rng, covered = np.random.default_rng(1), []
    for _ in range(3000 // groups):
        truth = draw(rng, groups)
        own = simulated(rng, truth, 60)[1]
        covered += ((own["low"] <= truth) & (own["high"] >= truth)).to_list()
    assert np.mean(covered) >= 0.93


def test_keys_of_any_kind():
    table = pl.DataFrame(
        {"day": [date(2024, 1, 1), None, None], "value": [0.5, np.nan, None], "failed": [1, 0, 0]}
    )
    result = tr.group_rates(table, "failed", ["day", "value"], strength=1)
    groups = json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"]
    assert [(own["group"], own["rows"]) for own in groups] == [
        ({"day": "2024-01-01", "value": 0.5}, 1),
        ({"day": None, "value": None}, 2),
    ]
    assert result.to_polars().columns[:2] == ["day", "group_value"]
    assert result.groups[0].smoothed == pytest.approx((1 + 1 / 3) / 2)


def test_no_failures_still_leave_room_for_doubt():
    for group in tr.group_rates({"g": list("aaab"), "failed": [0] * 4}, "failed", "g").groups:
        assert group.low == group.smoothed == 0 < 0.4 < group.high
