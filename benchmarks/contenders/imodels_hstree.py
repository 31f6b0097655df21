import numpy as np
from imodels import HSTreeClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from benchmarks import estimator_inputs


def prepare(frame):
    return [_as_numbers(*split) for split in estimator_inputs.splits(frame)]


def fit(splits):
    # Its trees break ties with NumPy's global generator.
    np.random.seed(estimator_inputs.SEED)  # noqa: NPY002
    return [(HSTreeClassifierCV().fit(X, y), X_test, y_test) for X, X_test, y, y_test in splits]


def summarise(fits):
    return {
        "auc": [roc_auc_score(y, model.predict_proba(X)[:, 1]) for model, X, y in fits],
        "leaves": [int(model.estimator_.get_n_leaves()) for model, _, _ in fits],
    }


def _as_numbers(X, X_test, y, y_test):
    coder = make_column_transformer(
        (SimpleImputer(strategy="median"), list(X.select_dtypes("number"))),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return coder.fit_transform(X), coder.transform(X_test), y, y_test
