"""The public calls that have no contender of their own, on a table with a model's columns."""

import truerate as tr
from truerate import models


def _features(frame):
    return frame.drop(columns=["y", "y_hat", "p0", "p1"])


CALLS = {
    "find_segments(mean=)": lambda frame: tr.find_segments(
        frame, mean="p1", exclude=["p0", "y_hat"]
    ),
    "find_segments(mix=)": lambda frame: tr.find_segments(
        frame, mix=["y", "y_hat"], exclude=["p0", "p1"]
    ),
    "find_weak_spots": lambda frame: tr.find_weak_spots(frame, "y", "y_hat", exclude=["p0", "p1"]),
    "group_rates": lambda frame: tr.group_rates(frame, "y", by=frame.columns[-5]),
    "describe_columns": tr.describe_columns,
    "describe_tree": lambda frame: models.describe_tree(frame, "y", exclude=["p0", "p1"]),
    "smooth_rate": lambda frame: tr.smooth_rate(frame["y"], frame["y"] + 9, 0.05, 20),
    "good_turing": lambda frame: tr.good_turing((1 / frame["p1"]).astype(int)),
    "adjusted_count": lambda frame: tr.adjusted_count(len(frame) // 3, len(frame), 55, 45, 20, 380),
    "SmoothedTreeRegressor": lambda frame: models.SmoothedTreeRegressor().fit(
        _features(frame), frame["p1"]
    ),
    "BartClassifier": lambda frame: models.BartClassifier(
        n_trees=20, n_chains=1, n_burn=10, n_draws=10
    ).fit(_features(frame), frame["y"]),
}


def fit(frame, call):
    return CALLS[call](frame)
