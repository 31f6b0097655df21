"""The rows that have the same level in every term, added up. A model is fitted on these cells."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches, Held
from truerate.counting.batch import Batch
from truerate.counting.source import Source
from truerate.data.distinct import numbered
from truerate.effects.terms import Term
from truerate.measures.response import Outcomes, Response

MAX_HELD = 1_000_000
"""With more cells, they stay in their batches, and each step of a fit is a pass over those."""


@dataclass(frozen=True)
class Cells:
    levels: dict[Hashable, Ints]
    """By the terms' keys."""
    outcomes: Outcomes

    @classmethod
    def of(cls, levels: dict[Hashable, Ints], outcomes: Iterable[Floats]) -> "Cells":
        amounts = list(outcomes)
        pattern = np.zeros(len(amounts[0]), np.uint64)
        for level in levels.values():
            # It may wrap round, and is then a hash.
            pattern *= np.uint64(int(level.max()) + 1 | 1)
            pattern += level
        found = numbered(pl.DataFrame({"pattern": pattern}))
        position, size = found.position.astype(np.intp), found.values.height
        example = np.empty(size, np.intp)
        example[position] = np.arange(len(position))
        sums = {
            id(part): np.bincount(position, part, size)
            for part in {id(a): a for a in amounts}.values()
        }
        return cls(
            {key: level[example] for key, level in levels.items()},
            Outcomes(*(sums[id(part)].astype(np.float64, copy=False) for part in amounts)),
        )

    def __len__(self) -> int:
        return len(self.outcomes.rows)

    def __add__(self, other: "Cells") -> "Cells":
        levels = {key: np.r_[level, other.levels[key]] for key, level in self.levels.items()}
        return Cells.of(
            levels, map(np.concatenate, zip(self.outcomes, other.outcomes, strict=True))
        )

    def only(self, terms: Iterable[Term]) -> "Cells":
        """Added up over the levels of all other terms."""
        return Cells.of({term.key: self.levels[term.key] for term in terms}, self.outcomes)


def count_cells(source: Source, response: Response, terms: Iterable[Term]) -> Batches[Cells]:
    """One pass."""
    job = partial(_cells, response, list({term.key: term for term in terms}.values()))
    cells = source.batches.sum(job, enough=lambda so_far: len(so_far) > MAX_HELD)
    held = source.batches.whole or len(cells) <= MAX_HELD
    return Held([cells]) if held else source.batches.map(job).kept()


def _cells(response: Response, terms: list[Term], batch: Batch) -> Cells:
    return Cells.of({term.key: term.levels(batch) for term in terms}, response.outcomes(batch))
