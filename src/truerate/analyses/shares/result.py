"""`Shares`, the result of `estimate_share` and `adjusted_count`, and how it is built and shown."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.shares.checks import Check
from truerate.analyses.shares.estimators import Estimate, Sampler
from truerate.analyses.shares.method_choice import Answer, Evidence
from truerate.arrays import Floats
from truerate.report.page import Curves, Page, Series
from truerate.report.view import Intervals, Section, View, counted, percent
from truerate.results.base import Record, Result
from truerate.results.groups import key_dicts, key_label, shown, side_by_side

Figure = Any
"""A number; with more than two classes and no `positive`, a dict from each class to its number."""

_GLOSSARY = (
    ("Counted", "The share of rows that the classifier put in the class. Its errors bias this."),
    ("Corrected", "The share after allowing for those errors."),
    ("TPR, FPR", "How often the classifier flags a true positive, and a true negative."),
    (
        "Interval",
        "It carries the noise of the new rows and of the error rates, and widens if a check fails.",
    ),
    ("Caution", "These are shares of many rows. They say nothing of a single case."),
)
_FIGURES = ("counted", "share", "low", "high", "change", "change_low", "change_high")


@dataclass(frozen=True)
class GroupShare(Record):
    """One group's corrected share. Shares run from 0 to 1."""

    group: dict[str, Any]
    """The value of each `by` column."""
    rows: int
    """The number of new rows used."""
    counted: Figure
    """The share that the classifier put in the class."""
    share: Figure
    """The share corrected for the classifier's errors."""
    low: Figure
    high: Figure
    """With `low`, the interval of `share`."""
    change: Figure
    """From the group before, among those that differ only in the last `by` column; else None."""
    change_low: Figure
    change_high: Figure
    """With `change_low`, the interval of `change`."""
    method: str
    """The estimator used for this group."""


@dataclass(frozen=True)
class _Line:
    """A line of the table: the figures of one class in one group, as in `GroupShare`."""

    place: int
    """The group's index in `Shares.groups`."""
    class_name: str | None
    """None if only the positive class is reported."""
    rows: int
    method: str
    counted: float
    share: float
    low: float
    high: float
    change: float | None
    change_low: float | None
    change_high: float | None


@dataclass(frozen=True, repr=False)
class Shares(Result):
    """Class shares corrected for a classifier's errors, with checks of the correction."""

    method: str
    """The estimator used for most groups."""
    reason: str
    """Why it was chosen, and what it assumes."""
    interval: str
    """"jeffreys", "bootstrap" or "lang-reiczigel"."""
    confidence: float
    """The level of the intervals, such as 0.95."""
    classes: list[Any]
    """Every class of the labels."""
    positive: Any
    """The class that is reported; None if all are."""
    tpr: Figure
    """The true positive rate on the labelled rows; None without any."""
    fpr: Figure
    """The false positive rate, likewise."""
    checks: list[Check]
    """The tests of the correction's assumptions. One that fails makes the result `alarming`."""
    labels_to_halve: int | None
    """How many more labels would halve a typical interval; None if no number would."""
    advice: str
    """What would narrow the intervals, in words."""
    left_out: dict[str, int]
    """How many "labelled" and "new" rows had a missing value or no weight."""
    groups: list[GroupShare]
    """One for each group that has new rows."""
    _by: pl.DataFrame

    @property
    def alarming(self) -> bool:
        return not all(check.passed for check in self.checks)

    def _lines(self) -> list[_Line]:
        """One for each group, or for each class of each group."""
        lines = []
        for place, group in enumerate(self.groups):
            figures = [group[name] for name in _FIGURES]
            if self.positive is not None:
                lines.append(_Line(place, None, group.rows, group.method, *figures))
                continue
            for label in self.classes:
                of_class: list[Any] = [
                    None if figure is None else figure[label] for figure in figures
                ]
                lines.append(_Line(place, str(label), group.rows, group.method, *of_class))
        return lines

    def to_polars(self) -> pl.DataFrame:
        lines = self._lines()
        columns = {"class": [line.class_name for line in lines]} if self.positive is None else {}
        for name in ("rows", *_FIGURES, "method"):
            columns[name] = [getattr(line, name) for line in lines]
        figures = pl.DataFrame(columns, schema_overrides=dict.fromkeys(_FIGURES, pl.Float64))
        keys = self._by[[line.place for line in lines]] if self._by.width else self._by
        return side_by_side(keys, figures)

    def view(self) -> View:
        lines, level = self._lines(), f"{self.confidence * 100:g}% interval"
        places, notes = shown(len(lines))
        visible = [lines[at] for at in places]
        names = [*self._by.columns, "class"] if self.positive is None else self._by.columns
        header = [", ".join(names), "rows", "counted", "corrected", level]
        if any(line.change is not None for line in lines):
            header += ["change", level]
        rows = []
        for line in visible:
            key = self.groups[line.place].group
            if line.class_name is not None:
                key = key | {"\0": line.class_name}  # A key that no `by` column has.
            rows.append([key_label(key), f"{line.rows:,}", *_cells(line)][: len(header)])
        notes += [
            f"Left out: {counted(rows_out, name + ' row')} with a missing value or no weight."
            for name, rows_out in self.left_out.items()
            if rows_out
        ]
        rates = ""
        if isinstance(self.tpr, float):
            rates = f"TPR {percent(self.tpr)}, FPR {percent(self.fpr)}. "
        points = [(line.share, line.counted, line.low, line.high) for line in visible]
        chart = Intervals(
            "Shares", [row[0] for row in rows], points, ("corrected", "counted"), None, True
        )
        return View(
            self._headline(lines),
            f"{rates}{self.reason} {self.advice}".strip(),
            [Section("", header, rows, chart=chart)],
            notes,
            [(check.passed, check.message) for check in self.checks],
        )

    def page(self) -> Page:
        groups, charts = self.groups, []
        if len(groups) > 2 and self.positive is not None and self._by.width == 1:
            x, (counts, share, low, high) = (
                range(len(groups)),
                ([group[name] for group in groups] for name in _FIGURES[:4]),
            )
            series = [
                Series("band", x, (low, high)),
                Series("line", x, share, "corrected"),
                Series("line", x, counts, "counted", 1),
            ]
            ticks = [key_label(group.group) for group in groups]
            charts.append(
                Curves(
                    "Counted against corrected",
                    self._by.columns[0],
                    "share",
                    series,
                    "y",
                    ticks=ticks,
                )
            )
        return Page(
            "Shares",
            charts[0] if charts else self.view().sections[0].chart,
            charts,
            glossary=_GLOSSARY,
        )

    def _headline(self, lines: list[_Line]) -> str:
        failed = sum(not check.passed for check in self.checks)
        warning = f" {counted(failed, 'check')} failed." if failed else ""
        if self.positive is None:
            return f"Corrected shares of {len(self.classes)} classes.{warning}"
        of = "" if str(self.positive).casefold() in ("1", "true", "yes") else f" of {self.positive}"
        if len(lines) > 1:
            shares, seen = [line.share for line in lines], [line.counted for line in lines]
            return (
                f"The share{of} runs from {percent(min(shares))} to {percent(max(shares))};"
                " counting"
                f" gives {percent(min(seen))} to {percent(max(seen))}.{warning}"
            )
        only = lines[0]
        if (only.low, only.high) == (0, 1):
            return f"The share{of} cannot be told; counting gives {percent(only.counted)}.{warning}"
        return (
            f"The share{of} is {percent(only.share)} ({percent(only.low)} to"
            f" {percent(only.high)}); counting gives {percent(only.counted)}.{warning}"
        )


def _cells(line: _Line) -> list[str]:
    cells = [percent(line.counted), percent(line.share)]
    cells.append(f"{percent(line.low)} – {percent(line.high)}")
    if line.change is None or line.change_low is None or line.change_high is None:
        return [*cells, "", ""]
    change, low, high = (
        f"{share * 100:+.1f}" for share in (line.change, line.change_low, line.change_high)
    )
    return [*cells, f"{change} pt", f"{low} to {high}"]


def assemble(
    evidence: Evidence,
    answer: Answer,
    sampler: Sampler,
    keys: pl.DataFrame,
    positive: int | None,
    left_out: dict[str, int],
) -> Shares:
    """Builds the result. `keys` has a row for each group, and `positive` indexes the classes."""
    classes = evidence.classes

    def figure(values: Floats | None) -> Figure:
        if values is None:
            return None
        return (
            dict(zip(classes, values.tolist(), strict=True))
            if positive is None
            else float(values[positive])
        )

    by = keys[list(evidence.names)] if keys.width else keys
    groups: list[GroupShare] = []
    before = None
    for key, (group, estimate) in zip(key_dicts(by), answer.estimates.items(), strict=True):
        *same, period = [*key.values()] or [None]
        follows = before and period is not None and same == [*groups[-1].group.values()][:-1]
        change = _change(before, estimate, sampler) if before and follows else (None,) * 3
        counts = evidence.new.first[group]
        figures = (counts / counts.sum(), estimate.shares, *estimate.interval(), *change)
        named = dict(zip(_FIGURES, map(figure, figures), strict=True))
        groups.append(GroupShare(key, round(counts.sum()), **named, method=estimate.method))
        before = estimate

    tpr = fpr = None
    if evidence.labelled is not None:
        counts = evidence.labelled.pooled().first
        right, true = counts.diagonal(), counts.sum(axis=1)
        tpr, fpr = right / true, (counts.sum(axis=0) - right) / (true.sum() - true)
    methods = [group.method for group in groups]
    more, advice = _advice(evidence, answer, sampler, -1 if positive is None else positive)
    return Shares(
        max(dict.fromkeys(methods), key=methods.count),
        " ".join(answer.reasons),
        sampler.interval,
        sampler.confidence,
        classes,
        None if positive is None else classes[positive],
        figure(tpr),
        figure(fpr),
        answer.checks,
        more,
        advice,
        left_out,
        groups,
        by,
    )


def _change(before: Estimate, after: Estimate, sampler: Sampler) -> tuple[Floats, Floats, Floats]:
    """The difference in shares and its interval, from paired draws so that shared errors cancel."""
    change, raw = after.shares - before.shares, after.unclipped - before.unclipped
    low, high = sampler.bounds(after.draws - before.draws)
    down = np.hypot(raw - low, np.hypot(after.bias_bounds[0], before.bias_bounds[1]))
    up = np.hypot(high - raw, np.hypot(after.bias_bounds[1], before.bias_bounds[0]))
    return change, (change - down).clip(-1), (change + up).clip(None, 1)


def _advice(
    evidence: Evidence, answer: Answer, sampler: Sampler, class_index: int
) -> tuple[int | None, str]:
    """How many more labels would halve the interval of median width, and advice in words.

    Halving it takes a quarter of the variance, and more labels reduce only the labels' part.
    """
    if evidence.labelled is None and not evidence.reviewed:
        return None, ""
    widths = {
        g: float(np.subtract(*estimate.interval()[::-1])[class_index])
        for g, estimate in answer.estimates.items()
    }
    group = sorted(widths, key=widths.__getitem__)[len(widths) // 2]
    estimate = answer.estimates[group]
    label_variance, row_variance = (
        estimate.label_variance[class_index],
        estimate.row_variance[class_index],
    )
    bias_variance = (estimate.bias_bounds[:, class_index].mean() / sampler.z) ** 2
    if math.isinf(label_variance):
        return None, "Label more rows, or label some of the new rows, which needs no error rates."
    target = (label_variance + row_variance + bias_variance) / 4 - row_variance - bias_variance
    if target <= 0 and label_variance > row_variance + bias_variance:
        floor = math.sqrt(
            (row_variance + bias_variance) / (label_variance + row_variance + bias_variance)
        )
        return (
            None,
            f"More labels would narrow the interval most, though not below {floor:.0%} of its"
            " width.",
        )
    if target <= 0:
        moving = "the error rates move. Labelling some of the new rows would get round that"
        limit = moving if bias_variance > row_variance else "the number of new rows is"
        return None, f"More labels would not halve the interval. They are not the limit: {limit}."
    if group in evidence.reviewed:
        have = sum(strata.reviewed.sum() for strata in evidence.reviewed.values())
    else:
        have = evidence.labelled_rows
    more = math.ceil(float(f"{have * (label_variance / target - 1):.2g}"))
    return more, f"About {counted(more, 'more label')} like these would halve the interval."
