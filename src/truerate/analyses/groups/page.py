"""What the reports on groups share."""

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.measures.wording import Wording
from truerate.report.page import Curves, Series

_MOST_POINTS = 1000

GLOSSARY = (
    ("Raw value", "What the group's own rows give. In a small group it is mostly luck."),
    (
        "Smoothed",
        "The raw value drawn toward the overall one: much for a small group, little for a"
        " large one. A group that is clearly unlike the others keeps its place.",
    ),
    (
        "Strength",
        "The size, in rows, of a group that is drawn half way. Unless given, it is fitted to"
        " how much the groups differ.",
    ),
    (
        "95% interval",
        "Where the group's true value lies, given its own rows and how much the groups differ.",
    ),
)


def raw_and_smoothed(rows: Ints, raw: Floats, smoothed: Floats, wording: Wording) -> list[Curves]:
    """No charts unless several groups have a raw value."""
    known = np.flatnonzero(np.isfinite(raw))
    if len(known) < 2:
        return []
    known = known[:: -(-len(known) // _MOST_POINTS)]
    rows, raw, smoothed, noun = rows[known], raw[known], smoothed[known], wording.noun
    both, upright = ("xy", "y") if wording.in_percent else ("", "")
    ends = [raw.min(), raw.max()]
    against = [
        Series("guide", ends, ends, "no smoothing"),
        Series("points", raw, smoothed, "groups"),
    ]
    by_size = [Series("points", rows, raw, "raw", 1), Series("points", rows, smoothed, "smoothed")]
    return [
        Curves("Raw against smoothed", f"raw {noun}", f"smoothed {noun}", against, both),
        Curves("Small groups swing most", "rows", noun, by_size, upright, log_x=True),
    ]
