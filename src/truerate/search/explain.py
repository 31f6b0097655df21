"""What a report shows of each segment beyond its figures: what each condition adds."""

from collections.abc import Sequence
from dataclasses import dataclass

from truerate.counting.batch import Rows
from truerate.measures.estimate import Estimate, Totals
from truerate.search import listing
from truerate.search.context import Proposal, SearchContext
from truerate.search.listing import Listed

MAX_EXPLAINED = 50


@dataclass(frozen=True)
class Explanation:
    without: list[tuple[str, Estimate]]
    """For each condition: its words, and the figures that the others have by themselves."""
    covered: Totals
    """What this segment and all those above it hold together."""


def explain(context: SearchContext, listed: Sequence[Listed]) -> list[Explanation]:
    """Counts only: a result is passed on, so it holds no row of the data."""
    findings = [segment.finding for segment in listed[:MAX_EXPLAINED]]
    rules = tuple(finding.proposal.rule for finding in findings)
    parents = {
        (rule, at): Proposal(rule[:at] + rule[at + 1 :], screen)
        for rule, screen in (finding.proposal for finding in findings)
        for at in range(len(rule) if len(rule) > 1 else 0)
    }
    measured = listing.measured(context, list(dict.fromkeys(parents.values())))
    estimates = {
        parent.finding.proposal: parent.estimate
        for parent in listing.ranked(context, measured, False)
    }
    unions = [context.all_sums(Rows(inside=rules[: at + 1])) for at in range(len(rules))]
    explanations = []
    for finding, covered in zip(findings, context.source.count(unions), strict=True):
        rule = finding.proposal.rule
        features = [context.penalties.features[condition.feature].feature for condition in rule]
        without = [
            (features[at].phrase(rule[at].spans).words, estimates[parents[rule, at]])
            for at in range(len(rule))
            if (rule, at) in parents
        ]
        explanations.append(Explanation(without, context.measure.add_up(covered)))
    return explanations
