"""Picks, from overlapping proposals, those that each explain failures that no other does.

A proposal is a rule with its screen, the failure rate that it was found on. Its excess is its
failures beyond those expected at the usual rate. Its evidence is its log-likelihood ratio against
the pool (the rows that no pick has taken), less its penalty for multiple tests. All sums come from
`Pieces`, the cells of the proposals' Venn diagram, so picking needs no pass over the data.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from truerate.arrays import Bools, Floats
from truerate.counting.overlaps import Pieces
from truerate.search.context import Proposal, SearchContext

MAX_PICKS = 12
"""Proposals picked in one call, which bounds the work of a round of the search."""
_CONTAINED = 0.7
"""A rival contains a proposal if it has this share of its rows; coarse cuts seldom match fully."""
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
        proposal, its_pieces = proposals[index], pieces.member[index]
        remaining, excess = pieces.total(its_pieces & free), proposal.screen.excess
        return excess(remaining) >= excess(pieces.total(its_pieces)) / 2 and holds_up(
            context, proposal, remaining
        )

    picks = []
    for index in filter(stands, order):
        rivals = _rivals(context, proposals, pieces, free, index)
        pick = next(filter(stands, rivals), index)
        remaining = pieces.total(pieces.member[pick] & free)
        picks.append((context, proposals[pick], remaining))
        context = replace(context, pool=context.pool - remaining)
        free &= ~pieces.member[pick]
        if len(picks) == MAX_PICKS:
            break
    return picks


def _rivals(
    context: SearchContext, proposals: Sequence[Proposal], pieces: Pieces, free: Bools, index: int
) -> list[int]:
    """Proposals with more evidence that contain this one and fail about as much elsewhere.

    Such a rival is the same rows in plainer words, or the whole of which this is a lucky part, as
    one bad weekend is of "Saturday or Sunday". The one with most evidence comes first.
    """
    proposal, its_pieces = proposals[index], pieces.member[index] & free
    screen, rows = proposal.screen, pieces.sums[-1, its_pieces]
    # The log-likelihood ratio by which selection alone may set a part above its whole.
    tolerance = context.penalties.of(proposal.rule) / 2 + 2
    least = context.evidence(pieces.total(its_pieces), proposal) - _PLAINNESS * len(proposal.rule)
    evidence = {}
    for other in np.flatnonzero(
        pieces.member[:, its_pieces] @ rows >= _CONTAINED * rows.sum()
    ).tolist():
        rival_pieces = pieces.member[other] & free
        whole, shared = pieces.total(rival_pieces), pieces.total(rival_pieces & its_pieces)
        score = context.evidence(whole, proposals[other]) - _PLAINNESS * len(proposals[other].rule)
        if (
            proposals[other].screen == screen
            and score > least
            and screen.contrast(shared, whole) <= tolerance
        ):
            evidence[other] = score
    return sorted(evidence, key=evidence.__getitem__, reverse=True)
