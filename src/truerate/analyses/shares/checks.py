"""Whether the data agree with what the correction assumes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from truerate.analyses.shares.estimators import Estimate
from truerate.analyses.shares.samples import Sample
from truerate.analyses.shares.signals import Scores
from truerate.arrays import Bools, Floats, Ints
from truerate.errors import listing
from truerate.report.view import percent
from truerate.results.base import Record
from truerate.stats.correction import Tally
from truerate.stats.homogeneity import mixture_misfit, same_rate

# The chance of a false alarm that each check accepts, over all groups.
_UNSTABLE, _MISFIT, _OUTSIDE = 0.02, 0.005, 0.005


@dataclass(frozen=True)
class Check(Record):
    name: str
    passed: bool
    message: str


def stable_rates(labelled: Tally) -> Check | None:
    """None unless several groups have labels."""
    own = labelled[labelled.first.sum(axis=(1, 2)) > 0].means()
    groups, classes = own.rows.shape
    if groups < 2:
        return None
    right = np.einsum("gkk->gk", own.mean)
    p_values = [same_rate(right[:, k] * own.rows[:, k], own.rows[:, k]) for k in range(classes)]
    if min(p_values) * min(classes, 10) >= _UNSTABLE:
        return Check(
            "stable_rates", True, f"The error rates agree across {groups:,} labelled groups."
        )
    worst = int(np.argmin(p_values))
    seen = right[own.rows[:, worst] >= min(5, np.median(own.rows[:, worst])), worst]
    name, seen = (("FPR", 1 - seen), ("TPR", seen))[worst] if classes == 2 else ("A recall", seen)
    return Check(
        "stable_rates",
        False,
        f"The error rates differ between the labelled groups. {name} runs from"
        f" {percent(seen.min())} to {percent(seen.max())}.",
    )


def informative(passed: bool, counts: Floats, classes: list[Any]) -> Check:
    """`counts` is the labelled rows' confusion matrix."""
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
    """`counts` is the labelled rows' confusion matrix."""
    flawless = counts.sum() - counts.trace() < 1e-9 and counts.sum() >= 50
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
    """The check, and how far outside 0 to 1 the worst estimate lies, if noise cannot explain it."""
    limit = -special.ndtri(_OUTSIDE / len(names))
    outside = {
        name: float(-own.unclipped.min())
        for name, own in ((name, estimates[group]) for group, name in names.items())
        if (-own.unclipped * z > limit * (own.high - own.unclipped).clip(1e-12)).any()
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
class Fit:
    check: Check
    misfit: dict[int, float]
    """For each group that does not fit, by how many standard errors."""
    too_sure: bool


def scores_fit(scores: Scores, names: dict[int, str]) -> Fit | None:
    """Whether each named group's scores are some mixture of the labelled classes' scores."""
    labelled, classes = scores.labelled, scores.classes
    bin_of, bins = _score_bins(labelled, classes)
    shape = scores.groups, bins
    counts, doubtful = scores.new.sum(
        lambda own: (
            Tally.of_rows(bin_of(own.scored), own.group, None, shape).first,
            _unsure(own).sum(),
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
        statistic, freedom = mixture_misfit(counts[group], known.mean, known.rows.clip(1))
        if special.chdtrc(freedom, statistic) * len(names) < _MISFIT:
            misfit[group] = float(np.sqrt(statistic))
    if not misfit:
        message = "The new scores are a mixture of the labelled classes' scores."
        return Fit(Check("scores_fit", True, message), {}, False)
    most = max(_unsure(labelled)[labelled.true == k].mean() for k in range(classes))
    message = (
        f"For {listing([names[group] for group in misfit], 4)}, the scores fit no mixture of the"
        " labelled classes' scores, so more than the share has changed."
    )
    return Fit(
        Check("scores_fit", False, message), misfit, bool(doubtful / counts.sum() > 2 * most)
    )


def _unsure(rows: Sample) -> Bools:
    return np.asarray(rows.scored.max(axis=0) < 0.9)


def _score_bins(labelled: Sample, classes: int) -> tuple[Callable[[Floats], Ints], int]:
    """What gives the bin of each row's posteriors, and the number of bins."""
    if classes > 2:
        # The likeliest class, and whether the classifier is surer of it than usual.
        usual = np.median(labelled.scored.max(axis=0))
        return lambda own: 2 * own.argmax(axis=0) + (own.max(axis=0) > usual), 2 * classes
    # One cut lies between the classes, where the scores of unseen rows tend to move.
    cuts = [0.5]
    for own in (labelled.scored[1, labelled.true == k] for k in range(classes)):
        parts = int(np.clip(len(own) // 15, 1, 5))
        cuts += np.quantile(own, np.arange(1, parts) / parts, method="lower").tolist()
    edges = np.unique(cuts)
    return lambda own: np.searchsorted(edges, own[1]), len(edges) + 1
