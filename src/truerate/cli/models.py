"""The commands on a model and its data: `weak-spots`, `metrics` and `drift`."""

from typing import Annotated

from typer import Argument, Option

import truerate as tr
from truerate.cli import flags
from truerate.cli.output import search_with_rows

_METRICS = (
    "accuracy, recall, precision, specificity, npv, f1, mcc, auc, log_loss; bias, mae, rmse, std"
)
Beta = Annotated[float, Option(help="Makes f1 the F-beta score.")]


def weak_spots(
    data: flags.Files,
    truth: flags.Truth = None,
    prediction: flags.Prediction = None,
    score: flags.Score = None,
    against: flags.Against = None,
    metric: Annotated[str | None, Option(help=f"One of {_METRICS}; calibration.")] = None,
    positive: flags.Positive = None,
    threshold: flags.Threshold = None,
    beta: Beta = 1.0,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    where: flags.Where = None,
    depth: flags.Depth = 3,
    top: flags.Top = 10,
    strength: flags.Strength = "auto",
    alpha: flags.Alpha = 0.05,
    sort: flags.Sort = "smoothed",
    baseline: flags.Baseline = None,
    unit: flags.Unit = None,
    lowest: flags.Lowest = False,
    distinct: flags.Distinct = True,
    rows: flags.Rows = None,
) -> "tr.Segments":
    """Find the segments in which a model does worst, or worse than an older one."""
    given = dict(locals())
    if against and score and "," in score and (prediction is None or metric in ("auc", "log_loss")):
        given["against"] = against.split(",")
    return search_with_rows(tr.find_weak_spots, **given)


def metrics(
    data: flags.Files,
    truth: flags.Truth = None,
    prediction: flags.Prediction = None,
    score: flags.Score = None,
    by: flags.By = None,
    metrics: Annotated[
        str | None,
        Option(
            help=f"Some of {_METRICS}; by default, all of these. Also selection_rate,"
            " false_positive_rate, false_negative_rate, brier, average_precision."
        ),
    ] = None,
    positive: flags.Positive = None,
    threshold: flags.Threshold = None,
    beta: Beta = 1.0,
    where: flags.Where = None,
    strength: flags.Strength = "auto",
    std_strength: Annotated[str, Option(help="The same for std.")] = "auto",
    unit: flags.Unit = None,
    weight: Annotated[str | None, Option(help="The column of sample weights.")] = None,
    against: flags.Against = None,
) -> "tr.GroupMetrics":
    """Give each group's model metrics, raw and smoothed, with intervals and gaps."""
    given = dict(locals())
    if against and score and len(score) > 1:
        given["against"] = against.split(",")
    return tr.group_metrics(**given)


def drift(
    reference: Annotated[str, Argument(help="The earlier table, such as the training data.")],
    current: Annotated[str, Argument(help="The later table.")],
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    min_shift: Annotated[float, Option(help="The least distance that is an alarm.")] = 0.05,
    alpha: flags.Alpha = 0.05,
    depth: flags.Depth = 2,
    top: flags.Top = 5,
) -> "tr.Drift":
    """Find the columns and segments that changed between two tables."""
    return tr.find_drift(**locals())
