"""`find_segments`."""

from typing import Any, Literal

from truerate.errors import check_fraction, check_strength
from truerate.measures.rate import Rate
from truerate.progress import advance
from truerate.segments.pipeline import Options, run
from truerate.segments.result import Segment, Segments
from truerate.tables.frames import load
from truerate.tables.outcomes import observe_failures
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
    measure = Rate(observed.values, baseline, given_strength, lowest)
    findings = run(observed, measure, options)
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
        **observed.left_out,
        _lowest=lowest,
        _searched=findings.searched,
        _labels=findings.labels,
    )
