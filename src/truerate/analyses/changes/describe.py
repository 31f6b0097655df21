"""Turns the analysis of an interval into the figures of a result."""

from dataclasses import replace

import numpy as np

from truerate.analyses.changes.analysis import Analysis
from truerate.analyses.changes.comparison import Comparison
from truerate.analyses.changes.result import ChangedSegment, Changes, Course, MixSegment
from truerate.analyses.changes.when import best_moment
from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.effects.residuals import PLAIN_TOTAL, ROWS, SIZE
from truerate.features.phrases import Phrase
from truerate.search.segment import rule_phrase
from truerate.stats.timelines import Interval

_FEWEST_POINTS, _MOST_POINTS, _ROWS_PER_POINT = 24, 100, 100
"""Of a chart's timeline. Points with fewer rows would show mostly noise."""
_SHORTER = 6.0
"""The evidence by which a segment's own interval must beat the one that it was found in."""


def described(result: Changes, analysis: Analysis | None, overall: Comparison) -> Changes:
    """With the whole table's figures."""
    untimed = result.rows - round(overall.whole[ROWS].sum())
    result = replace(result, rows=result.rows - untimed, left_out=result.left_out + untimed)
    if analysis is None:
        return replace(result, _course=_course(overall, overall.whole, None))
    comparison, interval = analysis.comparison, analysis.interval
    measure, periods = comparison.measure, comparison.periods
    before, after = (
        comparison.whole[:, side].sum(axis=1) for side in (analysis.earlier, analysis.inside)
    )
    mix_segments = []
    if analysis.mix_rule:
        (sums,) = comparison.sums([Rows(analysis.mix_rule)])
        was, now = (sums[:, side].sum(axis=1) for side in (analysis.earlier, analysis.inside))
        phrase, shares = (
            _phrase(comparison, analysis.mix_rule),
            (was[SIZE] / before[SIZE], now[SIZE] / after[SIZE]),
        )
        mix_segments = [
            MixSegment(
                phrase.words,
                phrase.sql,
                float(shares[0]),
                float(shares[1]),
                measure.value(was if was[SIZE] else now),
            )
        ]
    return replace(
        result,
        start=periods.start_of(interval.start),
        end=periods.start_of(interval.stop),
        before=measure.value(before),
        after=measure.value(after),
        mix_effect=analysis.mix_effect,
        rate_effect=measure.value(after) - measure.value(before) - analysis.mix_effect,
        everywhere=analysis.everywhere,
        mix_changed=analysis.mix_moved,
        mix_segments=mix_segments,
        _worse_everywhere=analysis.worse_everywhere,
        _course=_course(comparison, comparison.whole, interval),
    )


def changed_segments(analysis: Analysis) -> list[ChangedSegment]:
    comparison, segments = analysis.comparison, []
    measure, periods = comparison.measure, comparison.periods
    whole_rules = comparison.sums([Rows(part.rule) for part in analysis.parts])
    for part, sums in zip(analysis.parts, whole_rules, strict=True):
        interval, line = analysis.interval, analysis.locator.timeline(part.sums)
        if interval.stop - interval.start > 1:
            first = interval.start if analysis.is_given else 0
            moment = best_moment(
                line, first, analysis.history | ~analysis.earlier, part.shift.log_ratio
            )
            overlaps = (
                moment
                and moment.interval.start < interval.stop
                and interval.start < moment.interval.stop
            )
            if (
                moment
                and overlaps
                and moment.shift.evidence
                > part.shift.evidence + (_SHORTER if analysis.is_given else 0)
            ):
                interval = moment.interval
        inside = interval.mask(len(periods))
        was, now = (sums[:, side].sum(axis=1) for side in (analysis.history & ~inside, inside))
        # The excess leaves out the rows of the segments above it, so that the excesses add up.
        own_was, own_now = (
            part.sums[:, side].sum(axis=1) for side in (analysis.history & ~inside, inside)
        )
        is_new = was[SIZE] < 0.01 * now[SIZE]
        like = comparison.whole[:, analysis.history].sum(axis=1)
        usual = measure.carried_over(
            like if is_new or not own_was[PLAIN_TOTAL] else own_was, own_now
        )
        phrase = _phrase(comparison, part.rule)
        segments.append(
            ChangedSegment(
                description=phrase.words,
                sql=phrase.sql,
                start=periods.start_of(interval.start),
                end=periods.start_of(interval.stop),
                rows=round(now[ROWS]),
                before=measure.carried_over(like, now) if is_new else measure.value(was),
                after=measure.value(now),
                excess=(measure.value(own_now) - usual) * float(own_now[SIZE]),
                new=bool(is_new),
                p_value=min(part.p_value * analysis.multiplicity, 1.0),
                _course=_course(comparison, sums, interval),
            )
        )
    return segments


def _phrase(comparison: Comparison, rule: Rule) -> Phrase:
    return rule_phrase(
        [penalties.feature for penalties in comparison.context.penalties.features], rule
    )


def _course(comparison: Comparison, sums: Floats, interval: Interval | None) -> Course:
    """Some rows' value over time, beside that of all others. A point begins at each end of the
    interval."""
    periods, offset = comparison.periods, comparison.measure.response().offset
    points = int(np.clip(sums[ROWS].sum() / _ROWS_PER_POINT, _FEWEST_POINTS, _MOST_POINTS))
    even = np.linspace(0, len(periods), points, endpoint=False).astype(int)
    ends = [end for end in interval or () if end < len(periods)]
    # An even point close to an end would leave a sliver between them.
    apart = [
        at
        for at in even
        if not at or all(abs(at - end) > len(periods) / points / 2 for end in ends)
    ]
    starts = np.unique([*apart, *ends])

    def values(part: Floats) -> list[float]:
        totals, sizes = (np.add.reduceat(part[at], starts) for at in (PLAIN_TOTAL, SIZE))
        return [
            float(total / size + offset) if size > 1e-9 else np.nan
            for total, size in zip(totals, sizes, strict=True)
        ]

    moments = [periods.start_of(int(start)) for start in starts]
    return Course(moments, values(sums), values(comparison.whole - sums))
