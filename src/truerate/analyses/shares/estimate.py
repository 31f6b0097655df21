"""`estimate_share` and `adjusted_count`: a class's true share, from a classifier's output.

Both check their input and reduce it to counts, from which `method_choice.solve` estimates.
"""

from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.analyses.shares.estimators import Sampler
from truerate.analyses.shares.method_choice import Evidence, solve
from truerate.analyses.shares.result import Shares, assemble
from truerate.analyses.shares.reviews import Reviews
from truerate.analyses.shares.samples import Samples, read_samples
from truerate.analyses.shares.tallies import Scores, tally_labelled, tally_new
from truerate.data.table import Names
from truerate.errors import InputError, check_choice, check_fraction, check_whole
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.results.groups import key_dicts, key_label
from truerate.stats.correction import Tally

Method = Literal["auto", "count", "adjusted", "weighted", "calibrated", "em"]
Interval = Literal["jeffreys", "bootstrap", "lang-reiczigel"]

_SCORE_METHODS = ("weighted", "calibrated", "em")
_ENOUGH_REVIEWED = 20
"""With fewer new rows of known truth than this, a group is better served by a labelled table."""


@recorded
def adjusted_count(
    positives: int,
    rows: int,
    tp: int,
    fn: int,
    fp: int,
    tn: int,
    *,
    interval: Interval = "jeffreys",
    confidence: float = 0.95,
    seed: int = 0,
) -> Shares:
    """The true share behind a classifier's count: (q − FPR) / (TPR − FPR), clipped to [0, 1].

    The classifier called `positives` of the new `rows` positive. `tp`, `fn`, `fp` and `tn` are its
    confusion counts on labelled rows that it was not trained on. The interval carries the noise of
    all of them.

    >>> only = adjusted_count(positives=596, rows=2000, tp=55, fn=45, fp=20, tn=380).groups[0]
    >>> only.counted, round(only.share, 3)
    (0.298, 0.496)
    """
    sampler = _sampler(interval, confidence, seed)
    rows = _count("rows", rows, 1)
    if (positives := _count("positives", positives)) > rows:
        raise InputError(f"positives ({positives:,}) cannot be more than rows ({rows:,})")
    cells = [[_count("tn", tn), _count("fp", fp)], [_count("fn", fn), _count("tp", tp)]]
    for pair, total in zip(("fp + tn", "tp + fn"), map(sum, cells), strict=True):
        if not total:
            raise InputError(f"{pair} is 0; the labelled rows must hold both classes")
    new = Tally.of_counts(np.array([[rows - positives, positives]], np.float64))
    labelled = Tally.of_counts(np.array([cells], np.float64))
    evidence = Evidence([0, 1], {0: key_label({})}, new, labelled, sum(map(sum, cells)))
    answer = solve(evidence, "auto", sampler)
    return assemble(evidence, answer, sampler, pl.DataFrame(), 1, {"labelled": 0, "new": 0})


@recorded
def estimate_share(
    new: Any,
    labelled: Any = None,
    truth: str | None = None,
    prediction: str | None = None,
    *,
    score: Names = None,
    threshold: float | None = None,
    by: Names = None,
    weight: str | None = None,
    positive: Any = None,
    method: Method = "auto",
    interval: Interval = "jeffreys",
    confidence: float = 0.95,
    seed: int = 0,
) -> Shares:
    """Each group's true share of a class, from a classifier's labels or scores.

    These are shares of many rows, for monitoring and planning; they say nothing of a single case.
    Rows without a label or a score are left out and counted.

    Args:
        new: The rows to count. If some have a value in `truth`, those are used.
        labelled: Rows with both the truth and the classifier's output, not its training rows.
            They may be some of the new rows, which an id column in both tables shows.
        truth: The column of true labels.
        prediction: The column of the classifier's labels, or a SQL condition.
        score: The column of scores for the positive class, or one column for each class.
        threshold: Without `prediction`, the score from which a row counts as positive; 0.5 for
            probabilities and 0 for logits.
        by: The columns that define groups or periods.
        weight: A column of `labelled`: how many rows each stands for, if some kinds of row were
            more likely to be labelled.
        positive: The class to report. With more than two, all are reported by default.
        method: "auto" chooses, and `reason` says why. Or "count", "adjusted", "weighted",
            "calibrated" or "em".
        interval: "jeffreys", "bootstrap" or "lang-reiczigel".

    >>> labelled = {"y": [1] * 100 + [0] * 400, "flag": [1] * 55 + [0] * 425 + [1] * 20}
    >>> new = {"flag": [1] * 596 + [0] * 1404}
    >>> round(estimate_share(new, labelled, truth="y", prediction="flag").groups[0].share, 3)
    0.496
    """
    sampler = _sampler(interval, confidence, seed)
    check_choice("method", method, ("auto", "count", "adjusted", *_SCORE_METHODS))
    if method in _SCORE_METHODS and score is None:
        raise InputError(f'method "{method}" needs the classifier\'s scores; name them with score')
    advance("Reading", 0)
    samples = read_samples(
        new, labelled, truth, prediction, score, threshold, by, weight, positive, method == "auto"
    )
    classes = samples.labels.classes
    if interval == "lang-reiczigel" and (len(classes) > 2 or method in _SCORE_METHODS):
        raise InputError('the "lang-reiczigel" interval is for the adjusted count of two classes')
    advance("Correcting", 0.5)
    evidence = _evidence(samples, method)
    answer = solve(evidence, method, sampler)
    return assemble(
        evidence, answer, sampler, samples.keys, samples.labels.positive, samples.left_out
    )


def _sampler(interval: str, confidence: float, seed: int) -> Sampler:
    return Sampler(
        check_choice("interval", interval, ("jeffreys", "bootstrap", "lang-reiczigel")),
        check_fraction("confidence", confidence),
        check_whole("seed", seed, 0),
    )


def _count(name: str, value: Any, least: int = 0) -> int:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return check_whole(name, whole, least)


def _evidence(samples: Samples, method: str) -> Evidence:
    """Tallies both tables, and picks the groups to be estimated from truth in the new rows."""
    new, labelled = samples.new, samples.labelled
    classes = samples.labels.classes
    shape = samples.groups, len(classes)
    counts = new.sum(lambda batch: tally_new(batch, batch.predicted, *shape))
    keys = key_dicts(samples.keys)
    names = {g: key_label(keys[g]) for g in np.flatnonzero(counts.first.any(axis=1)).tolist()}

    reviewed, overlap, selective = {}, samples.overlap, False
    if samples.has_truth and new.sum(lambda batch: bool((batch.true >= 0).any()), enough=bool):
        reviews, has_labelled_table = Reviews(new, samples.scores, *shape), labelled is not None
        selective = bool(overlap and not overlap.is_weighted and reviews.are_selective())
        if labelled is None:
            labelled = reviews.as_labelled()
        elif overlap and overlap.complete and not selective:
            has_labelled_table = False
        for group in names if method == "auto" else ():
            strata = reviews[group]
            enough = strata.reviewed.sum() >= min(_ENOUGH_REVIEWED, strata.rows.sum())
            every_label_reviewed = strata.labels_reviewed(1).all()
            if (
                labelled is None
                or (every_label_reviewed and not has_labelled_table)
                or (enough and (every_label_reviewed or shape[1] == 2))
            ):
                reviewed[group] = reviews.with_scores(group)
    if labelled is None:
        if not reviewed and method != "count":
            raise InputError(
                "a correction needs true labels of every class: pass labelled and truth, or a truth"
                " column that is filled in for some of the new rows"
            )
        return Evidence(classes, names, counts, reviewed=reviewed)
    rates, rows = labelled.sum(
        lambda batch: (tally_labelled(batch, batch.predicted, *shape), len(batch))
    )
    scores = (
        partial(Scores, new, labelled, rows, samples.scores, *shape) if samples.scores else None
    )
    matched_by = overlap.column if overlap else None
    return Evidence(classes, names, counts, rates, rows, reviewed, scores, matched_by, selective)
