"""Float widths, times and sample weights in the estimators."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import AdaBoostClassifier

import truerate as tr
from truerate.models import SmoothedTargetEncoder, SmoothedTreeClassifier, SmoothedTreeRegressor


@pytest.mark.parametrize("widths", [(np.float32, np.float64), (np.float64, np.float32)])
@pytest.mark.parametrize("step", [10, 3, 100])
def test_either_float_width_gives_the_same_output(widths, step):
    codes = np.arange(6000) % 20
    fitted, other = ((codes / step).astype(width)[:, None] for width in widths)
    encoder = SmoothedTargetEncoder(strength=1).fit(fitted, codes % 2)
    assert (encoder.transform(other).ravel().round() == codes % 2).all()
    for cut in range(1, 20):
        tree = SmoothedTreeClassifier().fit(fitted, codes >= cut)
        assert (tree.predict(other) == (codes >= cut)).all()


def test_close_numbers_stay_apart():
    for values in ([2.0**30, 2.0**30 + 1, 2.0**30 + 2], [0.1, 0.1 + 1e-12, 0.1 + 2e-12]):
        X, y = np.array(values[:2] * 100)[:, None], [0, 1] * 100
        encoded = SmoothedTargetEncoder(strength=1).fit(X, y).transform(np.array(values)[:, None])
        assert encoded.ravel().round(1).tolist() == [0, 1, 0.5]
        assert SmoothedTreeClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("early", "late", "cut"),
    [
        (date(2024, 2, 20), date(2024, 3, 5), "2024-03-01"),
        (datetime(2024, 3, 5, 11, 40), datetime(2024, 3, 5, 12, 10), "2024-03-05 12:00"),
        (
            datetime(2024, 3, 4, 9, tzinfo=UTC),
            datetime(2024, 3, 5, 9, tzinfo=UTC),
            "2024-03-05 UTC",
        ),
        (time(8, 50), time(9, 10), "09:00:00"),
        (timedelta(minutes=12), timedelta(minutes=17), "0:15:00"),
    ],
)
def test_times_are_printed_as_times(early, late, cut):
    X, y = pl.DataFrame({"when": [early, late] * 100}), [0, 1] * 100
    rules = ["all rows", f"when < {cut}", f"when >= {cut}"]
    assert [node[1] for node in SmoothedTreeClassifier().fit(X, y).outline()] == rules
    summary = tr.describe_tree(X.with_columns(y=pl.Series(y)), "y")
    assert [node["rule"] for node in summary.nodes] == rules


def test_the_unit_of_a_duration_does_not_matter():
    X, y = pl.DataFrame({"wait": [timedelta(seconds=1), timedelta(seconds=9)] * 100}), [0, 1] * 100
    assert SmoothedTreeClassifier().fit(X, y).score(X.cast(pl.Duration("ns")), y) == 1


@pytest.mark.parametrize("kind", [SmoothedTreeClassifier, SmoothedTreeRegressor])
def test_fractional_weights_are_relative_and_whole_ones_are_rows(kind):
    X = np.random.default_rng(0).normal(size=(500, 2))
    y = (X[:, 0] > 0) * 1
    for weight in (1 / 500, 1e-12, 1234.5):
        assert kind().fit(X, y, np.full(500, weight)).rules() == kind().fit(X, y).rules()
    assert kind().fit(X, y, np.full(500, 3.0)).outline()[0][2] == 1500


def test_boosting_improves_on_one_stump():
    X = np.random.default_rng(1).normal(size=(4000, 3))
    y, stump = X.sum(axis=1) > 0, SmoothedTreeClassifier(max_depth=1, pairs=False)
    boosted = AdaBoostClassifier(stump, n_estimators=40).fit(X[:2000], y[:2000])
    assert stump.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) < 0.75
    assert boosted.score(X[2000:], y[2000:]) > 0.9
