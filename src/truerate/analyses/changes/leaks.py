"""Tells a column that restates the outcome from one that names a part that broke altogether."""

import re

import numpy as np

from truerate.analyses.changes.comparison import Comparison
from truerate.analyses.changes.periods import Periods
from truerate.arrays import Bools, Floats
from truerate.counting.batch import Rows
from truerate.search.context import SearchContext
from truerate.search.giveaways import find_giveaways

_OUTCOME_NAME = re.compile(
    r"(?i)(.*[_ .])?(status|err|error|exception|message|msg|level|severity|result|outcome|reason"
    r"|success|ok|fail|failed|failure|bytes|template)([_ .]?(code|type|text|class))?"
)
_MEASURED_VALUES = 50
"""A number with more values is a measurement, such as a duration, and not a part's name."""
_CALM_SHARE = 0.25
"""Of a giveaway's average pace of failures: below it, a stretch of time is calm."""
_LEAST_ABSENT = 10
"""The failures that a calm stretch must lack, so that it is not calm by chance."""
_FEW = 3
"""Rows or failures: fewer say nothing about a calm stretch."""


def leaking_columns(context: SearchContext, periods: Periods) -> list[str]:
    """An error message goes with the failures at all times. A host that dies does so only from
    then on: before, its rows passed, or it had none and others failed."""
    giveaways = find_giveaways(context)
    if not giveaways:
        return []
    whole, *parts = Comparison(context, periods).sums([Rows(), *(Rows(g.rule) for g in giveaways)])
    leaking = []
    for (((at, spans),), screen), sums in zip(giveaways, parts, strict=True):
        feature = context.penalties.features[at].feature
        failures, rows = screen.pair(sums)
        all_failures, all_rows = screen.pair(whole)
        calm = _calm_ends(failures, all_rows)
        held = failures[calm].sum()
        passed, elsewhere = rows[calm].sum() - held, all_failures[calm].sum() - held
        is_presence = spans in (((0, feature.size),), ((feature.size, feature.size + 1),))
        if max(passed, elsewhere, held) >= _FEW:
            # A column that is empty only in failures is a leak, even if other failures fill it in.
            is_cause = passed > held or (elsewhere > held and not (is_presence and held >= _FEW))
        else:
            # Nothing failed before. That a column is filled in, or not, is then the likelier leak.
            is_cause = calm.any() and not is_presence
        is_measured = feature.roundness is not None and feature.size > _MEASURED_VALUES
        if not is_cause or is_measured or _OUTCOME_NAME.fullmatch(feature.column):
            leaking.append(feature.column)
    return leaking


def _calm_ends(failures: Floats, rows: Floats) -> Bools:
    """The first and last periods, as long as they have far fewer such failures than usual."""
    usual = rows * failures.sum() / max(rows.sum(), 1)
    calm = np.zeros(len(rows), bool)
    for order in (np.arange(len(rows)), np.arange(len(rows))[::-1]):
        length = np.r_[0, np.cumsum((_CALM_SHARE * usual - failures)[order])].argmax()
        calm[order[:length]] |= usual[order[:length]].sum() >= _LEAST_ABSENT
    return calm
