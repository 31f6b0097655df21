"""The charts and details of a search's report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from truerate.report.page import Curves, Detail, Series
from truerate.report.view import Section
from truerate.results.wording import formatter, in_percent
from truerate.search.explain import Explanation

_CURVES = 6

GLOSSARY = (
    (
        "Segment",
        "Rows that meet all its conditions. Each is significant without those found before it.",
    ),
    (
        "95% interval",
        "Where the true value lies, allowing for the segment's having been picked as extreme.",
    ),
    (
        "Smoothed",
        "The value after adding as many typical rows as the strength. It ranks the segments,"
        " weighing value against size.",
    ),
    ("Excess", "The failures, or the total, beyond what typical rows would give."),
    ("p", "The chance that noise alone would show any segment this strong, over the whole search."),
    ("Caution", "A segment shows where, not why."),
)


def detail(segment: Any, story: Explanation | None, measure: str, noun: str) -> Detail:
    show, sections = formatter(measure), []
    if story and story.without:
        rows = [[words, f"{size:,}", show(value)] for words, size, value in story.without]
        rows.insert(0, ["(all conditions)", f"{segment.rows:,}", show(segment.value)])
        sections.append(Section("What each condition adds", ["without", "rows", noun], rows))
    if story:
        rows = [[_cell(own) for own in row] for row in zip(*story.examples.values(), strict=True)]
        sections.append(Section("Example rows", list(story.examples), rows))
    return Detail(segment.description, sections, segment.sql)


def _cell(value: Any) -> str:
    text = (
        "(missing)"
        if value is None
        else f"{value:.10g}"
        if isinstance(value, float)
        else str(value)
    )
    return text if len(text) <= 40 else text[:39] + "…"


def size_chart(segments: Sequence[Any], overall: float, measure: str, noun: str) -> Curves:
    rows, values = [own.rows for own in segments], [own.value for own in segments]
    names = [str(place) for place in range(1, len(segments) + 1)]
    series = [
        Series("guide", [min(rows) / 1.5, max(rows) * 1.5], [overall] * 2, "overall"),
        Series("points", rows, values, "segments", names=names),
    ]
    return Curves(
        f"Size against {noun}", "rows", noun, series, "y" * in_percent(measure), log_x=True
    )


def coverage_chart(told: Sequence[Explanation], failures: float, cases: float) -> Curves:
    held, rows = np.array([[0, 0], *(own.covered[:2] for own in told)]).T
    x, y = rows / cases, held / failures
    series = [
        Series("guide", [0, x[-1]], [0, x[-1]], "random rows"),
        Series("line", x, y, "the list"),
        Series("points", x[1:], y[1:], names=[str(place) for place in range(1, len(x))]),
    ]
    return Curves(
        "Failures that the list covers", "share of rows", "share of failures", series, "xy"
    )


def strength_chart(
    segments: Sequence[Any], prior: float, strength: float, measure: str, noun: str
) -> Curves:
    """For measures that are smoothed as prior + (value − prior) · cases / (cases + strength)."""
    strengths = np.geomspace(max(strength, 10) / 100, max(strength, 10) * 100, 40)
    series = []
    for place, own in enumerate(segments[:_CURVES]):
        cases = abs(own.excess / (own.value - prior)) if own.value != prior else own.rows
        smoothed = prior + (own.value - prior) * cases / (cases + strengths)
        series.append(Series("line", strengths, smoothed, f"#{place + 1}", place))
    heights = [min(min(own.y) for own in series), max(max(own.y) for own in series)]
    series.append(Series("guide", [max(strength, strengths[0])] * 2, heights, "chosen"))
    title = "Ranking as the strength varies"
    return Curves(
        title, "strength, in rows", f"smoothed {noun}", series, "y" * in_percent(measure), True
    )
