"""The commands on failures: `segments` and `rates`."""

import truerate as tr
from truerate.cli import flags
from truerate.cli.output import search_with_rows


def segments(
    data: flags.Files,
    failure: flags.Failure = None,
    count: flags.Count = None,
    exposure: flags.Exposure = None,
    expected: flags.Expected = None,
    adjust_for: flags.AdjustFor = None,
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
    rows: flags.Rows = None,
) -> "tr.Segments":
    """Find the segments of a table that really fail."""
    return search_with_rows(tr.find_segments, **locals())


def rates(
    data: flags.Files,
    failure: flags.Failure = None,
    by: flags.By = None,
    count: flags.Count = None,
    exposure: flags.Exposure = None,
    expected: flags.Expected = None,
    adjust_for: flags.AdjustFor = None,
    mean: flags.Mean = None,
    mix: flags.Mix = None,
    where: flags.Where = None,
    strength: flags.Strength = "auto",
    baseline: flags.Baseline = None,
    unit: flags.Unit = None,
    labelled: flags.Labelled = None,
    truth: flags.Truth = None,
    weight: flags.Weight = None,
    alpha: flags.Alpha = 0.05,
) -> "tr.GroupRates":
    """Give each group's failure rate, raw and smoothed, with an interval and a verdict."""
    return tr.group_rates(**locals())
