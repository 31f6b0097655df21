"""The sums of every single condition that the search offers, among some rows."""

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.tables import Tables
from truerate.search.context import SearchContext

_MOST_CONDITIONS = 2000
"""A feature that offers more is left out."""


class Singles:
    def __init__(self, context: SearchContext) -> None:
        if not context.penalties.features:
            self._places = []
            return
        self._plan = context.candidates.coarse
        self._axes = {
            table: axis
            for table, axis in enumerate(self._plan.axes)
            if len(axis.low) <= _MOST_CONDITIONS
        }
        self._places = [
            (table, option) for table, axis in self._axes.items() for option in range(len(axis.low))
        ]

    def __len__(self) -> int:
        return len(self._places)

    def rule(self, index: int) -> Rule:
        table, option = self._places[index]
        return self._plan.rule(table, [0, 0, option])

    def sums(self, context: SearchContext, rows: Rows) -> Floats:
        """A column for each condition. One pass."""
        if not self._places:
            return np.zeros((len(context.pool), 0))
        layout = self._plan.layout
        (tables,) = context.source.count([Tables(layout, rows, len(context.pool))])
        columns = [np.zeros((len(tables), 0))]
        for table, axis in self._axes.items():
            cells = tables[:, layout.starts[table] : layout.starts[table + 1]]
            before = np.pad(np.cumsum(cells, axis=1), ((0, 0), (1, 0)))
            columns.append(before[:, axis.high] - before[:, axis.low])
        return np.column_stack(columns)
