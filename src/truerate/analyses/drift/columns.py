"""Compares one column's distribution in the reference and the current table.

Throughout, `counts` has shape (2, values + 1): the reference's rows and then the current ones, by
value or bin, with the missing ones last. `present` is `counts` without that last column.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from truerate.analyses.drift.rare import Multiplied, gaps_multiplied, multiplied
from truerate.analyses.drift.separators import is_time
from truerate.arrays import Floats
from truerate.features.feature import Bins, Feature
from truerate.features.grids import round_grid
from truerate.report.page import Bars
from truerate.report.view import number, percent
from truerate.results.base import Record
from truerate.stats.two_samples import ordered_shift, share_p_value, unordered_shift

_MAX_NAMED_VALUES = 5
"""New or vanished values that are listed, so that the change fits on a line."""
_MAX_BARS = 8
"""Values or bins in a column's chart, so that their labels stay legible."""


@dataclass(frozen=True)
class ColumnDrift(Record):
    """How one column differs between the reference and the current table."""

    column: str
    """Its name."""
    drifted: bool = False
    """Whether the change is significant, and large enough to matter."""
    distance: float = 0.0
    """Kolmogorov-Smirnov for ordered values and total variation for others, less their noise."""
    p_value: float = 1.0
    """Of the hypothesis of no change, corrected for testing many columns."""
    change: str = ""
    """The main changes in words."""
    new_values: list[Any] = field(default_factory=list)
    """The most common values that only the current table has, where chance hardly explains it."""
    vanished_values: list[Any] = field(default_factory=list)
    """The same for the reference."""
    reference_missing: float = 0.0
    """The share of the reference's rows without a value."""
    current_missing: float = 0.0
    """The same for the current table."""


def compare_gaps(
    column: str, missing_rows: Floats, rows: Floats, min_shift: float, level: float
) -> ColumnDrift:
    """Tests only the share of missing values. The rest is as in `compare`."""
    missing = missing_rows / rows
    p_value = share_p_value(missing_rows[0], rows[0], missing_rows[1], rows[1])
    distance = float(abs(missing[1] - missing[0]))
    return ColumnDrift(
        column,
        distance >= min_shift or (p_value <= level and gaps_multiplied(missing, min_shift)),
        distance,
        p_value,
        f"missing {percent(missing[0])} → {percent(missing[1])}"
        if p_value < max(0.01, level)
        else "",
        reference_missing=float(missing[0]),
        current_missing=float(missing[1]),
    )


def compare(feature: Feature, counts: Floats, min_shift: float, level: float) -> ColumnDrift:
    """Tests the missing share, the distribution and its rare parts, with Bonferroni's correction.

    `drifted` says whether the change is large: by its distance, or since a rare part multiplied
    with a p-value of at most `level`. The caller corrects the column's p-value over the columns,
    and clears `drifted` unless that is significant.
    """
    rows, present = counts.sum(axis=1), counts[:, :-1]
    tests = []
    if feature.roundness is not None:
        tests.append(ordered_shift(*present))
    # Small whole numbers may be codes, whose order means nothing.
    if feature.listable:
        tests.append(unordered_shift(*counts))
    test_count = len(tests) + feature.has_missing + 1
    gaps = compare_gaps(feature.column, counts[:, -1], rows, min_shift, level / test_count)
    if feature.has_missing:
        tests.append((gaps.distance, gaps.p_value))
    significant = [(distance, p) for distance, p in tests if p < 0.05]
    distance = max(distance for distance, _ in significant or tests)
    # A later table is bound to have a new day or month.
    is_period = feature.listable and is_time(feature, present)
    rare = None if is_period else multiplied(feature, counts, min_shift)
    rare_p = rare.p_value if rare else 1.0
    p_value = min(1.0, test_count * min(rare_p, *(p for _, p in tests)))
    if test_count * rare_p > level:
        rare = None

    words = [gaps.change]
    new, vanished = (
        _only_in(feature, present, side) if feature.listable else [] for side in (1, 0)
    )
    words += [
        f"{label}: {', '.join(map(str, values))}"
        for label, values in (("new", new), ("gone", vanished))
        if values
    ]
    if rare and distance < min_shift:
        words.append(_rare_change(feature, counts, rare))
    elif p_value < 0.05 and present.sum(axis=1).all():
        change = _main_change(feature, present)
        if feature.has_missing and change.endswith("%"):
            change += " of those present"
        words.append(change)
        if not any(words):
            words.append("many values each moved a little")
    return ColumnDrift(
        feature.column,
        distance >= min_shift or rare is not None or (gaps.drifted and gaps.distance < min_shift),
        distance,
        p_value,
        "; ".join(filter(None, words)),
        new,
        vanished,
        gaps.reference_missing,
        gaps.current_missing,
    )


def distributions(feature: Feature, counts: Floats) -> Bars:
    """Both tables' shares, in a few bins or at the values that changed most."""
    shares, size = counts / counts.sum(axis=1, keepdims=True), feature.size
    title = feature.column
    if feature.roundness is None:
        codes = np.sort(
            np.argsort(-np.abs(shares[1] - shares[0])[:size], kind="stable")[:_MAX_BARS]
        )
        bins = {str(feature.value(int(code))): shares[:, code] for code in codes}
        if size > _MAX_BARS:
            title += f": the {_MAX_BARS} most changed of {size:,} values"
    else:
        spans = pairwise(round_grid(feature.rows, feature.roundness, _MAX_BARS).tolist())
        words = feature.subject.words
        bins = {
            feature.phrase((span,)).words.replace(words, "x", 1): shares[:, slice(*span)].sum(
                axis=1
            )
            for span in spans
        }
    if feature.has_missing:
        bins["(missing)"] = shares[:, size]
    before, after = np.array(list(bins.values())).T.tolist()
    return Bars(title, list(bins), {"reference": before, "current": after})


def _only_in(feature: Feature, present: Floats, side: int) -> list[Any]:
    """The values found only in table `side` (0 or 1), if too common for that to be chance."""
    sizes = present.sum(axis=1)
    # The log of the chance that all of a value's rows fell on this side.
    log_probability = present[side] * np.log(max(sizes[side], 1) / max(sizes.sum(), 1))
    codes = np.flatnonzero(
        (present[1 - side] == 0) & (log_probability < np.log(0.05 / feature.size))
    )
    return [
        feature.value(int(code))
        for code in codes[np.argsort(-present[side, codes], kind="stable")][:_MAX_NAMED_VALUES]
    ]


def _rare_change(feature: Feature, counts: Floats, rare: Multiplied) -> str:
    before, after = counts[:, rare.low : rare.high].sum(axis=1) / counts.sum(axis=1)
    if feature.listable or feature.size == 1:
        part = feature.value(rare.low)
    else:
        part = feature.phrase(((rare.low, rare.high),)).words
    return f"{part}: {percent(before)} → {percent(after)}"


def _main_change(feature: Feature, present: Floats) -> str:
    """The largest change in words: a value's share, the median, or the share above a cut."""
    shares = present / present.sum(axis=1, keepdims=True)
    if feature.listable:
        code = int(np.abs(shares[1] - shares[0]).argmax())
        if abs(shares[1, code] - shares[0, code]) < 0.005:  # Under half a point is not worth words.
            return ""
        return f"{feature.value(code)}: {percent(shares[0, code])} → {percent(shares[1, code])}"
    below = shares.cumsum(axis=1)
    if isinstance(feature, Bins) and feature.kind in ("number", "float32"):
        middles = [feature.values[int((cumulative < 0.5).sum())] for cumulative in below]
        # A year has no comma.
        years = all(median.is_integer() and 1800 <= median < 2200 for median in middles)
        medians = [f"{median:.0f}" if years else number(median) for median in middles]
        widest_gap = np.abs(below[1] - below[0]).max()
        gap_at_median = abs(np.diff(below[:, int((below[0] < 0.5).sum())])[0])
        if medians[0] != medians[1] and gap_at_median >= widest_gap / 2:
            return f"median {medians[0]} → {medians[1]}"
    cut = int(np.abs(below[1] - below[0]).argmax()) + 1
    if cut >= feature.size:
        return ""
    upper = feature.phrase(((cut, feature.size),)).words
    return f"{upper}: {percent(1 - below[0, cut - 1])} → {percent(1 - below[1, cut - 1])}"
