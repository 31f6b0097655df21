import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

import truerate as tr

RNG = np.random.default_rng(0)


def classified(rng, groups, most_rows, skill):
    group = np.repeat(np.arange(groups), rng.integers(3, most_rows, groups))
    y = rng.random(len(group)) < 0.4
    x = rng.normal(skill[group] * (y - 0.5))
    return pd.DataFrame(
        {"g": group, "y": y, "y_hat": x > 0, "p": expit(x).round(2).clip(0.01, 0.99)}
    )


def macro(metric):
    return lambda t, p, s: metric(t, p, average="macro", zero_division=0)


BINARY = {
    "accuracy": lambda t, p, s: sk.accuracy_score(t, p),
    "recall": lambda t, p, s: sk.recall_score(t, p),
    "precision": lambda t, p, s: sk.precision_score(t, p),
    "specificity": lambda t, p, s: sk.recall_score(t, p, pos_label=False),
    "npv": lambda t, p, s: sk.precision_score(t, p, pos_label=False),
    "f1": lambda t, p, s: sk.fbeta_score(t, p, beta=2),
    "mcc": lambda t, p, s: sk.matthews_corrcoef(t, p),
    "auc": lambda t, p, s: sk.roc_auc_score(t, s),
    "log_loss": lambda t, p, s: sk.log_loss(t, s),
}
SEVERAL = BINARY | {
    "recall": macro(sk.recall_score),
    "precision": macro(sk.precision_score),
    "f1": macro(sk.f1_score),
    "auc": lambda t, p, s: sk.roc_auc_score(t, s, multi_class="ovr"),
}
del SEVERAL["specificity"], SEVERAL["npv"]
ERRORS = {
    "bias": lambda t, p, s: (p - t).mean(),
    "mae": lambda t, p, s: sk.mean_absolute_error(t, p),
    "rmse": lambda t, p, s: sk.root_mean_squared_error(t, p),
    "std": lambda t, p, s: np.std(p - t),
}


def assert_as_sklearn(table, expected, score, **options):
    result = tr.group_metrics(table, "y", "y_hat", score=score, by="g", strength=0, **options)
    for name, metric in expected.items():
        assert result.overall[name] == pytest.approx(
            metric(table.y, table.y_hat, score and table[score]), abs=1e-9
        )
        for group in result.groups:
            own = table[table.g == group.group["g"]]
            value = metric(own.y, own.y_hat, score and own[score])
            assert (group[name].value, group[name].smoothed) == pytest.approx(
                (value, value), abs=1e-9
            )
            assert group[name].low <= value <= group[name].high
    return result


def test_two_classes_at_strength_zero_are_scikit_learns():
    table = classified(RNG, 5, 2000, np.linspace(0.5, 2, 5))
    assert_as_sklearn(table, BINARY, "p", beta=2)


def test_several_classes_at_strength_zero_are_scikit_learns():
    y, names = RNG.integers(3, size=900), np.array(["cat", "dog", "fox"])
    p = softmax(RNG.normal(np.eye(3)[y]), axis=1)
    table = pd.DataFrame(p, columns=["a", "b", "c"]).assign(
        g=RNG.integers(3, size=900), y=names[y], y_hat=names[p.argmax(axis=1)]
    )
    first = assert_as_sklearn(table, SEVERAL, ["a", "b", "c"]).groups[0]
    own = table[table.g == 0]
    assert first.classes["dog"]["recall"].value == sk.recall_score(
        own.y == "dog", own.y_hat == "dog"
    )
    dog = tr.group_metrics(table, "y", "y_hat", by="g", positive="dog").groups[0]
    assert dog.recall.value == first.classes["dog"]["recall"].value


def test_a_regression_at_strength_zero_is_scikit_learns():
    y = RNG.normal(1e6, 10, 600)
    table = pd.DataFrame(
        {"g": RNG.integers(3, size=600), "y": y, "y_hat": y + RNG.normal(1, 2, 600)}
    )
    assert_as_sklearn(table, ERRORS, None)


def test_smoothed_figures_follow_their_formulas():
    table = classified(RNG, 4, 40, np.ones(4))
    result = tr.group_metrics(table, "y", "y_hat", score="p", by="g", strength=10)
    own, first = table[table.g == 0], result.groups[0]
    hits = (own.y & own.y_hat).sum()
    recall = tr.smooth_rate(hits, own.y.sum(), result.overall["recall"], 10)
    precision = tr.smooth_rate(hits, own.y_hat.sum(), result.overall["precision"], 10)
    assert first.recall.smoothed == pytest.approx(recall)
    assert first.f1.smoothed == pytest.approx(2 * recall * precision / (recall + precision))
    curve = result.roc(0)
    assert np.trapezoid(curve["tpr"], curve["fpr"]) == pytest.approx(first.auc.smoothed)
    smoothed = [group.recall.smoothed for group in result.groups]
    assert result.gaps["recall"].gap == pytest.approx(np.ptp(smoothed))
    assert result.gaps["recall"].worst == {"g": np.argmin(smoothed)}


def test_the_spread_has_a_strength_of_its_own():
    errors = np.array([1.0, 2, 6, 10, 11, 15, 20])
    table = {"g": list("aaabbbb"), "y": 0.5 + 0 * errors, "y_hat": 0.5 + errors}
    first = tr.group_metrics(table, "y", "y_hat", by="g", strength=2, std_strength=5).groups[0]
    squares = 14 + 5 * errors.var() + 3 * 2 / (3 + 2) * (3 - errors.mean()) ** 2
    assert first.std.smoothed == pytest.approx(np.sqrt(squares / (3 + 5)))


def test_small_groups_gain_from_smoothing_and_their_intervals_cover():
    from scipy.stats import norm

    skill = RNG.normal(1.5, 0.3, 1500)
    groups = tr.group_metrics(
        classified(RNG, 1500, 30, skill), "y", "y_hat", score="p", by="g"
    ).to_polars()
    right = norm.cdf(skill / 2)
    precision = 0.4 * right / (0.4 * right + 0.6 * (1 - right))
    truths = {"accuracy": right, "recall": right, "precision": precision}
    truths |= {"f1": 2 * right * precision / (right + precision), "auc": norm.cdf(skill / 2**0.5)}
    for name, truth in truths.items():
        raw, smoothed = (((groups[own] - truth) ** 2).mean() for own in (name, f"{name}_smoothed"))
        assert smoothed < raw / 2
        assert ((groups[f"{name}_low"] <= truth) & (groups[f"{name}_high"] >= truth)).mean() >= 0.93


@pytest.mark.parametrize(
    "noise", [RNG.normal, lambda size: RNG.lognormal(size=size) / np.exp(0.5) - 1]
)
def test_means_of_small_groups_cover(noise):
    truth = RNG.normal(10, 0.5, 1500)
    group = np.repeat(np.arange(1500), RNG.integers(1, 20, 1500))
    table = {"g": group, "x": truth[group] + 3 * noise(size=len(group))}
    groups = tr.group_rates(table, mean="x", by="g").to_polars().sort("g")
    assert ((groups["smoothed"] - truth) ** 2).sum() < ((groups["value"] - truth) ** 2).sum() / 2
    assert ((groups["low"] <= truth) & (groups["high"] >= truth)).mean() >= 0.93


def test_units_widen_the_intervals_until_they_cover():
    lot = np.repeat(np.arange(1200), 50)
    table = {"lot": lot, "g": lot // 6, "failed": RNG.random(len(lot)) < RNG.beta(1, 9, 1200)[lot]}
    covered = [
        np.mean(
            [
                own.low <= 0.1 <= own.high
                for own in tr.group_rates(table, "failed", "g", unit=unit, strength=0).groups
            ]
        )
        for unit in (None, "lot")
    ]
    assert covered[0] < 0.7 < 0.92 < covered[1]


@pytest.mark.parametrize("strength", ["auto", 0])
def test_odd_groups_get_sensible_figures(strength):
    table = pl.DataFrame(
        {
            "g": ["none right"] * 3 + ["one class"] * 3 + [None] * 2 + ["one row"],
            "y": ["spam"] * 3 + ["not spam"] * 3 + ["spam", "not spam", "spam"],
            "p": [0.1, 0.2, 0.3, 0.1, 0.1, 0.9, 0.8, 0.3, 1.0],
        }
    )
    result = tr.group_metrics(table, "y", score="p", by="g", strength=strength)
    groups = json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"]
    assert (
        groups[1]["recall"]["value"] is groups[1]["auc"]["value"] is groups[3]["group"]["g"] is None
    )
    for group in groups:
        for name in result.overall:
            assert group[name]["low"] <= group[name]["smoothed"] <= group[name]["high"]
            assert group[name]["low"] < group[name]["high"]
    assert "(missing)" in str(result)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"y": ["a", "b"], "y_hat": ["a", "b"]}, {}, "positive='b'"),
        ({"y": [0, 1], "y_hat": [0.2, 0.7]}, {}, "scores as score"),
        ({"y": [0, 1], "y_hat": [0, 1]}, {"metrics": "auc"}, "auc needs score"),
        ({"y": [0, 1], "y_hat": [0, 1]}, {"metrics": "r2"}, "must be one of"),
        ({"y": [0.5, 1.5], "y_hat": [np.inf, 1]}, {}, "inf in row 1"),
        ({"y": ["a", "b"], "y_hat": ["a", "b"]}, {"metrics": "mae"}, "must hold numbers"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(tr.InputError, match=message):
        tr.group_metrics(table, "y", "y_hat", **options)
