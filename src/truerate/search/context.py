"""What the stages of one search share: the counts' source, the measure, and the unclaimed rows.

A proposal is a rule with the screen that it was found on. Its lift is its smoothed rate above the
prior, and its evidence is its log-likelihood ratio less its penalty for multiple tests.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.breakdown import Breakdown
from truerate.counting.overlaps import Overlaps, Pieces, Totals
from truerate.counting.source import Inquiry, Request, Source
from truerate.counting.tables import Layout, Tables
from truerate.measures.base import Counted, Measure
from truerate.measures.screen import Screen
from truerate.search.candidates import Candidates, Plan
from truerate.search.penalties import Penalties
from truerate.search.scan import Bars, Boxes, scan
from truerate.stats.clusters import mean_effect

# −ln p exceeds the log-likelihood ratio by about this much in the tail that matters here.
_TAIL_ALLOWANCE = 2.5

HOPE = 7.0
"""A seed in coarse bins understates its segment, so one this far short of significance may still
be refined. A parent understates it more, and may be twice as far."""


class Proposal(NamedTuple):
    rule: Rule
    screen: Screen


class Scored(NamedTuple):
    proposal: Proposal
    lift: float
    evidence: float
    excess: float


@dataclass(frozen=True)
class Finding:
    """A proposal that has been measured and tested."""

    proposal: Proposal
    sums: Floats
    p_value: float
    without: tuple[Proposal, ...] = ()
    """Other findings whose rows are left out of this one, which would else repeat them."""
    effect: float = 1.0
    """The design effect that its confirmation showed."""

    @property
    def lift(self) -> float:
        screen = self.proposal.screen
        return float(screen.lift(*screen.pair(self.sums)))

    @property
    def excess(self) -> float:
        return self.proposal.screen.excess(self.sums)

    @property
    def rows(self) -> Rows:
        return Rows(self.proposal.rule, tuple(other.rule for other in self.without))


@dataclass(frozen=True)
class Scanned:
    """Boxes that a scan found in the rows of `parent`. Only the best are ever turned into rules."""

    plan: Plan
    parent: Rule
    screen: Screen
    boxes: Boxes

    @property
    def depth(self) -> int:
        return len(self.parent) + self.plan.depth

    @property
    def lift(self) -> Floats:
        lift: Floats = self.screen.lift(self.boxes.failures, self.boxes.rows)
        return lift

    @property
    def evidence(self) -> Floats:
        return self.boxes.evidence

    def scored(self, index: int) -> Scored:
        table, options, failures, rows, evidence = (field[index] for field in self.boxes)
        rule = tuple(sorted(self.parent + self.plan.rule(table, options)))
        lift, excess = self.screen.lift(failures, rows), failures - rows * self.screen.prior
        return Scored(Proposal(rule, self.screen), float(lift), float(evidence), float(excess))


Barred = Sequence[tuple[Screen, set[int]]]
"""Features that together gave a segment which did not hold up, and may not be proposed again."""


def best(scans: Sequence[Scanned], by: str, most: int, barred: Barred = ()) -> list[Scored]:
    """The best different proposals, by "lift" or by "evidence"; of equals, the shortest first."""
    if not scans:
        return []
    scores = np.concatenate([getattr(scanned, by) for scanned in scans])
    evidence = np.concatenate([scanned.evidence for scanned in scans])
    sizes = [len(scanned.evidence) for scanned in scans]
    owner, starts = np.repeat(np.arange(len(scans)), sizes), np.cumsum([0, *sizes])
    found: dict[Proposal, Scored] = {}
    for index in np.lexsort((-evidence, -scores)):
        if len(found) == most:
            break
        scored = scans[owner[index]].scored(index - starts[owner[index]])
        features = {condition.feature for condition in scored.proposal.rule}
        if not any(screen == scored.proposal.screen and bad <= features for screen, bad in barred):
            found.setdefault(scored.proposal, scored)
    return list(found.values())


@dataclass(frozen=True)
class SearchContext:
    source: Source
    measure: Measure
    candidates: Candidates
    alpha: float
    pool: Floats
    """The sums of the rows that no segment has claimed. A new one must stand out from these."""
    units: int = 0
    """0 if none were given."""
    removed: tuple[Rule, ...] = ()
    wandering: tuple[int, ...] = ()
    """The features that are times over which the rate wanders."""

    @property
    def penalties(self) -> Penalties:
        return self.candidates.penalties

    @property
    def admit(self) -> float:
        """The evidence at which a proposal is about significant. The exact test comes later."""
        return -math.log(self.alpha) - _TAIL_ALLOWANCE

    def needed(self, conditions: int, kept: int) -> float:
        """By how much the conditions beyond `kept` must beat their penalties to stay in a rule."""
        return self.penalties.of_choice(conditions, kept) + self.admit + 1.5

    def tables(self, layout: Layout, rows: Rows) -> Tables:
        return Tables(layout, rows, self.measure.screened_sums)

    def totals(self, rows: Rows) -> Totals:
        return Totals(rows, self.measure.screened_sums)

    def all_sums(self, rows: Rows) -> Totals:
        return Totals(rows, len(self.pool))

    def by_unit(self, rows: Rows) -> Breakdown:
        return Breakdown("unit", self.units, rows, range(self.measure.screened_sums))

    def counted(self, finding: Finding, rows: Rows) -> Inquiry[Counted]:
        """All that the measure needs to know of an finding, whose rows these are."""
        cells, last = self.measure.cells, range(len(finding.sums) - 1, len(finding.sums))
        requests: list[Request] = [Breakdown("cell", cells, rows, last)] if cells else []
        requests += [self.by_unit(rows), self.by_unit(Rows())] if self.units else []
        answers = yield requests
        counted = Counted(finding.sums, answers[0][0] if cells else None, finding.effect)
        if not self.units:
            return counted
        screen = finding.proposal.screen
        inside, everyone = (screen.pair(sums) for sums in answers[-2:])
        return counted._replace(
            effect=max(finding.effect, mean_effect(inside, everyone, screen.trials))
        )

    def pieces(self, proposals: Sequence[Proposal]) -> Pieces:
        request = Overlaps(tuple(proposal.rule for proposal in proposals), self.removed)
        pieces: Pieces = self.source.count([request])[0]
        return pieces

    def tested(self, proposal: Proposal, sums: Floats) -> Finding:
        return Finding(proposal, sums, self.p_value(sums, proposal))

    def evidence(self, sums: Floats, proposal: Proposal) -> float:
        return proposal.screen.log_likelihood_ratio(sums, self.pool) - self.penalties.of(
            proposal.rule
        )

    def p_value(self, sums: Floats, proposal: Proposal) -> float:
        raw = self.measure.p_value(sums, self.pool, proposal.screen)
        return self.corrected(raw, proposal.rule)

    def corrected(self, p_value: float, rule: Rule) -> float:
        return math.exp(min(0.0, math.log(max(p_value, 1e-300)) + self.penalties.of(rule)))

    def scan(
        self,
        plan: Plan,
        parent: Rule,
        counts: Floats,
        screen: Screen,
        plain: int = 0,
        peels: int = 1,
        rival: float = -math.inf,
    ) -> tuple[Scanned, Scanned]:
        """The severe and the likely boxes. With `plain`, that many a table, significant or not.

        A box with far less evidence than a `rival` that is known already is not likely.
        """
        depth = len(parent) + plan.depth
        one, two, three = (self.needed(depth, max(depth - n, 0)) for n in (1, 2, 3))
        base = self.penalties.of_shape(depth) + self.penalties.of_conditions(parent)
        least = max(
            self.admit - (HOPE if depth == self.penalties.depth else 2 * HOPE), rival / 2 - 100
        )
        bars = Bars(base, -math.inf if plain else self.admit, (one, two, three), least)
        taken = {condition.feature for condition in parent}
        found = []
        for boxes in scan(plan, counts, screen, self.pool, bars, plain or 1, peels):
            if taken:
                # Plans that extend a parent have one table a feature, in order.
                fresh = np.array([table not in taken for table in boxes.table.tolist()], bool)
                boxes = Boxes(*(field[fresh] for field in boxes))
            found.append(Scanned(plan, parent, screen, boxes))
        return found[0], found[1]
