"""Tests of what a corrected share assumes about the classifier.

Its error rates should be the same in every group, differ from chance, come from rows that it was
not trained on, and hold for the new rows. TPR and FPR are its true and false positive rates.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from truerate.analyses.shares.estimators import Estimate
from truerate.analyses.shares.sample import Sample
from truerate.analyses.shares.tallies import Scores
from truerate.arrays import Bools, Floats, Ints
from truerate.errors import listing
from truerate.report.view import percent
from truerate.results.base import Record
from truerate.stats.correction import Tally
from truerate.stats.homogeneity import mixture_misfit, same_rate

# The chance of a false alarm that each check accepts, over all groups.
_STABLE_RATES_ALPHA, _SCORES_FIT_ALPHA, _IN_RANGE_ALPHA = 0.02, 0.005, 0.005
_CONFIDENT = 0.9
"""The posterior probability from which the classifier counts as sure of a row."""
_SUSPECT_FLAWLESS_ROWS = 50
"""From this many labelled rows, a classifier without a single mistake is suspect."""


@dataclass(frozen=True)
class Check(Record):
    """The verdict on one assumption of the correction."""

    name: str
    """"informative", "stable_rates", "in_range", "scores_fit" or "held_out"."""
    passed: bool
    """False if the data contradict the assumption."""
    message: str
    """The finding in words."""


def stable_rates(labelled: Tally) -> Check | None:
    """Tests that each class's recall is the same in all groups. None unless several have labels."""
    rates = labelled[labelled.first.sum(axis=(1, 2)) > 0].means()
    groups, classes = rates.rows.shape
    if groups < 2:
        return None
    recalls = np.einsum("gkk->gk", rates.mean)
    p_values = [
        same_rate(recalls[:, k] * rates.rows[:, k], rates.rows[:, k]) for k in range(classes)
    ]
    if min(p_values) * min(classes, 10) >= _STABLE_RATES_ALPHA:
        return Check(
            "stable_rates", True, f"The error rates agree across {groups:,} labelled groups."
        )
    worst = int(np.argmin(p_values))
    seen = recalls[rates.rows[:, worst] >= min(5, np.median(rates.rows[:, worst])), worst]
    name, seen = (("FPR", 1 - seen), ("TPR", seen))[worst] if classes == 2 else ("A recall", seen)
    return Check(
        "stable_rates",
        False,
        f"The error rates differ between the labelled groups. {name} runs from"
        f" {percent(seen.min())} to {percent(seen.max())}.",
    )


def informative(passed: bool, counts: Floats, classes: list[Any]) -> Check:
    """Reports whether the classifier tells the classes apart, and does so the right way round.

    `passed` says whether its error rates could be inverted. `counts` is the labelled rows'
    confusion matrix, with a row for each true class.
    """
    recalls = counts.diagonal() / counts.sum(axis=1)
    if not passed:
        what = "TPR cannot be told from FPR"
        if len(classes) > 2:
            what = f'The class "{classes[int(recalls.argmin())]}" cannot be told from the others'
        return Check("informative", False, f"{what} on these labels, so no correction can be made.")
    if len(classes) == 2 and recalls.sum() < 1:
        message = (
            f'The classifier is wrong more often than chance. The share of "{classes[1]}" allows'
            " for that, but its labels or scores may be meant for the other class; see positive."
        )
        return Check("informative", False, message)
    return Check("informative", True, "The classifier tells the classes apart.")


def held_out(counts: Floats, too_sure: bool) -> Check:
    """Looks for signs that the classifier was trained on the labelled rows.

    `counts` is their confusion matrix. `too_sure` comes from `scores_fit`.
    """
    flawless = counts.sum() - counts.trace() < 1e-9 and counts.sum() >= _SUSPECT_FLAWLESS_ROWS
    if not (flawless or too_sure):
        return Check(
            "held_out", True, "No sign that the classifier was trained on the labelled rows."
        )
    sign = (
        "makes no mistake on the labelled rows" if flawless else "is far surer of the labelled rows"
    )
    return Check(
        "held_out",
        False,
        f"The classifier {sign}. If it was trained on them, its error rates are understated;"
        " label rows that it has not seen.",
    )


def in_range(
    names: Mapping[int, str], estimates: Mapping[int, Estimate], z: float
) -> tuple[Check, float]:
    """Tests that no unclipped share is below 0 by more than noise. `z` is the intervals' quantile.

    Also returns the size of the most negative such share, or 0 if the check passed.
    """
    limit = -special.ndtri(_IN_RANGE_ALPHA / len(names))
    outside = {
        name: float(-estimate.unclipped.min())
        for name, estimate in ((name, estimates[group]) for group, name in names.items())
        if (
            -estimate.unclipped * z > limit * (estimate.high - estimate.unclipped).clip(1e-12)
        ).any()
    }
    if not outside:
        return Check(
            "in_range", True, "No estimate lies outside 0 to 100% by more than noise."
        ), 0.0
    furthest = max(outside.values())
    message = (
        f"For {listing(outside, 4)}, the estimate lies up to {furthest * 100:.1f} points"
        " outside 0 to"
        " 100%, so the labelled error rates do not hold there. If flagged rows were more likely to"
        " be labelled, pass weight."
    )
    return Check("in_range", False, message), furthest


@dataclass(frozen=True)
class MixtureFit:
    """The outcome of `scores_fit`."""

    check: Check
    misfit: dict[int, float]
    """For each group that does not fit, the square root of its chi-squared statistic."""
    too_sure: bool
    """Whether the classifier is unsure of new rows over twice as often as of any labelled class."""


def scores_fit(scores: Scores, names: dict[int, str]) -> MixtureFit | None:
    """Tests that each named group's scores are a mixture of the labelled classes' scores.

    It is a chi-squared test on binned scores. None if there are too few bins for one.
    """
    labelled, classes = scores.labelled, scores.classes
    bin_of, bins = _score_bins(labelled, classes)
    shape = scores.groups, bins
    counts, unsure_rows = scores.new.sum(
        lambda batch: (
            Tally.of_rows(bin_of(batch.scored), batch.group, None, shape).first,
            _unsure(batch).sum(),
        )
    )
    labelled_bin = bin_of(labelled.scored)
    used = np.flatnonzero(counts.sum(axis=0) + np.bincount(labelled_bin, minlength=bins))
    if len(used) <= classes or not names:
        return None
    counts, labelled_bin = counts[:, used], np.searchsorted(used, labelled_bin)
    known = Tally.of_rows(
        labelled_bin, labelled.true, labelled.weights, (classes, len(used))
    ).means()
    misfit = {}
    for group in names:
        statistic, degrees_of_freedom = mixture_misfit(
            counts[group], known.mean, known.rows.clip(1)
        )
        if special.chdtrc(degrees_of_freedom, statistic) * len(names) < _SCORES_FIT_ALPHA:
            misfit[group] = float(np.sqrt(statistic))
    if not misfit:
        message = "The new scores are a mixture of the labelled classes' scores."
        return MixtureFit(Check("scores_fit", True, message), {}, False)
    most = max(_unsure(labelled)[labelled.true == k].mean() for k in range(classes))
    message = (
        f"For {listing([names[group] for group in misfit], 4)}, the scores fit no mixture of the"
        " labelled classes' scores, so more than the share has changed."
    )
    return MixtureFit(
        Check("scores_fit", False, message), misfit, bool(unsure_rows / counts.sum() > 2 * most)
    )


def _unsure(rows: Sample) -> Bools:
    return np.asarray(rows.scored.max(axis=0) < _CONFIDENT)


def _score_bins(labelled: Sample, classes: int) -> tuple[Callable[[Floats], Ints], int]:
    """A function from rows' posteriors to their bins, and the number of bins."""
    if classes > 2:
        # The likeliest class, and whether the classifier is surer of it than usual.
        usual = np.median(labelled.scored.max(axis=0))
        return (
            lambda posteriors: 2 * posteriors.argmax(axis=0) + (posteriors.max(axis=0) > usual),
            2 * classes,
        )
    # One cut lies between the classes, where the scores of unseen rows tend to move.
    cuts = [0.5]
    for class_scores in (labelled.scored[1, labelled.true == k] for k in range(classes)):
        parts = int(np.clip(len(class_scores) // 15, 1, 5))
        cuts += np.quantile(class_scores, np.arange(1, parts) / parts, method="lower").tolist()
    edges = np.unique(cuts)
    return lambda posteriors: np.searchsorted(edges, posteriors[1]), len(edges) + 1
