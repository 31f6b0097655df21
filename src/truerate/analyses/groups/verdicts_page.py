"""Verdicts in words and in charts."""

from collections.abc import Callable, Sequence

import numpy as np

from truerate.analyses.groups.verdicts import Verdicts
from truerate.arrays import Floats
from truerate.measures.wording import Wording
from truerate.report.page import Curves, Moves, Series
from truerate.report.view import counted
from truerate.results.groups import shown

Label = Callable[[int], str]
"""From a group's place in the result, its name."""

_MOST_NAMED = 3
"""On each side, in the headline and in the funnel plot."""
_MOST_POINTS = 500
"""Of each verdict, in the funnel plot."""
_MOST_MOVES = 10

VERDICT_GLOSSARY = (
    (
        "Verdict",
        "Worse: higher than the typical group by more than chance explains, allowing for the"
        " number of groups. Better: lower. With an expectation or a baseline, the group is beyond"
        " that too. A group without a verdict may only be too small to tell.",
    ),
    (
        "Funnel",
        "About where a group of each size gets no verdict. Rows that vary together count as"
        " fewer. The verdict also allows for doubt about the typical group.",
    ),
)


def verdicts_first(verdicts: Verdicts) -> tuple[list[int], list[str]]:
    """The groups that a printed table has room for, and the note that says so: the worse ones, the
    better ones from the best, and then the others."""
    worse, better, others = (np.flatnonzero(verdicts.signs == sign) for sign in (1, -1, 0))
    groups = len(verdicts.signs)
    room = len(shown(groups)[0])
    worse = worse[: max(room - len(better), room // 2)]
    places = np.concatenate([worse, better[::-1], others])[:room].tolist()
    note = (
        f"Shown: {room} of {counted(groups, 'group')}, those with a verdict first."
        " --format csv and to_polars() give them all."
    )
    return places, [note] if room < groups else []


def verdict_sentence(verdicts: Verdicts, label: Label) -> str:
    groups, clauses = len(verdicts.signs), []
    for word, sign in (("worse", 1), ("better", -1)):
        places = np.flatnonzero(verdicts.signs == sign)[::sign]
        if found := len(places):
            names = "; ".join(label(int(at)) for at in places[:_MOST_NAMED])
            more = f"; and {found - _MOST_NAMED:,} more" if found > _MOST_NAMED else ""
            clauses.append(f"{found:,} {'is' if found == 1 else 'are'} {word} ({names}{more})")
    finding = " and ".join(clauses) or "none is clearly worse or better"
    return f"Of {counted(groups, 'group')}, {finding}."


def funnel_plot(
    verdicts: Verdicts, raw: Floats, axis: Wording, size_noun: str, label: Label
) -> list[Curves]:
    """No chart unless several groups have a raw value."""
    known = np.isfinite(raw) & (verdicts.sizes > 0)
    if known.sum() < 2:
        return []
    sizes, low, high = verdicts.funnel
    # The limits of the smallest groups would otherwise flatten all the points.
    least, most = min(raw[known].min(), low[-1]), max(raw[known].max(), high[-1])
    margin = (most - least) / 4
    series = [
        Series("band", sizes, np.clip([low, high], least - margin, most + margin)),
        Series("guide", sizes[[0, -1]], [verdicts.typical] * 2, "typical"),
    ]
    for word, sign, colour in (("neither", 0, 0), ("worse", 1, 1), ("better", -1, 2)):
        places = np.flatnonzero(known & (verdicts.signs == sign))[:: sign or 1]
        if len(places):
            places = places[:: -(-len(places) // _MOST_POINTS)]
            names = [label(int(at)) for at in places[:_MOST_NAMED]] if sign else []
            series.append(
                Series("points", verdicts.sizes[places], raw[places], word, colour, names)
            )
    percent = "y" if axis.in_percent else ""
    return [Curves("Funnel plot", size_noun, f"raw {axis.noun}", series, percent, log_x=True)]


def ranking_moves(before: Floats, after: Floats, nouns: Sequence[str], label: Label) -> list[Moves]:
    """The groups whose rank differs most between two figures; no chart if none moves."""
    known = np.flatnonzero(np.isfinite(before) & np.isfinite(after))
    # Groups that tie share a rank, and 1 is the highest figure.
    first, second = (
        1 + np.searchsorted(np.sort(-figures[known]), -figures[known])
        for figures in (before, after)
    )
    distances = np.abs(first - second)
    movers = np.argsort(-distances, kind="stable")[: min(_MOST_MOVES, np.count_nonzero(distances))]
    movers = movers[np.argsort(second[movers], kind="stable")]
    if not len(movers):
        return []
    labels = [label(int(known[at])) for at in movers]
    names = f"by {nouns[0]}", f"by {nouns[1]}"
    title = "Who moves most in the ranking"
    return [Moves(title, labels, first[movers].tolist(), second[movers].tolist(), names)]
