"""What the contenders for trees, BART and encoding share. It also runs in peers' environments."""

import numpy as np

SEED = 0
SPLITS = 3
TEST_SHARE = 0.3
TREES = 200
BURN = 200
DRAWS = 200
CONFIDENCE = 0.9


def features_and_target(frame):
    return frame.drop(columns="y"), frame["y"].to_numpy()


def splits(frame):
    """Stratified (X_train, X_test, y_train, y_test) for each seed, from a table with `failed`."""
    from sklearn.model_selection import train_test_split

    X, y = frame.drop(columns="failed"), frame["failed"].to_numpy(int)
    return [
        train_test_split(X, y, test_size=TEST_SHARE, stratify=y, random_state=seed)
        for seed in range(SPLITS)
    ]


def known_and_new(frame):
    """The training features, their target, and the features of the rows marked `new`."""
    X, y = features_and_target(frame.drop(columns="new"))
    X, new = X.to_numpy(), frame["new"].to_numpy()
    return X[~new], y[~new], X[new]


def posterior(draws):
    """The mean and interval of each row, from draws of shape (draws, rows)."""
    draws, tail = np.asarray(draws), (1 - CONFIDENCE) / 2
    low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
    return {"mean": draws.mean(axis=0).tolist(), "low": low.tolist(), "high": high.tolist()}
