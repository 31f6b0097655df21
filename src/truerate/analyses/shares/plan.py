"""Chooses a method for each group, runs the checks, and widens intervals as far as they demand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from truerate.analyses.shares import checks
from truerate.analyses.shares.backtest import backtest
from truerate.analyses.shares.checks import Check
from truerate.analyses.shares.estimators import Adjuster, Estimate, Sampler, Strata, own_rates
from truerate.analyses.shares.signals import Scores, Signal
from truerate.report.view import counted
from truerate.stats.correction import Tally

# A change in the scores or the rates shows only in part. The part that passes for a change of share
# is taken to be up to this many times the part that shows.
_HIDDEN = 4.0

_WORDS = {
    "count": "plain counting",
    "adjusted": "the adjusted count",
    "weighted": "the score-weighted adjusted count",
    "calibrated": "the adjusted count on calibrated scores",
    "em": "maximum likelihood on calibrated scores",
}


@dataclass(frozen=True)
class Evidence:
    classes: list[Any]
    names: dict[int, str]
    """The groups that have new rows, in order."""
    new: Tally
    """The new rows' labels, with shape (groups, classes)."""
    labelled: Tally | None = None
    labelled_rows: int = 0
    reviewed: dict[int, Strata] = field(default_factory=dict)
    """The groups to be estimated from truth in the new rows."""
    scores: Callable[[], Scores] | None = None


@dataclass
class Answer:
    estimates: dict[int, Estimate] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)


def solve(evidence: Evidence, method: str, sampler: Sampler) -> Answer:
    answer, labels = Answer(), evidence.new.means()
    if method == "count":
        answer.estimates = {group: sampler.counted(labels[group]) for group in evidence.names}
        answer.reasons.append(
            "Plain counting, as asked: the classifier's errors are not corrected."
        )
        return answer
    halves = 0
    for group, strata in evidence.reviewed.items():
        if evidence.labelled is None or strata.labels_reviewed(1).all():
            answer.estimates[group] = sampler.stratified(strata)
        else:
            rates = evidence.labelled.pooled().means()
            answer.estimates[group], halves = sampler.half_stratified(strata, rates), halves + 1
    if evidence.reviewed:
        known = sum(own.reviewed.sum() for own in evidence.reviewed.values())
        answer.reasons.append(
            f"The truth of {counted(known, 'new row')} was used, stratified by the classifier's"
            " output. That holds however its error rates move, if nothing else decided which rows"
            " were reviewed."
        )
    if halves:
        answer.reasons.append(
            f"In {counted(halves, 'group')} only one label was reviewed, so the rows that the"
            " classifier misses are inferred from its labelled error rates."
        )
    if rest := [group for group in evidence.names if group not in evidence.reviewed]:
        _Correction(evidence, method, sampler, answer).run(rest)
    answer.estimates = {group: answer.estimates[group] for group in evidence.names}
    return answer


class _Correction:
    """Fills in the answer for groups that depend on the labelled rows' error rates."""

    def __init__(self, evidence: Evidence, method: str, sampler: Sampler, answer: Answer) -> None:
        assert evidence.labelled is not None
        self.labelled, self.names, self.classes = (
            evidence.labelled,
            evidence.names,
            evidence.classes,
        )
        self.sampler, self.answer, self.auto = sampler, answer, method == "auto"
        self.scores = scores = evidence.scores() if evidence.scores else None
        if self.auto:
            method = "calibrated" if scores and sampler.interval != "lang-reiczigel" else "adjusted"
        self.method = method
        self.signals = {"adjusted": Signal(evidence.new, evidence.labelled)}
        if scores and method != "adjusted":
            self.signals[method] = (
                scores.weighted() if method == "weighted" else scores.calibrated()
            )
        self.means = {name: signal.new.means() for name, signal in self.signals.items()}
        self.labels = self.means["adjusted"]

    def run(self, groups: list[int]) -> None:
        estimates, stability = self.answer.estimates, checks.stable_rates(self.labelled)
        stable, trusting = stability is None or stability.passed, groups
        if stable:
            self._with_shared_rates(groups)
        else:
            trusting = [g for g in groups if self.auto and self.labelled.first[g].any()]
            self._with_own_rates(trusting)
            self._by_backtest([group for group in groups if group not in set(trusting)])
        if stability and self.auto:
            self._allow_for_own_rates([g for g in groups if self.labelled.first[g].any()])
        if self.scores and self.method == "em":
            starts = {g: estimates[g].shares for g in groups if estimates[g].method == "em"}
            for group, likeliest in self.scores.most_likely(starts).items():
                estimates[group] = estimates[group].moved(likeliest, "em")

        names = {group: self.names[group] for group in groups}
        told_apart = all(np.isfinite(estimates[group].label_variance).all() for group in groups)
        in_range, outside = checks.in_range(names, estimates, self.sampler.z)
        # Where the rates differ by group, no group is expected to fit the scores of all together.
        fit = checks.scores_fit(self.scores, names) if self.scores and stable else None
        for group in trusting:
            self._open_up(group, outside, fit.misfit.get(group, 0.0) if fit else 0.0)
        made = [
            checks.informative(told_apart, self.labelled.pooled().first, self.classes),
            stability,
            in_range,
            fit.check if fit else None,
            checks.held_out(self.labelled.pooled().first, bool(fit and fit.too_sure)),
        ]
        self.answer.checks += [check for check in made if check]

    def _pooled(self, method: str) -> Adjuster:
        return Adjuster(self.sampler, self.signals[method].labelled.pooled().means(), method)

    def _adjust(self, group: int, adjuster: Adjuster) -> Estimate:
        return adjuster.estimate(self.means[adjuster.method][group], self.labels.mean[group])

    def _with_shared_rates(self, groups: list[int]) -> None:
        adjuster = self._pooled(self.method)
        self.answer.estimates |= {group: self._adjust(group, adjuster) for group in groups}
        why = ", which gets the most from scores" * (self.method != "adjusted")
        self.answer.reasons.append(
            f"Corrected by {_WORDS[self.method]}{why if self.auto else ', as asked'}. It assumes"
            " that the classifier errs on the new rows as it does on the labelled ones."
            if adjuster.informative
            else "The count is left as it is, since these labels allow no correction."
        )

    def _allow_for_own_rates(self, groups: list[int]) -> None:
        """A difference between the groups that the labels cannot prove, they may not rule out."""
        rates, estimates = (
            own_rates(self.signals[self.method].labelled, wary=True),
            self.answer.estimates,
        )
        for group in groups:
            own = self._adjust(group, Adjuster(self.sampler, rates[group], self.method))
            estimates[group] = estimates[group].reaching(own)

    def _with_own_rates(self, groups: list[int]) -> None:
        if not groups:
            return
        rates = own_rates(self.signals[self.method].labelled)
        for group in groups:
            adjuster = Adjuster(self.sampler, rates[group], self.method)
            self.answer.estimates[group] = self._adjust(group, adjuster)
        self.answer.reasons.append(
            f"The error rates differ by group, so each group with labels ({len(groups):,}) got"
            f" {_WORDS[self.method]} with its own rates, smoothed toward the overall ones."
        )

    def _by_backtest(self, groups: list[int]) -> None:
        if not groups:
            return
        tests = {
            name: backtest(self.signals[name].labelled, True) for name in (self.method, "adjusted")
        }
        tests["count"] = backtest(self.labelled, False)
        chosen = min(tests, key=lambda name: tests[name].typical) if self.auto else self.method
        adjuster = self._pooled("adjusted" if chosen == "count" else chosen)
        for group in groups:
            down, up = tests[chosen].reach(group, self.sampler.confidence)
            if chosen == "count":
                # Counting won only for counts like those tested. Past them, adjusting may be right.
                beyond = tests[chosen].beyond(self.labels.mean[group])
                gap = _HIDDEN * np.nan_to_num(beyond @ adjuster.inverse - beyond)
                found = self.sampler.counted(self.labels[group])
                found = found.widened(down + (-gap).clip(0), up + gap.clip(0))
            else:
                found = self._adjust(group, adjuster).widened(down, up)
            self.answer.estimates[group] = found
        errors = ", ".join(f"{own.typical * 100:.1f} for {_WORDS[n]}" for n, own in tests.items())
        self.answer.reasons.append(
            f"The error rates differ by group. With each labelled group left out in turn, the mean"
            f" error in points was {errors}. So {counted(len(groups), 'group')} got"
            f" {_WORDS[chosen]}{'' if self.auto else ', as asked'}, with intervals widened to"
            " match."
        )

    def _open_up(self, group: int, outside: float, misfit: float) -> None:
        """Where the new rows contradict the rates, reach as far as that suggests, and to the
        count."""
        own = self.answer.estimates[group]
        if outside or misfit:
            noise = np.sqrt(own.label_variance + own.row_variance).clip(0, 1)
            moved = self.labels.mean[group] - own.shares
            reach = _HIDDEN * np.maximum(outside, misfit * noise)
            self.answer.estimates[group] = own.widened(*np.maximum(reach, [-moved, moved]))
