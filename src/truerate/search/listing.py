"""From all that was found to the list that is shown: no repeats, and nothing large hidden."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from truerate.arrays import Bools
from truerate.counting.batch import Condition, Rule
from truerate.counting.overlaps import Pieces
from truerate.counting.source import in_step
from truerate.features.feature import spans_of
from truerate.measures.base import ONE_SIDE
from truerate.measures.estimate import Estimate
from truerate.search.context import Finding, Proposal, SearchContext

NESTED = 0.7
"""Two segments are nested if this share of the smaller lies in the larger."""


def measured(context: SearchContext, proposals: Sequence[Proposal]) -> list[Finding]:
    """Each proposal on its inside, against the whole table."""
    if not proposals:
        return []
    pieces = context.pieces(proposals)
    pairs = zip(proposals, pieces.member, strict=True)
    return [context.tested(proposal, pieces.total(inside)) for proposal, inside in pairs]


@dataclass(frozen=True)
class Listed:
    """A finding with its figures."""

    finding: Finding
    estimate: Estimate

    @property
    def excess(self) -> float:
        """The measure's own, if it has one; else its screen's."""
        excess = self.estimate.excess
        return abs(self.finding.excess if excess is None else excess)


def ranked(context: SearchContext, findings: Sequence[Finding], by_excess: bool) -> list[Listed]:
    """The findings with their figures, worst first."""
    counts = in_step(
        context.source, [context.counted(finding, finding.rows) for finding in findings]
    )
    listed = []
    for finding, counted in zip(findings, counts, strict=True):
        rule, screen = finding.proposal
        # Bounds at each segment's own share of 2.5% hold for all segments at once, chosen or not.
        tail_probability = ONE_SIDE * math.exp(-context.penalties.of(rule))
        estimate = context.measure.estimate(counted, screen, tail_probability)
        # A significant segment gets the most cautious of the bounds that agree with its test.
        while finding.p_value <= context.alpha and not context.measure.stands_clear(estimate):
            if tail_probability == ONE_SIDE:
                finding = replace(finding, p_value=max(finding.p_value, ONE_SIDE))
                break
            tail_probability = min(4 * tail_probability, ONE_SIDE)
            estimate = context.measure.estimate(counted, screen, tail_probability)
        listed.append(Listed(finding, estimate))

    return _worst_first(context, listed, by_excess)


def _worst_first(context: SearchContext, listed: Sequence[Listed], by_excess: bool) -> list[Listed]:
    def score(segment: Listed) -> float:
        return segment.excess if by_excess else context.measure.severity(segment.estimate)

    return sorted(listed, key=score, reverse=True)


def cut(
    context: SearchContext, listed: Sequence[Listed], top: int, by_excess: bool
) -> list[Listed]:
    """The `top` worst, with the largest excess among them."""
    listed = _worst_first(context, listed, by_excess)
    return [listed[at] for at in keeping_largest([segment.excess for segment in listed], top)]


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
    member = {
        finding.proposal: inside for finding, inside in zip(found, pieces.member, strict=True)
    }
    listed = ranked(context, _apart(pieces, member, found), by_excess)
    shown = [segment.finding.proposal for segment in cut(context, listed, top, by_excess)]
    # A segment need not leave out the rows of one that is not shown.
    findings = _apart(pieces, member, [finding for finding in found if finding.proposal in shown])
    return ranked(context, findings, by_excess)


def simplified(context: SearchContext, finding: Finding) -> tuple[Rule, list[Rule]]:
    """The same rows with fewer exceptions: "x >= 5, apart from x >= 8" is "5 <= x < 8"."""
    whole, without = finding.proposal.rule, []
    rule = dict(whole)
    for other in (proposal.rule for proposal in finding.without):
        differing = [condition for condition in other if condition not in whole]
        if len(differing) == 1 and (index := differing[0].feature) in rule:
            codes, theirs = (
                {c for span in spans for c in range(*span)}
                for spans in (rule[index], differing[0].spans)
            )
            left, feature = spans_of(codes - theirs), context.penalties.features[index].feature
            if len(left) == 1 or (left and feature.listable):
                rule[index] = left
                continue
        without.append(other)
    return tuple(Condition(*codes) for codes in rule.items()), without


def _apart(
    pieces: Pieces, member: dict[Proposal, Bools], found: Sequence[Finding]
) -> list[Finding]:
    """Each finding less the rows of the earlier ones that it would repeat."""
    final: dict[Proposal, Bools] = {}
    findings = []
    for finding in found:
        inside = member[finding.proposal]
        without: list[Proposal] = []
        while repeated := [
            earlier
            for earlier, other in final.items()
            if earlier not in without and _repeats(pieces, finding.proposal, inside, other)
        ]:
            without += repeated
            inside = inside & ~np.logical_or.reduce([member[earlier] for earlier in repeated])
        final[finding.proposal] = inside
        findings.append(replace(finding, sums=pieces.total(inside), without=tuple(without)))
    return findings


def _repeats(pieces: Pieces, proposal: Proposal, inside: Bools, other: Bools) -> bool:
    """Whether the two are nested, or share a fair part of this one and half its excess."""
    if not (both := inside & other).any():
        return False
    shared, whole, excess = pieces.total(both), pieces.total(inside), proposal.screen.excess
    nested = shared[-1] >= NESTED * min(whole[-1], pieces.total(other)[-1])
    return bool(nested or (shared[-1] >= whole[-1] / 4 and excess(shared) >= excess(whole) / 2))


def are_intersections(rules: Sequence[Rule]) -> bool:
    """Whether three or more rules are made of conditions that other rules have too."""
    times = Counter(condition for rule in rules for condition in rule)
    shared = [rule for rule in rules if all(times[condition] > 1 for condition in rule)]
    return len(shared) >= 3 and any(len(rule) > 1 for rule in shared)
