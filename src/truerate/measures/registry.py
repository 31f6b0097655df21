"""The measures that `find_segments` and `group_rates` offer, and the choice among them."""

from collections.abc import Callable, Mapping
from typing import Any

from truerate.errors import InputError, listing
from truerate.measures import expected, exposure, mean, mix, rate
from truerate.measures.base import Measure, OutcomeMeasure
from truerate.outcomes.observations import Observations

MEASURES: tuple[type[OutcomeMeasure], ...] = (
    rate.Rate,
    exposure.Exposure,
    expected.ExpectedFailures,
    mean.Mean,
    expected.ExpectedMean,
    mix.Mix,
)

_FITTED: dict[type[Measure], Callable[[Measure, Observations], OutcomeMeasure]] = {
    rate.Rate: expected.ExpectedFailures.fitted_to,
    exposure.Exposure: exposure.Exposure.fitted_to,
    mean.Mean: expected.ExpectedMean.fitted_to,
}


def against_fitted(measure: Measure, observed: Observations) -> OutcomeMeasure:
    """For a measure that accepts `adjust_for`: its twin for rows whose last number is a fitted
    expectation."""
    return _FITTED[type(measure)](measure, observed)


def choose_measure(arguments: Mapping[str, Any]) -> type[OutcomeMeasure]:
    """The measure that takes exactly the arguments that are not None.

    `arguments` has all that the caller offers, so that a message suggests no other.
    """
    given = [name for name, value in arguments.items() if value is not None]
    offered = [measure for measure in MEASURES if measure.requires[0] in arguments]
    outcomes = list(dict.fromkeys(measure.requires[0] for measure in offered))
    named = [name for name in outcomes if name in given]
    if len(named) > 1:
        raise InputError(f"give only one of {listing(outcomes)}; got {listing(named)}")
    if not named:
        raise InputError(
            f"{outcomes[0]} is missing; name a yes/no column or give a SQL condition, or use"
            f" {' or '.join(outcomes[1:])}"
        )

    def unfit(measure: type[OutcomeMeasure]) -> list[str]:
        return [name for name in given if name not in (*measure.requires, *measure.accepts)]

    possible = [measure for measure in MEASURES if set(measure.requires) <= set(given)]
    closest = min(possible, key=lambda measure: (len(unfit(measure)), -len(measure.requires)))
    if unfit(closest):
        raise InputError(f"{listing(unfit(closest))} does not go with {closest.requires[-1]}")
    if clash := "adjust_for" in given and next(
        (n for n in ("baseline", "labelled") if n in given), None
    ):
        raise InputError(f"{clash} does not go with adjust_for")
    return closest
