"""The result of `group_rates`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.analyses.groups.page import GLOSSARY, raw_and_smoothed
from truerate.analyses.groups.verdicts import Verdicts
from truerate.analyses.groups.verdicts_page import (
    VERDICT_GLOSSARY,
    funnel_plot,
    ranking_moves,
    verdict_sentence,
    verdicts_first,
)
from truerate.errors import listing
from truerate.measures.estimate import Estimate, Totals
from truerate.measures.wording import Wording
from truerate.report.page import Curves, Moves, Page
from truerate.report.view import Intervals, Section, View, counted
from truerate.results.base import Result, optional, row_notes
from truerate.results.definition import definition_words
from truerate.results.groups import key_dicts, key_label, shown, side_by_side

_MOST_CHARTS = 3
"""They fill one line of the report, so that the table stays near the top."""


@dataclass(frozen=True, kw_only=True)
class GroupRate(Estimate):
    """One group's figures."""

    group: dict[str, Any]
    """Its value in each of the `by` columns."""
    _figured: tuple[str, ...] = ()
    """The figures that the other groups have too. They are keys even where they are None."""
    verdict: Literal["worse", "better"] | None = None
    """Whether it is clearly higher or lower than the typical group."""

    def _keys(self) -> list[str]:
        return list(dict.fromkeys(["group", *super()._keys(), *self._figured]))


@dataclass(frozen=True, repr=False, kw_only=True)
class GroupRates(Result):
    """Each group's figures. The fields are as in `Segments`."""

    measure: str
    definition: dict[str, str]
    rows: int
    failures: int | None = optional()
    exposure: float | None = optional()
    expected: float | None = optional()
    overall: Any
    baseline: float | None
    strength: float
    inseparable: list[dict[str, Any]] | None = optional()
    """The groups that cannot be told apart from the `adjust_for` columns, and so have no ratio."""
    left_out: int
    null_conditions: int
    _wording: Wording
    _by: pl.DataFrame
    _figures: pl.DataFrame
    _verdicts: Verdicts | None

    @cached_property
    def groups(self) -> list[GroupRate]:
        """Highest smoothed value first; against an expectation, highest ratio or difference."""
        groups = []
        for key, figures in zip(
            key_dicts(self._by), self._figures.iter_rows(named=True), strict=True
        ):
            if "shares" in figures:
                figures["shares"] = dict(
                    zip(figures["over"] + figures["under"], figures["shares"], strict=True)
                )
            groups.append(GroupRate(group=key, _figured=tuple(figures), **figures))
        return groups

    def _keys(self) -> list[str]:
        return [*super()._keys(), "groups"]

    def to_polars(self) -> pl.DataFrame:
        return side_by_side(self._by, self._figures.drop("shares", strict=False))

    @cached_property
    def _comparable(self) -> "GroupRates":
        """Without the `inseparable` groups, which come last."""
        kept = self._figures.height - len(self.inseparable or ())
        verdicts = self._verdicts and self._verdicts.of(np.arange(kept))
        return replace(
            self,
            inseparable=None,
            _verdicts=verdicts,
            _by=self._by[:kept],
            _figures=self._figures[:kept],
        )

    def _view_with_inseparable(self, labels: list[str]) -> View:
        why = (
            f"cannot be told apart from {self.definition['adjust_for']}: the other groups have"
            " next to no such cases, so there is nothing to compare with."
        )
        if self._comparable._figures.is_empty():
            return View(f"The groups {why}", definition_words(self.definition).strip(), [], [])
        view = self._comparable.view()
        return replace(
            view, notes=[f"No comparison for {listing(labels)}, which {why}", *view.notes]
        )

    def view(self) -> View:
        if self.inseparable:
            return self._view_with_inseparable([key_label(key) for key in self.inseparable])
        places, notes = shown(self._figures.height)
        verdicts = self._verdicts
        if verdicts and verdicts.signs.any():
            places, notes = verdicts_first(verdicts)
        groups, wording, axis = (
            [self.groups[at] for at in places],
            self._wording,
            self._wording.axis,
        )
        remarks = [wording.remarks(group, self.overall) for group in groups]
        if verdicts and verdicts.signs.any():
            remarks = [{"verdict": group.verdict or ""} for group in groups]
        cells = [wording.cells(group) | words for group, words in zip(groups, remarks, strict=True)]
        labels = [key_label(group.group) for group in groups]
        rows = [[label, *row.values()] for label, row in zip(labels, cells, strict=True)]
        points = [
            (smoothed, raw, low, high) for raw, smoothed, low, high in map(wording.point, groups)
        ]
        headline = f"The {axis.noun} is {axis.show(points[0][1])}."
        if len(groups) > 1:
            least, most = (axis.show(wording.point(self.groups[at])[1]) for at in (-1, 0))
            headline = f"Smoothed {axis.noun}s run from {least} to {most}"
            headline += "." if verdicts else f" across {counted(len(self.groups), 'group')}."
            if verdicts:
                headline = f"{verdict_sentence(verdicts, self._label)} {headline}"
        totals = Totals(self.rows, self.failures, self.exposure, self.expected)
        toward = "" if self.baseline is None else f", toward {wording.show(self.baseline)}"
        context = (
            f"{definition_words(self.definition)}{wording.summary(totals, self.overall)}."
            " Smoothing strength:"
            f" {counted(self.strength, 'row')}{toward}.{wording.footnote}"
        )
        if verdicts and verdicts.signs.any() and len(groups) > 1:
            context += (
                f" The typical group's {axis.noun} is {axis.show(verdicts.typical)}; the chance"
                f" of any false verdict is at most {verdicts.alpha * 100:g}%."
            )
        reference = wording.reference(self.overall)
        chart = Intervals(
            axis.noun, labels, points, ("smoothed", "raw"), reference, axis.in_percent
        )
        header = [", ".join(self._by.columns), *cells[0]]
        section = Section("", header, rows, False, bool(remarks[0]), chart)
        return View(
            headline, context, [section], notes + row_notes(self.left_out, self.null_conditions)
        )

    def page(self) -> Page:
        if self.inseparable:
            is_empty = self._comparable._figures.is_empty()
            return Page("Groups", None) if is_empty else self._comparable.page()
        raw, smoothed, _, _ = np.array([self._wording.point(group) for group in self.groups]).T
        figures, axis = self._figures, self._wording.axis
        charts: list[Curves | Moves] = []
        if self._verdicts:
            size_noun = "expected failures" if "ratio" in figures.columns else "rows"
            charts += funnel_plot(self._verdicts, raw, axis, size_noun, self._label)
        if self.expected is not None and self.exposure is None:
            nouns = f"raw {self._wording.noun}", axis.noun
            charts += ranking_moves(figures["value"].to_numpy(), raw, nouns, self._label)
        charts += raw_and_smoothed(figures["rows"].to_numpy(), raw, smoothed, axis)
        del charts[_MOST_CHARTS:]
        glossary = (*VERDICT_GLOSSARY, *GLOSSARY) if self._verdicts else GLOSSARY
        return Page("Groups", self.view().sections[0].chart, charts, glossary=glossary)

    def _label(self, place: int) -> str:
        return key_label(self.groups[place].group)
