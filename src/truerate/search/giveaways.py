"""Columns that all but restate the outcome: either a leak, or the whole cause."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Condition, Rows
from truerate.counting.tables import Tables
from truerate.features.feature import Feature, Spans, spans_of
from truerate.search.context import Proposal, SearchContext
from truerate.search.penalties import MAX_LISTED

MIN_HELD, MIN_RATE = 0.9, 0.8
"""The share of all failures that a giveaway holds, and the share of its rows that fail."""

_MAX_VALUES = 50
_CUT_RATES = (0.5, 0.3, 0.7, 0.1, 0.4, 0.6, 0.2, 0.8)


def find_giveaways(context: SearchContext) -> list[Proposal]:
    """For each column that has one, its condition that restates the outcome best; best first."""
    screen = context.measure.outcome
    if screen is None:
        return []
    plan = context.candidates.plans[1]
    (counts,) = context.source.count(
        [Tables(plan.layout, Rows(), 1 + max(screen.top, screen.bottom))]
    )
    found: dict[str, list[tuple[float, Proposal]]] = {}
    for index, penalties in enumerate(context.penalties.features):
        by_code = counts[:, plan.layout.starts[index] : plan.layout.starts[index + 1]]
        all_failures, all_rows = screen.pair(by_code.sum(axis=1))
        for spans in _telling(penalties.feature, *screen.pair(by_code)):
            sums = sum(by_code[:, low:high].sum(axis=1) for low, high in spans)
            failures, rows = screen.pair(np.asarray(sums))
            # Where nearly everything fails, any large set of rows would meet the first two rules.
            if (
                failures >= MIN_HELD * all_failures
                and failures >= MIN_RATE * rows
                and rows - failures <= (all_rows - all_failures) / 2
            ):
                proposal = Proposal((Condition(index, spans),), screen)
                evidence = context.evidence(np.asarray(sums), proposal)
                if evidence >= context.admit + 1:
                    found.setdefault(penalties.feature.column, []).append((evidence, proposal))
    best = (max(options, key=itemgetter(0)) for options in found.values())
    return [proposal for _, proposal in sorted(best, key=itemgetter(0), reverse=True)]


def _telling(feature: Feature, failures: Floats, rows: Floats) -> Iterator[Spans]:
    """The conditions worth checking: for several rates, those that gather the codes above it."""
    size = feature.size
    if feature.has_missing:
        yield ((size, size + 1),)
        yield ((0, size),)
    if failures[failures >= rows * MIN_RATE / 2].sum() < failures.sum() * MIN_HELD / 2:
        return
    for rate in _CUT_RATES:
        gain = failures[:size] - rate * rows[:size]
        if feature.roundness is not None:
            before = np.concatenate([[0], np.cumsum(gain)])
            high = int((before - np.minimum.accumulate(before)).argmax())
            if high:
                yield ((int(before[:high].argmin()), high),)
        codes = np.flatnonzero(gain > 0)
        short = (
            len(codes) <= (_MAX_VALUES if feature.roundness is None else MAX_LISTED)
            or size - len(codes) <= MAX_LISTED
        )
        if feature.listable and len(codes) and short:
            yield spans_of(codes)
