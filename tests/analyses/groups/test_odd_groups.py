"""Outliers, stray labels, one-class groups, biased models and retries."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score

import truerate as tr

GROUP = np.r_[np.arange(60_000) % 60, [60] * 20]
ODD = GROUP == 60


def last(result):
    return result.to_polars().sort("g").row(-1, named=True)


@pytest.mark.parametrize("usual", [0.0005, 0.02, 0.98])
def test_a_small_outlier_keeps_its_rate_and_the_crowd_its_formula(usual):
    failed = np.random.default_rng(0).random(len(GROUP)) < usual
    failed[ODD] = np.arange(20) % 2
    table = {"g": GROUP, "failed": failed}
    result = tr.group_rates(table, "failed", "g")
    odd, crowd = last(result), result.to_polars().filter(pl.col("g") < 60)
    assert 0.25 < odd["low"] < 0.5 < odd["high"] < 0.75
    assert odd["smoothed"] == pytest.approx(0.5, abs=0.07)
    plain = tr.smooth_rate(crowd["failures"], 1000, result.overall, result.strength)
    assert np.isclose(crowd["smoothed"], plain).mean() > 0.9
    given = last(tr.group_rates(table, "failed", "g", strength=500))
    assert given["smoothed"] == pytest.approx(tr.smooth_rate(10, 20, result.overall, 500))


@pytest.mark.parametrize(("usual", "odd"), [(0.05, 1.0), (2.0, 0.1)])
def test_an_outlier_keeps_its_ratio(usual, odd):
    events = np.random.default_rng(1).poisson(np.where(ODD, odd, usual))
    table = {"g": GROUP, "events": events, "years": np.ones(len(GROUP))}
    found = last(tr.group_rates(table, "events", "g", exposure="years"))
    assert found["low"] < odd < found["high"]
    assert not found["low"] < usual < found["high"]


@pytest.mark.parametrize(
    ("shift", "scale", "metrics"),
    [(1.5, 1, ["bias"]), (-1.5, 1, ["bias"])]
    + [(0, scale, ["mae", "rmse", "std"]) for scale in (0.05, 2.5)],
)
def test_an_outlier_keeps_its_errors(shift, scale, metrics):
    errors = np.random.default_rng(2).normal(size=len(GROUP))
    errors[ODD] = shift + scale * (errors[ODD] - errors[ODD].mean()) / errors[ODD].std()
    table = {"g": GROUP, "y": 0.5 + 0 * errors, "y_hat": 0.5 + errors}
    result = tr.group_metrics(table, "y", "y_hat", by="g")
    odd = result.groups[-1]
    for name in metrics:
        assert odd[name].low <= odd[name].value <= odd[name].high
    assert odd[metrics[0]].smoothed == pytest.approx(odd[metrics[0]].value, rel=0.2)


def test_an_outlier_keeps_every_metric_of_a_classifier():
    rng = np.random.default_rng(3)
    y = np.arange(len(GROUP)) // 7 % 2
    p = expit(rng.normal(np.where(ODD, -1, 3.5) * (y - 0.5)))
    result = tr.group_metrics({"g": GROUP, "y": y, "p": p}, "y", score="p", by="g")
    odd = result.groups[-1]
    for name, overall in result.overall.items():
        assert odd[name].low <= odd[name].value <= odd[name].high
        assert abs(odd[name].smoothed - odd[name].value) < abs(overall - odd[name].value) / 3
    curve = result.roc(60)
    assert np.trapezoid(curve["tpr"], curve["fpr"]) == pytest.approx(odd.auc.smoothed)
    assert f"{odd.auc.value:.3g} ({odd.auc.smoothed:.3g})" in str(result)


def test_an_outlier_with_two_rows_of_each_class_keeps_its_macro_recall():
    y = np.random.default_rng(4).integers(10, size=len(GROUP))
    wrong = np.random.default_rng(5).random(len(GROUP)) < 0.05
    y[ODD], wrong[ODD] = np.arange(20) // 2, np.arange(20) % 2
    table = {"g": GROUP, "y": y, "y_hat": (y + wrong) % 10}
    assert last(tr.group_metrics(table, "y", "y_hat", by="g"))["recall_smoothed"] == pytest.approx(
        0.5
    )


@pytest.mark.parametrize("column", ["y", "y_hat"])
def test_stray_labels_stay_out_of_means_over_the_classes(column):
    rng = np.random.default_rng(5)
    group, y = rng.integers(6, size=6000), rng.integers(3, size=6000)
    table = {"g": group, "y": y, "y_hat": (y + (rng.random(6000) < 0.04 + 0.2 * (group == 5))) % 3}
    table[column][:5] = range(10, 15)
    result = tr.group_metrics(table, "y", "y_hat", by="g")
    assert result.stray_labels == [10, 11, 12, 13, 14]
    assert result.to_polars()["recall_smoothed"].to_list() == pytest.approx(
        [0.96] * 5 + [0.76], abs=0.04
    )
    real = recall_score(table["y"], table["y_hat"], labels=[0, 1, 2], average="macro")
    spots = tr.find_weak_spots(table, "y", "y_hat", metric="recall")
    assert (spots.overall, result.overall["recall"]) == pytest.approx((real, real))
    assert [spot.smoothed for spot in spots.segments] == pytest.approx([0.77], abs=0.04)
    assert "5 stray labels" in str(spots)
    every = recall_score(table["y"], table["y_hat"], average="macro", zero_division=0)
    assert tr.group_metrics(table, "y", "y_hat", strength=0).overall["recall"] == pytest.approx(
        every
    )


@pytest.mark.parametrize("strength", ["auto", 30])
def test_auc_is_smoothed_toward_the_overall_one_and_ranks_no_group_of_one_class(strength):
    rng = np.random.default_rng(6)
    group = rng.integers(40, size=2000)
    y = (rng.random(2000) < 0.2) & (group > 0)
    table = {"g": group, "y": y, "p": expit(rng.normal(y + rng.normal(size=40)[group]))}
    result = tr.group_metrics(table, "y", score="p", by="g", strength=strength)
    overall = result.overall["auc"]
    assert result.groups[0].auc.smoothed == pytest.approx(overall)
    for auc in (group.auc for group in result.groups[1:]):
        assert min(auc.value, overall) - 1e-12 <= auc.smoothed <= max(auc.value, overall) + 1e-12
    split = tr.group_metrics(table | {"g": y}, "y", score="p", by="g", strength=strength)
    assert split.gaps["auc"].worst is split.gaps["auc"].gap is None
    assert split.gaps["recall"].worst == split.gaps["recall"].best == {"g": True}
    assert "Gaps" in split.to_html()


def test_bias_is_judged_against_zero():
    site = np.arange(8000) % 4
    errors = np.random.default_rng(7).normal(np.array([0, 2, 2, 4])[site])
    table = {"g": np.array(list("abcd"))[site], "y": 0.5 + 0 * errors, "y_hat": 0.5 + errors}
    spots = tr.find_weak_spots(table, "y", "y_hat", metric="bias")
    assert spots.segments[0].description == "g = d"
    assert min(spot.value for spot in spots.segments) > 1
    assert "where it should be 0" in spots.view().headline
    table["y_hat"] -= 2.1
    assert tr.group_metrics(table, "y", "y_hat", by="g").gaps["bias"].best["g"] in "bc"


def test_two_models_are_not_two_classes():
    old, new = np.random.default_rng(8).random((2, 100))
    table = {"y": new > 0.5, "model_0": old, "model_1": new, "no": 1 - new}
    with pytest.raises(tr.InputError, match="two models"):
        tr.group_metrics(table, "y", score=["model_0", "model_1"])
    assert tr.group_metrics(table, "y", score=["no", "model_1"]).overall["auc"] == 1


@pytest.mark.parametrize("strength", ["auto", 0])
@pytest.mark.parametrize("requests", [100, 500])
def test_intervals_cover_on_retries(requests, strength):
    rng = np.random.default_rng(9)
    failed = rng.random(400 * requests) < 0.02
    request = np.repeat(
        np.arange(len(failed)), np.where(failed, rng.geometric(0.12, len(failed)), 1)
    )
    table = {"g": request % 400, "request": request, "failed": failed[request]}
    groups = tr.group_rates(table, "failed", "g", unit="request", strength=strength).to_polars()
    truth = (0.02 / 0.12) / (0.02 / 0.12 + 0.98)
    assert ((groups["low"] <= truth) & (groups["high"] >= truth)).mean() >= 0.93


def test_a_small_group_keeps_an_odd_mix_and_a_terrible_corrected_rate():
    rng = np.random.default_rng(0)
    supplier = np.r_[rng.integers(40, size=20_000), [99] * 30]
    bad = rng.random(len(supplier)) < np.where(supplier == 99, 0.7, 0.03)
    flag = rng.random(len(bad)) < np.where(bad, 0.9, 0.02)
    table = pl.DataFrame({"supplier": supplier, "flag": flag})
    labelled = pl.DataFrame({"flag": flag[:3000], "bad": bad[:3000]})
    corrected = tr.group_rates(table, "flag", "supplier", labelled=labelled, truth="bad").groups[0]
    mix = tr.group_rates(table, mix="flag", by="supplier").groups[0]
    assert corrected.group == mix.group == {"supplier": 99}
    assert corrected.smoothed > 0.5
    assert mix.smoothed > mix.value / 5
