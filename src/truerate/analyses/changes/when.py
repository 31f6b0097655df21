"""Finds the intervals of time in which something changed: in the whole table, or in a part of
it."""

from dataclasses import dataclass, replace

import numpy as np

from truerate.analyses.changes.baseline import within
from truerate.analyses.changes.comparison import Comparison, in_periods
from truerate.arrays import Bools
from truerate.counting.batch import Rows, Rule
from truerate.search.candidates import Candidates
from truerate.search.context import HOPE, best
from truerate.search.unclaimed import UnclaimedRows
from truerate.stats.timelines import Interval, Shift, Timeline

_PARTS = 6
"""How many parts of the table, of those that the search proposes, have their timeline scanned."""
_WORTH_TESTING = 3
"""The likeliest intervals of a timeline, which are tested against its wobble."""


@dataclass(frozen=True)
class Moment:
    interval: Interval
    shift: Shift
    penalty: float
    """For having picked the interval."""

    @property
    def evidence(self) -> float:
        return self.shift.evidence - self.penalty


def best_moment(line: Timeline, first: int, usual: Bools, sign: float = 0) -> Moment | None:
    """The interval from period `first` on that differs most surely from the other `usual` periods;
    in the direction of `sign`, unless that is 0."""
    moments = []
    for interval in line.intervals(first)[: None if sign else _WORTH_TESTING + 1]:
        inside = interval.mask(len(usual))
        shift = line.shift(inside, usual & ~inside)
        moments += (
            [Moment(interval, shift, line.penalty(interval))] if shift.log_ratio * sign >= 0 else []
        )
    return max(moments, key=lambda moment: moment.evidence, default=None)


def changed_parts(timed: Comparison, time: int, first: int) -> list[Rule]:
    """The rules that stand out in some stretch of time from period `first` on. `time` is a
    feature."""
    later = (
        Rows((in_periods(timed.context, np.arange(len(timed.periods)) >= first),))
        if first
        else Rows()
    )
    context = within(timed.context, later)
    rows = round(context.pool[-1])
    context = replace(context, candidates=Candidates(context.penalties, rows, 2, through=time))
    _, likely = UnclaimedRows(context, rows).scan()
    scored = best([scanned for scanned in likely if scanned.depth > 1], "evidence", 8 * _PARTS)
    rules = (
        tuple(condition for condition in seed.proposal.rule if condition.feature != time)
        for seed in scored
        if seed.evidence >= context.admit - HOPE and time in dict(seed.proposal.rule)
    )
    # Many rules are one part with a needless condition. Two on any one condition are enough.
    kept: list[Rule] = []
    for rule in dict.fromkeys(rules):
        kept += [rule] if sum(bool({*rule} & {*other}) for other in kept) < 2 else []
    return kept[:_PARTS]
