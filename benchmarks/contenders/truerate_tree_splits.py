from sklearn.metrics import roc_auc_score

from benchmarks import estimator_inputs
from truerate.models import SmoothedTreeClassifier

prepare = estimator_inputs.splits


def fit(splits):
    return [(SmoothedTreeClassifier().fit(X, y), X_test, y_test) for X, X_test, y, y_test in splits]


def summarise(fits):
    return {
        "auc": [roc_auc_score(y, model.predict_proba(X)[:, 1]) for model, X, y in fits],
        "leaves": [model.get_n_leaves() for model, _, _ in fits],
    }
