"""The commands on failures: `segments` and `rates`."""

import truerate as tr
from truerate.cli import flags
from truerate.cli.output import answer


def segments(
    files: flags.Files,
    failure: flags.Failure = None,
    count: flags.Count = None,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    where: flags.Where = None,
    depth: flags.Depth = 3,
    top: flags.Top = 10,
    strength: flags.Strength = "auto",
    alpha: flags.Alpha = 0.05,
    sort: flags.Sort = "smoothed",
    baseline: flags.Baseline = None,
    lowest: flags.Lowest = False,
    distinct: flags.Distinct = True,
    labelled: flags.Labelled = None,
    truth: flags.Truth = None,
    weight: flags.Weight = None,
    format: flags.Format = "table",
    check: flags.Check = False,
) -> None:
    """Find the segments of a table that really fail."""
    answer(
        lambda: tr.find_segments(
            files,
            failure,
            count=count,
            columns=flags.names(columns),
            exclude=flags.names(exclude),
            where=where,
            depth=depth,
            top=top,
            strength=flags.strength(strength),
            alpha=alpha,
            sort=sort,
            baseline=baseline,
            labelled=labelled,
            truth=truth,
            weight=weight,
            lowest=lowest,
            distinct=distinct,
        ),
        format,
        check,
    )


def rates(
    files: flags.Files,
    failure: flags.Failure = None,
    by: flags.By = None,
    count: flags.Count = None,
    where: flags.Where = None,
    strength: flags.Strength = "auto",
    baseline: flags.Baseline = None,
    labelled: flags.Labelled = None,
    truth: flags.Truth = None,
    weight: flags.Weight = None,
    format: flags.Format = "table",
) -> None:
    """Give each group's failure rate, raw and smoothed, with an interval."""
    answer(
        lambda: tr.group_rates(
            files,
            failure,
            flags.names(by),
            count=count,
            where=where,
            strength=flags.strength(strength),
            baseline=baseline,
            labelled=labelled,
            truth=truth,
            weight=weight,
        ),
        format,
    )
