from functools import partial

from fairlearn.metrics import MetricFrame
from sklearn import metrics

from benchmarks.model_inputs import SIX_METRICS

SCORERS = {
    "accuracy": metrics.accuracy_score,
    "recall": metrics.recall_score,
    "precision": metrics.precision_score,
    "specificity": partial(metrics.recall_score, pos_label=0),
    "f1": metrics.f1_score,
    "mcc": metrics.matthews_corrcoef,
}


def fit(frame):
    return MetricFrame(
        metrics={name: SCORERS[name] for name in SIX_METRICS},
        y_true=frame["y"],
        y_pred=frame["y_hat"],
        sensitive_features=frame["group"],
    ).by_group


def summarise(table):
    return table.sort_index().to_dict("list")
