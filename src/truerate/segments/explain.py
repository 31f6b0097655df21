"""What a report shows of each segment beyond its figures: its conditions' parts, and examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Batch, Rows, positions
from truerate.segments import listing
from truerate.segments.listing import Listed
from truerate.segments.setting import Proposal, Setting

MAX_EXPLAINED, _EXAMPLES = 50, 3


@dataclass(frozen=True)
class Explanation:
    without: list[tuple[str, int, float]]
    """For each condition: its words, and the rows and value that the others have by themselves."""
    columns: list[str]
    examples: Ints
    """The numbers of a few of its rows, the worst first."""
    covered: Floats
    """The screens' sums over this segment and all those above it."""


def explain(setting: Setting, batch: Batch, listed: Sequence[Listed]) -> list[Explanation]:
    entries = [own.entry for own in listed[:MAX_EXPLAINED]]
    rules = tuple(entry.proposal.rule for entry in entries)
    parents = {
        (rule, at): Proposal(rule[:at] + rule[at + 1 :], screen)
        for rule, screen in (entry.proposal for entry in entries)
        for at in range(len(rule) if len(rule) > 1 else 0)
    }
    measured = listing.measured(setting, list(dict.fromkeys(parents.values())))
    figures = {own.entry.proposal: own.figures for own in listing.ranked(setting, measured, False)}
    unions = [setting.totals(Rows(inside=rules[: at + 1])) for at in range(len(rules))]
    explanations = []
    for entry, covered in zip(entries, setting.source.count(unions), strict=True):
        rule, screen = entry.proposal
        features = [setting.prices.features[condition.feature].feature for condition in rule]
        without = [
            (features[at].phrase(rule[at].spans).words, own["rows"], own["value"])
            for at in range(len(rule))
            if (rule, at) in parents and (own := figures[parents[rule, at]])
        ]
        rows = positions(batch.bits(entry.rows))[:1000]
        worst = rows[np.argsort(-screen.pair(batch.sums[:, rows])[0], kind="stable")[:_EXAMPLES]]
        explanations.append(Explanation(without, [own.column for own in features], worst, covered))
    return explanations
