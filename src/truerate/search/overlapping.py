"""Picks, from overlapping proposals, those that each explain something of their own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from truerate.arrays import Bools, Floats
from truerate.counting.overlaps import Pieces
from truerate.search.context import Proposal, SearchContext

MAX_PICKS = 12
_HELD = 0.7
_PLAINNESS = 3.0
"""The evidence that it is worth giving up to have one condition fewer."""


def pick_distinct(
    context: SearchContext,
    proposals: Sequence[Proposal],
    order: Iterable[int],
    pieces: Pieces,
    holds_up: Callable[[SearchContext, Proposal, Floats], bool],
) -> list[tuple[SearchContext, Proposal, Floats]]:
    """In order, the proposals that hold up on the rows that no earlier one took.

    Each comes with those rows' sums, and the context as it was when it was picked. One that has
    lost half its excess was shaped by rows that are now explained; if anything real is left of it,
    the next round proposes that.
    """
    free = np.ones(pieces.member.shape[1], bool)

    def stands(index: int) -> bool:
        proposal, own = proposals[index], pieces.member[index]
        left, excess = pieces.total(own & free), proposal.screen.excess
        return excess(left) >= excess(pieces.total(own)) / 2 and holds_up(context, proposal, left)

    picks = []
    for index in filter(stands, order):
        rivals = _rivals(context, proposals, pieces, free, index)
        pick = next(filter(stands, rivals), index)
        left = pieces.total(pieces.member[pick] & free)
        picks.append((context, proposals[pick], left))
        context = replace(context, pool=context.pool - left)
        free &= ~pieces.member[pick]
        if len(picks) == MAX_PICKS:
            break
    return picks


def _rivals(
    context: SearchContext, proposals: Sequence[Proposal], pieces: Pieces, free: Bools, index: int
) -> list[int]:
    """Likelier proposals that hold this one and fail about as much elsewhere; likeliest first.

    Such a rival is the same rows in plainer words, or the whole of which this is a lucky part, as
    one bad weekend is of "Saturday or Sunday".
    """
    proposal, own = proposals[index], pieces.member[index] & free
    screen, rows = proposal.screen, pieces.sums[-1, own]
    tolerance = context.penalties.of(proposal.rule) / 2 + 2
    least = context.evidence(pieces.total(own), proposal) - _PLAINNESS * len(proposal.rule)
    evidence = {}
    for other in np.flatnonzero(pieces.member[:, own] @ rows >= _HELD * rows.sum()).tolist():
        theirs = pieces.member[other] & free
        whole, shared = pieces.total(theirs), pieces.total(theirs & own)
        score = context.evidence(whole, proposals[other]) - _PLAINNESS * len(proposals[other].rule)
        if (
            proposals[other].screen == screen
            and score > least
            and screen.contrast(shared, whole) <= tolerance
        ):
            evidence[other] = score
    return sorted(evidence, key=evidence.__getitem__, reverse=True)
