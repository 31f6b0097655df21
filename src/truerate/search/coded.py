"""The analysed rows as codes, made in one pass and kept for all the passes of a search."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truerate.arrays import Ints
from truerate.batches.base import Batches
from truerate.counting.batch import Batch, Rows
from truerate.counting.overlaps import Totals
from truerate.counting.source import Source
from truerate.data.source import changed_meanwhile
from truerate.data.table import Table
from truerate.features.coding import Coding
from truerate.features.feature import Feature
from truerate.features.grouping import Grouping
from truerate.measures.base import Measure
from truerate.outcomes.observations import Observed
from truerate.search.restating import Watched


@dataclass(frozen=True)
class Coded:
    features: list[Feature]
    source: Source
    units: int

    @classmethod
    def of(
        cls,
        rows: Batches[Observed],
        coding: Coding,
        measure: Measure,
        units: Grouping | None = None,
        watched: Sequence[Watched] = (),
        hidden: Callable[[Table], Ints] | None = None,
    ) -> "Coded":
        """`hidden` gives further codes, after the features', that select rows but are not
        searched."""

        def code(batch: Observed) -> Batch:
            keys = {"cell": measure.cell(batch.values)} if measure.cells else {}
            keys |= {"unit": units.place(batch.table)} if units else {}
            keys |= {label.reason: label.label(batch.values) for label in watched}
            return Batch(
                [*coding.codes(batch.table), *([hidden(batch.table)] if hidden else [])],
                measure.adds(batch.values),
                keys,
            )

        source = Source(rows.map(code).kept())
        (totals,) = source.count([Totals(Rows(), len(measure.totals))])
        if totals[-1] != measure.totals[-1] or not np.isclose(totals[0], measure.totals[0], 1e-9):
            raise changed_meanwhile()
        return cls(coding.features, source, units.size if units else 0)

    def outside(self, columns: Collection[str]) -> list[int]:
        """The features of all the other columns."""
        return [at for at, feature in enumerate(self.features) if feature.column not in columns]

    def without(self, columns: Collection[str]) -> "Coded":
        return self.only(self.outside(columns))

    def only(self, kept: Sequence[int]) -> "Coded":
        """These features, numbered anew, and any hidden codes."""
        count = len(self.features)
        batches = self.source.batches.map(
            lambda batch: batch.only([*kept, *range(count, len(batch.features))])
        )
        return replace(self, features=[self.features[at] for at in kept], source=Source(batches))
