"""Chooses the estimator of each group's shares, runs the checks, and widens the intervals.

A group with reviewed new rows is stratified. Any other is corrected with the classifier's error
rates: pooled if they agree across groups, else the group's own, else by the method that wins a
backtest. Where the new rows contradict the rates, the interval is widened.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from truerate.analyses.shares import checks
from truerate.analyses.shares.backtest import backtest
from truerate.analyses.shares.checks import Check
from truerate.analyses.shares.estimators import (
    Adjuster,
    Estimate,
    Sampler,
    Strata,
    next_group_rates,
    own_rates,
)
from truerate.analyses.shares.tallies import Scores, Signal
from truerate.report.view import counted
from truerate.stats.correction import Tally

_BIAS_PER_DISCREPANCY = 4.0
"""The bias that is allowed for, as a multiple of the visible discrepancy.

A change in the scores or error rates shows only in part; the rest looks like a change of share, and
no data can bound it. So this is a judgement. `test_widening.py` measures its coverage,
which reaches 95%.
"""

_METHOD_NAMES = {
    "count": "plain counting",
    "adjusted": "the adjusted count",
    "weighted": "the score-weighted adjusted count",
    "calibrated": "the adjusted count on calibrated scores",
    "em": "maximum likelihood on calibrated scores",
}


@dataclass(frozen=True)
class Evidence:
    """The counts from which shares are estimated. Groups are known by their number."""

    classes: list[Any]
    names: dict[int, str]
    """The groups that have new rows, in order."""
    new: Tally
    """The new rows' labels, with shape (groups, classes)."""
    labelled: Tally | None = None
    """The confusion counts, with shape (groups, true classes, classes)."""
    labelled_rows: int = 0
    reviewed: dict[int, Strata] = field(default_factory=dict)
    """The groups to be estimated from truth in the new rows."""
    scores: Callable[[], Scores] | None = None
    """Calibrates the scores when called, which only some methods need. None without scores."""
    matched_by: str | None = None
    """The id column that showed labelled rows to be new rows."""
    selective: bool = False
    """Whether those rows are no random sample, and may have been picked by their true class."""


@dataclass
class Answer:
    """Each group's estimate, the checks, and sentences that explain the choice of method."""

    estimates: dict[int, Estimate] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)


def solve(evidence: Evidence, method: str, sampler: Sampler) -> Answer:
    """Estimates every group by `method`, or by the one that suits it if that is "auto"."""
    answer, labels = Answer(), evidence.new.means()
    if method == "count":
        answer.estimates = {group: sampler.counted(labels[group]) for group in evidence.names}
        answer.reasons.append(
            "Plain counting, as asked: the classifier's errors are not corrected."
        )
        return answer
    half_stratified = 0
    for group, strata in evidence.reviewed.items():
        if evidence.labelled is None or strata.labels_reviewed(1).all():
            answer.estimates[group] = sampler.stratified(strata)
        else:
            rates = evidence.labelled.pooled().means()
            answer.estimates[group], half_stratified = (
                sampler.half_stratified(strata, rates),
                half_stratified + 1,
            )
    if evidence.reviewed and evidence.matched_by is not None:
        answer.reasons.append(
            f'The column "{evidence.matched_by}" shows that labelled rows are among the new rows.'
        )
    if evidence.reviewed:
        known = sum(strata.reviewed.sum() for strata in evidence.reviewed.values())
        answer.reasons.append(
            f"The truth of {counted(known, 'new row')} was used, stratified by the classifier's"
            " output. That holds however its error rates move, if nothing else decided which rows"
            " were reviewed."
        )
    if half_stratified:
        answer.reasons.append(
            f"In {counted(half_stratified, 'group')} only one label was reviewed, so the rows that"
            " the classifier misses are inferred from its labelled error rates."
        )
    if evidence.reviewed and evidence.selective:
        by_rates = Answer()
        _Correction(evidence, method, sampler, by_rates).run(list(evidence.reviewed))
        for group, corrected in by_rates.estimates.items():
            answer.estimates[group] = answer.estimates[group].reaching(corrected)
        answer.reasons.append(
            "They are no random sample, so the interval also allows for their having been picked by"
            " true class. If the classifier's output picked them, pass weight, or put their truth"
            " in the new table."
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
        """Estimates these groups, and adds the checks to the answer."""
        estimates, stability = self.answer.estimates, checks.stable_rates(self.labelled)
        stable, not_backtested = stability is None or stability.passed, groups
        if stable:
            self._with_shared_rates(groups)
        else:
            not_backtested = [g for g in groups if self.auto and self.labelled.first[g].any()]
            self._with_own_rates(not_backtested)
            self._by_backtest([group for group in groups if group not in set(not_backtested)])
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
        for group in not_backtested:
            self._widen_for_failed_checks(
                group, outside, fit.misfit.get(group, 0.0) if fit else 0.0
            )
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
        why = ", which gets the most from scores" if self.method != "adjusted" else ""
        self.answer.reasons.append(
            f"Corrected by {_METHOD_NAMES[self.method]}{why if self.auto else ', as asked'}. It"
            " assumes that the classifier errs on the new rows as it does on the labelled ones."
            if adjuster.informative
            else "The count is left as it is, since these labels allow no correction."
        )

    def _allow_for_own_rates(self, groups: list[int]) -> None:
        """Widens each interval to cover the estimate from the group's own rates.

        A difference between groups can be too small to detect and still bias the pooled estimate.
        """
        rates, estimates = (
            own_rates(self.signals[self.method].labelled, wary=True),
            self.answer.estimates,
        )
        for group in groups:
            from_group_rates = self._adjust(
                group, Adjuster(self.sampler, rates[group], self.method)
            )
            estimates[group] = estimates[group].reaching(from_group_rates)

    def _with_own_rates(self, groups: list[int]) -> None:
        if not groups:
            return
        rates = own_rates(self.signals[self.method].labelled)
        for group in groups:
            adjuster = Adjuster(self.sampler, rates[group], self.method)
            self.answer.estimates[group] = self._adjust(group, adjuster)
        self.answer.reasons.append(
            f"The error rates differ by group, so each group with labels ({len(groups):,}) got"
            f" {_METHOD_NAMES[self.method]} with its own rates, smoothed toward the overall ones."
        )

    def _by_backtest(self, groups: list[int]) -> None:
        """Uses the method with the least leave-one-group-out error, and widens by those errors."""
        if not groups:
            return
        tests = {
            name: backtest(self.signals[name].labelled, True) for name in (self.method, "adjusted")
        }
        tests["count"] = backtest(self.labelled, False)
        chosen = (
            min(tests, key=lambda name: tests[name].mean_absolute_error)
            if self.auto
            else self.method
        )
        adjuster = (
            Adjuster(self.sampler, next_group_rates(self.labelled), "adjusted")
            if chosen == "count"
            else self._pooled(chosen)
        )
        for group in groups:
            down, up = tests[chosen].margins(group, self.sampler.confidence)
            if chosen == "count":
                found = self.sampler.counted(self.labels[group]).widened(down, up)
                # Counting won only for counts like those tested. Past them, adjusting may be right,
                # with error rates that vary as those of the labelled groups do.
                if tests[chosen].is_beyond(self.labels.mean[group]):
                    found = found.reaching(adjuster.possible(self.labels[group], found.shares))
            else:
                found = self._adjust(group, adjuster).widened(down, up)
            self.answer.estimates[group] = found
        errors = ", ".join(
            f"{test.mean_absolute_error * 100:.1f} for {_METHOD_NAMES[n]}"
            for n, test in tests.items()
        )
        self.answer.reasons.append(
            f"The error rates differ by group. With each labelled group left out in turn, the mean"
            f" error in points was {errors}. So {counted(len(groups), 'group')} got"
            f" {_METHOD_NAMES[chosen]}{'' if self.auto else ', as asked'}, with intervals"
            " widened to match."
        )

    def _widen_for_failed_checks(self, group: int, outside: float, misfit: float) -> None:
        """Allows for bias in proportion to the discrepancy, and at least as far as the count.

        `outside` is a share, from `checks.in_range`. `misfit` is in standard errors, from
        `checks.scores_fit`. Each is 0 if its check passed.
        """
        estimate = self.answer.estimates[group]
        if outside or misfit:
            standard_error = np.sqrt(estimate.label_variance + estimate.row_variance).clip(0, 1)
            to_count = self.labels.mean[group] - estimate.shares
            bias = _BIAS_PER_DISCREPANCY * np.maximum(outside, misfit * standard_error)
            self.answer.estimates[group] = estimate.widened(
                *np.maximum(bias, [-to_count, to_count])
            )
