"""Chooses the intervals of time to analyse, and the periods that each is compared with."""

from dataclasses import replace

import numpy as np

from truerate.analyses.changes.analysis import Analysis, analyse
from truerate.analyses.changes.baseline import Baseline
from truerate.analyses.changes.comparison import Comparison
from truerate.analyses.changes.periods import Periods
from truerate.analyses.changes.when import Moment, best_moment, changed_parts
from truerate.arrays import Bools
from truerate.counting.batch import Rows, Rule
from truerate.measures.base import Measure
from truerate.progress import advance
from truerate.search.coded import Coded
from truerate.search.options import Options
from truerate.search.pipeline import search_context
from truerate.stats.likelihood import contrast
from truerate.stats.timelines import Interval, Timeline

_MOST_INTERVALS = 3
_SURE_END = 5.0
"""A log likelihood ratio that the best of many cuts near an end seldom reaches by chance."""


def analyse_intervals(
    coded: Coded, rows: int, measure: Measure, options: Options, periods: Periods, first: int | None
) -> tuple[list[Analysis], Comparison]:
    """Of the given interval and of any short one inside it, or of those that are found; the main
    one first. Also gives a comparison of all the periods."""
    time = next(
        (at for at, feature in enumerate(coded.features) if feature.column == periods.column), None
    )
    searched = [at for at, feature in enumerate(coded.features) if feature.column != periods.column]
    context = search_context(coded.only(searched), rows, measure, options, screens=2)
    everything, later = np.ones(len(periods), bool), first or 0
    overall = Baseline.of(context, Rows(), depth=1)
    comparison, parts = Comparison.of(context, periods, overall), []
    if searched and time is not None and len(periods) - later > 1:
        advance("Looking for the moment", 0.5)
        timed = search_context(
            coded.only([*searched, time]),
            rows,
            measure,
            replace(options, depth=min(options.depth + 1, 3)),
            screens=2,
        )
        parts = changed_parts(Comparison.of(timed, periods, overall), len(searched), later)
    moments = _moments(comparison, parts, later, everything, whole=first is None)

    advance("Looking for the part", 0.7)
    analyses: list[Analysis] = []
    if first is not None:
        analyses.append(
            analyse(
                context,
                periods,
                Interval(first, len(periods)),
                np.arange(len(periods)) < first,
                parts,
                0.0,
                options.top,
            )
        )
    for moment, rule in moments:
        if len(analyses) < _MOST_INTERVALS and not _is_explained(moment, rule, analyses):
            usual = _usual_periods(moment.interval, analyses, first, len(periods))
            analysis = analyse(
                context, periods, moment.interval, usual, parts, moment.penalty, options.top
            )
            known = {part.rule for earlier in analyses for part in earlier.parts}
            if analyses:
                analysis = replace(
                    analysis,
                    parts=[
                        part for part in analysis.parts if part.rule not in known or first is None
                    ],
                    everywhere=None,
                    worse_everywhere=False,
                    mix_moved=False,
                )
            analyses += [analysis] if analysis.changed else []
    return analyses, comparison


def _moments(
    comparison: Comparison, parts: list[Rule], first: int, usual: Bools, whole: bool
) -> list[tuple[Moment, Rule]]:
    """The significant ones, the surest first, each with the part that it was seen in."""
    context = comparison.context
    lines: list[tuple[Rule, Timeline]] = []
    if whole:
        lines = [((), comparison.rates(comparison.whole)), ((), comparison.mixes(comparison.whole))]
    lines += [
        (rule, comparison.rates(sums))
        for rule, sums in zip(parts, comparison.sums([Rows(rule) for rule in parts]), strict=True)
    ]
    found = []
    for rule, line in lines:
        penalty = context.penalties.of(rule) if rule else 0.0
        if (moment := best_moment(line, first, usual)) and moment.shift.p_value(
            moment.penalty + penalty
        ) <= 2 * context.alpha:
            if not first:
                moment = replace(moment, interval=_as_step(moment.interval, line))
            found.append((moment.evidence - penalty, moment, rule))
    return [(moment, rule) for _, moment, rule in sorted(found, key=lambda entry: -entry[0])]


def _as_step(interval: Interval, line: Timeline) -> Interval:
    """A few periods at either end that do not surely differ from the interval belong to it. If they
    are the first, it is the usual state, and what changed is all that follows."""
    inside, periods = slice(*interval), len(line.trials)
    failures, trials = line.failures[inside].sum(), line.trials[inside].sum()

    def belongs(end: slice) -> bool:
        more, size = line.failures[end].sum(), line.trials[end].sum()
        both = failures + more, trials + size
        evidence = max(contrast(failures, trials, *both), contrast(more, size, *both))
        return bool(size < trials / 4 and evidence < _SURE_END)

    if belongs(slice(interval.stop, None)):
        return Interval(interval.start, periods)
    return Interval(interval.stop, periods) if belongs(slice(interval.start)) else interval


def _is_explained(moment: Moment, rule: Rule, analyses: list[Analysis]) -> bool:
    """Whether it lies mostly in an interval in which its part, or the whole table, was seen to
    change."""
    start, stop = moment.interval
    for analysis in analyses:
        shared = min(stop, analysis.interval.stop) - max(start, analysis.interval.start)
        similar = shared >= (analysis.interval.stop - analysis.interval.start) / 2
        related = not rule or any({*rule} & {*part.rule} for part in analysis.parts)
        if analysis.changed and (
            (shared > 0 and related) or (similar and shared >= (stop - start) / 2)
        ):
            return True
    return False


def _usual_periods(
    interval: Interval, analyses: list[Analysis], first: int | None, periods: int
) -> Bools:
    """Those before the interval, or also after it if they are few, in which nothing changed."""
    quiet = ~np.any([interval.mask(periods), *(a.inside for a in analyses if a.changed)], axis=0)
    before = quiet & (np.arange(periods) < interval.start)
    return (
        before
        if before.sum() >= max(quiet.sum() / 4, 1)
        else quiet
        if quiet.any()
        else ~interval.mask(periods)
    )
