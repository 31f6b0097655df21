import json

import matplotlib
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from truerate.cli import app
from truerate.models import SmoothedTreeClassifier, SmoothedTreeRegressor

matplotlib.use("agg")


@pytest.mark.parametrize("kind", [SmoothedTreeClassifier, SmoothedTreeRegressor])
def test_noise_gives_one_leaf(kind):
    rng, split = np.random.default_rng(0), 0
    for rows in [200, 2000] * 50:
        X = pl.DataFrame(rng.normal(size=(rows, 8))).with_columns(
            text=rng.integers(12, size=rows).astype(str)
        )
        y = rng.random(rows) < 0.3 if kind is SmoothedTreeClassifier else rng.normal(size=rows)
        split += kind().fit(X, y).n_leaves_ > 1
    assert split <= 5


def test_xor_among_noise_needs_pairs():
    rng = np.random.default_rng(1)
    for _ in range(10):
        X = rng.normal(size=(4000, 10))
        y = (X[:, 3] > 0) ^ (X[:, 7] > 0)
        tree = SmoothedTreeClassifier().fit(X[:2000], y[:2000])
        assert tree.score(X[2000:], y[2000:]) > 0.97
        assert tree.feature_importances_[[3, 7]].sum() > 0.99
    assert SmoothedTreeClassifier(pairs=False).fit(X, y).n_leaves_ == 1


@pytest.mark.parametrize("criterion", ["evidence", "entropy"])
def test_each_node_is_smoothed_toward_its_parent(criterion):
    X = pl.DataFrame({"x": [1.0] * 60 + [None] * 40})
    tree = SmoothedTreeClassifier(10, criterion).fit(X, [0] * 60 + [1] * 40)
    assert tree.predict_proba(X)[[0, -1], 1] == pytest.approx([4 / 70, 44 / 50])
    assert "x is missing: 1 88.0% (40 rows)" in tree.rules()
    assert tree.plot().axes[0].texts


def test_several_labels():
    X = np.random.default_rng(2).normal(size=(1000, 4))
    assert SmoothedTreeClassifier().fit(X, X[:, :3] > 0).score(X, X[:, :3] > 0) > 0.95


def test_the_command(tmp_path):
    x = np.arange(400) % 100 / 10
    pl.DataFrame({"id": range(400), "x": x, "y": x >= 7}).write_csv(path := tmp_path / "table.csv")
    command = ["tree", str(path), "--target", "y", "--report", str(tmp_path / "tree.html")]
    shown = json.loads(CliRunner().invoke(app, [*command, "--format", "json"]).stdout)
    assert (shown["leaves"], shown["metric"], shown["score"]) == (2, "AUC", 1)
    assert shown["nodes"][2]["rule"] == "x >= 7"
