"""The commands on failures: `segments` and `rates`."""

import truerate as tr
from truerate.cli import flags
from truerate.cli.output import answer


def segments(
    files: flags.Files,
    failure: flags.Failure = None,
    count: flags.Count = None,
    mean: flags.Mean = None,
    mix: flags.Mix = None,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    where: flags.Where = None,
    depth: flags.Depth = 3,
    top: flags.Top = 10,
    strength: flags.Strength = "auto",
    alpha: flags.Alpha = 0.05,
    sort: flags.Sort = "smoothed",
    baseline: flags.Baseline = None,
    unit: flags.Unit = None,
    lowest: flags.Lowest = False,
    distinct: flags.Distinct = True,
    labelled: flags.Labelled = None,
    truth: flags.Truth = None,
    weight: flags.Weight = None,
    format: flags.Format = "table",
    check: flags.Check = False,
) -> None:
    """Find the segments of a table that really fail."""
    given = locals()
    answer(lambda: tr.find_segments(files, **flags.keywords(given)), format, check)


def rates(
    files: flags.Files,
    failure: flags.Failure = None,
    by: flags.By = None,
    count: flags.Count = None,
    mean: flags.Mean = None,
    mix: flags.Mix = None,
    where: flags.Where = None,
    strength: flags.Strength = "auto",
    baseline: flags.Baseline = None,
    unit: flags.Unit = None,
    labelled: flags.Labelled = None,
    truth: flags.Truth = None,
    weight: flags.Weight = None,
    format: flags.Format = "table",
) -> None:
    """Give each group's failure rate, raw and smoothed, with an interval."""
    given = locals()
    answer(lambda: tr.group_rates(files, **flags.keywords(given)), format)
