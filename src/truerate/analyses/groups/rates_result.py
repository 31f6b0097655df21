"""The result of `group_rates`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from truerate.analyses.groups.page import GLOSSARY, raw_and_smoothed
from truerate.report.page import Page
from truerate.report.view import Intervals, Section, View, counted, percent
from truerate.results.base import Record, Result, optional, row_notes
from truerate.results.groups import key_dicts, key_label, shown, side_by_side
from truerate.results.wording import formatter, in_percent, mix_words, noun


@dataclass(frozen=True, kw_only=True)
class GroupRate(Record):
    """The optional fields are as in `Segment`."""

    group: dict[str, Any]
    rows: int
    failures: int | None = optional()
    value: float
    smoothed: float
    low: float
    high: float
    over: list[str] | None = optional()
    under: list[str] | None = optional()
    shares: dict[str, float] | None = optional()
    counted: float | None = optional()
    tpr: float | None = optional()
    fpr: float | None = optional()
    labelled_rows: int | None = optional()


@dataclass(frozen=True, repr=False)
class GroupRates(Result):
    measure: str
    rows: int
    overall: Any
    """A number; for a mix, the share of each category."""
    baseline: float | None
    strength: float
    left_out: int
    null_conditions: int
    _by: pl.DataFrame
    _figures: pl.DataFrame

    @cached_property
    def groups(self) -> list[GroupRate]:
        """Highest smoothed value first."""
        groups = []
        for key, own in zip(key_dicts(self._by), self._figures.iter_rows(named=True), strict=True):
            if "shares" in own:
                own["shares"] = dict(zip(own["over"] + own["under"], own["shares"], strict=True))
            groups.append(GroupRate(group=key, **own))
        return groups

    def _keys(self) -> list[str]:
        return [*super()._keys(), "groups"]

    def to_polars(self) -> pl.DataFrame:
        return side_by_side(self._by, self._figures.drop("shares", strict=False))

    def view(self) -> View:
        places, notes = shown(self._figures.height)
        groups, show, what = (
            [self.groups[at] for at in places],
            formatter(self.measure),
            noun(self.measure),
        )
        cells = [self._cells(own) for own in groups]
        rows = [
            [key_label(own.group), *row.values()] for own, row in zip(groups, cells, strict=True)
        ]
        headline = (
            f"Smoothed {what}s run from {show(groups[-1].smoothed)} to {show(groups[0].smoothed)}"
            f" across {counted(len(self.groups), 'group')}."
            if len(groups) > 1
            else f"The {what} is {show(groups[0].value)}."
        )
        context = counted(self.rows, "row") + (
            "" if self.measure == "mix" else f", {show(self.overall)} overall"
        )
        context += f". Smoothing strength: {counted(self.strength, 'row')}"
        context += "." if self.baseline is None else f", toward {show(self.baseline)}."
        is_mix, points = (
            self.measure == "mix",
            [(g.smoothed, g.value, g.low, g.high) for g in groups],
        )
        labels, usual = [row[0] for row in rows], None if is_mix else self.overall
        chart = Intervals(
            what, labels, points, ("smoothed", "raw"), usual, in_percent(self.measure)
        )
        section = Section("", [", ".join(self._by.columns), *cells[0]], rows, False, is_mix, chart)
        return View(
            headline, context, [section], notes + row_notes(self.left_out, self.null_conditions)
        )

    def page(self) -> Page:
        rows, raw, smoothed = (
            self._figures[name].to_numpy() for name in ("rows", "value", "smoothed")
        )
        charts = raw_and_smoothed(rows, raw, smoothed, self.measure, noun(self.measure))
        return Page("Groups", self.view().sections[0].chart, charts, glossary=GLOSSARY)

    def _cells(self, own: GroupRate) -> dict[str, str]:
        show, cells = formatter(self.measure), {"rows": f"{own.rows:,}"}
        if own.counted is not None:
            cells |= {"labels": f"{own.labelled_rows:,}", "flagged": percent(own.counted)}
        elif own.failures is not None:
            cells["failures"] = f"{own.failures:,}"
        cells[noun(self.measure) if own.counted is None else "corrected"] = show(own.value)
        cells |= {
            "smoothed": show(own.smoothed),
            "95% interval": f"{show(own.low)} – {show(own.high)}",
        }
        if own.shares is not None:
            cells["over, under (usual share)"] = mix_words(own.shares, self.overall)
        return cells
