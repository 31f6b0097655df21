"""What an extractor must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from truerate.arrays import Floats, Ints
from truerate.features.feature import Feature
from truerate.features.readings import Values


@dataclass(frozen=True)
class Extracted:
    """The features that an extractor derives from one column."""

    features: list[Feature]
    codes: Callable[[Values], list[Ints]]
    """Given the column's values in a batch: for each feature, each row's code. A missing value
    has the code `feature.size`."""


class Extractor(Protocol):
    """Derives features from a column in two steps, so that the data may come in batches.

    `Values` are `Ordered` (one number a row) or `Distinct` (the distinct labels, and each row's
    position among them, so that work on text is done once for each distinct value).
    """

    def summarise(self, values: Values, weights: Floats | None) -> Any:
        """What `extract` needs to know of one batch, or None if the column is not of its kind.

        The batches' summaries are added by `batches.base.added`, so return something of bounded
        size that adds up: an array of counts, a dict of counts, or an object with `__add__`.
        `weights` are the cases that each row stands for, if the rows are totals.
        """

    def extract(self, column: str, base: Feature | None, summary: Any) -> Extracted | None:
        """The features, from the sum of the summaries; None if there is none worth a search.

        `base` is the feature of the column itself, or None if that was set aside (as an id, say).
        """
