"""The audit metrics, weights, intervals of gaps and comparisons of `group_metrics`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import small_batches
from scipy.special import expit, softmax
from sklearn import metrics as sk

import truerate as tr


def on_labels(metric, **options):
    return lambda t, p, w: metric(t, p >= 0.5, sample_weight=w, **options)


def on_values(metric):
    return lambda t, p, w: metric(t, p, sample_weight=w)


BINARY = {
    "accuracy": on_labels(sk.accuracy_score),
    "recall": on_labels(sk.recall_score),
    "precision": on_labels(sk.precision_score),
    "specificity": on_labels(sk.recall_score, pos_label=False),
    "npv": on_labels(sk.precision_score, pos_label=False),
    "f1": on_labels(sk.f1_score),
    "mcc": on_labels(sk.matthews_corrcoef),
    "auc": on_values(sk.roc_auc_score),
    "log_loss": on_values(sk.log_loss),
    "brier": on_values(sk.brier_score_loss),
    "average_precision": on_values(sk.average_precision_score),
    "selection_rate": lambda t, p, w: np.average(p >= 0.5, weights=w),
    "false_positive_rate": lambda t, p, w: np.average(p[~t] >= 0.5, weights=w[~t]),
    "false_negative_rate": lambda t, p, w: np.average(p[t] < 0.5, weights=w[t]),
}
ERRORS = {
    "mae": on_values(sk.mean_absolute_error),
    "rmse": on_values(sk.root_mean_squared_error),
    "std": lambda t, p, w: np.cov(p - t, aweights=w, ddof=0) ** 0.5,
}
SEVERAL = {
    "accuracy": on_values(sk.accuracy_score),
    "mcc": on_values(sk.matthews_corrcoef),
    "f1": lambda t, p, w: sk.f1_score(t, p, sample_weight=w, average="macro"),
}


def scored(seed, rows=900, groups=3, skill=1.5):
    """Two models that are equally good, but for the new one's `skill` in group 0."""
    rng = np.random.default_rng(seed)
    group, y, shared = (
        rng.integers(groups, size=rows),
        rng.random(rows) < 0.3,
        rng.normal(size=rows),
    )
    new, old = (
        expit(each * (y - 0.5) + shared + rng.normal(0, 0.5, rows)).round(3).clip(0.001, 0.999)
        for each in (np.where(group == 0, skill, 1.5), 1.5)
    )
    weights = rng.lognormal(-9, 0.7, rows) * (1 + group)
    return pd.DataFrame({"g": group, "y": y, "new": new, "old": old, "w": weights})


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("kind", ["binary", "errors", "several"])
def test_both_models_metrics_are_scikit_learns(kind, weight):
    table, expected, output = scored(0), BINARY, {"score": "new"}
    if kind == "errors":
        table, expected, output = table.assign(y=table.y + 0.1), ERRORS, {"prediction": "new"}
    if kind == "several":
        table = table.assign(y=table.y * 2, new=table.new * 3 // 1, old=table.old * 3 // 1)
        expected, output = SEVERAL, {"prediction": "new"}
    result = tr.group_metrics(
        table,
        "y",
        **output,
        by="g",
        metrics=list(expected),
        strength=0,
        weight=weight,
        against="old",
    )
    for name, metric in expected.items():
        found = [(table, result.overall[name], result.against[name])]
        found += [
            (table[table.g == at], group[name].value, group.against[name])
            for at, group in enumerate(result.groups)
        ]
        for rows, value, change in found:
            weights = rows.w if weight else 1 + 0 * rows.w
            new, old = (metric(rows.y, rows[model], weights) for model in ("new", "old"))
            assert (value, change.new, change.old) == pytest.approx((new, new, old), abs=1e-9)
            assert change.low < new - old < change.high
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert "Overall" in result.to_html()


def test_scores_of_several_classes():
    rng = np.random.default_rng(1)
    y, w = rng.integers(3, size=500), rng.random(500)
    p = softmax(rng.normal(np.eye(3)[y]), axis=1)
    table = pd.DataFrame(p, columns=list("abc")).assign(y=y, w=w)
    names = ["brier", "average_precision"]
    result = tr.group_metrics(table, "y", score=list("abc"), metrics=names, weight="w")
    assert list(result.overall.values()) == pytest.approx([BINARY[name](y, p, w) for name in names])


def test_batches_give_what_memory_does(tmp_path):
    table = scored(2).assign(user=np.arange(900) // 4)
    table.to_parquet(path := tmp_path / "scored.parquet")
    options = {"metrics": list(BINARY), "weight": "w", "against": "old", "unit": "user"}
    whole = tr.group_metrics(table, "y", score="new", by="g", **options).to_pandas()
    with small_batches(rows=300, characters=30_000):
        batched = tr.group_metrics(tr.scan(path), "y", score="new", by="g", **options).to_pandas()
    pd.testing.assert_frame_equal(whole, batched, atol=1e-6)


def test_intervals_rest_on_the_effective_sample_size():
    table = scored(3)
    table["w"] = np.where(table.index < 300, 1e6, 1e-3)
    weighted, heavy = (
        tr.group_metrics(rows, "y", score="new", by="g", metrics=list(BINARY), weight=weight)
        for rows, weight in ((table, "w"), (table[:300], None))
    )
    assert weighted.effective_rows == pytest.approx(300)
    for name in BINARY:
        ours, theirs = weighted.groups[0][name], heavy.groups[0][name]
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=0.01)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -2], "negative"), ([0, 0], "0 for weight"), ([1, np.inf], "inf"), (["a", "b"], "weight")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(tr.InputError, match=message):
        tr.group_metrics({"y": [0, 1], "p": [0, 1], "w": weights}, "y", "p", weight="w")


def test_rows_without_a_weight_or_an_old_score_are_counted():
    table = scored(4)
    table.loc[0, "w"], table.loc[1, "w"], table.loc[2, "old"] = 0, None, None
    result = tr.group_metrics(table, "y", score="new", weight="w", against="old")
    assert (result.rows, result.left_out, result.weightless) == (897, 2, 1)


def test_equal_groups_have_no_sure_gap_and_equal_models_raise_no_alarm():
    results = [
        tr.group_metrics(scored(seed, 600, 12), "y", score="new", by="g", against="old")
        for seed in range(20)
    ]
    assert sum(result.alarming for result in results) <= 1
    for name in results[0].overall:
        assert sum(result.gaps[name].low > 0 for result in results) <= 1


def test_a_group_that_lost_is_named_and_its_gap_is_covered():
    result = tr.group_metrics(scored(5, 9000, 6, 0), "y", score="new", by="g", against="old")
    assert result.alarming
    assert [group.against["auc"].verdict for group in result.groups] == ["worse"] + ["neither"] * 5
    assert "in 1 of 6 groups" in str(result)
    # The other groups' AUC is Φ(1.5 / √2.5).
    assert 0.2 < result.gaps["auc"].low < 0.8286 - 0.5 < result.gaps["auc"].high < 0.45


def test_the_paired_interval_is_the_bootstraps():
    table, rng = scored(6, 3000), np.random.default_rng(6)
    result = tr.group_metrics(table, "y", score="new", metrics=list(BINARY), against="old")
    y, new, old = (table[name].to_numpy() for name in ("y", "new", "old"))
    draws = rng.exponential(size=(100, len(y)))
    for name in ("f1", "mcc", "auc", "average_precision", "brier"):
        spread = np.std([BINARY[name](y, new, w) - BINARY[name](y, old, w) for w in draws])
        change = result.against[name]
        assert change.high - change.low == pytest.approx(2 * 1.96 * spread, rel=0.25)
