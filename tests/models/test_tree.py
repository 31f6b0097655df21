import json

import matplotlib
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import truerate as tr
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


def test_describe_tree_is_public():
    x = np.arange(400) % 100 / 10
    result = tr.describe_tree(pl.DataFrame({"x": x, "y": x >= 7}), "y")
    assert isinstance(result, tr.TreeSummary)
    assert [node["rule"] for node in result.nodes] == ["all rows", "x < 7", "x >= 7"]


@pytest.mark.parametrize(
    ("low", "high", "rules"),
    [
        ([0.0], [0.5, None], {"x <= 0", "x > 0 or missing"}),
        ([1.0, 2.0], [None], {"x is not missing", "x is missing"}),
        ([1e12 + 0.25], [1e12 + 0.75], {"x < 1000000000000.5", "x >= 1000000000000.5"}),
        (["a,b", "c"], [""], {"x in ('a,b', c)", "x = ''"}),
        (list("abcdefgh"), ["z"], {"x in (a, b, c, d, e, f and 2 more)", "x = z"}),
    ],
)
def test_rules_are_worded_as_segments_are(low, high, rules):
    X, y = pl.DataFrame({"x": (low + high) * 100}), ([0] * len(low) + [1] * len(high)) * 100
    tree = SmoothedTreeClassifier(max_depth=1).fit(X, y)
    assert {rule for _, rule, _, _ in tree.outline()[1:]} == rules
