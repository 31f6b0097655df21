"""The held-out chances of the models that `find_drivers` is compared with.

The frame has numbers, text, `failed`, and a boolean column `held_out_N` for each split. LightGBM is
fitted on every split, and the slower peers on the first.
"""

import warnings

import lightgbm
from imodels import FIGSClassifier, RuleFitClassifier
from interpret.glassbox import ExplainableBoostingClassifier
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

RULES, COMMONEST_VALUES, EBM_VALUES = 12, 20, 100


def fit(frame):
    splits = frame.filter(like="held_out_")
    X, y = frame.drop(columns=["failed", *splits]), frame["failed"].astype(int)
    X = X.astype(dict.fromkeys(X.select_dtypes("string"), "category"))

    def chances(model, held_out):
        return model.fit(X[~held_out], y[~held_out]).predict_proba(X[held_out])[:, 1].tolist()

    boosting = lightgbm.LGBMClassifier(
        n_estimators=200, learning_rate=0.03, num_leaves=8, verbose=-1, n_jobs=1
    )
    with warnings.catch_warnings(action="ignore"):
        return {
            "LightGBM": [chances(boosting, splits[name]) for name in splits],
            **{name: [chances(model, splits.iloc[:, 0])] for name, model in _slower(X).items()},
        }


def summarise(chances):
    return chances


def _slower(X):
    numbers = list(X.select_dtypes("number"))

    def rules(model):
        coder = make_column_transformer(
            (SimpleImputer(strategy="median"), numbers),
            remainder=OneHotEncoder(
                handle_unknown="ignore", max_categories=COMMONEST_VALUES, sparse_output=False
            ),
        )
        return _Scaled(make_pipeline(coder, model))

    text = list(X.select_dtypes("category"))
    pooling = OrdinalEncoder(
        handle_unknown="use_encoded_value",
        unknown_value=-1,
        encoded_missing_value=-2,
        max_categories=EBM_VALUES,
    )
    boosting_machine = ExplainableBoostingClassifier(
        feature_types=["nominal"] * len(text) + ["continuous"] * len(numbers),
        max_bins=256,
        interactions=5,
        outer_bags=2,
        learning_rate=0.04,
        smoothing_rounds=25,
        interaction_smoothing_rounds=10,
        max_rounds=300,
        early_stopping_rounds=30,
        n_jobs=1,
    )
    return {
        "RuleFit": rules(RuleFitClassifier(n_estimators=30, cv=False, random_state=0)),
        "FIGS": rules(FIGSClassifier(max_rules=RULES, random_state=0)),
        "EBM": make_pipeline(
            make_column_transformer((pooling, text), remainder="passthrough"), boosting_machine
        ),
    }


class _Scaled:
    """Platt's scaling on the training rows, since imodels' chances are far from the rate."""

    def __init__(self, model):
        self.model, self.scaling = model, LogisticRegression(C=100)

    def fit(self, X, y):
        self.model.fit(X, y)
        self.scaling.fit(self._log_odds(X), y)
        return self

    def predict_proba(self, X):
        return self.scaling.predict_proba(self._log_odds(X))

    def _log_odds(self, X):
        return logit(self.model.predict_proba(X)[:, 1:].clip(1e-12, 1 - 1e-12))
