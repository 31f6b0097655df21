"""The result of `group_metrics`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.groups.areas import Ranking
from truerate.analyses.groups.page import GLOSSARY, raw_and_smoothed
from truerate.arrays import Ints
from truerate.errors import InputError
from truerate.measures.model_metrics import METRICS, metric_wording
from truerate.report.page import Curves, Page, Series
from truerate.report.view import Intervals, Section, View, counted
from truerate.results.base import Record, Result, optional, row_notes
from truerate.results.groups import key_dicts, key_label, shown, side_by_side
from truerate.stats.metrics import Figures
from truerate.stats.smoothing import shrink


@dataclass(frozen=True)
class Metric(Record):
    value: float | None
    smoothed: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Gap(Record):
    """Between the best and the worst group, by smoothed value; for bias, the lowest and highest."""

    gap: float | None
    raw_gap: float | None
    """Between the extreme raw values, which small groups inflate."""
    best: dict[str, Any]
    worst: dict[str, Any]


class GroupScores(Record):
    """One group. Each metric is an attribute, and with more than two classes so is `classes`."""

    group: dict[str, Any]
    rows: int

    def __init__(self, **keys: Any) -> None:
        vars(self).update(keys)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this group has no {name!r}; it has {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"GroupScores({', '.join(f'{key}={own!r}' for key, own in vars(self).items())})"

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
    _by: pl.DataFrame
    _rows: Ints
    _figures: dict[tuple[str, int | None], Figures]
    _beta: float
    _ranking: Ranking | None

    @cached_property
    def groups(self) -> list[GroupScores]:
        """In the order of their keys."""
        lists = {
            key: list(zip(*(map(_defined, part.tolist()) for part in own), strict=True))
            for key, own in self._figures.items()
        }
        groups = []
        for at, key in enumerate(key_dicts(self._by)):
            own: dict[str, Any] = {name: Metric(*lists[name, None][at]) for name in self.overall}
            for (name, of), figures in lists.items():
                if of is not None and self.classes:
                    by_class = own.setdefault("classes", {}).setdefault(self.classes[of], {})
                    by_class[name] = Metric(*figures[at])
            groups.append(GroupScores(group=key, rows=int(self._rows[at]), **own))
        return groups

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        keys, gaps = key_dicts(self._by), {}
        for name in self.overall:
            own, order = self._figures[name, None], self._worst_first(name)
            raw = own.value[~np.isnan(own.value)]
            gap = _defined(float(own.smoothed.max() - own.smoothed.min()))
            gaps[name] = Gap(
                gap, float(np.ptp(raw)) if len(raw) else None, keys[order[-1]], keys[order[0]]
            )
        return gaps

    def roc(self, group: Any = None) -> pl.DataFrame:
        """The smoothed ROC curve of a group, given by its key; by default, of all
        rows.

        It has a row for each `threshold`, with the `fpr` and `tpr` of "score >= threshold".
        """
        if (ranking := self._ranking) is None:
            raise InputError("a ROC curve needs score, the metric auc, and one positive class")
        own = (
            np.ones(len(ranking.group), bool)
            if group is None
            else ranking.group == self._place(group)
        )
        starts = np.flatnonzero(np.diff(ranking.scores, prepend=-np.inf))[::-1]
        curve = {"threshold": np.r_[np.inf, ranking.scores[starts]]}
        for name, kind in (("fpr", ranking.positive == 0), ("tpr", ranking.positive == 1)):
            inside, everywhere = (
                np.r_[0, (rows * ranking.rows)[::-1].cumsum()[::-1][starts]]
                for rows in (kind & own, kind)
            )
            curve[name] = shrink(inside, inside[-1], everywhere / everywhere[-1], ranking.strength)
        return pl.DataFrame(curve)

    def to_polars(self) -> pl.DataFrame:
        columns: dict[str, Any] = {"rows": self._rows}
        for name in self.overall:
            for part, own in self._figures[name, None]._asdict().items():
                columns[name if part == "value" else f"{name}_{part}"] = own
        return side_by_side(self._by, pl.DataFrame(columns, nan_to_null=True))

    def view(self) -> View:
        main = self._main
        order, keys = self._worst_first(main), key_dicts(self._by)
        places, notes = shown(len(order))
        detailed = [main] if len(self.overall) > 2 else list(self.overall)
        header = [", ".join(self._by.columns), "rows"]
        for name in detailed:
            header += [self._noun(name), "smoothed", "95% interval"]
        others = [name for name in self.overall if name not in detailed]
        first, second = [], []
        for at in order[list(places)]:
            first.append([key_label(keys[at]), f"{self._rows[at]:,}"])
            for name in detailed:
                value, smoothed, low, high = (
                    METRICS[name].wording.show(own[at]) for own in self._figures[name, None]
                )
                first[-1] += [value, smoothed, f"{low} – {high}"]
            second.append(
                [
                    first[-1][0],
                    *(METRICS[n].wording.show(self._figures[n, None].smoothed[at]) for n in others),
                ]
            )
        points = np.array(self._figures[main, None])[[1, 0, 2, 3]].T[order[list(places)]].tolist()
        labels, names = [row[0] for row in first], (f"smoothed {self._noun(main)}", "raw")
        chart = Intervals(
            self._noun(main),
            labels,
            points,
            names,
            self.overall[main],
            METRICS[main].wording.in_percent,
        )
        sections = [Section("", header, first, chart=chart)]
        if others:
            second.append(
                ["overall", *(METRICS[name].wording.show(self.overall[name]) for name in others)]
            )
            sections.append(
                Section("Other metrics, smoothed", [header[0], *map(self._noun, others)], second)
            )
            notes.append(
                "--metrics, JSON and CSV give the other metrics' raw values and intervals."
            )
        show, headline = (
            METRICS[main].wording.show,
            f"Overall {self._noun(main)} is {METRICS[main].wording.show(self.overall[main])}.",
        )
        if len(order) > 1:
            gaps = [
                [
                    self._noun(name),
                    METRICS[name].wording.show(own.raw_gap),
                    METRICS[name].wording.show(own.gap),
                    key_label(own.worst),
                    key_label(own.best),
                ]
                for name, own in self.gaps.items()
            ]
            sections.append(
                Section(
                    "Gaps between groups",
                    ["metric", "raw", "smoothed", "worst, smoothed", "best, smoothed"],
                    gaps,
                )
            )
            worst, best = (show(self._figures[main, None].smoothed[at]) for at in order[[0, -1]])
            headline += (
                f" Smoothed, it runs from {worst} to {best} across {counted(len(order), 'group')}."
            )
        context = counted(self.rows, "row") + "."
        if self.classes:
            context += (
                " Metrics are means over the classes."
                if self.positive is None and len(self.classes) > 2
                else ""
            )
            context += f" The positive class is {self.positive}." * (self.positive is not None)
        return View(headline, context, sections, notes + row_notes(self.left_out, 0))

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
            title = "Smoothed ROC curves" + ", worst and best" * (len(order) > 5)
            charts.append(Curves(title, "1 − specificity", "recall", series, "xy"))
        return Page("Model metrics", self.view().sections[0].chart, charts, glossary=GLOSSARY)

    @property
    def _main(self) -> str:
        return "mae" if "mae" in self.overall else next(iter(self.overall))

    def _keys(self) -> list[str]:
        return [*super()._keys(), "gaps", "groups"]

    def _noun(self, metric: str) -> str:
        return metric_wording(metric, self._beta).noun

    def _worst_first(self, metric: str) -> Ints:
        smoothed = self._figures[metric, None].smoothed
        if METRICS[metric].better == "zero":
            return np.argsort(
                -smoothed * np.sign(smoothed[np.abs(smoothed).argmax()]), kind="stable"
            )
        return np.argsort(-smoothed if METRICS[metric].better == "low" else smoothed, kind="stable")

    def _place(self, group: Any) -> int:
        keys = key_dicts(self._by)
        wanted = group if isinstance(group, dict) else dict.fromkeys(self._by.columns[:1], group)
        if wanted not in keys:
            raise InputError(f"there is no group {group!r}; give a key such as {keys[0]!r}")
        return keys.index(wanted)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
