"""By how much a new term's evidence is overstated if the rows are taken as independent and
alike."""

from dataclasses import replace
from functools import partial

import numpy as np

from truerate.arrays import Floats
from truerate.batches.base import Batches
from truerate.counting.batch import Condition, Rule
from truerate.effects import proposals
from truerate.effects.cells import Cells
from truerate.effects.model import Model
from truerate.effects.terms import Term
from truerate.features.feature import spans_of
from truerate.search.confirm import variation_effects
from truerate.search.context import SearchContext

_BEYOND_DOUBT = 60.0
"""The log-likelihood ratio that a term must keep under the sandwich variance, to be excused it."""


def inflations(
    context: SearchContext,
    model: Model,
    tried: dict[Term, Model],
    cells: Batches[Cells],
    variance: float,
    time_may_count: bool,
) -> dict[Term, float]:
    """For each term, by what to divide its log-likelihood ratio. `tried` holds the `model` with it.

    `context` is of the model's residuals, and `variance` is theirs. Wander is no driver by itself;
    but with `time_may_count`, a term on the time alone is not tested against it.
    """
    rules = [term.rule or _upper_part(term, larger) for term, larger in tried.items()]
    directed = [proposal for proposal, _ in proposals.directed(context, rules)]
    found = dict(zip(tried, variation_effects(context, directed), strict=True))
    if context.wandering and time_may_count:
        steady = zip(
            tried, variation_effects(replace(context, wandering=()), directed), strict=True
        )
        found |= {
            term: effect for term, effect in steady if {*term.features} <= {*context.wandering}
        }
    if not context.measure.response().is_count:
        for term, larger in tried.items():
            seen, trials = cells.sum(partial(_spread_along, model, larger))
            # This variance holds the term's own effect too, so a few outliers cannot pass.
            sandwich = seen / (variance * trials or 1)
            if larger.log_likelihood - model.log_likelihood < _BEYOND_DOUBT * sandwich:
                found[term] = max(found[term], sandwich)
    return found


def _upper_part(curve: Term, model: Model) -> Rule:
    """The rows in which a curve is above its mean, which stand in for it in tests of conditions."""
    assert curve.bounds is not None
    codes = np.repeat(model.effects(curve)[:-1] > 0, np.diff(curve.bounds))
    return (Condition(curve.feature, spans_of(np.flatnonzero(codes)) or ((0, 1),)),)


def _spread_along(before: Model, after: Model, cells: Cells) -> Floats:
    """Weighted by the square of what a new term changes: the squared residuals, and the trials."""
    mean, rows = before.in_cells(cells), cells.outcomes
    change = (after.in_cells(cells) - mean) ** 2
    return np.array(
        [
            change @ (rows.extra - 2 * mean * rows.totals + mean**2 * rows.trials),
            change @ rows.trials,
        ]
    )
