"""Compares one column's distribution in the reference and the current table.

Throughout, `counts` has shape (2, values + 1): the reference's rows and then the current ones, by
value or bin, with the missing ones last. `present` is `counts` without that last column.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.data.column_names import ID_NAME, TIME_NAME
from truerate.features.feature import Bins, Feature
from truerate.features.grids import round_grid
from truerate.report.page import Bars
from truerate.report.view import number, percent
from truerate.results.base import Record
from truerate.stats.two_samples import ordered_shift, share_p_value, unordered_shift

_PERIOD_NAME = re.compile(
    r"(^|[\W_])(day|week|month|quarter|year|period|batch)$|^year", re.IGNORECASE
)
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


def merely_separates(feature: Feature, counts: Floats) -> str | None:
    """The reason to skip a time or id column, which differs by construction; else None."""
    present = counts[:, :-1]
    sizes, name = present.sum(axis=1), feature.column
    if not sizes.all():
        return None
    unshared = (present * (present[::-1] == 0)).sum(axis=1) / sizes
    dated = isinstance(feature, Bins) and feature.kind in ("date", "timestamp")
    timed = bool(TIME_NAME.search(name) or _PERIOD_NAME.search(name))
    apart = unshared.min()
    if feature.roundness is not None:
        apart = np.abs(np.diff(present.cumsum(axis=1) / sizes[:, None], axis=0)).max()
    # A number named like a time may be a duration, and then it overlaps however much it grows.
    if apart >= (0.5 if dated else 0.99 if timed else np.inf):
        return "the time that separates the two tables"
    if (
        unshared[1] >= 0.9
        and feature.roundness is None
        and feature.size >= 100
        and (present > 0).sum(axis=1).min() >= 20
    ):
        return "ids: nearly every current value is new"
    if ID_NAME.search(name) and feature.size >= 100 and (apart >= 0.5 or unshared.max() >= 0.5):
        return "ids: most values are in only one table"
    return None


def compare(feature: Feature, counts: Floats) -> ColumnDrift:
    """Tests the missing share and the distribution, with a Bonferroni correction over the tests.

    The caller corrects the p-value over the columns, and sets `drifted`.
    """
    rows, present = counts.sum(axis=1), counts[:, :-1]
    missing = counts[:, -1] / rows
    missing_p = share_p_value(counts[0, -1], rows[0], counts[1, -1], rows[1])
    tests = [(float(abs(missing[1] - missing[0])), missing_p)] if feature.has_missing else []
    if feature.roundness is not None:
        tests.append(ordered_shift(*present))
    # Small whole numbers may be codes, whose order means nothing.
    if feature.listable:
        tests.append(unordered_shift(*counts))
    significant = [(distance, p) for distance, p in tests if p < 0.05]
    p_value = min(1.0, len(tests) * min(p for _, p in tests))

    words = []
    if missing_p < 0.01:
        words.append(f"missing {percent(missing[0])} → {percent(missing[1])}")
    new, vanished = (
        _only_in(feature, present, side) if feature.listable else [] for side in (1, 0)
    )
    words += [
        f"{label}: {', '.join(map(str, values))}"
        for label, values in (("new", new), ("gone", vanished))
        if values
    ]
    if p_value < 0.05 and present.sum(axis=1).all():
        change = _main_change(feature, present)
        if feature.has_missing and change.endswith("%"):
            change += " of those present"
        words.append(change)
        if not any(words):
            words.append("many values each moved a little")
    distance = max(distance for distance, _ in significant or tests)
    return ColumnDrift(
        feature.column,
        False,
        distance,
        p_value,
        "; ".join(filter(None, words)),
        new,
        vanished,
        *missing.tolist(),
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
