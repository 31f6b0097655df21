"""`find_weak_spots`: a model's metric, its calibration, or its difference from an older model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from truerate.analyses.segments.diagnosis import WeakSpot, diagnosed
from truerate.analyses.segments.find import search_segments
from truerate.analyses.segments.result import Segments
from truerate.analyses.segments.watched import watched_labels
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import (
    InputError,
    check_choice,
    check_fraction,
    check_number,
    check_positive,
    check_strength,
    listing,
)
from truerate.measures.base import ONE_SIDE, Aims, Counted
from truerate.measures.calibration import TOO_HIGH, TOO_LOW, Calibration
from truerate.measures.comparison import Comparison
from truerate.measures.model_metrics import METRICS, metric_measure, metric_wording
from truerate.measures.paired_losses import PAIRED_METRICS, paired
from truerate.outcomes.predictions import SCORE_METRICS, Predictions, read_predictions
from truerate.outcomes.side_by_side import observe_together
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.results.definition import definition
from truerate.search.options import Options
from truerate.search.segment import Segment

_CALIBRATION = "calibration"


@recorded
def find_weak_spots(
    data: Any,
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Names = None,
    against: Any = None,
    metric: str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    beta: float = 1.0,
    columns: Names = None,
    exclude: Names = None,
    where: str | None = None,
    depth: int = 3,
    top: int = 10,
    strength: float | Literal["auto"] = "auto",
    alpha: float = 0.05,
    sort: Literal["smoothed", "excess"] = "smoothed",
    baseline: float | None = None,
    unit: Names = None,
    lowest: bool = False,
    distinct: bool = True,
) -> Segments:
    """Find the distinct, significant segments in which a model does worst.

    The metrics and their arguments are those of `group_metrics`, and the options those of
    `find_segments`; `lowest` finds where the model does best. The default metric is accuracy for
    labels, AUC for scores alone, and MAE for a regression. `bias` is sought in both directions.

    If the scores are probabilities, each segment says whether they are `miscalibrated` there or the
    rows are only hard. `metric="calibration"` searches for scores that are too high or too low.

    `against` is an older model's predictions or, without `prediction`, its scores. The result then
    has the overall `difference`, and the segments in which the new model is worse. Probabilities
    are compared on log loss by default.

    >>> table = {"site": ["a", "b"] * 200, "y": [1] * 400, "y_hat": [1, 0, 1, 1] * 100}
    >>> worst = find_weak_spots(table, "y", "y_hat", metric="recall").segments[0]
    >>> worst.description, worst.value
    ('site = b', 0.5)
    """
    options = Options(columns, exclude, depth, top, alpha, sort, distinct, unit)
    aims, beta = Aims(baseline, check_strength(strength), lowest), check_positive("beta", beta)
    _check_question(metric, against, aims)
    advance("Reading", 0)
    of_scores = prediction is None or metric in SCORE_METRICS
    per_row = (truth, prediction, None if of_scores else against)
    scope = options.scope(load(data, per_row=per_row), where)
    if metric == _CALIBRATION and score is None:
        raise InputError(
            "calibration needs probabilities: name their column with score. For a regression, use"
            " the metric bias"
        )
    asked = [] if metric in (None, _CALIBRATION) else [str(metric)]
    model = read_predictions(scope, truth, prediction, score, threshold, positive, asked)
    # Columns that were asked for by name are searched whatever they restate.
    options = replace(options, watched=watched_labels(model) if columns is None else ())
    default = model.default_metric(by_score=prediction is None and threshold is None)

    def read_old(metrics: list[str]) -> Predictions:
        labels, scores, cut = (None, against, threshold) if of_scores else (against, None, None)
        try:
            return read_predictions(scope, truth, labels, scores, cut, positive, metrics)
        except InputError as error:
            role = "score" if of_scores else "prediction"
            raise InputError(f"against, read as the old model's {role}: {error}") from None

    if metric == _CALIBRATION:
        result = _calibration(model, scope.data.resolve_all(score, "score"), aims, options)
    elif against is None:
        result = _one_model(model, metric or default, beta, aims, options)
    else:
        old = read_old([metric or default])
        if prediction is None and threshold is None and _are_probabilities(model, old):
            default = "log_loss"
        result = _two_models(model, old, metric or default, aims, options)
    inputs = {"truth": truth, "prediction": prediction, "score": score, "against": against}
    if of_scores and against is not None:
        inputs["against"] = listing(scope.data.resolve_all(against, "against"))
    return replace(result, definition=definition(inputs))


def _check_question(metric: str | None, against: Any, aims: Aims) -> None:
    if metric is not None:
        check_choice("metric", metric, (*METRICS, _CALIBRATION))
    if against is not None and metric not in (None, *PAIRED_METRICS):
        raise InputError(
            f"against compares two models row by row, which {metric} does not allow; use one of"
            f" {listing(PAIRED_METRICS, 20)}"
        )
    if against is not None and aims.baseline is not None:
        raise InputError("baseline does not go with against: the old model is the baseline")
    if metric == _CALIBRATION and (aims.baseline is not None or aims.lowest):
        raise InputError(
            "baseline and lowest do not go with calibration, which holds the truth against the"
            " scores in both directions"
        )


def _are_probabilities(*models: Predictions) -> bool:
    return all(model.scores and model.scores.are_probabilities for model in models)


def _one_model(
    model: Predictions, metric: str, beta: float, aims: Aims, options: Options
) -> Segments:
    if aims.baseline is not None:
        check = check_fraction if METRICS[metric].wording.in_percent else check_number
        aims = aims._replace(baseline=check("baseline", aims.baseline))
    model.check_positive([metric])
    measure = metric_measure(model, metric, beta, aims)
    result = search_segments(model.observed, measure, options, aims.baseline)
    if model.labels is None or aims.lowest or not _are_probabilities(model):
        return result
    segments = diagnosed(result.segments, model.observed, model.labels.positive, options)
    return replace(result, segments=segments)


def _calibration(model: Predictions, scores: list[str], aims: Aims, options: Options) -> Segments:
    if model.labels is None or not _are_probabilities(model):
        raise InputError(
            f"calibration needs probabilities, but {listing(scores)} has values outside 0 to 1;"
            " convert the scores, or use the metric auc"
        )
    measure = Calibration(model.labels.positive, aims)
    # Scores may be wrong only where they are high, so they are searched like any other column.
    observed = model.observed.searching(scores)
    leaks = [label for label in options.watched if not label.numbers_only]
    result = search_segments(
        observed, measure, replace(options, watched=leaks), None, targeted=True
    )
    whole = measure.wording.whole_table(measure.add_up(measure.totals))
    return _with_keys(
        replace(result, _whole_table=whole if result.beyond_target else ""),
        lambda segment: {
            "miscalibrated": True,
            "diagnosis": TOO_LOW if (segment.excess or 0.0) > 0 else TOO_HIGH,
        },
    )


def _two_models(
    new: Predictions, old: Predictions, metric: str, aims: Aims, options: Options
) -> Segments:
    new.check_positive([metric])
    observed = observe_together([new, old])
    losses = paired(metric, new, old, observed.values)
    measure = Comparison(metric, metric_wording(metric, 1.0), losses, aims)
    result = search_segments(observed, measure, options, None, targeted=True)
    if not measure.totals[1]:
        raise InputError(f"{metric} is undefined: the rows lack a class that it needs")
    whole = measure.figures(Counted(measure.totals, effect=result._effect), ONE_SIDE)
    result = replace(
        result,
        old_overall=whole.value - (whole.difference or 0.0),
        difference=whole.difference,
        difference_low=whole.difference_low,
        difference_high=whole.difference_high,
        _whole_table=measure.wording.whole_table(whole, measure.worsening),
    )
    return _with_keys(
        result, lambda segment: {"old_value": segment.value - (segment.difference or 0.0)}
    )


def _with_keys(result: Segments, keys: Callable[[Segment], dict[str, Any]]) -> Segments:
    return replace(
        result, segments=[WeakSpot(**vars(segment), **keys(segment)) for segment in result.segments]
    )
