"""`adjust_for`: fits each row's expectation from some columns, and measures rows against it."""

from typing import NamedTuple

import numpy as np

from truerate.arrays import Bools, Floats
from truerate.counting.batch import Batch
from truerate.effects.adjusting import LEAST_OVERLAP, fit_adjustment
from truerate.errors import InputError
from truerate.features.coding import Coding
from truerate.features.grouping import Grouping
from truerate.measures.base import OutcomeMeasure
from truerate.measures.registry import against_fitted
from truerate.outcomes.observations import Observations, Observed
from truerate.progress import advance
from truerate.search.coded import Coded
from truerate.search.pipeline import summarised


class Adjusted(NamedTuple):
    measure: OutcomeMeasure
    observed: Observations
    inflation: Floats | float = 1.0
    """By what the fit multiplies the variance of each group's comparison."""
    inseparable: Bools | bool = False
    """Whether each group cannot be told apart from the adjusting columns."""


def adjusted(
    measure: OutcomeMeasure,
    observed: Observations,
    columns: list[str],
    groups: Grouping | None = None,
) -> Adjusted:
    """The `groups` are those that will be compared. With no `columns`, nothing changes."""
    if not columns:
        return Adjusted(measure, observed)
    coding = _coding(observed, columns)
    advance("Adjusting", 0.2)
    measure.prepare(observed.values)
    model = overlap = None
    overall = float(measure.overall)
    if measure.screens:
        response, keyed = measure.response(), groups.columns or [] if groups else []
        rows = observed.batches([*columns, *keyed])
        coded = Coded.of(rows, coding, measure, hidden=groups.place if groups else None)
        size = groups.size if groups else 1
        model, overlap = fit_adjustment(coded.source, coded.features, response, size)

    def expectations(batch: Observed) -> Floats:
        if model is None:
            return np.full(batch.table.height, overall)
        ones = np.ones(batch.table.height, bool)
        means = response.value(model.means(Batch(coding.codes(batch.table), [ones], {})))
        # The last digits of a fit depend on the order of the rows.
        return np.asarray(np.ldexp(np.round((parts := np.frexp(means))[0], 9), parts[1]))

    observed = observed.with_number(expectations, dict.fromkeys(columns, "adjusted for"))
    measure = against_fitted(measure, observed)
    if overlap is None:
        return Adjusted(measure, observed)
    return Adjusted(measure, observed, 1 / overlap.clip(LEAST_OVERLAP), overlap < LEAST_OVERLAP)


def _coding(observed: Observations, columns: list[str]) -> Coding:
    for column in columns:
        if column in observed.set_aside:
            raise InputError(f'adjust_for: "{column}" {observed.set_aside[column]}; leave it out')
    coding = Coding.of(summarised(observed, columns))
    for column, reason in coding.skipped.items():
        if reason != "constant":
            raise InputError(f'adjust_for: cannot adjust for "{column}" ({reason}); leave it out')
    return coding
