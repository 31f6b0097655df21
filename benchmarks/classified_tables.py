"""A simulated classifier's output: the truth `y`, its label `y_hat` and its scores `p0`, `p1`..."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import softmax

# The distance between any two classes' means, in standard deviations.
SEPARATION = 1.8
LABELLED_ROWS = 500
LABELLED_PRIOR = (0.8, 0.2)


def shifted_tables(
    rows: int,
    new_prior: Sequence[float],
    seed: int,
    labelled_rows: int = LABELLED_ROWS,
    labelled_prior: Sequence[float] = LABELLED_PRIOR,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """New rows drawn from `new_prior`, without truth, and labelled rows at exactly their prior.

    Classes are normal, and the scores are the exact posteriors under the labelled prior. The
    defaults amount to one feature, N(0, 1) against N(1.8, 1), with a threshold of 1.67.
    """
    rng = np.random.default_rng(seed)
    classes = np.arange(len(new_prior))
    new = rng.choice(classes, rows, p=new_prior)
    labelled = np.repeat(classes, np.rint(np.multiply(labelled_prior, labelled_rows)).astype(int))
    return _classify(new, labelled_prior, rng).drop("y"), _classify(labelled, labelled_prior, rng)


def _classify(truth: np.ndarray, prior: Sequence[float], rng: np.random.Generator) -> pl.DataFrame:
    offset = SEPARATION / np.sqrt(2)
    features = rng.normal(offset * np.eye(len(prior))[truth])
    scores = softmax(offset * features + np.log(prior), axis=1)
    columns = {f"p{index}": column for index, column in enumerate(scores.T)}
    return pl.DataFrame({"y": truth, "y_hat": scores.argmax(axis=1), **columns})
