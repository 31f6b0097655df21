"""What a report shows of each segment beyond its figures: its conditions' parts, and examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.batches.base import Batches
from truerate.counting.batch import Batch, Rows, positions
from truerate.segments import listing
from truerate.segments.listing import Listed
from truerate.segments.setting import Entry, Proposal, Setting
from truerate.tables.table import Table, without_nan

MAX_EXPLAINED, _EXAMPLES, _EXAMPLE_COLUMNS = 50, 3, 8


@dataclass(frozen=True)
class Explanation:
    without: list[tuple[str, int, float]]
    """For each condition: its words, and the rows and value that the others have by themselves."""
    examples: dict[str, list[Any]]
    """A few of its rows, by column."""
    covered: Floats
    """The screens' sums over this segment and all those above it."""


def explain(
    setting: Setting, coded: Batches[tuple[Table, Batch]], listed: Sequence[Listed]
) -> list[Explanation]:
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
    examples = _examples(setting, coded, entries)
    for entry, covered, rows in zip(entries, setting.source.count(unions), examples, strict=True):
        rule = entry.proposal.rule
        features = [setting.prices.features[condition.feature].feature for condition in rule]
        without = [
            (features[at].phrase(rule[at].spans).words, own["rows"], own["value"])
            for at in range(len(rule))
            if (rule, at) in parents and (own := figures[parents[rule, at]])
        ]
        explanations.append(Explanation(without, rows, covered))
    return explanations


@dataclass(frozen=True)
class _Examples:
    rows: list[tuple[Any, ...]]

    def __add__(self, other: "_Examples") -> "_Examples":
        return _Examples((self.rows + other.rows)[:_EXAMPLES])


def _examples(
    setting: Setting, coded: Batches[tuple[Table, Batch]], entries: Sequence[Entry]
) -> list[dict[str, list[Any]]]:
    """The worst of each entry's first rows. The data is read only until each has some."""
    if not entries:
        return []
    columns = [own.feature.column for own in setting.prices.features]
    shown = [
        list(dict.fromkeys([*(columns[at] for at, _ in own.proposal.rule), *columns]))[
            :_EXAMPLE_COLUMNS
        ]
        for own in entries
    ]

    def look_up(pair: tuple[Table, Batch]) -> tuple[_Examples, ...]:
        table, batch = pair
        picks = []
        for entry in entries:
            rows = positions(batch.bits(entry.rows))[:1000]
            failures = entry.proposal.screen.pair(np.array([own.at(rows) for own in batch.sums]))[0]
            picks.append(rows[np.argsort(-failures, kind="stable")[:_EXAMPLES]])
        picked, ends = np.concatenate(picks), np.cumsum([0, *map(len, picks)])
        cells = {
            name: without_nan(table.cells(name, picked)).to_list() for name in set().union(*shown)
        }
        return tuple(
            _Examples(list(zip(*(cells[name][start:end] for name in names), strict=True)))
            for names, (start, end) in zip(shown, pairwise(ends), strict=True)
        )

    found = coded.sum(look_up, enough=lambda sofar: all(own.rows for own in sofar))
    return [
        {name: [row[at] for row in own.rows] for at, name in enumerate(names)}
        for names, own in zip(shown, found, strict=True)
    ]
