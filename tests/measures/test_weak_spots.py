"""Every measure through the one search: a planted segment comes first, and noise stays silent."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import jaccard, labels, mixed_table, selected
from scipy.special import expit

import truerate as tr

TABLE = mixed_table(20_000, seed=7).drop("lot", "machine", "at")
WEAK = selected(TABLE, "region = 'r1' AND heat >= 60")
OF_CLASSES = [
    "accuracy",
    "recall",
    "precision",
    "specificity",
    "npv",
    "f1",
    "mcc",
    "auc",
    "log_loss",
]
OF_ERRORS = ["bias", "mae", "rmse", "std"]
NOISES = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "log-normal": lambda rng, rows: rng.lognormal(0, 1.5, rows),
    "student": lambda rng, rows: rng.standard_t(2, rows),
}


def classifier(table, weak, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(len(table)) < 0.3
    x = rng.normal(np.where(weak, 0.5, 2.5) * (y - 0.5))
    return table.with_columns(y=y, y_hat=x > 0, p=expit(2.5 * x))


def regression(table, errors):
    truth = np.linspace(0.5, 100, len(table))
    return table.with_columns(y=truth, y_hat=truth + errors)


def weak_spots(table, metric, **options):
    score = "p" if "p" in table.columns else None
    return tr.find_weak_spots(table, "y", "y_hat", score=score, metric=metric, **options)


@pytest.mark.parametrize("metric", OF_CLASSES + OF_ERRORS)
def test_a_planted_weak_spot_comes_first_with_the_figures_of_its_rows(metric):
    errors = np.random.default_rng(0).normal(size=len(TABLE))
    errors = errors - WEAK if metric == "bias" else errors * (1 + WEAK)
    table = classifier(TABLE, WEAK, 0) if metric in OF_CLASSES else regression(TABLE, errors)
    result = weak_spots(table, metric)
    (found,) = result.segments
    rows = found.mask(table)
    assert jaccard(rows, WEAK) > 0.9
    score = "p" if metric in OF_CLASSES else None
    groups = tr.group_metrics(
        table.with_columns(g=rows), "y", "y_hat", score=score, by="g", strength=result.strength
    )
    assert result.overall == pytest.approx(groups.overall[metric])
    assert (found.rows, found.value) == pytest.approx((rows.sum(), groups.groups[1][metric].value))
    toward_zero = found.value * found.rows / (found.rows + result.strength)
    smoothed = toward_zero if metric == "bias" else groups.groups[1][metric].smoothed
    assert found.smoothed == pytest.approx(smoothed)
    assert found.low < found.value < found.high
    assert not found.low <= result.overall <= found.high
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert found.description in str(result)


@pytest.mark.parametrize("metric", ["accuracy", "f1", "mcc", "auc", "log_loss"])
def test_an_even_classifier_has_no_weak_spots(metric):
    table = TABLE.head(3000)
    assert (
        sum(weak_spots(classifier(table, False, seed), metric).alarming for seed in range(20)) <= 1
    )


@pytest.mark.parametrize("noise", NOISES)
def test_heavy_tails_raise_no_alarm(noise):
    rng, table, alarms = np.random.default_rng(1), TABLE.head(3000), 0
    for metric in OF_ERRORS * 10:
        alarms += weak_spots(regression(table, NOISES[noise](rng, 3000)), metric).alarming
    assert alarms <= 2


def test_bias_is_found_in_both_directions_and_spread_is_not_bias():
    high, low, wide = (
        selected(TABLE, own) for own in ("size = 'xs'", "product = 'p3'", "region = 'r4'")
    )
    errors = np.random.default_rng(2).normal(size=len(TABLE)) * (1 + 2 * wide) + 0.8 * high - low
    found = weak_spots(regression(TABLE, errors), "bias").segments
    assert [np.sign(own.value) for own in found] == [-1, 1]
    assert min(jaccard(found[0].mask(TABLE), low), jaccard(found[1].mask(TABLE), high)) > 0.8


def test_a_shift_is_not_spread_and_miscalibration_is_not_a_low_auc():
    errors = np.random.default_rng(3).normal(size=len(TABLE)) + 3 * WEAK
    assert not weak_spots(regression(TABLE, errors), "std").segments
    table = classifier(TABLE, False, 3)
    assert not weak_spots(table.with_columns(p=pl.col("p") + 0.4 * pl.Series(WEAK)), "auc").segments


def test_the_default_metric_follows_from_the_columns():
    table = classifier(TABLE.head(500), False, 0)
    assert tr.find_weak_spots(table, "y", "y_hat").measure == "accuracy"
    assert tr.find_weak_spots(table, "y", score="p").measure == "auc"
    assert tr.find_weak_spots(table, "heat", "heat + 1").measure == "mae"


@pytest.mark.parametrize("metric", ["accuracy", "f1", "mcc"])
def test_several_classes(metric):
    rng = np.random.default_rng(4)
    y, other = labels(rng, len(TABLE), 4), labels(rng, len(TABLE), 4)
    right = pl.Series(rng.random(len(TABLE)) < np.where(WEAK, 0.4, 0.8))
    first = weak_spots(TABLE.with_columns(y=y, y_hat=y.zip_with(right, other)), metric).segments[0]
    assert jaccard(first.mask(TABLE), WEAK) > 0.9


@pytest.mark.parametrize("lowest", [False, True])
def test_a_mean_under_a_heavy_tail(lowest):
    latency = np.random.default_rng(5).lognormal(4, 1.5, len(TABLE)) * np.where(
        WEAK, 0.4 if lowest else 2.5, 1
    )
    result = tr.find_segments(TABLE.with_columns(ms=latency), mean="ms", lowest=lowest)
    (found,) = result.segments
    rows = found.mask(TABLE)
    assert jaccard(rows, WEAK) > 0.9
    assert found.value == pytest.approx(latency[rows].mean())
    total = latency[rows].sum() + result.strength * latency.mean()
    assert found.smoothed == pytest.approx(total / (rows.sum() + result.strength))


def test_a_mean_that_is_nearly_always_zero():
    rng = np.random.default_rng(6)
    cost = rng.lognormal(size=len(TABLE)) * (rng.random(len(TABLE)) < np.where(WEAK, 0.02, 0.0002))
    assert jaccard(tr.find_segments(TABLE, mean=cost).segments[0].mask(TABLE), WEAK) > 0.7


@pytest.mark.parametrize("categories", [3, 30, 400])
def test_a_mix_names_what_is_over(categories):
    rng = np.random.default_rng(7)
    usual = 1 / np.arange(1, categories + 1)
    code = rng.choice(categories, len(TABLE), p=usual / usual.sum())
    quiet = TABLE.with_columns(code=pl.Series(code).cast(pl.String))
    assert not tr.find_segments(quiet, mix="code").segments
    code[WEAK & (rng.random(len(TABLE)) < 0.25)] = categories - 1
    table = TABLE.with_columns(code=pl.Series(code).cast(pl.String))
    result = tr.find_segments(table, mix=["code"])
    (found,) = result.segments
    assert jaccard(found.mask(TABLE), WEAK) > 0.9
    assert found.over[0] == str(categories - 1)
    assert "0" in found.under
    worst = tr.group_rates(table, mix="code", by="region").groups[0]
    assert (worst.group, worst.over[0]) == ({"region": "r1"}, found.over[0])
    if categories == 3:
        prior, own = np.bincount(code) / len(code), np.bincount(code[found.mask(TABLE)])
        smoothed = (own + result.strength * prior) / (own.sum() + result.strength)
        assert found.smoothed == pytest.approx(((smoothed - prior) ** 2 / prior).sum())


def test_a_joint_mix_of_a_category_and_a_binned_number():
    rng = np.random.default_rng(8)
    left = rng.random(len(TABLE)) < 0.5
    depth = rng.normal(size=len(TABLE)) + 2 * WEAK * (left - 0.5)
    table = TABLE.with_columns(side=np.where(left, "left", "right"), depth=depth)
    first = tr.find_segments(table, mix=["side", "depth"]).segments[0]
    assert jaccard(first.mask(TABLE), WEAK) > 0.8
    assert any(name.startswith("left / ") and "depth" in name for name in first.over)


def lots(seed, bad=0.0, outliers=0):
    """200 lots of 300 parts. Supplier and plant are the same for a whole lot."""
    rng = np.random.default_rng(seed)
    lot = np.repeat(np.arange(200), 300)
    supplier, plant = labels(rng, 200, 5, "s"), labels(rng, 200, 3, "p")
    rates = rng.beta(6, 194, 200) + bad * (supplier == "s0").to_numpy()
    rates[np.flatnonzero(supplier == "s1")[:outliers]] += 0.08
    columns = {"supplier": supplier[lot], "plant": plant[lot], "shift": labels(rng, len(lot), 3)}
    failed = rng.random(len(lot)) < rates[lot]
    return pl.DataFrame({"lot": pl.Series(lot).cast(pl.String), **columns, "failed": failed})


@pytest.mark.parametrize("unit", [None, "lot"])
def test_a_few_bad_lots_do_not_convict_their_supplier(unit):
    def blamed(table):
        found = tr.find_segments(table, "failed", unit=unit).segments
        return [own.description for own in found if not own.description.startswith("lot")]

    assert sum(bool(blamed(lots(seed, outliers=2))) for seed in range(25)) <= 1
    assert blamed(lots(0, bad=0.03))[0].startswith("supplier = s0")


def test_retries_of_one_request_count_once():
    requests = TABLE.head(2000).with_row_index("request")
    failed = np.random.default_rng(9).random(2000) < np.where(requests["size"] == "m", 0.3, 0.05)
    retried = pl.concat([requests.with_columns(failed=failed)] * 10)
    (found,) = tr.find_segments(retried, "failed", unit="request").segments
    (once,) = tr.find_segments(retried.head(2000), "failed").segments
    assert found.description == once.description == "size = m"
    assert (found.low, found.high) == pytest.approx((once.low, once.high), abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"failure": "heat > 60", "mean": "heat"}, "only one of"),
        ({"mean": "region"}, "must hold numbers"),
        ({"mean": "heat", "count": "heat"}, "count does not go with mean"),
        ({"mix": "region", "lowest": True}, "no direction"),
        ({"mean": "heat", "unit": "lot"}, 'no column "lot"'),
    ],
)
def test_bad_measures(options, message):
    with pytest.raises(tr.InputError, match=message):
        tr.find_segments(TABLE, **options)
