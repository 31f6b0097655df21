"""`find_changes`."""

from dataclasses import replace
from typing import Any

import numpy as np

from truerate.analyses.changes.describe import changed_segments, described
from truerate.analyses.changes.intervals import analyse_intervals
from truerate.analyses.changes.leaks import leaking_columns
from truerate.analyses.changes.periods import Periods, only_time, time_columns
from truerate.analyses.changes.result import Changes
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
from truerate.search.options import Options, searched_columns
from truerate.search.pipeline import code_rows, search_context, summarised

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
    source = later = load(data, per_row=(failure, mean, exposure))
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
    if coded is not None and (searched := coded.outside([periods.column or ""])):
        context = search_context(coded.only(searched), observed.census.rows, measure, options)
        leaking = leaking_columns(context, periods)
        coded = coded.without(leaking) if leaking else coded
        skipped |= dict.fromkeys(leaking, "restates the outcome")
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
    if since is not None:
        result = replace(result, start=periods.start_of(first or 0))
    if coded is None:
        return result
    analyses, whole = analyse_intervals(
        coded, observed.census.rows, measure, options, periods, first
    )
    found = [(analysis, changed_segments(analysis)) for analysis in analyses]
    if first is None and found and found[0][0].everywhere is None and not found[0][0].mix_moved:
        # Of changes in parts, the main one is the costliest.
        found.sort(key=lambda pair: -sum(segment.excess for segment in pair[1]))
    segments = [segment for _, changed in found for segment in changed]
    segments.sort(key=lambda segment: segment.excess < 0)
    checked = observed.data if reference is None else later
    result = described(result, found[0][0] if found else None, whole)
    result = replace(result, segments=safe_to_paste(checked, segments[:top]))
    return replace(result, mix_segments=safe_to_paste(checked, result.mix_segments))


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
