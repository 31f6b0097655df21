"""`find_drift`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from truerate.analyses.drift.columns import ColumnDrift, compare, compare_gaps, distributions
from truerate.analyses.drift.result import Drift
from truerate.analyses.drift.separators import merely_separates
from truerate.analyses.drift.stacked import Stacked
from truerate.arrays import Floats
from truerate.counting.batch import Rows
from truerate.counting.tables import Layout, Tables
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import InputError, check_number
from truerate.features.coding import Coding
from truerate.features.feature import Feature
from truerate.measures.growth import Growth
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.search.coded import Coded
from truerate.search.options import Options, searched_columns
from truerate.search.pipeline import run_coded
from truerate.stats.two_samples import holm


@recorded
def find_drift(
    reference: Any,
    current: Any,
    *,
    columns: Names = None,
    exclude: Names = None,
    min_shift: float = 0.05,
    alpha: float = 0.05,
    depth: int = 2,
    top: int = 5,
) -> Drift:
    """Which columns changed between two tables, and which segments grew or shrank most.

    A column has drifted if the change is significant, corrected over the columns, and its distance
    (Kolmogorov-Smirnov, total variation, or the change in its missing share) is at least
    `min_shift`, or a rare value, a far tail or the missing share has doubled or halved. So has a
    column that the current table lacks. Ids, and a time column that merely separates the tables,
    are set aside. The chance of any false alarm is at most `alpha`. The other options are as in
    `find_segments`.

    >>> before, after = {"os": ["a", "b"] * 100}, {"os": ["a", "b", "b", "c"] * 50}
    >>> only = find_drift(before, after).columns[0]
    >>> only.drifted, only.new_values
    (True, ['c'])
    """
    options = Options(columns, exclude, depth, top, alpha, quick=True)
    if not 0 <= check_number("min_shift", min_shift) <= 1:
        raise InputError(f"min_shift must lie from 0 to 1; got {min_shift!r}")
    advance("Reading", 0)
    both = Stacked(load(reference, "reference"), load(current, "current"))
    asked = searched_columns(both, (), options)
    skipped = dict.fromkeys(both.new, "only in the current table")
    wanted = [name for name in asked if name not in (*both.new, *both.vanished)]

    advance("Reading the columns", 0.1)
    rows, summaries, sizes, counters, missing = both.summarise(wanted)
    skipped |= dict.fromkeys(counters, "row id")
    coding = Coding.of(summaries)
    found = {name: ColumnDrift(name) for name, why in coding.skipped.items() if why == "constant"}
    found |= {
        n: ColumnDrift(n, reference_missing=1.0, current_missing=1.0)
        for n, why in coding.skipped.items()
        if why == "always missing"
    }
    skipped |= {name: why for name, why in coding.skipped.items() if name not in found}
    advance("Coding the columns", 0.25)
    measure = Growth(*sizes, min_shift)
    coded = Coded.of(rows, coding, measure)
    compared = {}
    for feature, counts in _by_table(coded):
        if why := merely_separates(feature, counts):
            skipped[feature.column] = why
        else:
            compared[feature.column] = feature, counts

    # The columns and the segments each get half of alpha.
    with_gaps = [name for name in wanted if name in skipped and missing[name].any()]
    level = alpha / 2 / max(len(found) + len(compared) + len(with_gaps), 1)
    found |= {name: compare(*counted, min_shift, level) for name, counted in compared.items()}
    found |= {
        name: compare_gaps(name, missing[name], np.array(sizes), min_shift, level)
        for name in with_gaps
    }
    p_values = holm([min(1.0, 2 * column.p_value) for column in found.values()])
    judged = [
        replace(column, p_value=p, drifted=column.drifted and p <= alpha)
        for column, p in zip(found.values(), p_values, strict=True)
    ]
    # A column that was set aside is listed only if its missing share drifted.
    judged = [column for column in judged if column.drifted or column.column not in skipped]
    judged += [
        ColumnDrift(
            name,
            True,
            1.0,
            0.0,
            "not in the current table",
            current_missing=1.0,
            reference_missing=math.nan,
        )
        for name in asked
        if name in both.vanished
    ]
    listed = {column.column for column in judged}
    halved = replace(options, alpha=alpha / 2)
    findings = run_coded(coded.without(skipped), sum(sizes), skipped, measure, halved)
    segments = [
        replace(segment, p_value=min(1.0, 2 * segment.p_value)) for segment in findings.segments
    ]
    shifts = np.array(
        [(segment.current_share or 0) - (segment.reference_share or 0) for segment in segments]
    )
    moved = max(shifts.clip(0).sum(), -shifts.clip(None, 0).sum())
    return Drift(
        drifted=any(column.drifted for column in judged) or bool(segments and moved >= min_shift),
        reference_rows=sizes[0],
        current_rows=sizes[1],
        columns=sorted(judged, key=lambda column: (not column.drifted, -column.distance)),
        segments=segments,
        skipped={name: why for name, why in skipped.items() if name not in listed},
        found=findings.found,
        more=findings.more,
        exhaustive=findings.exhaustive,
        _charts={
            column.column: distributions(*compared[column.column])
            for column in judged
            if column.drifted and column.column in compared
        },
        _labels=findings.labels,
    )


def _by_table(coded: Coded) -> Iterator[tuple[Feature, Floats]]:
    """Each column's main feature and its counts, with shape (2 tables, codes and missing)."""
    main: dict[str, int] = {}
    for index, feature in enumerate(coded.features):
        main.setdefault(feature.column, index)
    layouts = [
        Layout.of([(index, np.arange(coded.features[index].size + 1))], np.array([[0, 0, 1]]))
        for index in main.values()
    ]
    answers = coded.source.count([Tables(layout, Rows(), 2) for layout in layouts])
    for index, (current, both) in zip(main.values(), answers, strict=True):
        yield coded.features[index], np.array([both - current, current])
