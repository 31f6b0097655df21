import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from truerate import models

SHORT = {"n_trees": 20, "n_chains": 2, "n_burn": 40, "n_draws": 20}
ESTIMATORS = [
    models.SmoothedTreeClassifier(),
    models.SmoothedTreeRegressor(),
    models.BartClassifier(**SHORT),
    models.BartRegressor(**SHORT),
    models.SmoothedTargetEncoder(),
]
RNG = np.random.default_rng(0)
X = pd.DataFrame({"os": RNG.choice(["a", "b", "c", None], 600), "x": RNG.normal(size=600)})
X.loc[::7, "x"] = np.nan
Y = ((X["os"] == "a") | X["x"].isna()).to_numpy() * 1


@pytest.mark.filterwarnings("default")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_strings_gaps_pickles_and_repeats(estimator):
    def output(fitted, rows=X):
        return fitted.transform(rows) if hasattr(fitted, "transform") else fitted.predict(rows)

    with pytest.raises(NotFittedError):
        output(estimator)
    first, second = (clone(estimator).set_params(random_state=0).fit(X, Y) for _ in range(2))
    assert np.array_equal(output(first), output(pickle.loads(pickle.dumps(second))))
    assert roc_auc_score(Y, output(first).reshape(600, -1).sum(axis=1)) > 0.97
    assert np.isfinite(output(first, X.assign(os="unseen"))).all()
    with pytest.raises(ValueError, match="feature names"):
        output(first, X.rename(columns={"x": "z"}))


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(models.SmoothedTargetEncoder(random_state=0), LogisticRegression())
    assert (
        GridSearchCV(pipeline, {"smoothedtargetencoder__strength": [1, "auto"]})
        .fit(X, Y)
        .best_score_
        > 0.95
    )
    assert (
        GridSearchCV(models.SmoothedTreeClassifier(), {"strength": [5, 20]}).fit(X, Y).best_score_
        > 0.95
    )


@pytest.mark.parametrize(
    "y", [RNG.integers(2, size=600), RNG.integers(3, size=600), RNG.normal(size=600)]
)
def test_the_encoder_agrees_with_scikit_learns_at_a_given_strength(y):
    ours, theirs = (
        models.SmoothedTargetEncoder(strength=7).fit(X[["os"]], y),
        TargetEncoder(smooth=7).fit(X[["os"]], y),
    )
    assert ours.transform(X[["os"]]) == pytest.approx(theirs.transform(X[["os"]]))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize("strength", ["auto", 1])
def test_the_encoder_does_not_leak(strength):
    encoder, groups = models.SmoothedTargetEncoder(strength, random_state=0), np.arange(40_000) // 4
    y = RNG.random(40_000) < 0.3
    assert roc_auc_score(y, encoder.fit_transform(groups[:, None], y)[:, 0]) == pytest.approx(
        0.5, abs=0.015
    )
    shared = y[groups]
    assert (
        roc_auc_score(shared, encoder.fit_transform(groups[:, None], shared, groups=groups)[:, 0])
        == 0.5
    )
