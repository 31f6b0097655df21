"""Whether a model's probabilities are wrong in a weak spot, or the rows are only hard to predict.

Each segment gets the two score tests of a logistic recalibration (Cox, 1958): of its level and of
its slope.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.data import sql
from truerate.features.grouping import find_units
from truerate.measures.calibration import TOO_HIGH, TOO_LOW, events_and_chances
from truerate.outcomes.observations import Observations, Observed
from truerate.results.base import optional
from truerate.search.options import Options
from truerate.search.segment import Segment

HARD = "only hard"
DIAGNOSIS_NOTE = (
    "Only hard: the outcomes there fit the model's probabilities, as far as these rows can show."
    ' To search for wrong probabilities, use --metric calibration (metric="calibration").'
)

_SELECTION = 100
"""A weak spot's edges were drawn around the model's errors, which makes even right probabilities
look somewhat wrong. The tests' level is divided by this."""


@dataclass(frozen=True, kw_only=True)
class WeakSpot(Segment):
    """A segment of `find_weak_spots` that has more to say of the model."""

    old_value: float | None = optional()
    """With `against`: the old model's metric."""
    miscalibrated: bool | None = optional()
    """Whether the model's probabilities are significantly wrong in these rows."""
    diagnosis: str | None = optional()
    """The same in words: "scores too low", "scores too high", "overconfident", "underconfident" or
    "only hard"."""


def diagnosed(
    segments: Sequence[Segment], observed: Observations, positive: int | None, options: Options
) -> list[Segment]:
    """One pass, or two with units."""
    if not segments:
        return []
    conditions = [segment.sql for segment in segments]
    unit_columns = observed.data.resolve_all(options.unit, "unit")
    units = find_units(observed.tables(unit_columns), unit_columns)
    columns = {
        name for text in conditions for name in sql.condition_columns(observed.data, text, "where")
    }

    def count(batch: Observed) -> tuple[Floats, Floats]:
        events, chances = events_and_chances(positive, batch.values)
        terms = np.array([np.ones(len(chances)), special.logit(chances)])
        residuals, spreads = terms * (events - chances), terms * np.sqrt(chances * (1 - chances))
        unit, size = (units.place(batch.table), units.size + 1) if units else (0 * events, 1)
        products, by_unit = [], []
        for condition in conditions:
            inside = sql.holds(batch.table, condition, "where")
            products.append([part[:, inside] @ part[:, inside].T for part in (spreads, residuals)])
            places = unit[inside].astype(np.int64)
            by_unit.append([np.bincount(places, term[inside], size) for term in residuals])
        return np.array(products), np.array(by_unit, np.float64)

    products, by_unit = observed.batches(sorted({*columns, *unit_columns})).sum(count)
    bar = -special.ndtri(options.alpha / (4 * len(segments) * _SELECTION))
    words = [_diagnosis(*sums, bar) for sums in zip(products, by_unit, strict=True)]
    return [
        WeakSpot(**vars(segment), miscalibrated=word != HARD, diagnosis=word)
        for segment, word in zip(segments, words, strict=True)
    ]


def diagnosis_cell(segment: Segment) -> dict[str, str]:
    words = segment.diagnosis if isinstance(segment, WeakSpot) else None
    return {"diagnosis": words} if words else {}


def diagnosis_summary(spots: Sequence[WeakSpot]) -> str:
    """A sentence to follow the headline, with its leading space."""
    wrong = [f"#{place}" for place, spot in enumerate(spots, 1) if spot.miscalibrated]
    if not wrong:
        these = "It is" if len(spots) == 1 else "All are"
        return f" {these} only hard: the probabilities fit the outcomes." if spots else ""
    hard = len(spots) - len(wrong)
    others = {0: "", 1: "; the other is only hard"}.get(hard, "; the others are only hard")
    return f" The probabilities are wrong in {', '.join(wrong)}{others}."


def _diagnosis(products: Floats, by_unit: Floats, bar: float) -> str:
    """`by_unit` has the residuals' two sums in each unit, and last in the rows without one.
    `products` has their covariance if the model is right, and as observed."""
    totals, of_units = by_unit.sum(axis=1), by_unit[:, :-1]
    covariances = [*products, of_units @ of_units.T]
    mean_logit = products[0][0, 1] / products[0][0, 0]
    level, slope = (
        contrast
        @ totals
        / np.sqrt(max(1e-9, *(contrast @ each @ contrast for each in covariances)))
        for contrast in np.array([[1, 0], [-mean_logit, 1]])
    )
    if max(abs(level), abs(slope)) < bar:
        return HARD
    if abs(level) >= abs(slope):
        return TOO_LOW if level > 0 else TOO_HIGH
    return "underconfident" if slope > 0 else "overconfident"
