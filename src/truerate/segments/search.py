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
from truerate.segments.confirm import confirmed
from truerate.segments.refine import refine
from truerate.segments.separate import separate
from truerate.segments.setting import HOPE, Barred, Entry, Proposal, Scanned, Scored, Setting, best
from truerate.segments.survey import Survey

_SHORTLIST, _RIVALS, _HOPEFULS, _PLAIN_SEEDS = 128, 8, 6, 4
_BROAD_SHORTLIST, _BROAD_ROUNDS = 12, 3


@dataclass(frozen=True)
class Found:
    entries: list[Entry]
    """In the order found, each with the sums of the rows that no earlier one had."""
    complete: bool
    """False if the search stopped while significant segments were left."""


def search(survey: Survey, top: int, by_excess: bool, quick: bool) -> Found:
    """Find the `top` worst segments, at least ten, and the largest excess (or, `by_excess`, as
    many). A `quick` one seeks only the `top` worst."""
    wanted = top if quick else max(top, 10)
    found: list[Entry] = []
    barred: list[tuple[Screen, set[int]]] = []
    admit = survey.setting.admit
    severe_rounds, broad_rounds = 5 + wanted // 5, _BROAD_ROUNDS + by_excess * wanted // 3
    while True:
        advance("Searching", 0.6 + 0.35 * len(found) / (len(found) + wanted))
        severe, likely = survey.scan()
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
        accepted = _round(survey.setting, seeds, rivals, broad)
        if not accepted:
            return Found(found, complete=True)
        verdicts = confirmed(survey.setting, accepted)
        for entry, verdict in zip(accepted, verdicts, strict=True):
            if verdict is None:
                rule, screen = entry.proposal
                barred.append((screen, {condition.feature for condition in rule}))
        if kept := [entry for entry in verdicts if entry]:
            found += kept
            survey.remove(tuple(entry.proposal.rule for entry in kept))


def _likely(
    scans: Sequence[Scanned], most: int, least_evidence: float, barred: Barred
) -> list[Scored]:
    return [own for own in best(scans, "evidence", most, barred) if own.evidence >= least_evidence]


def _beaten(offered: Sequence[Scored], held: Sequence[Entry], by: str, wanted: int) -> bool:
    """Whether `wanted` of those held are already better than the best on offer."""
    offer = max((getattr(seed, by) for seed in offered), default=np.inf)
    return sum(getattr(entry, by) >= offer for entry in held) >= wanted


def _round(setting: Setting, seeds: list[Scored], rivals: list[Scored], broad: bool) -> list[Entry]:
    if not seeds:
        return []
    proposals = list(dict.fromkeys(own.proposal for own in [*seeds, *rivals]))
    pieces, places = setting.pieces(proposals), range(len({seed.proposal for seed in seeds}))

    def promising(now: Setting, seed: Proposal, sums: Floats) -> bool:
        return now.evidence(sums, seed) >= now.admit - HOPE

    # A longer seed may fit better only until a plain one is refined, so the best plain ones are.
    plain = [place for place in places if len(proposals[place].rule) == 1]
    picks = separate(setting, proposals, places, pieces, promising)
    alone = replace(pieces, member=pieces.member[plain])
    singles = [proposals[place] for place in plain]
    picks += separate(setting, singles, range(len(plain)), alone, promising)[:_PLAIN_SEEDS]
    chosen = dict.fromkeys(seed for _, seed, _ in picks)
    refined = in_step(setting.source, [refine(setting, seed, broad) for seed in chosen])
    if not (shapes := [shape for shape in dict.fromkeys(refined) if shape.rule]):
        return []
    pieces = setting.pieces(shapes)
    ranks = [
        setting.evidence(sums, shape) if broad else shape.screen.lift(*shape.screen.pair(sums))
        for shape, sums in zip(shapes, map(pieces.total, pieces.member), strict=True)
    ]
    accepted = separate(
        setting,
        shapes,
        sorted(range(len(shapes)), key=ranks.__getitem__, reverse=True),
        pieces,
        lambda now, shape, sums: (
            shape.screen.elevated(sums) and now.p_value(sums, shape) <= now.alpha
        ),
    )
    return [now.tested(shape, sums) for now, shape, sums in accepted]
