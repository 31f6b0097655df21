"""The search for distinct segments, in rounds.

A round scans the unclaimed rows, keeps seeds that are not glimpses of the same thing, refines them
side by side, accepts those that are significant on rows no worse segment has, and subtracts them.
Severe segments come first, so that a large mild one cannot swallow them; then large ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.overlaps import Pieces
from truerate.counting.source import in_step
from truerate.progress import advance
from truerate.segments.refine import refine
from truerate.segments.setting import HOPE, Entry, Proposal, Scanned, Scored, Setting, best
from truerate.segments.survey import Survey

_SHORTLIST, _SEEDS, _HOPEFULS = 128, 12, 6
_BROAD_SHORTLIST, _BROAD_ROUNDS = 12, 3


@dataclass(frozen=True)
class Found:
    entries: list[Entry]
    """In the order found, each with the sums of the rows that no earlier one had."""
    complete: bool
    """False if the search stopped while significant segments were left."""


def search(survey: Survey, wanted: int, by_excess: bool) -> Found:
    """Find the `wanted` worst segments, and the largest excess (or, `by_excess`, as many)."""
    found: list[Entry] = []
    admit = survey.setting.admit
    severe_rounds, broad_rounds = 5 + wanted // 5, _BROAD_ROUNDS + by_excess * wanted // 3
    while True:
        advance("Searching", 0.6 + 0.35 * len(found) / (len(found) + wanted))
        severe, likely = survey.scan()
        seeds = best(severe, "lift", _SHORTLIST)
        broad = not severe_rounds or _beaten(seeds, found, "lift", wanted)
        if broad:
            seeds = _likely(likely, _BROAD_SHORTLIST, admit)
            enough = _beaten(seeds, found, "excess", wanted if by_excess else 1)
            if seeds and (enough or not broad_rounds):
                return Found(found, complete=False)
            severe_rounds, broad_rounds = 0, broad_rounds - 1
        else:
            hopeful = _likely(likely, _HOPEFULS, admit - HOPE)
            seeds += [own for own in hopeful if not seeds or own.evidence < admit]
            severe_rounds -= 1
        accepted = _round(survey.setting, [seed.proposal for seed in seeds], broad)
        if not accepted:
            return Found(found, complete=True)
        found += accepted
        rules = tuple(entry.proposal.rule for entry in accepted)
        survey.remove(rules, np.sum([entry.sums for entry in accepted], axis=0))


def _likely(scans: Sequence[Scanned], most: int, least_evidence: float) -> list[Scored]:
    return [own for own in best(scans, "evidence", most) if own.evidence >= least_evidence]


def _beaten(offered: Sequence[Scored], held: Sequence[Entry], by: str, wanted: int) -> bool:
    """Whether `wanted` of those held are already better than the best on offer."""
    offer = max((getattr(seed, by) for seed in offered), default=np.inf)
    return sum(getattr(entry, by) >= offer for entry in held) >= wanted


def _round(setting: Setting, seeds: list[Proposal], broad: bool) -> list[Entry]:
    if not seeds:
        return []
    separate = _separate(
        setting,
        dict(enumerate(seeds)),
        setting.pieces(seeds),
        lambda now, seed, sums: now.evidence(sums, seed) >= now.admit - HOPE,
    )
    refined = in_step(setting.source, [refine(setting, seed, broad) for _, seed, _ in separate])
    if not (shapes := [shape for shape in dict.fromkeys(refined) if shape.rule]):
        return []
    pieces = setting.pieces(shapes)

    def rank(numbered: tuple[int, Proposal]) -> float:
        sums, shape = pieces.total(pieces.member[numbered[0]]), numbered[1]
        return (
            setting.evidence(sums, shape) if broad else setting.measure.severity(sums, shape.screen)
        )

    accepted = _separate(
        setting,
        dict(sorted(enumerate(shapes), key=rank, reverse=True)),
        pieces,
        lambda now, shape, sums: (
            shape.screen.elevated(sums) and now.p_value(sums, shape) <= now.alpha
        ),
    )
    return [now.tested(shape, sums) for now, shape, sums in accepted]


def _separate(
    setting: Setting,
    proposals: dict[int, Proposal],
    pieces: Pieces,
    holds_up: Callable[[Setting, Proposal, Floats], bool],
) -> list[tuple[Setting, Proposal, Floats]]:
    """In order, the proposals that hold up on the rows that no earlier one took.

    One that has lost half its excess was shaped by rows that are now explained. If anything real
    is left of it, the next round proposes that.
    """
    free = np.ones(pieces.member.shape[1], bool)
    kept = []
    for index, proposal in proposals.items():
        own, excess = pieces.member[index], proposal.screen.excess
        left = pieces.total(own & free)
        if excess(left) >= excess(pieces.total(own)) / 2 and holds_up(setting, proposal, left):
            kept.append((setting, proposal, left))
            setting = replace(setting, pool=setting.pool - left)
            free &= ~own
            if len(kept) == _SEEDS:
                break
    return kept
