"""The flights of 2013 as a weekly report: earlier weeks are labelled and later weeks are new.

Every table has the columns `week` (ISO), `y_hat` and `p`. The labelled one also has the truth, `y`.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from truerate.demo import FLIGHTS

SPLIT_WEEK = 33
WEATHER = ("wind_speed", "visibility", "precipitation", "temperature")
LATE_MINUTES = 15
# The minutes of departure delay that add one to the log odds of the late-arrival score.
MINUTES_PER_LOGIT = 10

Model = Literal["logistic", "boosting"]
Threshold = Literal["prevalence", "f1", "youden"] | float


class Weeks(NamedTuple):
    new: pl.DataFrame
    labelled: pl.DataFrame
    true_shares: dict[int, float]


def cancellations(
    model: Model = "logistic",
    threshold: Threshold = "prevalence",
    split_week: int = SPLIT_WEEK,
    seed: int = 0,
) -> Weeks:
    """Cancellations predicted from the weather.

    A random half of the earlier weeks' flights trains the model and sets its threshold, and the
    other half is the labelled table. The threshold is a probability, or a rule: flag as many
    flights as were cancelled (`prevalence`), or maximise F1 (`f1`) or TPR − FPR (`youden`).
    """
    flights = _flights().with_columns(y=pl.col("cancelled"))
    weather, truth = flights.select(WEATHER).to_numpy(), flights["y"].to_numpy()
    in_half = np.random.default_rng(seed).random(flights.height) < 0.5
    training = in_half & (flights["week"] <= split_week).to_numpy()
    fitted = _classifier(model, seed).fit(weather[training], truth[training])
    scores = fitted.predict_proba(weather)[:, 1]
    cut = _cut(threshold, truth[training], scores[training])
    return _split(flights.with_columns(p=scores, y_hat=scores >= cut).filter(~training), split_week)


def late_arrivals(cut: float = LATE_MINUTES, split_week: int = SPLIT_WEEK) -> Weeks:
    """Late arrival, judged from a departure over `cut` minutes late, among flights that arrived.

    The score rises with the departure delay and is a half at the cut. It is not calibrated.
    """
    flights = _flights().drop_nulls(["dep_delay", "arr_delay"])
    excess = flights["dep_delay"].to_numpy() - cut
    judged = flights.with_columns(
        y=pl.col("arr_delay") > LATE_MINUTES, y_hat=excess > 0, p=expit(excess / MINUTES_PER_LOGIT)
    )
    return _split(judged, split_week)


@cache
def _flights() -> pl.DataFrame:
    departure = pl.col("departure").dt
    # The last two days of December belong to the next year's week 1.
    in_year = departure.iso_year() == departure.year()
    return pl.read_parquet(FLIGHTS).filter(in_year).with_columns(week=departure.week())


def _classifier(model: Model, seed: int):
    return {
        "logistic": make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
        "boosting": HistGradientBoostingClassifier(random_state=seed),
    }[model]


def _cut(threshold: Threshold, truth: np.ndarray, scores: np.ndarray) -> float:
    match threshold:
        case "prevalence":
            return np.quantile(scores, 1 - truth.mean())
        case "f1":
            precision, recall, cuts = precision_recall_curve(truth, scores)
            f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
            return cuts[f1[:-1].argmax()]
        case "youden":
            fpr, tpr, cuts = roc_curve(truth, scores)
            return cuts[(tpr - fpr).argmax()]
    return float(threshold)


def _split(flights: pl.DataFrame, split_week: int) -> Weeks:
    table = flights.select("week", "y", "y_hat", "p")
    earlier = pl.col("week") <= split_week
    later = table.filter(~earlier)
    true_shares = later.group_by("week").agg(pl.col("y").mean()).sort("week")
    return Weeks(later.drop("y"), table.filter(earlier), dict(true_shares.iter_rows()))
