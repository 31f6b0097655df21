"""The search for distinct segments, in rounds.

A round scans the unclaimed rows, keeps seeds that are not glimpses of the same thing, refines them
side by side, accepts those that are significant on rows no worse segment has, and subtracts them.
Severe segments come first, so that a large mild one cannot swallow them; then large ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.source import in_step
from truerate.measures.base import Screen
from truerate.progress import advance
from truerate.search.confirm import confirmed
from truerate.search.context import (
    HOPE,
    Barred,
    Finding,
    Proposal,
    Scanned,
    Scored,
    SearchContext,
    best,
)
from truerate.search.overlapping import pick_distinct
from truerate.search.refine import refine
from truerate.search.unclaimed import UnclaimedRows

_SHORTLIST, _RIVALS, _HOPEFULS, _PLAIN_SEEDS = 128, 8, 6, 4
_BROAD_SHORTLIST, _BROAD_ROUNDS = 12, 3


@dataclass(frozen=True)
class Found:
    findings: list[Finding]
    """In the order found, each with the sums of the rows that no earlier one had."""
    complete: bool
    """False if the search stopped while significant segments were left."""


def search(unclaimed: UnclaimedRows, top: int, by_excess: bool, quick: bool) -> Found:
    """Find the `top` worst segments, at least ten, and the largest excess (or, `by_excess`, as
    many). A `quick` one seeks only the `top` worst."""
    wanted = top if quick else max(top, 10)
    found: list[Finding] = []
    barred: list[tuple[Screen, set[int]]] = []
    admit = unclaimed.context.admit
    severe_rounds, broad_rounds = 5 + wanted // 5, _BROAD_ROUNDS + by_excess * wanted // 3
    while True:
        advance("Searching", 0.6 + 0.35 * len(found) / (len(found) + wanted))
        severe, likely = unclaimed.scan()
        seeds = best(severe, "lift", _SHORTLIST, barred)
        broad = not severe_rounds or _beaten(seeds, found, "lift", wanted)
        if broad and quick and len(found) >= top:
            return Found(found, complete=False)
        if broad:
            seeds = _likely(likely, _BROAD_SHORTLIST, admit, barred)
            enough = _beaten(seeds, found, "excess", wanted if by_excess else 1)
            if seeds and (enough or not broad_rounds):
                return Found(found, complete=len(found) < wanted)
            severe_rounds, broad_rounds = 0, broad_rounds - 1
        else:
            hopeful = _likely(likely, _HOPEFULS, admit - HOPE, barred)
            seeds += [own for own in hopeful if not seeds or own.evidence < admit]
            severe_rounds -= 1
        depths = {scanned.depth for scanned in likely}
        by_depth = ([own for own in likely if own.depth == depth] for depth in sorted(depths))
        rivals = [own for scans in by_depth for own in _likely(scans, _RIVALS, admit, barred)]
        accepted = _round(unclaimed.context, seeds, rivals, broad)
        if not accepted:
            return Found(found, complete=True)
        verdicts = confirmed(unclaimed.context, accepted)
        for finding, verdict in zip(accepted, verdicts, strict=True):
            if verdict is None:
                rule, screen = finding.proposal
                barred.append((screen, {condition.feature for condition in rule}))
        if kept := [finding for finding in verdicts if finding]:
            found += kept
            unclaimed.remove(tuple(finding.proposal.rule for finding in kept))


def _likely(
    scans: Sequence[Scanned], most: int, least_evidence: float, barred: Barred
) -> list[Scored]:
    return [own for own in best(scans, "evidence", most, barred) if own.evidence >= least_evidence]


def _beaten(offered: Sequence[Scored], held: Sequence[Finding], by: str, wanted: int) -> bool:
    """Whether `wanted` of those held are already better than the best on offer."""
    offer = max((getattr(seed, by) for seed in offered), default=np.inf)
    return sum(getattr(finding, by) >= offer for finding in held) >= wanted


def _round(
    context: SearchContext, seeds: list[Scored], rivals: list[Scored], broad: bool
) -> list[Finding]:
    if not seeds:
        return []
    proposals = list(dict.fromkeys(own.proposal for own in [*seeds, *rivals]))
    pieces, places = context.pieces(proposals), range(len({seed.proposal for seed in seeds}))

    def promising(now: SearchContext, seed: Proposal, sums: Floats) -> bool:
        return now.evidence(sums, seed) >= now.admit - HOPE

    # A longer seed may fit better only until a plain one is refined, so the best plain ones are.
    plain = [place for place in places if len(proposals[place].rule) == 1]
    picks = pick_distinct(context, proposals, places, pieces, promising)
    alone = replace(pieces, member=pieces.member[plain])
    singles = [proposals[place] for place in plain]
    picks += pick_distinct(context, singles, range(len(plain)), alone, promising)[:_PLAIN_SEEDS]
    chosen = dict.fromkeys(seed for _, seed, _ in picks)
    refined = in_step(context.source, [refine(context, seed, broad) for seed in chosen])
    if not (shapes := [shape for shape in dict.fromkeys(refined) if shape.rule]):
        return []
    pieces = context.pieces(shapes)
    ranks = [
        context.evidence(sums, shape) if broad else shape.screen.lift(*shape.screen.pair(sums))
        for shape, sums in zip(shapes, map(pieces.total, pieces.member), strict=True)
    ]
    accepted = pick_distinct(
        context,
        shapes,
        sorted(range(len(shapes)), key=ranks.__getitem__, reverse=True),
        pieces,
        lambda now, shape, sums: (
            shape.screen.elevated(sums) and now.p_value(sums, shape) <= now.alpha
        ),
    )
    return [now.tested(shape, sums) for now, shape, sums in accepted]
