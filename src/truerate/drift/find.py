"""`find_drift`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from truerate.drift.columns import ColumnDrift, by_table, compare, distributions, merely_separates
from truerate.drift.result import Drift
from truerate.errors import InputError, check_number, listing
from truerate.files.load import load
from truerate.measures.growth import Growth
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.segments.pipeline import Options, run_coded, searched_columns
from truerate.segments.result import Segment
from truerate.stats.two_samples import holm
from truerate.tables.coding import code_table, is_counter
from truerate.tables.outcomes import Observed
from truerate.tables.table import Names, Table, unnamed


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
    `min_shift`. Ids, and a time column that merely separates the tables, are set aside. The chance
    of any false alarm is at most `alpha`. The other options are as in `find_segments`.

    >>> before, after = {"os": ["a", "b"] * 100}, {"os": ["a", "b", "b", "c"] * 50}
    >>> only = find_drift(before, after).columns[0]
    >>> only.drifted, only.new_values
    (True, ['c'])
    """
    options = Options(columns, exclude, depth, top, alpha, quick=True)
    if not 0 <= check_number("min_shift", min_shift) <= 1:
        raise InputError(f"min_shift must lie from 0 to 1; got {min_shift!r}")
    advance("Reading", 0)
    before, after = load(reference, "reference"), load(current, "current")
    both, skipped = _stacked(before, after)
    wanted = searched_columns(Observed(both, np.zeros((0, 0)), skipped), options)

    advance("Coding the columns", 0.1)
    # Each table may number its rows from 1, which no longer looks like an id once they are stacked.
    larger = max(before, after, key=lambda table: table.height)
    skipped |= {
        name: "row id"
        for name in wanted
        if is_counter(larger.column(larger.resolve(name, "columns")))
    }
    coding = code_table(both, [name for name in wanted if name not in skipped], None)
    found = {name: ColumnDrift(name) for name, why in coding.skipped.items() if why == "constant"}
    found |= {
        n: ColumnDrift(n, reference_missing=1.0, current_missing=1.0)
        for n, why in coding.skipped.items()
        if why == "always missing"
    }
    skipped |= {name: why for name, why in coding.skipped.items() if name not in found}
    compared = {}
    for feature, codes in zip(coding.features, coding.codes, strict=True):
        if feature.column not in found and feature.column not in skipped:
            counts = by_table(feature, codes, before.height)
            if why := merely_separates(feature, counts):
                skipped[feature.column] = why
            else:
                found[feature.column] = compare(feature, counts)
                compared[feature.column] = feature, counts

    # The columns and the segments each get half of alpha.
    p_values = holm([min(1.0, 2 * own.p_value) for own in found.values()])
    judged = [
        replace(own, p_value=p, drifted=p <= alpha and own.distance >= min_shift)
        for own, p in zip(found.values(), p_values, strict=True)
    ]
    measure = Growth(before.height, after.height, min_shift)
    findings = run_coded(coding.without(list(skipped)), measure, replace(options, alpha=alpha / 2))
    segments = [
        replace(Segment(**own), p_value=min(1.0, 2 * own["p_value"])) for own in findings.segments
    ]
    shifts = np.array([(own.current_share or 0) - (own.reference_share or 0) for own in segments])
    moved = max(shifts.clip(0).sum(), -shifts.clip(None, 0).sum())
    return Drift(
        drifted=any(own.drifted for own in judged) or bool(segments and moved >= min_shift),
        reference_rows=before.height,
        current_rows=after.height,
        columns=sorted(judged, key=lambda own: (not own.drifted, -own.distance)),
        segments=segments,
        skipped=skipped,
        found=findings.found,
        more=findings.more,
        exhaustive=findings.exhaustive,
        _charts={own.column: distributions(*compared[own.column]) for own in judged if own.drifted},
        _labels=findings.labels,
    )


def _stacked(before: Table, after: Table) -> tuple[Table, dict[str, str]]:
    """The reference's rows and then the current ones; and the columns that only one table has."""
    twins = {name: after.find(name) for name in before.names}
    lone = {name: "only in the reference" for name, twin in twins.items() if twin is None}
    lone |= {
        name: "only in the current table" for name in after.names if name not in twins.values()
    }
    if not any(twins.values()):
        raise InputError(
            f"the tables have no column in common: the reference has {listing(before.names)}, and"
            f" the current one {listing(after.names)}"
        )

    def column(name: str) -> pl.Series:
        parts = [unnamed(before.column(name)), unnamed(after.column(twins[name] or name))]
        if parts[0].dtype != parts[1].dtype:
            parts = _alike(name, parts)
        return pl.concat(parts).alias(name)

    return Table(
        (*before.names, *(n for n in lone if n not in twins)),
        before.height + after.height,
        column,
        None,
    ), lone


def _alike(name: str, parts: list[pl.Series]) -> list[pl.Series]:
    """One type for both. A column with no values has no type worth keeping."""
    types = [own.dtype for own in parts if own.null_count() < len(own)] or [pl.String()]
    if all(own.is_numeric() or own == pl.Boolean for own in types):
        return [own.cast(pl.Float64) for own in parts]
    if all(own in (pl.Date, pl.Datetime) for own in types):
        zone = getattr(types[0], "time_zone", None)
        return [own.cast(pl.Datetime("us", zone)) for own in parts]
    if len(types) == 1 or all(own in (pl.String, pl.Categorical, pl.Enum) for own in types):
        return [own.cast(types[0] if len(types) == 1 else pl.String) for own in parts]
    raise InputError(
        f'column "{name}" is {types[0]} in the reference but {types[1]} in the current table; give'
        " it one type, or exclude it"
    )
