"""The search for distinct segments, in rounds.

A round scans the rows that no segment has claimed for seeds: promising rules in coarse bins. It
keeps seeds that differ in their rows, refines them, accepts those that are significant on rows that
no earlier segment has, and subtracts their rows.

Severe rounds come first, so that a large mild segment cannot swallow a small bad one. They rank by
lift: how far the smoothed rate lies above the usual one. Broad rounds follow, and rank by evidence:
the log-likelihood ratio less the penalty for multiple tests. A segment's excess is its failures
beyond those expected at the usual rate, and its screen is the failure rate that it was found on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.source import in_step
from truerate.measures.screen import Screen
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

# Limits on the work of a round, which counts the overlaps of all its seeds and rivals.
_SHORTLIST = 128
"""Seeds of highest lift in a severe round."""
_HOPEFULS = 6
"""Further seeds in a severe round, which are not significant yet but may be once refined."""
_RIVALS = 8
"""Rules of most evidence at each depth, which may replace a seed that they contain."""
_PLAIN_SEEDS = 4
"""Seeds of one condition that are refined even if a longer seed covers their rows."""
_BROAD_SHORTLIST = 12
"""Seeds of most evidence in a broad round."""
_BROAD_ROUNDS = 3
"""Broad rounds in a search, unless it ranks by excess."""


@dataclass(frozen=True)
class Found:
    findings: list[Finding]
    """In the order found, each with the sums of the rows that no earlier one had."""
    complete: bool
    """False if the search stopped while significant segments were left."""


def search(unclaimed: UnclaimedRows, top: int, by_excess: bool, quick: bool) -> Found:
    """Find the `top` segments of highest lift (at least ten), and the one of largest excess.

    With `by_excess`, as many are sought by excess as by lift. A `quick` search seeks only the
    `top` of highest lift.
    """
    wanted = top if quick else max(top, 10)
    found: list[Finding] = []
    # Sets of features whose segment was not confirmed, and which may not be proposed again.
    barred: list[tuple[Screen, set[int]]] = []
    admit = unclaimed.context.admit
    # A round usually accepts several segments, so there are fewer rounds than segments wanted.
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
            seeds += [seed for seed in hopeful if not seeds or seed.evidence < admit]
            severe_rounds -= 1
        depths = {scanned.depth for scanned in likely}
        by_depth = (
            [scanned for scanned in likely if scanned.depth == depth] for depth in sorted(depths)
        )
        rivals = [rival for scans in by_depth for rival in _likely(scans, _RIVALS, admit, barred)]
        accepted = _round(unclaimed.context, seeds, rivals, broad, barred)
        context = unclaimed.context
        if not accepted:
            # Where rows are alike in units or periods, luck there may have crowded out real seeds.
            strong = any(
                scanned.evidence.max(initial=-np.inf) >= admit + HOPE for scanned in likely
            )
            if broad or not strong:
                return Found(found, complete=True)
            severe_rounds = 0
            continue
        verdicts = confirmed(context, accepted)
        kept = [finding for finding in verdicts if finding]
        fruitful = [_features(finding) for finding in kept]
        for finding, verdict in zip(accepted, verdicts, strict=True):
            if verdict is None and _features(finding) not in fruitful:
                barred.append((finding.proposal.screen, _features(finding)))
        if kept:
            found += kept
            unclaimed.remove(tuple(finding.proposal.rule for finding in kept))


def _features(finding: Finding) -> set[int]:
    return {condition.feature for condition in finding.proposal.rule}


def _likely(
    scans: Sequence[Scanned], most: int, least_evidence: float, barred: Barred
) -> list[Scored]:
    """Up to `most` proposals with the most evidence, each with at least `least_evidence`."""
    return [
        scored
        for scored in best(scans, "evidence", most, barred)
        if scored.evidence >= least_evidence
    ]


def _beaten(offered: Sequence[Scored], held: Sequence[Finding], by: str, wanted: int) -> bool:
    """Whether `wanted` findings are already as good as the best seed, by "lift" or "excess"."""
    offer = max((getattr(seed, by) for seed in offered), default=np.inf)
    return sum(getattr(finding, by) >= offer for finding in held) >= wanted


def _round(
    context: SearchContext, seeds: list[Scored], rivals: list[Scored], broad: bool, barred: Barred
) -> list[Finding]:
    """Refine the distinct seeds, and give the results that are distinct and significant."""
    if not seeds:
        return []
    proposals = list(dict.fromkeys(scored.proposal for scored in [*seeds, *rivals]))
    pieces, places = context.pieces(proposals), range(len({seed.proposal for seed in seeds}))

    def promising(current: SearchContext, seed: Proposal, sums: Floats) -> bool:
        return current.evidence(sums, seed) >= current.admit - HOPE

    # A longer seed may fit better only until a plain one is refined, so the best plain ones are.
    plain = [place for place in places if len(proposals[place].rule) == 1]
    picks = pick_distinct(context, proposals, places, pieces, promising)
    plain_pieces = replace(pieces, member=pieces.member[plain])
    singles = [proposals[place] for place in plain]
    picks += pick_distinct(context, singles, range(len(plain)), plain_pieces, promising)[
        :_PLAIN_SEEDS
    ]
    chosen = dict.fromkeys(seed for _, seed, _ in picks)
    # A stretch of time that was only wander must not swallow a true seed. Any other refuted segment
    # accounts for the seeds that hold it, and they are to grow into it and fall with it.
    barred = barred if context.wandering else ()
    refined = in_step(context.source, [refine(context, seed, broad, barred) for seed in chosen])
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
        lambda current, shape, sums: (
            shape.screen.elevated(sums) and current.p_value(sums, shape) <= current.alpha
        ),
    )
    return [current.tested(shape, sums) for current, shape, sums in accepted]
