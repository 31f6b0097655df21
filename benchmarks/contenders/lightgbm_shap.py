"""Boosting with LightGBM's defaults, and its own TreeSHAP values for the first `explained` rows."""

import lightgbm
import numpy as np


def fit(frame, explained):
    X = frame.drop(columns="failed")
    X = X.astype(dict.fromkeys(X.select_dtypes("string"), "category"))
    settings = {"objective": "binary", "verbose": -1}
    model = lightgbm.train(settings, lightgbm.Dataset(X, frame["failed"]))
    return np.abs(model.predict(X.head(explained), pred_contrib=True)).mean(axis=0)
