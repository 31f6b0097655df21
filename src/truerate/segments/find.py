"""`find_segments`."""

from dataclasses import replace
from typing import Any, Literal

from truerate.errors import check_fraction, check_strength
from truerate.measures.rate import Rate
from truerate.progress import advance
from truerate.segments.flagged import Referee
from truerate.segments.pipeline import MAX_TOP, Adds, Options, run
from truerate.segments.result import Segment, Segments
from truerate.shares.flags import read_checked
from truerate.tables.frames import load
from truerate.tables.outcomes import Observed, observe_failures
from truerate.tables.table import Names


def find_segments(
    data: Any,
    failure: Any = None,
    *,
    count: str | None = None,
    columns: Names = None,
    exclude: Names = None,
    where: str | None = None,
    depth: int = 3,
    top: int = 10,
    strength: float | Literal["auto"] = "auto",
    alpha: float = 0.05,
    sort: Literal["smoothed", "excess"] = "smoothed",
    baseline: float | None = None,
    lowest: bool = False,
    distinct: bool = True,
    labelled: Any = None,
    truth: Any = None,
    weight: str | None = None,
) -> Segments:
    """Find the distinct, significant segments of a table that fail most.

    Segments are ranked by (failures + strength·prior) / (rows + strength).

    Args:
        data: A pandas, polars or pyarrow table, a path, a glob or a list of paths.
        failure: A yes/no column, a SQL condition, an array, or a function of the table. A missing
            yes/no value leaves its row out; a condition that is NULL is no failure.
        count: For rows that are totals, the column of cases; `failure` then counts their failures.
        columns: The columns to search. By default, all that do not define the failure.
        exclude: Columns not to search.
        where: A SQL condition; only rows that meet it are analysed.
        depth: The most conditions in a segment.
        top: The most segments to list. The one with the largest excess is always among them.
        strength: The prior's weight in rows; "auto" is √rows. More favours larger segments.
        alpha: The most that the chance of any false segment may be.
        sort: Rank by the "smoothed" rate, or by "excess" failures.
        baseline: The prior rate, such as a target. By default, the overall rate.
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
    options = Options(columns, exclude, depth, top, alpha, sort, distinct)
    given_strength = check_strength(strength)
    baseline = None if baseline is None else check_fraction("baseline", baseline)
    advance("Reading", 0)
    observed = observe_failures(load(data), failure, count).complete(where)
    checked = read_checked(labelled, failure, truth, weight)
    if checked is None:
        return _search(observed, options, baseline, given_strength, lowest)
    unchecked = {
        name: "not in the labelled table"
        for name in observed.table.names
        if not checked.table.find(name)
    }
    truths = {
        own: "defines the truth"
        for name in checked.truth_columns
        if (own := observed.table.find(name))
    }
    rows, flagged = observed.values.sum(axis=1)
    referee = Referee(checked, float(checked.overall.true(flagged / rows)), baseline, lowest)
    flags = _search(
        replace(observed, set_aside=unchecked | truths | observed.set_aside),
        # The classifier's faults must not take the places of real segments.
        replace(options, top=min(top + 10, MAX_TOP)),
        None if baseline is None else float(checked.overall.flagged(baseline)),
        given_strength,
        lowest,
        referee.adds,
    )
    return referee.correct(flags, sort, top)


def _search(
    observed: Observed,
    options: Options,
    baseline: float | None,
    strength: float | None,
    lowest: bool,
    adds: Adds | None = None,
) -> Segments:
    measure = Rate(observed.values, baseline, strength, lowest)
    findings = run(observed, measure, options, adds)
    rows, failures = observed.values.sum(axis=1)
    return Segments(
        measure=measure.name,
        rows=round(rows),
        failures=round(failures),
        overall=measure.overall,
        baseline=baseline,
        strength=measure.strength,
        segments=[Segment(**figures) for figures in findings.segments],
        giveaways=[Segment(**figures) for figures in findings.giveaways],
        skipped=findings.skipped,
        found=findings.found,
        more=findings.more,
        exhaustive=findings.exhaustive,
        covered_rows=round(findings.covered[0]),
        covered_failures=round(findings.covered[1]),
        left_out=observed.left_out,
        null_conditions=observed.null_count,
        _lowest=lowest,
        _searched=findings.searched,
        _labels=findings.labels,
    )
