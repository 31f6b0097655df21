"""The search for distinct segments, in rounds.

A round scans the unclaimed rows, keeps seeds that are not glimpses of the same thing, refines them
side by side, accepts those that are significant on rows no worse segment has, and subtracts them.
Severe segments come first, so that a large mild one cannot swallow them; then large ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats
from truerate.counting.overlaps import Overlaps, Pieces
from truerate.counting.source import in_step
from truerate.progress import advance
from truerate.segments.refine import refine
from truerate.segments.setting import Proposal, Scanned, Scored, Setting, best
from truerate.segments.survey import Survey

_SHORTLIST, _SEEDS = 160, 16
_BROAD_SHORTLIST, _BROAD_ROUNDS = 12, 3
# A seed in coarse bins, or with one of several bad values, understates its segment. A few that
# fall this far short of significance are refined all the same.
_HOPEFULS, _HOPE = 6, 5.0


@dataclass(frozen=True)
class Found:
    proposals: list[Proposal]
    complete: bool
    """False if the search stopped while significant segments were left."""


def search(survey: Survey, wanted: int, by_excess: bool) -> Found:
    """Find the `wanted` worst segments, and the largest excess (or, `by_excess`, as many)."""
    setting = survey.setting
    found: list[Scored] = []
    severe_rounds, broad_rounds = 5 + wanted // 5, _BROAD_ROUNDS + by_excess * wanted // 3
    while True:
        advance("Searching", 0.6 + 0.35 * len(found) / (len(found) + wanted))
        severe, likely = survey.scan()
        seeds = best(severe, "lift", _SHORTLIST)
        enough = _beaten([s.lift for s in seeds], [f.lift for f in found], wanted)
        broad = enough or not severe_rounds
        if broad:
            seeds = _likely(likely, _BROAD_SHORTLIST, setting.admit)
            needed = wanted if by_excess else 1
            enough = _beaten([s.excess for s in seeds], [f.excess for f in found], needed)
            if seeds and (enough or not broad_rounds):
                return Found([own.proposal for own in found], complete=False)
            severe_rounds, broad_rounds = 0, broad_rounds - 1
        else:
            hopeful = _likely(likely, _HOPEFULS, setting.admit - _HOPE)
            seeds += [own for own in hopeful if not seeds or own.evidence < setting.admit]
            severe_rounds -= 1
        accepted = _round(survey, [seed.proposal for seed in seeds], broad)
        if not accepted:
            return Found([own.proposal for own in found], complete=True)
        found += accepted
        survey.remove(tuple(own.proposal.rule for own in accepted))


def _likely(scans: Sequence[Scanned], most: int, least_evidence: float) -> list[Scored]:
    return [own for own in best(scans, "evidence", most) if own.evidence >= least_evidence]


def _beaten(offered: Sequence[float], held: Sequence[float], wanted: int) -> bool:
    """Whether `wanted` of those held are already better than the best on offer."""
    return bool(offered) and sum(score >= max(offered) for score in held) >= wanted


def _round(survey: Survey, seeds: list[Proposal], broad: bool) -> list[Scored]:
    setting = survey.setting

    def evidence(proposal: Proposal, sums: Floats) -> float:
        return proposal.screen.surprise(sums) - setting.prices.of(proposal.rule)

    if not seeds:
        return []
    separate = _separate(
        seeds,
        _pieces(survey, seeds),
        range(len(seeds)),
        lambda seed, sums: evidence(seed, sums) >= setting.admit - _HOPE,
    )
    refined = in_step(setting.source, [refine(setting, s, survey.removed, broad) for s in separate])
    if not (shapes := [shape for shape in dict.fromkeys(refined) if shape.rule]):
        return []
    pieces = _pieces(survey, shapes)
    rank = evidence if broad else lambda shape, sums: setting.measure.severity(sums, shape.screen)
    ranks = [rank(s, pieces.total(own)) for s, own in zip(shapes, pieces.member, strict=True)]
    accepted = _separate(
        shapes,
        pieces,
        np.argsort(-np.array(ranks), kind="stable").tolist(),
        lambda shape, sums: setting.corrected(sums, shape) <= setting.alpha,
    )
    return [
        Scored(
            own,
            own.screen.lift(*own.screen.pair(sums)),
            evidence(own, sums),
            own.screen.excess(sums),
        )
        for own, sums in accepted.items()
    ]


def _pieces(survey: Survey, proposals: Sequence[Proposal]) -> Pieces:
    request = Overlaps(tuple(proposal.rule for proposal in proposals), survey.removed)
    pieces: Pieces = survey.setting.source.count([request])[0]
    return pieces


def _separate(
    proposals: Sequence[Proposal],
    pieces: Pieces,
    order: Sequence[int],
    holds_up: Callable[[Proposal, Floats], bool],
) -> dict[Proposal, Floats]:
    """In order, the proposals that hold up on the rows that no earlier one took, with those sums.

    One that has lost half its excess was shaped by rows that are now explained. If anything real
    is left of it, the next round proposes that.
    """
    free = np.ones(pieces.member.shape[1], bool)
    kept: dict[Proposal, Floats] = {}
    for index in order:
        proposal, own = proposals[index], pieces.member[index]
        left, excess = pieces.total(own & free), proposal.screen.excess
        if excess(left) >= excess(pieces.total(own)) / 2 and holds_up(proposal, left):
            kept[proposal] = left
            free &= ~own
            if len(kept) == _SEEDS:
                break
    return kept
