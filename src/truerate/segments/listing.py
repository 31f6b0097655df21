"""From all that was found to the list that is shown: no repeats, and nothing large hidden."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from truerate.arrays import Bools
from truerate.counting.overlaps import Pieces
from truerate.segments.setting import Entry, Proposal, Setting

NESTED = 0.7
"""Two segments are nested if this share of the smaller lies in the larger."""


def measured(setting: Setting, proposals: Sequence[Proposal]) -> list[Entry]:
    """Each proposal on its own, against the whole table."""
    if not proposals:
        return []
    pieces = setting.pieces(proposals)
    pairs = zip(proposals, pieces.member, strict=True)
    return [setting.tested(proposal, pieces.total(own)) for proposal, own in pairs]


def ranked(setting: Setting, entries: Sequence[Entry], by_excess: bool) -> list[Entry]:
    def score(entry: Entry) -> float:
        screen = entry.proposal.screen
        return entry.excess if by_excess else setting.measure.severity(entry.sums, screen)

    return sorted(entries, key=score, reverse=True)


def keeping_largest(excess: Sequence[float], top: int) -> list[int]:
    """The first `top` places, of which the last goes to the largest excess if that has none."""
    places = list(range(len(excess)))[:top]
    if excess and (largest := int(np.argmax(excess))) not in places:
        return [*places[: max(top - 1, 1)], largest]
    return places


def shortlist(setting: Setting, found: Sequence[Entry], top: int, by_excess: bool) -> list[Entry]:
    """The entries to show, with the sums of all their rows. `found` is in the order found."""
    if not found:
        return []
    pieces = setting.pieces([entry.proposal for entry in found])
    member = {entry.proposal: own for entry, own in zip(found, pieces.member, strict=True)}
    entries = _apart(pieces, member, found)
    entries = ranked(setting, entries, by_excess)
    shown = [entries[at].proposal for at in keeping_largest([own.excess for own in entries], top)]
    # A segment need not leave out the rows of one that is not shown.
    entries = _apart(pieces, member, [entry for entry in found if entry.proposal in shown])
    return ranked(setting, entries, by_excess)


def _apart(pieces: Pieces, member: dict[Proposal, Bools], found: Sequence[Entry]) -> list[Entry]:
    """Each entry less the rows of the earlier ones that it would repeat."""
    final: dict[Proposal, Bools] = {}
    entries = []
    for entry in found:
        own = member[entry.proposal]
        without: list[Proposal] = []
        while repeated := [
            earlier
            for earlier, other in final.items()
            if earlier not in without and _repeats(pieces, entry.proposal, own, other)
        ]:
            without += repeated
            own = own & ~np.logical_or.reduce([member[earlier] for earlier in repeated])
        final[entry.proposal] = own
        entries.append(replace(entry, sums=pieces.total(own), without=tuple(without)))
    return entries


def _repeats(pieces: Pieces, proposal: Proposal, own: Bools, other: Bools) -> bool:
    """Whether the two are nested, or share a fair part of this one and half its excess."""
    if not (both := own & other).any():
        return False
    shared, whole, excess = pieces.total(both), pieces.total(own), proposal.screen.excess
    nested = shared[0] >= NESTED * min(whole[0], pieces.total(other)[0])
    return bool(nested or (shared[0] >= whole[0] / 4 and excess(shared) >= excess(whole) / 2))
