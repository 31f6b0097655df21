"""Splits what changed in an interval into a shift of the mix, a move everywhere, and parts that
moved."""

import math
from dataclasses import dataclass

import numpy as np

from truerate.analyses.changes.baseline import Baseline, within
from truerate.analyses.changes.comparison import Comparison, in_periods
from truerate.analyses.changes.periods import Periods
from truerate.analyses.changes.singles import Singles
from truerate.analyses.changes.where import Locator, Part
from truerate.arrays import Bools
from truerate.counting.batch import Rows, Rule
from truerate.effects.residuals import EXPECTED, SIZE
from truerate.search.confirm import variation_effects
from truerate.search.context import Proposal, SearchContext
from truerate.stats.timelines import MANY_PERIODS, Interval, Timeline

RATE_SHARE, MIX_SHARE, PARTS_SHARE = 0.35, 0.15, 0.5
"""Of alpha."""
_LEAST_MOVE, _LEAST_MIX = 0.05, 0.1
"""Relative to the earlier value: smaller moves everywhere, and through the mix, are no change."""


@dataclass(frozen=True)
class Analysis:
    comparison: Comparison
    interval: Interval
    earlier: Bools
    """The periods that it is compared with."""
    history: Bools
    """Those of them that the baseline rests on."""
    parts: list[Part]
    locator: Locator
    everywhere: float | None
    worse_everywhere: bool
    mix_effect: float
    mix_moved: bool
    mix_rule: Rule | None
    """The part whose share of the rows accounts for most of the mix's effect."""
    penalty: float
    """For having picked the interval; 0 if it was given."""

    @property
    def is_given(self) -> bool:
        return not self.penalty

    @property
    def multiplicity(self) -> float:
        """What corrects a part's p-value for the other tests and intervals."""
        return math.exp(self.penalty) / PARTS_SHARE

    @property
    def inside(self) -> Bools:
        return self.interval.mask(len(self.earlier))

    @property
    def changed(self) -> bool:
        return bool(self.parts or self.everywhere is not None or self.mix_moved)


def analyse(
    context: SearchContext,
    periods: Periods,
    interval: Interval,
    earlier: Bools,
    known: list[Rule],
    penalty: float,
    top: int,
) -> Analysis:
    """`penalty` is for having picked the interval, and `known` are rules that are worth trying."""
    inside, alpha = interval.mask(len(periods)), context.alpha * math.exp(-penalty)
    history = _calm(context, earlier) if earlier.sum() < MANY_PERIODS else earlier
    baseline = Baseline.of(context, Rows((in_periods(context, history),)), depth=2)
    comparison = Comparison.of(context, periods, baseline)
    locator = Locator(comparison, inside, history, alpha * PARTS_SHARE)
    parts = locator.parts(known, top)
    (rest,) = comparison.sums([Rows((), tuple(part.rule for part in parts))])
    measure, whole = comparison.measure, comparison.whole
    before, after = (whole[:, side].sum(axis=1) for side in (earlier, inside))
    scale = measure.scale(before)

    def moved(line: Timeline, share: float) -> bool:
        shift = line.shift(inside, earlier)
        return (
            shift._replace(evidence=shift.evidence / _row_effect(comparison, inside)).p_value()
            <= alpha * share
        )

    # Against the baseline's own fit to the earlier periods, so that its errors cancel.
    rest_before, rest_after = (rest[:, side].sum(axis=1) for side in (earlier, inside))
    everywhere, worse = None, False
    if rest_before[SIZE] and rest_after[SIZE] and moved(comparison.rates(rest), RATE_SHARE):
        seen, usual = measure.value(rest_after), measure.carried_over(rest_before, rest_after)
        everywhere = (
            (seen / usual if usual else math.inf)
            if abs(seen - usual) >= _LEAST_MOVE * scale
            else None
        )
        worse = everywhere is not None and seen > usual
    mix_effect = measure.carried_over(before, after) - measure.value(before)
    mix_moved = abs(mix_effect) >= _LEAST_MIX * scale and moved(comparison.mixes(whole), MIX_SHARE)
    rules = [term.rule for term in baseline.model.terms if term.rule]
    mix_rule = _mix_rule(comparison, inside, earlier, rules, mix_effect) if mix_moved else None
    return Analysis(
        comparison,
        interval,
        earlier,
        history,
        parts,
        locator,
        everywhere,
        worse,
        mix_effect,
        mix_moved,
        mix_rule,
        penalty,
    )


def _calm(context: SearchContext, earlier: Bools) -> Bools:
    response, places = context.measure.response(), np.flatnonzero(earlier)
    if not response.is_count or len(places) < 3:
        return earlier
    each = [
        context.all_sums(Rows((in_periods(context, np.arange(len(earlier)) == at),)))
        for at in places
    ]
    failures, trials = np.array(context.source.count(each)).T[list(response.sums[:2])]
    calm = earlier.copy()
    calm[places] = Timeline(failures, trials).calm(np.ones(len(places), bool))
    return calm


def _row_effect(comparison: Comparison, inside: Bools) -> float:
    """Of the interval against the other rows, where units or rows of totals vary more than
    chance."""
    context = comparison.context
    if not (context.units or context.measure.variation):
        return 1.0
    rule = (in_periods(context, inside),)
    (sums,) = context.source.count([context.totals(Rows(rule))])
    screen = max(context.measure.screens, key=lambda screen: screen.contrast(sums, context.pool))
    return variation_effects(context, [Proposal(rule, screen)])[0]


def _mix_rule(
    comparison: Comparison, inside: Bools, earlier: Bools, rules: list[Rule], mix_effect: float
) -> Rule | None:
    """Of these rules and all single conditions: the change in its share of the rows, times how far
    its expected value is from the table's."""
    context, singles = comparison.context, Singles(comparison.context)
    sides = [within(context, Rows((in_periods(context, side),))) for side in (earlier, inside)]
    requests = [context.all_sums(Rows(rule)) for rule in rules]
    before, after = (
        np.column_stack([singles.sums(side, Rows()), *side.source.count(requests)])
        for side in sides
    )
    both, usual = before + after, sides[0].pool[EXPECTED] / sides[0].pool[SIZE]
    growth = after[SIZE] / sides[1].pool[SIZE] - before[SIZE] / sides[0].pool[SIZE]
    effects = np.sign(mix_effect) * growth * (both[EXPECTED] / both[SIZE].clip(1e-300) - usual)
    if not effects.max(initial=0) > 0:
        return None
    # Of rules that account for nearly as much, the plainest.
    near = (
        singles.rule(at) if at < len(singles) else rules[at - len(singles)]
        for at in np.flatnonzero(effects >= 0.95 * effects.max()).tolist()
    )
    return min(near, key=context.penalties.of)
