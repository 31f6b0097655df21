"""What a report shows of each segment beyond its figures: its conditions' parts, and examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from truerate.batches.base import Batches
from truerate.counting.batch import Batch, Rows, positions
from truerate.data.table import Table, without_nan
from truerate.measures.estimate import Estimate, Totals
from truerate.search import listing
from truerate.search.context import Finding, Proposal, SearchContext
from truerate.search.listing import Listed

MAX_EXPLAINED, _EXAMPLES, _EXAMPLE_COLUMNS = 50, 3, 8


@dataclass(frozen=True)
class Explanation:
    without: list[tuple[str, Estimate]]
    """For each condition: its words, and the figures that the others have by themselves."""
    examples: dict[str, list[Any]]
    """A few of its rows, by column."""
    covered: Totals
    """What this segment and all those above it hold together."""


def explain(
    context: SearchContext, coded: Batches[tuple[Table, Batch]], listed: Sequence[Listed]
) -> list[Explanation]:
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
    examples = _examples(context, coded, findings)
    for finding, covered, rows in zip(
        findings, context.source.count(unions), examples, strict=True
    ):
        rule = finding.proposal.rule
        features = [context.penalties.features[condition.feature].feature for condition in rule]
        without = [
            (features[at].phrase(rule[at].spans).words, estimates[parents[rule, at]])
            for at in range(len(rule))
            if (rule, at) in parents
        ]
        explanations.append(Explanation(without, rows, context.measure.add_up(covered)))
    return explanations


@dataclass(frozen=True)
class _Examples:
    rows: list[tuple[Any, ...]]

    def __add__(self, other: "_Examples") -> "_Examples":
        return _Examples((self.rows + other.rows)[:_EXAMPLES])


def _examples(
    context: SearchContext, coded: Batches[tuple[Table, Batch]], findings: Sequence[Finding]
) -> list[dict[str, list[Any]]]:
    """The worst of each finding's first rows. The data is read only until each has some."""
    if not findings:
        return []
    columns = [penalties.feature.column for penalties in context.penalties.features]
    shown = [
        list(dict.fromkeys([*(columns[at] for at, _ in finding.proposal.rule), *columns]))[
            :_EXAMPLE_COLUMNS
        ]
        for finding in findings
    ]

    def look_up(pair: tuple[Table, Batch]) -> tuple[_Examples, ...]:
        table, batch = pair
        picks = []
        for finding in findings:
            rows = positions(batch.bits(finding.rows))[:1000]
            failures = finding.proposal.screen.pair(
                np.array([amounts.at(rows) for amounts in batch.sums])
            )[0]
            picks.append(rows[np.argsort(-failures, kind="stable")[:_EXAMPLES]])
        picked, ends = np.concatenate(picks), np.cumsum([0, *map(len, picks)])
        cells = {
            name: without_nan(table.cells(name, picked)).to_list() for name in set().union(*shown)
        }
        return tuple(
            _Examples(list(zip(*(cells[name][start:end] for name in names), strict=True)))
            for names, (start, end) in zip(shown, pairwise(ends), strict=True)
        )

    found = coded.sum(look_up, enough=lambda sofar: all(examples.rows for examples in sofar))
    return [
        {name: [row[at] for row in examples.rows] for at, name in enumerate(names)}
        for names, examples in zip(shown, found, strict=True)
    ]
