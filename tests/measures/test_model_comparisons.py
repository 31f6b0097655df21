"""Calibration, the diagnosis of weak spots, and a new model against an old one."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn import metrics

import truerate as tr

PLANTED = "region = r3 AND plan = b"


def scored(seed, rows=20_000, level=-1.2):
    """`p` is each row's true chance, and `inside` marks a twentieth of the rows."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "region": rng.choice([f"r{at}" for at in range(5)], rows),
            "plan": rng.choice(list("abcd"), rows),
            "device": rng.choice(["phone", "desk", "tablet"], rows),
            "age": rng.integers(18, 80, rows),
            "spend": rng.lognormal(3, 1, rows).round(2),
        }
    )
    signal = np.where(table["device"] == "tablet", 0.3, 1.3) * rng.normal(size=rows)
    p = expit(level + signal + (table["age"].to_numpy() - 50) / 40)
    inside = ((table["region"] == "r3") & (table["plan"] == "b")).to_numpy()
    return table.with_columns(y=rng.random(rows) < p), p, inside, rng


def two_models(seed, kind, harm, rows=20_000, new_noise=0.5):
    """The table and the arguments. The new model has `harm` more noise in the planted rows."""
    table, p, inside, rng = scored(seed, rows)
    old, new = (logit(p) + rng.normal(size=rows) * sd for sd in (0.5, new_noise + harm * inside))
    if kind == "numbers":
        scale = rng.lognormal(1.5, 0.5, rows)
        y = logit(p) + rng.standard_t(4, rows) / 2
        table = table.with_columns(y=y * scale, old=old * scale, new=new * scale)
    elif kind == "labels":
        table = table.with_columns(old=old > 0, new=new > 0)
    else:
        table = table.with_columns(old=expit(old), new=expit(new))
    output = "score" if kind == "scores" else "prediction"
    return table, {"truth": "y", output: "new", "against": "old"}


def is_planted(segment):
    return set(segment.description.split(" AND ")) == set(PLANTED.split(" AND "))


def test_right_probabilities_are_only_hard():
    table, p, _, _ = scored(0)
    table = table.with_columns(p=p)
    assert not tr.find_weak_spots(table, "y", score="p", metric="calibration").alarming
    result = tr.find_weak_spots(table, "y", score="p")
    assert {segment["diagnosis"] for segment in result.segments} == {"only hard"}
    assert "only hard" in result.view().headline


@pytest.mark.parametrize(("factor", "words"), [(0.6, "scores too low"), (1.6, "scores too high")])
def test_calibration_finds_both_directions(factor, words):
    table, p, inside, _ = scored(1, 40_000)
    p = np.where(inside, p * factor, p).clip(0, 0.99)
    result = tr.find_weak_spots(table.with_columns(p=p), "y", score="p", metric="calibration")
    first = result.segments[0]
    assert is_planted(first)
    assert first.diagnosis == words
    assert first.ratio == pytest.approx(table["y"].to_numpy()[inside].sum() / p[inside].sum())
    assert words in str(result)


def test_calibration_searches_the_score_and_judges_the_whole():
    table, p, _, _ = scored(2)
    bold = table.with_columns(p=expit(2 * logit(p) + 1))
    result = tr.find_weak_spots(bold, "y", score="p", metric="calibration")
    assert any(segment.description.startswith("p ") for segment in result.segments)
    high = tr.find_weak_spots(table.with_columns(p=p**0.8), "y", score="p", metric="calibration")
    assert high.beyond_target
    assert "too high in the table as a whole" in high.view().headline


def test_wrong_is_told_from_hard():
    table, p, inside, rng = scored(3)
    table = table.with_columns(p=np.where(inside, rng.permutation(p), p))
    result = tr.find_weak_spots(table, "y", score="p")
    assert [s.diagnosis for s in result.segments if is_planted(s)] == ["overconfident"]
    assert {s.miscalibrated for s in result.segments if "tablet" in s.description} == {False}


@pytest.mark.parametrize(
    ("kind", "metric", "reference"),
    [
        ("labels", "accuracy", metrics.accuracy_score),
        ("labels", "recall", metrics.recall_score),
        ("scores", "log_loss", metrics.log_loss),
        ("scores", "auc", metrics.roc_auc_score),
        ("numbers", "mae", metrics.mean_absolute_error),
        ("numbers", "rmse", metrics.root_mean_squared_error),
    ],
)
def test_overall_difference_is_scikit_learns(kind, metric, reference):
    table, arguments = two_models(4, kind, 0, 4000)
    result = tr.find_weak_spots(table, **arguments, metric=metric)
    new, old = (reference(table["y"], table[name]) for name in ("new", "old"))
    found = result.overall, result.old_overall, result.difference
    assert found == pytest.approx((new, old, new - old), abs=2e-4 if metric == "auc" else 1e-6)
    assert result.difference_low < result.difference < result.difference_high
    assert not result.segments


def test_the_interval_is_paired():
    table, arguments = two_models(5, "labels", 0, 8000)
    result = tr.find_weak_spots(table, **arguments)
    gains = (table["new"] == table["y"]).cast(int) - (table["old"] == table["y"]).cast(int)
    width = 2 * 1.96 * gains.std() / np.sqrt(8000)
    assert result.difference_high - result.difference_low == pytest.approx(width, rel=0.01)


@pytest.mark.parametrize("kind", ["labels", "scores", "numbers"])
def test_a_loss_is_found_where_the_new_model_wins_overall(kind):
    table, arguments = two_models(6, kind, 2.0, 40_000, new_noise=0.1)
    if kind == "scores":
        arguments["metric"] = "auc"
    result = tr.find_weak_spots(table, **arguments)
    assert "better overall" in result.view().headline
    assert is_planted(result.segments[0])
    assert result.alarming
    assert not result.beyond_target
    first = json.loads(json.dumps(result.to_dict()))["segments"][0]
    assert first["value"] - first["old_value"] == pytest.approx(first["difference"])


def test_models_that_differ_in_one_segment_or_not_at_all():
    table, p, inside, _ = scored(7)
    table = table.with_columns(old=p > 0.5, same=p > 0.5, new=(p > 0.5) ^ inside)
    (only,) = tr.find_weak_spots(table, "y", "new", against="old", exclude="same").segments
    assert is_planted(only)
    same = tr.find_weak_spots(table, "y", "same", against="old")
    assert (same.difference, same.alarming) == (0, False)


def test_a_model_that_is_worse_everywhere_is_alarming():
    table, arguments = two_models(8, "scores", 0, new_noise=1.0)
    result = tr.find_weak_spots(table, **arguments)
    assert (result.measure, result.beyond_target) == ("log_loss", True)
    assert "worse overall" in result.view().headline


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prediction": "p > 0.5", "metric": "calibration"}, "needs probabilities"),
        ({"score": "age", "metric": "calibration"}, "age has values outside"),
        ({"score": "p", "metric": "calibration", "lowest": True}, "both directions"),
        ({"score": "p", "against": "p", "metric": "f1"}, "use one of"),
        ({"score": "p", "against": "older"}, "against.*older"),
    ],
)
def test_bad_questions_are_refused(arguments, message):
    table, p, _, _ = scored(9, 200)
    with pytest.raises(tr.InputError, match=message):
        tr.find_weak_spots(table.with_columns(p=p), "y", **arguments)
