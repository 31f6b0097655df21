"""Corrected shares as a result."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.shares.checks import Check
from truerate.analyses.shares.estimators import Estimate, Sampler
from truerate.analyses.shares.plan import Answer, Evidence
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
    group: dict[str, Any]
    rows: int
    counted: Figure
    share: Figure
    low: Figure
    high: Figure
    change: Figure
    """From the group before, among those that differ only in the last `by` column; else None."""
    change_low: Figure
    change_high: Figure
    method: str


@dataclass(frozen=True, repr=False)
class Shares(Result):
    method: str
    """That of most groups; each group has its own."""
    reason: str
    interval: str
    confidence: float
    classes: list[Any]
    positive: Any
    tpr: Figure
    fpr: Figure
    checks: list[Check]
    labels_to_halve: int | None
    """How many more labels would halve a typical interval; None if no number would."""
    advice: str
    left_out: dict[str, int]
    groups: list[GroupShare]
    _by: pl.DataFrame

    @property
    def alarming(self) -> bool:
        return not all(check.passed for check in self.checks)

    def _lines(self) -> list[tuple[int, dict[str, Any]]]:
        """One for each group, or for each class of each group, with the group's place."""
        lines = []
        for place, group in enumerate(self.groups):
            plain = {name: group[name] for name in ("rows", *_FIGURES, "method")}
            for own in [None] if self.positive is not None else self.classes:
                picked = {
                    name: plain[name] and plain[name][own] for name in _FIGURES if own is not None
                }
                lines.append((place, ({} if own is None else {"class": str(own)}) | plain | picked))
        return lines

    def to_polars(self) -> pl.DataFrame:
        places, lines = zip(*self._lines(), strict=True)
        figures = pl.DataFrame(lines, schema_overrides=dict.fromkeys(_FIGURES, pl.Float64))
        return side_by_side(self._by[list(places)] if self._by.width else self._by, figures)

    def view(self) -> View:
        lines, level = self._lines(), f"{self.confidence * 100:g}% interval"
        places, notes = shown(len(lines))
        changes = any(line["change"] is not None for _, line in lines)
        rows = []
        for place, line in (lines[at] for at in places):
            key = self.groups[place].group | ({"\0": line["class"]} if "class" in line else {})
            rows.append([key_label(key), f"{line['rows']:,}", *_cells(line)[: 5 if changes else 3]])
        names = [*self._by.columns, *["class"] * (self.positive is None)]
        header = [
            ", ".join(names),
            "rows",
            "counted",
            "corrected",
            level,
            *["change", level] * changes,
        ]
        notes += [
            f"Left out: {counted(rows_out, name + ' row')} with a missing value or no weight."
            for name, rows_out in self.left_out.items()
            if rows_out
        ]
        rates = ""
        if isinstance(self.tpr, float):
            rates = f"TPR {percent(self.tpr)}, FPR {percent(self.fpr)}. "
        points = [
            tuple(lines[at][1][name] for name in ("share", "counted", "low", "high"))
            for at in places
        ]
        chart = Intervals(
            "Shares", [row[0] for row in rows], points, ("corrected", "counted"), None, True
        )
        return View(
            self._headline(lines),
            f"{rates}{self.reason} {self.advice}".strip(),
            [Section("", header, rows, chart=chart)],
            notes,
            [(own.passed, own.message) for own in self.checks],
        )

    def page(self) -> Page:
        groups, charts = self.groups, []
        if len(groups) > 2 and self.positive is not None and self._by.width == 1:
            x, (seen, share, low, high) = (
                range(len(groups)),
                ([own[name] for own in groups] for name in _FIGURES[:4]),
            )
            series = [
                Series("band", x, (low, high)),
                Series("line", x, share, "corrected"),
                Series("line", x, seen, "counted", 1),
            ]
            ticks = [key_label(own.group) for own in groups]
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

    def _headline(self, lines: list[tuple[int, dict[str, Any]]]) -> str:
        failed = sum(not check.passed for check in self.checks)
        warning = f" {counted(failed, 'check')} failed." if failed else ""
        if self.positive is None:
            return f"Corrected shares of {len(self.classes)} classes.{warning}"
        of = "" if str(self.positive).casefold() in ("1", "true", "yes") else f" of {self.positive}"
        if len(lines) > 1:
            shares, seen = ([own[name] for _, own in lines] for name in ("share", "counted"))
            return (
                f"The share{of} runs from {percent(min(shares))} to {percent(max(shares))};"
                " counting"
                f" gives {percent(min(seen))} to {percent(max(seen))}.{warning}"
            )
        only = lines[0][1]
        if (only["low"], only["high"]) == (0, 1):
            return (
                f"The share{of} cannot be told; counting gives {percent(only['counted'])}.{warning}"
            )
        return (
            f"The share{of} is {percent(only['share'])} ({percent(only['low'])} to"
            f" {percent(only['high'])}); counting gives {percent(only['counted'])}.{warning}"
        )


def _cells(line: dict[str, Any]) -> list[str]:
    cells = [percent(line["counted"]), percent(line["share"])]
    cells.append(f"{percent(line['low'])} – {percent(line['high'])}")
    if line["change"] is None:
        return [*cells, "", ""]
    change, low, high = (f"{line[name] * 100:+.1f}" for name in _FIGURES[-3:])
    return [*cells, f"{change} pt", f"{low} to {high}"]


def assemble(
    evidence: Evidence,
    answer: Answer,
    sampler: Sampler,
    keys: pl.DataFrame,
    positive: int | None,
    left_out: dict[str, int],
) -> Shares:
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
    change, raw = after.shares - before.shares, after.unclipped - before.unclipped
    low, high = sampler.bounds(after.draws - before.draws)
    down = np.hypot(raw - low, np.hypot(after.slack[0], before.slack[1]))
    up = np.hypot(high - raw, np.hypot(after.slack[1], before.slack[0]))
    return change, (change - down).clip(-1), (change + up).clip(None, 1)


def _advice(
    evidence: Evidence, answer: Answer, sampler: Sampler, of: int
) -> tuple[int | None, str]:
    """How many more labels would halve the interval of middling width."""
    if evidence.labelled is None and not evidence.reviewed:
        return None, ""
    widths = {
        g: float(np.subtract(*own.interval()[::-1])[of]) for g, own in answer.estimates.items()
    }
    group = sorted(widths, key=widths.__getitem__)[len(widths) // 2]
    own = answer.estimates[group]
    labels, rows = own.label_variance[of], own.row_variance[of]
    slack = (own.slack[:, of].mean() / sampler.z) ** 2
    if math.isinf(labels):
        return None, "Label more rows, or label some of the new rows, which needs no error rates."
    room = (labels + rows + slack) / 4 - rows - slack
    if room <= 0 and labels > rows + slack:
        floor = math.sqrt((rows + slack) / (labels + rows + slack))
        return (
            None,
            f"More labels would narrow the interval most, though not below {floor:.0%} of its"
            " width.",
        )
    if room <= 0:
        moving = "the error rates move. Labelling some of the new rows would get round that"
        limit = moving if slack > rows else "the number of new rows is"
        return None, f"More labels would not halve the interval. They are not the limit: {limit}."
    if group in evidence.reviewed:
        have = sum(strata.reviewed.sum() for strata in evidence.reviewed.values())
    else:
        have = evidence.labelled_rows
    more = math.ceil(float(f"{have * (labels / room - 1):.2g}"))
    return more, f"About {counted(more, 'more label')} like these would halve the interval."
