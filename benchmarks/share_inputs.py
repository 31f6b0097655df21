"""What the share contenders take, from one frame in which the new rows have no truth.

This runs in peers' environments, so needs only pandas and NumPy.
"""

import numpy as np
import pandas as pd


def tables(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The new rows and the labelled rows."""
    is_new = frame["y"].isna()
    new = frame[is_new].drop(columns="y").reset_index(drop=True)
    return new, frame[~is_new].astype({"y": int})


def score_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith("p")]


def labels(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labelled rows' truth and predictions, and the new rows' predictions."""
    new, labelled = tables(frame)
    return labelled["y"].to_numpy(), labelled["y_hat"].to_numpy(), new["y_hat"].to_numpy()


def posteriors(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The new rows' scores, in row order as `predict_proba` gives them, and the labelled prior."""
    new, labelled = tables(frame)
    scores = np.ascontiguousarray(new[score_columns(new)].to_numpy())
    return scores, np.bincount(labelled["y"]) / len(labelled)
