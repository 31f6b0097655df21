"""`find_changes`."""

from dataclasses import replace
from typing import Any

import numpy as np

from truerate.analyses.changes.analysis import Analysis, analyse
from truerate.analyses.changes.baseline import Baseline
from truerate.analyses.changes.comparison import Comparison
from truerate.analyses.changes.describe import changed_segments, described
from truerate.analyses.changes.periods import Periods, only_time, time_columns
from truerate.analyses.changes.result import Changes
from truerate.analyses.changes.when import Moment, best_moment, changed_parts
from truerate.arrays import Bools
from truerate.counting.batch import Rows, Rule
from truerate.data.concatenated import IS_LATER, Concatenated
from truerate.data.load import load
from truerate.data.per_row import needs_all_rows
from truerate.data.table import Names
from truerate.errors import InputError
from truerate.features.readings import TIME_KINDS
from truerate.features.summaries import Summary, summarise
from truerate.measures.base import Aims, Measure
from truerate.measures.registry import choose_measure
from truerate.outcomes.observations import Observations, Scope
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.results.definition import definition
from truerate.results.selection import safe_to_paste
from truerate.search.coded import Coded
from truerate.search.giveaways import find_giveaways
from truerate.search.options import Options, searched_columns
from truerate.search.pipeline import code_rows, search_context, summarised
from truerate.stats.timelines import Interval, Timeline

_MOST_INTERVALS = 3
_FEWEST_PERIODS = 4
"""From this many, their wobble stands for the variation between rows that are totals."""


@recorded
def find_changes(
    data: Any,
    failure: Any = None,
    *,
    count: str | None = None,
    exposure: Any = None,
    mean: Any = None,
    time: str | None = None,
    since: Any = None,
    reference: Any = None,
    columns: Names = None,
    exclude: Names = None,
    where: str | None = None,
    unit: Names = None,
    depth: int = 3,
    top: int = 10,
    alpha: float = 0.05,
    allow_mix: bool = False,
) -> Changes:
    """Find what changed, when, and in which part of a table.

    Each row is compared with like rows of the earlier periods. The move is split into a shift of
    the mix and a change of rates, everywhere or in segments. Wobble between periods, and daily and
    weekly cycles, are no change. Rows without a time are counted in `left_out`.

    Args:
        time: The column that orders the rows. By default, the only date or timestamp.
        since: The first moment of the later period. By default, the moment is sought.
        reference: An earlier table to compare `data` with, in place of `since`.
        allow_mix: Whether a rise through the mix alone leaves `alarming` false.
        The other arguments are as in `find_segments`.

    >>> days = {"day": [day for day in range(1, 9) for _ in "ab"], "host": ["a", "b"] * 8}
    >>> errors = {"errors": [10, 10] * 6 + [10, 90] * 2, "requests": [1000] * 16}
    >>> result = find_changes(days | errors, "errors", count="requests")
    >>> result.start, result.segments[0].description
    (7, 'host = b')
    """
    options = Options(columns, exclude, depth, top, alpha, unit=unit)
    inputs = {"failure": failure, "count": count, "exposure": exposure, "mean": mean}
    kind = choose_measure(inputs)
    advance("Reading", 0)
    source = load(data, per_row=(failure, mean, exposure))
    if reference is not None:
        if since is not None or any(map(needs_all_rows, (failure, mean, exposure))):
            raise InputError(
                "with reference, give no since, and name the outcome by a column or in SQL"
            )
        source = Concatenated(load(reference, "reference"), source)
    named = [] if time is None else [source.resolve(time, "time")]
    # The time may be any column, even one that is not to be searched.
    open_to = searched_columns(source, (), replace(options, columns=None))
    units = source.resolve_all(unit, "unit")
    measure, observed = kind.read(Scope(source, where, [*open_to, *named, *units]), inputs, Aims())
    summaries = summarised(
        observed, [name for name in {*open_to, *named} if name not in observed.set_aside]
    )
    if named and named[0] not in summaries:
        raise InputError(
            f'time column "{named[0]}" defines the outcome, so it cannot order the rows'
        )
    candidates = named or sorted(time_columns(summaries))
    if reference is None:
        periods = Periods.of(column := only_time(candidates), summaries[column], since)
        first = None if since is None else periods.index(since)
    else:
        periods = _both_tables(observed, candidates[0] if len(candidates) == 1 else None)
        first = periods.first_later

    measure.rows_are_counts &= len(periods) < _FEWEST_PERIODS
    clocks = [
        name
        for name, summary in summaries.items()
        if summary.numbers and summary.numbers.kind in TIME_KINDS
    ]
    barred = dict.fromkeys(clocks, "a time") | dict.fromkeys(
        getattr(source, "lone", ()), "not in the reference"
    )
    coded, skipped = _coded(observed, measure, replace(options, barred=barred), summaries, periods)
    result = Changes(
        measure=measure.name,
        definition=definition(inputs),
        time=periods.column,
        rows=round(measure.totals[-1]),
        before=measure.overall,
        after=measure.overall,
        skipped=skipped,
        left_out=observed.census.left_out,
        null_conditions=observed.census.null_conditions,
        _wording=measure.wording,
        _allow_mix=allow_mix,
    )
    if coded is None:
        return result
    analyses, whole = _analyses(coded, observed.census.rows, measure, options, periods, first)
    segments = [segment for analysis in analyses for segment in changed_segments(analysis)]
    result = described(result, analyses[0] if analyses else None, whole, sought=first is None)
    result = replace(result, segments=safe_to_paste(observed.data, segments[:top]))
    return replace(result, mix_segments=safe_to_paste(observed.data, result.mix_segments))


def _both_tables(observed: Observations, column: str | None) -> Periods:
    names, sides = [column] if column else [], []
    for later, words in ((False, "the reference"), (True, "the data")):
        batches = observed.batches(names).map(
            lambda batch, later=later: (
                (batch.table, batch.weights) if batch.table.column(IS_LATER)[0] == later else None
            )  # type: ignore[misc]
        )
        if batches.total(lambda _: 1, bool) is None:
            raise InputError(f"{words} has no row that can be analysed")
        summary = summarise(batches, names).get(column or "")
        sides.append(
            Periods.of(column, summary) if column and summary and summary.numbers else None
        )
    if sides[0] is None or sides[1] is None:
        return Periods(None, np.zeros(1)).then(Periods(None, np.zeros(1)))
    return sides[0].then(sides[1])


def _coded(
    observed: Observations,
    measure: Measure,
    options: Options,
    summaries: dict[str, Summary],
    periods: Periods,
) -> tuple[Coded | None, dict[str, str]]:
    """With the time as the last feature, if there is one, and then each row's period."""
    times = [periods.column] if periods.column else []
    options = replace(options, barred=options.barred | dict.fromkeys(times, "the time"))
    return code_rows(observed, measure, options, summaries, last=times, hidden=periods.place)


def _analyses(
    coded: Coded, rows: int, measure: Measure, options: Options, periods: Periods, first: int | None
) -> tuple[list[Analysis], Comparison]:
    """Of the given interval and of any short one inside it, or of those that are found; the main
    one first. Also gives a comparison of all the periods."""
    time = next(
        (at for at, feature in enumerate(coded.features) if feature.column == periods.column), None
    )
    searched = [at for at, feature in enumerate(coded.features) if feature.column != periods.column]
    leaks = (
        find_giveaways(search_context(coded.only(searched), rows, measure, options))
        if searched
        else []
    )
    leaking = {coded.features[searched[leak.rule[0].feature]].column for leak in leaks}
    searched = [at for at in searched if coded.features[at].column not in leaking]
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
            found.append((moment.evidence - penalty, moment, rule))
    return [(moment, rule) for _, moment, rule in sorted(found, key=lambda entry: -entry[0])]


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
