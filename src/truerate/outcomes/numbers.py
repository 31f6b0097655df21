"""An argument that gives a number for each row: the one to average, an exposure, a forecast."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats
from truerate.data.per_row import finite_numbers, per_row
from truerate.data.source import Data
from truerate.data.table import Table, unnamed
from truerate.errors import InputError
from truerate.outcomes.observations import Observations, Observed, Scope


class NumberInput:
    def __init__(self, data: Data, given: Any, argument: str, role: str = "") -> None:
        """`given` is a column, a SQL expression, an array or a function. `role` is its noun."""
        self._per_row, self._argument = per_row(data, given, argument), argument
        self.words = given if isinstance(given, str) else "value"
        self.set_aside = dict.fromkeys(self._per_row.columns, f"defines the {role or argument}")
        """The columns that it is made from, each with the reason that it is not searched."""

    def read(self, table: Table) -> Floats:
        """NaN where it is missing. A duration is in seconds."""
        series = self._per_row.values(table)
        if series.dtype == pl.Duration:
            series = (unnamed(series).dt.total_microseconds() / 1e6).alias(series.name)
        return finite_numbers(table, series, self._argument)

    def refuse(self, table: Table, wrong: Bools, rule: str) -> None:
        """Raise for the first row that is `wrong`, naming it and its value."""
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f'{self._argument} "{self.words}" {rule}, but {table.row(row)} has'
                f" {self.read(table)[row]:g}; mend such rows, or leave them out with where"
            )


def observe_numbers(scope: Scope, inputs: Sequence[NumberInput]) -> Observations:
    set_aside = {name: why for given in inputs for name, why in given.set_aside.items()}

    def observe(table: Table) -> Observed:
        return Observed(table, np.array([given.read(table) for given in inputs]))

    return Observations(scope, scope.selected(set_aside), set_aside, observe)
