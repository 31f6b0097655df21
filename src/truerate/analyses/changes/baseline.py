"""What each row would be expected to give, going by like rows in some periods."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Batch, Rows
from truerate.counting.source import Source
from truerate.data.distinct import Distinct, Keyed, numbered
from truerate.effects.model import Model, flat_model
from truerate.effects.selection import ForwardSelection
from truerate.search.context import SearchContext

_TERMS, _MOST_CELLS = 6, 200_000
_PRIOR_FAILURES = 1.0
"""A cell's own rate and the model's count alike where the model expects this many failures of
it."""


@dataclass(frozen=True)
class Baseline:
    """The drivers of the periods and, where rows that agree in every column come again and again,
    each such cell's own rate, smoothed toward theirs. A value that is new gets that of the
    drivers."""

    model: Model
    variance: float
    features: int
    cells: pl.DataFrame | None = None
    factors: Floats | None = None

    @classmethod
    def of(cls, context: SearchContext, rows: Rows, depth: int) -> "Baseline":
        """Combinations of up to `depth` features are scanned for drivers."""
        whole, context = context, within(context, rows)
        response = context.measure.response()
        failures, trials = context.pool[list(response.sums[:2])]
        if response.is_count and failures in (0, trials):
            # With no failure, or nothing else, like rows cannot be told: all expect the same.
            failures, trials = whole.pool[list(response.sums[:2])]
            return cls(flat_model(response.links[0], failures / trials), 1.0, 0)
        selection = ForwardSelection(
            context, round(context.pool[-1]), _TERMS, scanned=depth, thorough=False
        )
        features = len(selection.features)
        baseline = cls(selection.run(), selection.variance, features)
        if not response.is_count or depth == 1:
            return baseline

        def by_cell(batch: Batch) -> Keyed:
            outcomes = response.outcomes(batch)
            return Keyed.of(
                _cells(batch, features),
                [outcomes.totals, outcomes.trials * baseline.model.means(batch), None],
            )

        def is_sparse(found: Keyed | None) -> bool:
            return found is None or found.keys.height > _MOST_CELLS

        found = context.source.batches.total(by_cell, enough=is_sparse)
        if (
            found is None
            or is_sparse(found)
            or (
                found.keys.height > found.sums[2].sum() / 2
                and context.pool[-1] < 5 * found.sums[2].sum()
            )
        ):
            return baseline
        observed, expected, _ = found.sums
        return replace(
            baseline,
            cells=found.keys,
            factors=np.r_[(observed + _PRIOR_FAILURES) / (expected + _PRIOR_FAILURES), 1.0],
        )

    def means(self, batch: Batch) -> Floats:
        means = self.model.means(batch)
        if self.cells is None or self.factors is None:
            return means
        return np.asarray(
            (means * self.factors[_cells(batch, self.features).among(self.cells)]).clip(
                None, 1 - 1e-9
            )
        )


def within(context: SearchContext, rows: Rows) -> SearchContext:
    """The same search on these rows alone."""
    if rows == Rows():
        return context
    source = Source(context.source.batches.map(lambda batch: batch.take(rows)))
    return replace(context, source=source, pool=source.count([context.all_sums(Rows())])[0])


def _cells(batch: Batch, features: int) -> Distinct:
    hashes: Ints = np.zeros(batch.size, np.uint64)
    for feature in batch.features[:features]:
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += batch.codes[feature]
    return numbered(pl.DataFrame({"cell": hashes}))
