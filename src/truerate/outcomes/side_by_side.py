"""The rows of a model beside those of an older one, and with their weights."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from truerate.data.table import Table
from truerate.errors import InputError
from truerate.outcomes.numbers import NumberInput
from truerate.outcomes.observations import Observations, Observed
from truerate.outcomes.predictions import Predictions

_WEIGHT_RANGE = 1e-100, 1e100
"""Within it, sums of squared weights neither overflow nor vanish."""


def observe_together(
    models: Sequence[Predictions], weight: NumberInput | None = None
) -> Observations:
    """The rows that every model has. Their values are each model's in turn, and then the weight."""
    if len(models) == 1 and weight is None:
        return models[0].observed
    first, scope = models[0].observed, models[0].observed.scope
    others = [name for model in models[1:] for name in model.observed.set_aside]
    set_aside = dict.fromkeys(others, "defines the old model") | first.set_aside
    set_aside |= weight.set_aside if weight else {}
    observe = partial(_observe, [model.observed.observe for model in models], weight)
    try:
        return Observations(scope, scope.selected(set_aside), set_aside, observe)
    except InputError as error:
        if weight and str(error).startswith("no row can be analysed"):
            raise InputError(f'{error}, or has 0 for weight "{weight.words}"') from None
        raise


def _observe(
    models: list[Callable[[Table], Observed]], weight: NumberInput | None, table: Table
) -> Observed:
    values = [observe(table).values for observe in models]
    if weight is None:
        return Observed(table, np.vstack(values))
    weights, (least, most) = weight.read(table), _WEIGHT_RANGE
    weight.refuse(table, weights < 0, "cannot be negative")
    extreme = (weights > most) | ((weights > 0) & (weights < least))
    weight.refuse(table, extreme, f"must be 0 or from {least:g} to {most:g}")
    return Observed(table, np.vstack([*values, weights]), weights)
