"""`find_segments`, and the search that `find_weak_spots` shares with it."""

from dataclasses import replace
from typing import Any, Literal

from truerate.analyses.adjustment import adjusted
from truerate.analyses.segments.flagged import Referee
from truerate.analyses.segments.result import Segments
from truerate.analyses.shares.flags import Checked, read_checked
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import (
    check_strength,
)
from truerate.measures.base import Aims, Counted, Measure, cell_rows
from truerate.measures.rate import Rate
from truerate.measures.registry import choose_measure
from truerate.outcomes.observations import Observations
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.results.definition import definition
from truerate.results.selection import safe_to_paste
from truerate.search.options import MAX_TOP, Options
from truerate.search.pipeline import Adds, run


@recorded
def find_segments(
    data: Any,
    failure: Any = None,
    *,
    count: str | None = None,
    exposure: Any = None,
    expected: Any = None,
    adjust_for: Names = None,
    mean: Any = None,
    mix: Names = None,
    columns: Names = None,
    exclude: Names = None,
    where: str | None = None,
    depth: int = 3,
    top: int = 10,
    strength: float | Literal["auto"] = "auto",
    alpha: float = 0.05,
    sort: Literal["smoothed", "excess"] = "smoothed",
    baseline: float | None = None,
    unit: Names = None,
    lowest: bool = False,
    distinct: bool = True,
    labelled: Any = None,
    truth: Any = None,
    weight: str | None = None,
) -> Segments:
    """Find the distinct, significant segments of a table that fail most.

    Segments are ranked by (failures + strength·prior) / (rows + strength). Give one of `failure`,
    `mean` and `mix`.

    Args:
        data: A pandas, polars, pyarrow or Spark table, a path, a glob or a list of paths.
        failure: A yes/no column, a SQL condition, an array, or a function of the table. A missing
            yes/no value leaves its row out; a condition that is NULL is no failure.
        count: For rows that are totals, the column of cases; `failure` then counts their failures.
        exposure: A number such as metres or years; `failure` then counts events, at a rate per
            unit.
        expected: Each row's expected chance, count or value, such as a forecast. Segments must be
            beyond it, and beyond the other rows.
        adjust_for: Columns from which to fit that expectation, such as a patient's age. They are
            not searched.
        mean: A number, given in the same ways: find where its mean is high.
        mix: One column or several: find where the mix of their values differs from the whole.
        columns: The columns to search. By default, all that do not define the measure.
        exclude: Columns not to search.
        where: A SQL condition; only rows that meet it are analysed.
        depth: The most conditions in a segment.
        top: The most segments to list. The one with the largest excess is always among them.
        strength: The prior's weight in rows; "auto" is √rows. More favours larger segments.
        alpha: The most that the chance of any false segment may be.
        sort: Rank by the "smoothed" value, or by the "excess".
        baseline: The prior, such as a target. By default, the overall value.
        unit: The column of independent units (lots, users), if rows are alike within one.
        lowest: Find the segments that fail least.
        distinct: False gives the plain top candidates by smoothed rate, untested and with repeats.
        labelled: If the failures are a classifier's flags, a table with the flag, the `truth` and
            the searched columns. Rates are then corrected, and segments that are only the
            classifier's errors go under `classifier_faults`. `weight` is as in `estimate_share`.

    >>> table = {"host": ["a", "b", "c", "d"] * 100, "failed": [1, 0, 0, 0, 0, 0, 0, 0] * 50}
    >>> worst = find_segments(table, "failed").segments[0]
    >>> worst.description, worst.rows, worst.value
    ('host = a', 100, 0.5)
    """
    options = Options(columns, exclude, depth, top, alpha, sort, distinct, unit)
    aims = Aims(baseline, check_strength(strength), lowest)
    inputs = {"failure": failure, "count": count, "exposure": exposure}
    inputs |= {"expected": expected, "mean": mean, "mix": mix, "adjust_for": adjust_for or None}
    kind = choose_measure(inputs | {"baseline": baseline, "labelled": labelled})
    advance("Reading", 0)
    source = load(data, per_row=(failure, mean, exposure, expected))
    adjusting = source.resolve_all(adjust_for, "adjust_for")
    read = kind.read(options.scope(source, where, adjusting), inputs, aims)
    measure, observed, *_ = adjusted(*read, adjusting)
    if checked := read_checked(labelled, failure, truth, weight):
        result = _search_flags(observed, checked, options, aims)
    else:
        result = search_segments(
            observed, measure, options, baseline, targeted=expected is not None
        )
    return replace(result, definition=definition(inputs))


def _search_flags(
    observed: Observations, checked: Checked, options: Options, aims: Aims
) -> Segments:
    """Search a classifier's flags, and correct what is found."""
    baseline, _, lowest = aims
    table = observed.data
    barred = {
        name: "not in the labelled table" for name in table.names if not checked.table.find(name)
    }
    barred |= {
        column: "defines the truth"
        for name in checked.truth_columns
        if (column := table.find(name))
    }
    flagged, rows = observed.census.totals
    referee = Referee(checked, float(checked.overall.true(flagged / rows)), baseline, lowest)
    usual = None if baseline is None else float(checked.overall.flagged(baseline))
    flags = search_segments(
        observed,
        Rate(observed.census.totals, aims._replace(baseline=usual)),
        # The classifier's faults must not take the places of real segments.
        replace(options, top=min(options.top + 10, MAX_TOP), barred=barred),
        usual,
        adds=referee.adds,
    )
    return referee.correct(flags, options.sort, options.top)


def search_segments(
    observed: Observations,
    measure: Measure,
    options: Options,
    baseline: float | None,
    adds: Adds | None = None,
    targeted: bool = False,
) -> Segments:
    """`targeted` says that the rows have a bar to clear even with no baseline."""
    found = run(observed, measure, options, adds)
    safe = safe_to_paste(observed.data, [*found.segments, *found.giveaways])
    covered = measure.add_up(0 * measure.totals if found.covered is None else found.covered)
    return Segments(
        measure=measure.name,
        **vars(measure.add_up(measure.totals)),
        overall=measure.overall,
        baseline=baseline,
        beyond_target=_beyond_target(observed, measure, options.alpha, found.effect)
        if targeted or baseline is not None
        else None,
        overall_without_giveaways=found.remainder,
        strength=measure.strength,
        segments=safe[: len(found.segments)],
        giveaways=safe[len(found.segments) :],
        skipped=found.skipped,
        found=found.found,
        more=found.more,
        exhaustive=found.exhaustive,
        covered_rows=covered.rows,
        covered_failures=covered.failures,
        left_out=observed.census.left_out,
        null_conditions=observed.census.null_conditions,
        _wording=measure.wording,
        _searched=found.searched,
        _labels=found.labels,
        _intersections=found.intersections,
        _explanations=found.explanations,
        _effect=found.effect,
    )


def _beyond_target(observed: Observations, measure: Measure, alpha: float, effect: float) -> bool:
    """Whether the whole table is beyond its baseline or expectation, in the direction sought."""
    cells = cell_rows(observed.values, measure.cell, measure.cells) if measure.cells else None
    return measure.misses_target(Counted(measure.totals, cells, effect), alpha)
