"""The rows of a model as two questions need them: beside another model's, or with the score among
the searched columns."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from truerate.batches.base import Batches
from truerate.data.table import Table
from truerate.outcomes.observations import Observations, Observed


class SideBySide(Observations):
    """The rows that both have, with the numbers of the first and then those of the second."""

    def __init__(self, first: Observations, second: Observations) -> None:
        readers = first._observe, second._observe

        def observe(table: Table) -> Observed:
            left, right = (read(table) for read in readers)
            return replace(left, values=np.vstack([left.values, right.values]))

        set_aside = dict.fromkeys(second.set_aside, "defines the old model") | first.set_aside
        super().__init__(first._scope, first._scope.selected(set_aside), set_aside, observe)


class Searching(Observations):
    """The same rows, with some of the columns that define them no longer set aside."""

    def __init__(self, rows: Observations, columns: Collection[str]) -> None:
        vars(self).update(vars(rows))
        self._rows = rows
        self.set_aside = {name: why for name, why in rows.set_aside.items() if name not in columns}

    def batches(self, columns: Iterable[str] = ()) -> Batches[Observed]:
        return self._rows.batches([name for name in columns if name not in self._rows.set_aside])
