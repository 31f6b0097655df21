"""The charts and details of a search's report."""

from collections.abc import Sequence

import numpy as np

from truerate.measures.estimate import Totals
from truerate.measures.wording import Wording
from truerate.report.page import Curves, Detail, Series
from truerate.report.view import Section
from truerate.search.explain import Explanation
from truerate.search.segment import Segment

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


def detail(segment: Segment, explanation: Explanation | None, wording: Wording) -> Detail:
    """What each of a segment's conditions adds, and its SQL."""
    sections = []
    if explanation and explanation.without:
        rows = [
            [words, f"{estimate.rows:,}", wording.axis.show(wording.point(estimate)[0])]
            for words, estimate in [("(all conditions)", segment), *explanation.without]
        ]
        header = ["without", "rows", wording.axis.noun]
        sections.append(Section("What each condition adds", header, rows))
    return Detail(segment.description, sections, segment.sql)


def size_chart(segments: Sequence[Segment], overall: float, wording: Wording) -> Curves:
    noun, rows = wording.axis.noun, [segment.rows for segment in segments]
    values = [wording.point(segment)[0] for segment in segments]
    names = [str(place) for place in range(1, len(segments) + 1)]
    series = [
        Series("guide", [min(rows) / 1.5, max(rows) * 1.5], [overall] * 2, "overall"),
        Series("points", rows, values, "segments", names=names),
    ]
    return Curves(f"Size against {noun}", "rows", noun, series, _percent_axes(wording), log_x=True)


def coverage_chart(explanations: Sequence[Explanation], totals: Totals) -> Curves:
    covered = [explanation.covered for explanation in explanations]
    x = np.array([0, *(part.rows for part in covered)]) / totals.rows
    y = np.array([0, *(part.failures for part in covered)]) / (totals.failures or 1)
    series = [
        Series("guide", [0, x[-1]], [0, x[-1]], "random rows"),
        Series("line", x, y, "the list"),
        Series("points", x[1:], y[1:], names=[str(place) for place in range(1, len(x))]),
    ]
    return Curves(
        "Failures that the list covers", "share of rows", "share of failures", series, "xy"
    )


def strength_chart(
    segments: Sequence[Segment], prior: float, strength: float, wording: Wording
) -> Curves:
    """For measures that are smoothed as prior + (value − prior) · cases / (cases + strength)."""
    strengths = np.geomspace(max(strength, 10) / 100, max(strength, 10) * 100, 40)
    series, noun = [], wording.axis.noun
    for place, segment in enumerate(segments[:_CURVES]):
        value, at_strength, _, _ = wording.point(segment)
        kept = (at_strength - prior) / (value - prior) if value != prior else 1.0
        cases = strength * kept / (1 - kept) if 0 < kept < 1 and strength else segment.rows
        smoothed = prior + (value - prior) * cases / (cases + strengths)
        series.append(Series("line", strengths, smoothed, f"#{place + 1}", place))
    heights = [min(min(line.y) for line in series), max(max(line.y) for line in series)]
    series.append(Series("guide", [max(strength, strengths[0])] * 2, heights, "chosen"))
    title = "Ranking as the strength varies"
    return Curves(
        title, "strength, in rows", f"smoothed {noun}", series, _percent_axes(wording), True
    )


def _percent_axes(wording: Wording) -> str:
    return "y" if wording.axis.in_percent else ""
