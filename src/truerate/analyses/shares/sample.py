"""Defines `Sample`, a batch of classified rows as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from truerate.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Sample:
    """One batch of rows. Groups and classes are numbered from 0."""

    group: Ints
    predicted: Ints
    truth: Ints | None
    """−1 where it is not known."""
    scores: Floats | None
    """Shape (score columns, rows)."""
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.predicted)

    @property
    def true(self) -> Ints:
        assert self.truth is not None
        return self.truth

    @property
    def scored(self) -> Floats:
        assert self.scores is not None
        return self.scores

    def only(self, keep: Bools) -> "Sample":
        """The rows for which `keep` is true."""
        if keep.all():
            return self
        fields = vars(self).items()
        return replace(
            self, **{name: array[..., keep] for name, array in fields if array is not None}
        )

    def __add__(self, other: "Sample") -> "Sample":
        fields = (name for name, array in vars(self).items() if array is not None)
        return replace(
            self, **{n: np.concatenate([vars(self)[n], vars(other)[n]], -1) for n in fields}
        )
