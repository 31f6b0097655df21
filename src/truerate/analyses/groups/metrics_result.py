"""The result of `group_metrics`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.groups.comparison import Comparison, Difference
from truerate.analyses.groups.comparison_view import comparison_view
from truerate.analyses.groups.gaps import Bounds, gap_interval
from truerate.analyses.groups.page import GLOSSARY, raw_and_smoothed
from truerate.analyses.groups.rankings import Ranking
from truerate.arrays import Ints
from truerate.errors import InputError, listing
from truerate.measures.composite import stray_note
from truerate.measures.model_metrics import GROUP_METRICS, metric_wording
from truerate.report.page import Curves, Page, Series
from truerate.report.view import Intervals, Section, View, counted
from truerate.results.base import Record, Result, optional, row_notes
from truerate.results.groups import key_dicts, key_label, shown, side_by_side
from truerate.stats.metrics import Figures

_METRICS_IN_A_TABLE = 4
"""With a raw and a smoothed value each, this many fit a terminal."""


@dataclass(frozen=True)
class Metric(Record):
    value: float | None
    smoothed: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Gap(Record):
    """Between the best and the worst group, by smoothed value. The best bias is that nearest 0.

    Only groups that have a raw value count. If there is none, every field is None.
    """

    gap: float | None
    raw_gap: float | None
    """Between the extreme raw values, which small groups inflate."""
    best: dict[str, Any] | None
    worst: dict[str, Any] | None
    """Of selection rates, the lowest."""
    low: float | None = None
    high: float | None = None
    """A 95% interval for the true gap, which allows for its being the largest of many."""


class GroupScores(Record):
    """One group. Each metric is an attribute, and with more than two classes so is `classes`."""

    group: dict[str, Any]
    rows: int

    def __init__(self, **keys: Any) -> None:
        vars(self).update(keys)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this group has no {name!r}; it has {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"GroupScores({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"

    def _keys(self) -> list[str]:
        return list(vars(self))


@dataclass(frozen=True, repr=False, kw_only=True)
class GroupMetrics(Result):
    rows: int
    classes: list[Any] | None = optional()
    positive: Any = optional()
    overall: dict[str, float]
    strength: dict[str, Any]
    """That of each rate or mean that the metrics are made from."""
    left_out: int
    effective_rows: float | None = optional()
    """With weights: (Σw)² / Σw²."""
    weightless: int | None = optional()
    """The rows whose weight is 0, which count nowhere else."""
    stray_labels: list[Any] | None = optional()
    """Those that the means over the classes leave out."""
    _by: pl.DataFrame
    _rows: Ints
    _figures: dict[tuple[str, int | None], Figures]
    _bounds: dict[str, Bounds]
    _comparison: Comparison | None
    _beta: float
    _ranking: Ranking | None

    @cached_property
    def groups(self) -> list[GroupScores]:
        """In the order of their keys."""
        listed = {
            key: list(zip(*(map(_defined, part.tolist()) for part in figures), strict=True))
            for key, figures in self._figures.items()
        }
        groups = []
        for at, key in enumerate(key_dicts(self._by)):
            scores: dict[str, Any] = {
                name: Metric(*listed[name, None][at]) for name in self.overall
            }
            for (name, of), by_group in listed.items():
                if of is not None and self.classes:
                    by_class = scores.setdefault("classes", {}).setdefault(self.classes[of], {})
                    by_class[name] = Metric(*by_group[at])
            if self._comparison:
                scores["against"] = self._comparison.differences(at)
            groups.append(GroupScores(group=key, rows=int(self._rows[at]), **scores))
        return groups

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        return {name: self._gap(name) for name in self.overall}

    @property
    def against(self) -> dict[str, Difference] | None:
        """Each metric's overall difference from the older model's. Each group has the same key."""
        return self._comparison.differences(-1) if self._comparison else None

    @property
    def alarming(self) -> bool:
        """Whether the model is surely worse than the older one, overall or in a group."""
        return bool(self._comparison and self._comparison.having("worse").any())

    def roc(self, group: Any = None) -> pl.DataFrame:
        """The smoothed ROC curve of a group, given by its key; by default, of all
        rows.

        It has a row for each `threshold`, with the `fpr` and `tpr` of "score >= threshold".
        """
        if (ranking := self._ranking) is None:
            raise InputError("a ROC curve needs score, the metric auc, and one positive class")
        if group is None:
            return ranking.curve(np.ones(len(ranking.group), bool), self.overall["auc"])
        at = self._place(group)
        return ranking.curve(ranking.group == at, self._figures["auc", None].smoothed[at])

    def to_polars(self) -> pl.DataFrame:
        columns: dict[str, Any] = {"rows": self._rows}
        for name in self.overall:
            for part, figure in self._figures[name, None]._asdict().items():
                columns[name if part == "value" else f"{name}_{part}"] = figure
            if self._comparison:
                columns |= self._comparison.columns(name)
        return side_by_side(self._by, pl.DataFrame(columns, nan_to_null=True))

    def view(self) -> View:
        context = counted(self.rows, "row")
        if self.effective_rows is not None:
            context += f", weighted, and worth {self.effective_rows:,.0f} of equal weight"
        context += "."
        if self.positive is not None:
            context += f" The positive class is {self.positive}."
        elif len(self.classes or ()) > 2:
            context += " Metrics are means over the classes."
        notes = row_notes(self.left_out, 0)
        if self.stray_labels:
            strays = f"{stray_note(len(self.stray_labels))} Left out: {listing(self.stray_labels)}."
            notes.insert(0, strays)
        if self.weightless:
            notes.append(f"Left out: {counted(self.weightless, 'row')} with a weight of 0.")
        headline, sections, first_notes = (
            comparison_view(self._comparison, self._by, self._rows, self._main, self._beta)
            if self._comparison
            else self._groups_view()
        )
        return View(headline, context, sections, first_notes + notes)

    def _groups_view(self) -> tuple[str, list[Section], list[str]]:
        main, ranked = self._main, self._worst_first(self._main)
        order = np.r_[ranked, np.flatnonzero(np.isnan(self._figures[main, None].value))]
        places, notes = shown(len(order))
        sections = self._tables(order[list(places)])
        if len(sections) > 1:
            notes.append("--metrics, JSON and CSV give the other metrics' intervals.")
        show = GROUP_METRICS[main].wording.show
        headline = f"Overall {self._noun(main)} is {show(self.overall[main])}."
        if len(order) > 1:
            sections.append(self._gap_table())
        if len(ranked) > 1:
            smoothed = self._figures[main, None].smoothed[ranked]
            ends = np.sort(smoothed) if GROUP_METRICS[main].better == "zero" else smoothed
            headline += (
                f" Smoothed, it runs from {show(ends[0])} to {show(ends[-1])} across"
                f" {counted(len(ranked), 'group')}."
            )
        return headline, sections, notes

    def _tables(self, groups: Ints) -> list[Section]:
        """The main metric with its intervals, and then any others."""
        main, keys, by = self._main, key_dicts(self._by), ", ".join(self._by.columns)
        detailed = [main] if len(self.overall) > 2 else list(self.overall)
        others = [name for name in self.overall if name not in detailed]

        def texts(name: str, at: int) -> list[str]:
            return [
                GROUP_METRICS[name].wording.show(figure[at]) for figure in self._figures[name, None]
            ]

        header, labels = [by, "rows"], [key_label(keys[at]) for at in groups]
        rows = [[label, f"{self._rows[at]:,}"] for label, at in zip(labels, groups, strict=True)]
        for name in detailed:
            header += [self._noun(name), "smoothed", "95% interval"]
            for row, at in zip(rows, groups, strict=True):
                value, smoothed, low, high = texts(name, at)
                row += [value, smoothed, f"{low} – {high}"]
        chart = Intervals(
            self._noun(main),
            labels,
            np.array(self._figures[main, None])[[1, 0, 2, 3]].T[groups].tolist(),
            (f"smoothed {self._noun(main)}", "raw"),
            self.overall[main],
            GROUP_METRICS[main].wording.in_percent,
        )
        sections = [Section("", header, rows, chart=chart)]
        for start in range(0, len(others), _METRICS_IN_A_TABLE):
            names = others[start : start + _METRICS_IN_A_TABLE]
            rows = [
                [label, *("{} ({})".format(*texts(name, at)) for name in names)]
                for label, at in zip(labels, groups, strict=True)
            ]
            rows.append(
                [
                    "overall",
                    *(GROUP_METRICS[name].wording.show(self.overall[name]) for name in names),
                ]
            )
            sections.append(
                Section("Other metrics, raw (smoothed)", [by, *map(self._noun, names)], rows)
            )
        return sections

    def _gap_table(self) -> Section:
        rows = [
            [
                self._noun(name),
                *map(GROUP_METRICS[name].wording.show, (gap.raw_gap, gap.gap)),
                " – ".join(map(GROUP_METRICS[name].wording.show, (gap.low, gap.high))),
                *("" if key is None else key_label(key) for key in (gap.worst, gap.best)),
            ]
            for name, gap in self.gaps.items()
        ]
        header = ["metric", "raw", "smoothed", "95% interval", "worst", "best"]
        return Section("Gaps between groups", header, rows)

    def page(self) -> Page:
        main = self._main
        charts = raw_and_smoothed(
            self._rows, *self._figures[main, None][:2], metric_wording(main, self._beta)
        )
        if self._ranking is not None:
            order, keys = self._worst_first("auc"), key_dicts(self._by)
            picked = order if len(order) <= 5 else order[[0, 1, 2, -2, -1]]
            series = [Series("guide", [0, 1], [0, 1])]
            for colour, at in enumerate(picked):
                curve = self.roc(keys[at] or None)
                along = np.searchsorted(curve["fpr"] + curve["tpr"], np.linspace(0, 2, 80))
                curve = curve[np.unique(along.clip(0, len(curve) - 1))]
                series.append(
                    Series("line", curve["fpr"], curve["tpr"], key_label(keys[at]), colour)
                )
            title = "Smoothed ROC curves" + (", worst and best" if len(order) > 5 else "")
            charts.append(Curves(title, "1 − specificity", "recall", series, "xy"))
        chart = self.view().sections[-1 if self._comparison else 0].chart
        return Page("Model metrics", chart, charts, glossary=GLOSSARY)

    @property
    def _main(self) -> str:
        return "mae" if "mae" in self.overall else next(iter(self.overall))

    def _keys(self) -> list[str]:
        return [*super()._keys(), *(["against"] if self._comparison else []), "gaps", "groups"]

    def _noun(self, metric: str) -> str:
        return metric_wording(metric, self._beta).noun

    def _worst_first(self, metric: str, raw: bool = False) -> Ints:
        """The groups for which the metric is defined, by smoothed or by `raw` value."""
        figures = self._figures[metric, None]
        defined = np.flatnonzero(~np.isnan(figures.value))
        values = (figures.value if raw else figures.smoothed)[defined]
        merit = {"low": -values, "zero": -np.abs(values)}.get(GROUP_METRICS[metric].better, values)
        return defined[np.argsort(merit, kind="stable")]

    def _gap(self, metric: str) -> Gap:
        figures, order = self._figures[metric, None], self._worst_first(metric)
        if not len(order):
            return Gap(None, None, None, None)
        ends, raw_ends = order[[-1, 0]], self._worst_first(metric, raw=True)[[-1, 0]]
        best, worst = key_dicts(self._by[ends]) if self._by.width else ({}, {})
        gap, raw_gap = np.ptp(figures.smoothed[ends]), np.ptp(figures.value[raw_ends])
        low, high = gap_interval(self._bounds[metric], GROUP_METRICS[metric].better == "zero")
        low, high = float(np.fmin(low, gap)), float(np.fmax(high, gap))
        return Gap(_defined(float(gap)), float(raw_gap), best, worst, low, high)

    def _place(self, group: Any) -> int:
        keys = key_dicts(self._by)
        wanted = group if isinstance(group, dict) else dict.fromkeys(self._by.columns[:1], group)
        if wanted not in keys:
            raise InputError(f"there is no group {group!r}; give a key such as {keys[0]!r}")
        return keys.index(wanted)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
