"""What a measure tells a model of its rows: which of its sums are the outcome, and how effects
combine."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Batch
from truerate.stats.links import Link


class Outcomes(NamedTuple):
    """Of rows, or of cells of rows."""

    totals: Floats
    trials: Floats
    """With `totals`, what a model is fitted to. Counts that vary more than chance are weighted, and
    a number is capped."""
    plain_totals: Floats
    sizes: Floats
    """With `plain_totals`, what is reported: the value is their ratio, plus the response's
    offset."""
    rows: Floats
    extra: Floats
    """Of a number, the squares of `totals`. Of counts, the trials' variance by chance alone."""


@dataclass(frozen=True)
class Response:
    links: tuple[Link, ...]
    """The ways in which effects may combine; the first is the default."""
    sums: tuple[int, int, int, int, int, int]
    """The place among the measure's sums of each field of `Outcomes`."""
    is_count: bool = True
    """Whether effects are reported as ratios. Those on a number are differences."""
    trials_per_size: float = 1.0
    offset: float = 0.0

    def outcomes(self, batch: Batch) -> Outcomes:
        places = [place % len(batch.sums) for place in self.sums]
        amounts = {place: batch.amounts(place) for place in set(places)}
        return Outcomes(*(amounts[place] for place in places))

    def value(self, mean: Floats) -> Floats:
        """A model's mean on the scale of the measure's value."""
        return np.asarray(mean * self.trials_per_size + self.offset)
