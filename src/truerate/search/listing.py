"""From all that was found to the list that is shown: no repeats, and nothing large hidden."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truerate.arrays import Bools
from truerate.counting.batch import Condition, Rule
from truerate.counting.overlaps import Pieces
from truerate.counting.source import in_step
from truerate.features.feature import spans_of
from truerate.search.context import Finding, Proposal, SearchContext

NESTED = 0.7
"""Two segments are nested if this share of the smaller lies in the larger."""


def measured(context: SearchContext, proposals: Sequence[Proposal]) -> list[Finding]:
    """Each proposal on its own, against the whole table."""
    if not proposals:
        return []
    pieces = context.pieces(proposals)
    pairs = zip(proposals, pieces.member, strict=True)
    return [context.tested(proposal, pieces.total(own)) for proposal, own in pairs]


@dataclass(frozen=True)
class Listed:
    finding: Finding
    figures: dict[str, Any]

    @property
    def excess(self) -> float:
        """The measure's own, if it has one; else its screen's."""
        return float(abs(self.figures.get("excess", self.finding.excess)))


def ranked(context: SearchContext, findings: Sequence[Finding], by_excess: bool) -> list[Listed]:
    """The findings with their figures, worst first."""
    counts = in_step(
        context.source, [context.counted(finding, finding.rows) for finding in findings]
    )
    listed = []
    for finding, counted in zip(findings, counts, strict=True):
        rule, screen = finding.proposal
        # Bounds at each segment's own share of 2.5% hold for all segments at once, chosen or not.
        figures = context.measure.figures(
            counted, screen, 0.025 * math.exp(-context.penalties.of(rule))
        )
        listed.append(
            Listed(
                finding, {"rows": round(finding.sums[-1]), "p_value": finding.p_value, **figures}
            )
        )

    def score(own: Listed) -> float:
        return own.excess if by_excess else context.measure.severity(own.figures)

    return sorted(listed, key=score, reverse=True)


def keeping_largest(excess: Sequence[float], top: int) -> list[int]:
    """The first `top` places, of which the last goes to the largest excess if that has none."""
    places = list(range(len(excess)))[:top]
    if excess and (largest := int(np.argmax(excess))) not in places:
        return [*places[: max(top - 1, 1)], largest]
    return places


def shortlist(
    context: SearchContext, found: Sequence[Finding], top: int, by_excess: bool
) -> list[Listed]:
    """The findings to show, with the sums of all their rows. `found` is in the order found."""
    if not found:
        return []
    pieces = context.pieces([finding.proposal for finding in found])
    member = {finding.proposal: own for finding, own in zip(found, pieces.member, strict=True)}
    listed = ranked(context, _apart(pieces, member, found), by_excess)
    shown = [
        listed[at].finding.proposal for at in keeping_largest([own.excess for own in listed], top)
    ]
    # A segment need not leave out the rows of one that is not shown.
    findings = _apart(pieces, member, [finding for finding in found if finding.proposal in shown])
    return ranked(context, findings, by_excess)


def simplified(context: SearchContext, finding: Finding) -> tuple[Rule, list[Rule]]:
    """The same rows with fewer exceptions: "x >= 5, apart from x >= 8" is "5 <= x < 8"."""
    whole, without = finding.proposal.rule, []
    rule = dict(whole)
    for other in (own.rule for own in finding.without):
        differing = [own for own in other if own not in whole]
        if len(differing) == 1 and (index := differing[0].feature) in rule:
            own, theirs = (
                {c for span in spans for c in range(*span)}
                for spans in (rule[index], differing[0].spans)
            )
            left, feature = spans_of(own - theirs), context.penalties.features[index].feature
            if len(left) == 1 or (left and feature.listable):
                rule[index] = left
                continue
        without.append(other)
    return tuple(Condition(*own) for own in rule.items()), without


def _apart(
    pieces: Pieces, member: dict[Proposal, Bools], found: Sequence[Finding]
) -> list[Finding]:
    """Each finding less the rows of the earlier ones that it would repeat."""
    final: dict[Proposal, Bools] = {}
    findings = []
    for finding in found:
        own = member[finding.proposal]
        without: list[Proposal] = []
        while repeated := [
            earlier
            for earlier, other in final.items()
            if earlier not in without and _repeats(pieces, finding.proposal, own, other)
        ]:
            without += repeated
            own = own & ~np.logical_or.reduce([member[earlier] for earlier in repeated])
        final[finding.proposal] = own
        findings.append(replace(finding, sums=pieces.total(own), without=tuple(without)))
    return findings


def _repeats(pieces: Pieces, proposal: Proposal, own: Bools, other: Bools) -> bool:
    """Whether the two are nested, or share a fair part of this one and half its excess."""
    if not (both := own & other).any():
        return False
    shared, whole, excess = pieces.total(both), pieces.total(own), proposal.screen.excess
    nested = shared[-1] >= NESTED * min(whole[-1], pieces.total(other)[-1])
    return bool(nested or (shared[-1] >= whole[-1] / 4 and excess(shared) >= excess(whole) / 2))
