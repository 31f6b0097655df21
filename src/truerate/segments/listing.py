"""From all that was found to the list that is shown: no repeats, and nothing large hidden."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Bools, Floats
from truerate.counting.overlaps import Overlaps, Pieces
from truerate.segments.setting import Proposal, Setting

NESTED = 0.7
"""Two segments are nested if this share of the smaller lies in the larger."""


@dataclass(frozen=True)
class Entry:
    proposal: Proposal
    sums: Floats
    without: tuple[Proposal, ...] = ()
    """Other entries whose rows are left out of this one, which would else repeat them."""


def measured(setting: Setting, proposals: Sequence[Proposal]) -> list[Entry]:
    """Each proposal with the sums of all its rows."""
    if not proposals:
        return []
    pieces = _pieces(setting, proposals)
    return [Entry(p, pieces.total(own)) for p, own in zip(proposals, pieces.member, strict=True)]


def ranked(setting: Setting, entries: Sequence[Entry], by_excess: bool) -> list[Entry]:
    def score(entry: Entry) -> float:
        screen = entry.proposal.screen
        return _excess(entry) if by_excess else setting.measure.severity(entry.sums, screen)

    return sorted(entries, key=score, reverse=True)


def shortlist(
    setting: Setting, proposals: Sequence[Proposal], top: int, by_excess: bool
) -> tuple[list[Entry], int]:
    """The entries to show, and how many there are in all. `proposals` are in the order found."""
    if not proposals:
        return [], 0
    pieces = _pieces(setting, proposals)
    member = dict(zip(proposals, pieces.member, strict=True))
    entries: list[Entry] = []
    for proposal, own in member.items():
        if not any(_echoes(pieces, proposal, own, member[e.proposal]) for e in entries):
            entries.append(Entry(proposal, pieces.total(own)))

    while True:
        shown = ranked(setting, entries, by_excess)[:top]
        if (largest := max(entries, key=_excess)).proposal not in [e.proposal for e in shown]:
            shown = [*shown[: max(top - 1, 1)], largest]
        wanted = {entry.proposal for entry in shown}
        apart = _apart(pieces, {p: own for p, own in member.items() if p in wanted})
        weak = {e.proposal for e in apart if setting.corrected(e.sums, e.proposal) > setting.alpha}
        if not weak:
            return ranked(setting, apart, by_excess), len(entries)
        if not (entries := [entry for entry in entries if entry.proposal not in weak]):
            return [], 0


def _pieces(setting: Setting, proposals: Sequence[Proposal]) -> Pieces:
    pieces: Pieces = setting.source.count([Overlaps(tuple(p.rule for p in proposals))])[0]
    return pieces


def _excess(entry: Entry) -> float:
    return entry.proposal.screen.excess(entry.sums)


def _rows(pieces: Pieces, own: Bools) -> float:
    return float(pieces.total(own)[0])


def _nested(pieces: Pieces, one: Bools, other: Bools) -> bool:
    return _rows(pieces, one & other) >= NESTED * min(_rows(pieces, one), _rows(pieces, other))


def _echoes(pieces: Pieces, proposal: Proposal, own: Bools, earlier: Bools) -> bool:
    """Whether this is an earlier segment again with a fringe, such as the hours around a storm."""
    excess = proposal.screen.excess
    return (
        _nested(pieces, own, earlier)
        and _rows(pieces, own & earlier) >= 0.2 * _rows(pieces, own)
        and excess(pieces.total(own & ~earlier)) < excess(pieces.total(own)) / 3
    )


def _apart(pieces: Pieces, member: dict[Proposal, Bools]) -> list[Entry]:
    """Each proposal less the rows of the earlier ones that it is nested with."""
    final: dict[Proposal, Bools] = {}
    entries = []
    for proposal, own in member.items():
        without: list[Proposal] = []
        while nested := [p for p in final if p not in without and _nested(pieces, own, final[p])]:
            without += nested
            own = own & ~np.logical_or.reduce([member[p] for p in nested])
        final[proposal] = own
        entries.append(Entry(proposal, pieces.total(own), tuple(without)))
    return entries
