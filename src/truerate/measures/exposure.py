"""Failures per unit of exposure: flaws per metre, claims per year."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.data.table import Table
from truerate.errors import check_positive
from truerate.measures.base import Aims, Measure
from truerate.measures.estimate import Estimate, Totals
from truerate.measures.overdispersion import Counts
from truerate.measures.ratio import Ratio, RatioWording
from truerate.outcomes.failures import observe_counts
from truerate.outcomes.numbers import NumberInput
from truerate.outcomes.observations import Observations, Scope
from truerate.report.view import counted, number


@dataclass(frozen=True)
class ExposureWording(RatioWording):
    """The `subject` is the exposure as the user named it."""

    def summary(self, totals: Totals, overall: Any) -> str:
        return (
            f"{counted(totals.failures or 0, 'failure')} in {counted(totals.rows, 'row')}, whose"
            f" {self.subject} adds up to {number(totals.exposure)}: {number(overall)} per unit"
        )

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        return {"exposure": number(estimate.exposure)} | super().value_cells(estimate)


class Exposure(Ratio):
    """A row's numbers are its failures and its exposure. It is expected to have its exposure × the
    overall rate, or × the baseline, or × a third number: its own fitted rate."""

    name, size_is_exposure = "exposure", True
    requires, accepts = ("failure", "exposure"), ("baseline", "adjust_for")

    def __init__(self, rate: float, aims: Aims, exposure: str) -> None:
        super().__init__(aims, fitted=aims.baseline is None, rows_are_counts=True)
        self._rate, self.wording = rate, ExposureWording(subject=exposure, has_drivers=True)

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["Exposure", Observations]:
        if aims.baseline is not None:
            check_positive("baseline", aims.baseline)
        exposure = NumberInput(scope.data, inputs["exposure"], "exposure")

        def exposures(table: Table, failures: Floats) -> Floats:
            """A row with neither exposure nor failures is left out."""
            amounts = exposure.read(table)
            exposure.refuse(table, amounts < 0, "cannot be negative")
            exposure.refuse(table, (amounts == 0) & (failures > 0), "cannot be 0 beside failures")
            return np.where(amounts > 0, amounts, np.nan)

        observed = observe_counts(scope, inputs["failure"], exposure.set_aside, exposures)
        failures, total = observed.census.totals
        # The last digits of the total depend on the order of the rows.
        rate = aims.baseline or float(f"{failures / total:.12g}")
        return cls(rate, aims, exposure.words), observed

    @classmethod
    def fitted_to(cls, plain: Measure, observed: Observations) -> "Exposure":
        measure = cls(plain.overall, plain.aims, plain.wording.subject)
        measure.wording = replace(measure.wording, has_drivers=False)
        return measure

    def counts(self, values: Floats) -> Counts:
        rate = values[2] if len(values) > 2 else self._rate
        return Counts(values[0], values[1] * rate, math.inf)

    def sizes(self, values: Floats) -> tuple[Floats, Floats]:
        return values[1], np.ones(values.shape[1])
