"""One column's drift."""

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
_NAMED, _BARS = 5, 8


@dataclass(frozen=True)
class ColumnDrift(Record):
    column: str
    drifted: bool = False
    distance: float = 0.0
    """Kolmogorov-Smirnov for ordered values and total variation for others, less their noise."""
    p_value: float = 1.0
    """Corrected over the columns."""
    change: str = ""
    """In words."""
    new_values: list[Any] = field(default_factory=list)
    vanished_values: list[Any] = field(default_factory=list)
    """The most common of those that are in only one table, where chance hardly explains that."""
    reference_missing: float = 0.0
    current_missing: float = 0.0


def merely_separates(feature: Feature, counts: Floats) -> str | None:
    """Why a column that differs is no drift: it is the time, or it numbers the rows or their
    owners."""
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
    """With a p-value that is not yet corrected, and no verdict."""
    rows, present = counts.sum(axis=1), counts[:, :-1]
    missing = counts[:, -1] / rows
    missing_p = share_p_value(counts[0, -1], rows[0], counts[1, -1], rows[1])
    tests = [(float(abs(missing[1] - missing[0])), missing_p)] * feature.has_missing
    if feature.roundness is not None:
        tests.append(ordered_shift(*present))
    # Small whole numbers may be codes, whose order means nothing.
    if feature.listable:
        tests.append(unordered_shift(*counts))
    significant = [own for own in tests if own[1] < 0.05]
    p_value = min(1.0, len(tests) * min(own[1] for own in tests))

    words = []
    if missing_p < 0.01:
        words.append(f"missing {percent(missing[0])} → {percent(missing[1])}")
    new, vanished = (
        _only_in(feature, present, side) if feature.listable else [] for side in (1, 0)
    )
    words += [
        f"{label}: {', '.join(map(str, own))}"
        for label, own in (("new", new), ("gone", vanished))
        if own
    ]
    if p_value < 0.05 and present.sum(axis=1).all():
        change = _main_change(feature, present)
        of_some = feature.has_missing and change.endswith("%")
        words.append(change + " of those present" * of_some)
        words += ["many values each moved a little"] * (not any(words))
    distance = max(own[0] for own in significant or tests)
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
        codes = np.sort(np.argsort(-np.abs(shares[1] - shares[0])[:size], kind="stable")[:_BARS])
        bins = {str(feature.value(int(code))): shares[:, code] for code in codes}
        title += f": the {_BARS} most changed of {size:,} values" * (size > _BARS)
    else:
        spans = pairwise(round_grid(feature.rows, feature.roundness, _BARS).tolist())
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
    sizes = present.sum(axis=1)
    # The log of the chance that all of a value's rows fell on this side.
    chance = present[side] * np.log(max(sizes[side], 1) / max(sizes.sum(), 1))
    codes = np.flatnonzero((present[1 - side] == 0) & (chance < np.log(0.05 / feature.size)))
    return [
        feature.value(int(own))
        for own in codes[np.argsort(-present[side, codes], kind="stable")][:_NAMED]
    ]


def _main_change(feature: Feature, present: Floats) -> str:
    shares = present / present.sum(axis=1, keepdims=True)
    if feature.listable:
        code = int(np.abs(shares[1] - shares[0]).argmax())
        moved = bool(abs(shares[1, code] - shares[0, code]) >= 0.005)
        return (
            f"{feature.value(code)}: {percent(shares[0, code])} → {percent(shares[1, code])}"
            * moved
        )
    below = shares.cumsum(axis=1)
    if isinstance(feature, Bins) and feature.kind in ("number", "float32"):
        middles = [feature.values[int((own < 0.5).sum())] for own in below]
        # A year has no comma.
        years = all(own.is_integer() and 1800 <= own < 2200 for own in middles)
        medians = [f"{own:.0f}" if years else number(own) for own in middles]
        widest = np.abs(below[1] - below[0]).max()
        middle = abs(np.diff(below[:, int((below[0] < 0.5).sum())])[0])
        if medians[0] != medians[1] and middle >= widest / 2:
            return f"median {medians[0]} → {medians[1]}"
    cut = int(np.abs(below[1] - below[0]).argmax()) + 1
    if cut >= feature.size:
        return ""
    upper = feature.phrase(((cut, feature.size),)).words
    return f"{upper}: {percent(1 - below[0, cut - 1])} → {percent(1 - below[1, cut - 1])}"
