"""A comparison of two models, in words and tables."""

import numpy as np
import polars as pl

from truerate.analyses.groups.comparison import Comparison
from truerate.arrays import Ints
from truerate.measures.model_metrics import GROUP_METRICS, metric_wording
from truerate.report.view import Intervals, Section, counted
from truerate.results.groups import key_dicts, key_label, shown
from truerate.stats.metrics import divided

_HEADER = ["old", "new", "difference", "95% interval", "verdict"]
_MOST_LOSSES = 20
"""The rows in the table of losses."""


def comparison_view(
    comparison: Comparison, by: pl.DataFrame, rows: Ints, main: str, beta: float
) -> tuple[str, list[Section], list[str]]:
    """The headline, the sections and the notes."""
    names, worse = list(comparison.paired), comparison.having("worse")
    nouns = {name: metric_wording(name, beta).noun for name in names}
    nouns |= {"bias": "size of bias"}

    def cells(name: str, at: int) -> list[str]:
        show, figures = GROUP_METRICS[name].wording.show, comparison.figures[name][:, at]
        change, low, high = (("+" if each > 0 else "") + show(each) for each in figures[2:])
        verdict = comparison.verdicts[name][at]
        interval = "" if np.isnan(figures[3]) else f"{low} to {high}"
        return [*map(show, figures[:2]), change, interval, "" if verdict == "neither" else verdict]

    places = ["overall"] if worse[:, -1].any() else []
    if by.width and (losing := int(worse[:, :-1].any(axis=0).sum())):
        places.append(f"in {losing:,} of {counted(len(rows), 'group')}")
    lost = ", ".join(nouns[name] for name, at in zip(names, worse, strict=True) if at.any())
    old, new = cells(main, -1)[:2]
    headline = (
        f"The new model is surely worse {' and '.join(places)} ({lost})."
        if places
        else "The new model is not surely worse anywhere."
    ) + f" Overall {nouns[main]} went from {old} to {new}."
    overall = [[nouns[name], *cells(name, -1)] for name in names]
    sections = [Section("Overall", ["metric", *_HEADER], overall)]
    notes = [
        "A verdict allows for the number of groups and metrics, so it takes more than an interval"
        " that leaves out 0."
    ]
    if not by.width:
        return headline, sections, notes

    keys, title = key_dicts(by), ", ".join(by.columns)
    if worse[:, :-1].any() and len(names) > 1:
        _, _, change, low, high = np.stack(list(comparison.figures.values()), axis=1)
        clarity = np.where(worse, divided(abs(change), high - low), 0)[:, :-1]
        losers = np.argsort(-clarity.max(axis=0), kind="stable")[: clarity.any(axis=0).sum()]
        listed = []
        for at in losers[:_MOST_LOSSES]:
            first, *others = np.argsort(-clarity[:, at], kind="stable")[: worse[:, at].sum()]
            also = [nouns[names[other]] for other in others]
            also[2:] = [f"{len(also) - 2} more"] if len(also) > 3 else also[2:]
            loss = cells(names[first], at)[:-1]
            listed.append([key_label(keys[at]), nouns[names[first]], *loss, ", ".join(also)])
        header = [title, "metric", *_HEADER[:-1], "also worse in"]
        sections.append(Section("Each group's clearest loss", header, listed))
        if len(losers) > _MOST_LOSSES:
            notes.append(
                f"Of the groups that lost, {_MOST_LOSSES} are shown; JSON and CSV have all."
            )
    figures = comparison.figures[main]
    gain = figures[2, :-1] * (-1 if GROUP_METRICS[main].better in ("low", "zero") else 1)
    rank = [("worse", "neither", "better").index(each) for each in comparison.verdicts[main][:-1]]
    kept, cut_notes = shown(len(rows))
    order = np.lexsort(np.array([gain, rank]))[list(kept)]
    labels = [key_label(keys[at]) for at in order]
    chart = Intervals(
        f"{nouns[main]}, new less old",
        labels,
        figures[[2, 2, 3, 4]].T[order].tolist(),
        ("difference", "raw"),
        0.0,
        GROUP_METRICS[main].wording.in_percent,
    )
    listed = [
        [label, f"{rows[at]:,}", *cells(main, at)] for label, at in zip(labels, order, strict=True)
    ]
    by_group = Section(f"By group: {nouns[main]}", [title, "rows", *_HEADER], listed, chart=chart)
    return headline, [*sections, by_group], cut_notes + notes
