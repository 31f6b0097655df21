"""Map-reduce over batches: runs a job on each batch of rows, and adds up the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from truerate.batches.scope import on_release
from truerate.batches.spill import Spill
from truerate.errors import InputError

T = TypeVar("T", covariant=True)
U = TypeVar("U")

Enough = Callable[[Any], bool] | None
"""Says from the sum so far whether a pass may stop early."""


class Batches(ABC, Generic[T]):
    """A sequence of batches that can be passed over many times.

    Steps and jobs may run in other processes, so they must not refer to a `Batches`.
    """

    @property
    def whole(self) -> bool:
        """Whether this is a single batch in memory, so that a job sees every row."""
        return False

    @abstractmethod
    def map(self, step: Callable[[T], U | None]) -> "Batches[U]":
        """Applies `step` to each batch, and drops those for which it returns None."""

    @abstractmethod
    def total(self, job: Callable[[T], U], enough: Enough = None) -> U | None:
        """As `sum`, but None if there is no batch."""

    @abstractmethod
    def kept(self) -> "Batches[T]":
        """The same batches, cached for many passes until the enclosing `releasing` block ends."""

    def sum(self, job: Callable[[T], U], enough: Enough = None) -> U:
        """One pass: the jobs' results, `added` in order. It may stop once the sum is `enough`."""
        if (total := self.total(job, enough)) is None:
            raise InputError("the table has no rows; pass one with a header and at least one row")
        return total


def added(one: Any, other: Any) -> Any:
    """Tuples add by place and dicts by key, sets unite, and None is nothing.

    >>> added((1, {"a": [1]}, {2}), (2, {"a": [0], "b": [5]}, None))
    (3, {'a': [1, 0], 'b': [5]}, {2})
    """
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, tuple):
        parts = map(added, one, other)
        return one._make(parts) if hasattr(one, "_make") else tuple(parts)
    if isinstance(one, dict):
        return {key: added(one.get(key), other.get(key)) for key in one | other}
    return one | other if isinstance(one, set | frozenset) else one + other


def summed(results: Iterable[U | None], enough: Enough = None) -> U | None:
    total = None
    for result in results:
        total = added(total, result)
        if enough and total is not None and enough(total):
            break
    return total


def stepped(step: Callable[[T], U | None], items: Iterable[T]) -> Iterator[U]:
    return filter(lambda result: result is not None, map(step, items))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Held(Batches[T]):
    """Batches in memory. A step is applied immediately, and only once."""

    items: Sequence[T]

    @property
    def whole(self) -> bool:
        return len(self.items) == 1

    def map(self, step: Callable[[T], U | None]) -> "Held[U]":
        return Held(list(stepped(step, self.items)))

    def total(self, job: Callable[[T], U], enough: Enough = None) -> U | None:
        return summed(map(job, self.items), enough)

    def kept(self) -> "Held[T]":
        return self


@dataclass(frozen=True)
class Streamed(Batches[T]):
    """Batches that are made again for each pass, one at a time."""

    items: Callable[[], Iterator[T]]

    def map(self, step: Callable[[T], U | None]) -> "Streamed[U]":
        return Streamed(lambda: stepped(step, self.items()))

    def total(self, job: Callable[[T], U], enough: Enough = None) -> U | None:
        return summed(map(job, self.items()), enough)

    def kept(self) -> "Streamed[T]":
        spill = Spill()
        on_release(spill.close)
        places = list(map(spill.put, self.items()))
        return Streamed(lambda: map(spill.get, places))


@dataclass(frozen=True)
class Joined(Batches[T]):
    """The batches of several sources in turn, which may be of different kinds."""

    parts: Sequence[Batches[T]]

    def map(self, step: Callable[[T], U | None]) -> "Joined[U]":
        return Joined([part.map(step) for part in self.parts])

    def total(self, job: Callable[[T], U], enough: Enough = None) -> U | None:
        return summed((part.total(job, enough) for part in self.parts), enough)

    def kept(self) -> "Joined[T]":
        return Joined([part.kept() for part in self.parts])
