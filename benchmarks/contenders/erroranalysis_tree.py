import numpy as np
from erroranalysis.analyzer import PredictionsAnalyzer


def fit(frame):
    """A failure is posed as a wrong prediction. The constructor codes the strings, so it counts."""
    features = frame.drop(columns="failed")
    names = list(features.columns)
    analyzer = PredictionsAnalyzer(
        pred_y=np.zeros(len(frame), dtype=int),
        dataset=features,
        true_y=frame["failed"].to_numpy(dtype=int),
        feature_names=names,
        categorical_features=list(features.select_dtypes(exclude="number").columns),
    )
    return analyzer.compute_error_tree(names, None, None, max_depth=3)


def summarise(nodes):
    return [node["condition"] for node in nodes]
