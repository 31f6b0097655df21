"""Who supplies the batches. Everything above this asks for counts and never sees a row."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from truerate.counting.batch import Batch
from truerate.threads import spread

T = TypeVar("T")


class Request(Protocol):
    def count(self, batch: Batch) -> Any:
        """An answer for one batch; those of several batches add up with `+`."""


class Source(Protocol):
    def count(self, requests: Sequence[Request]) -> list[Any]:
        """Answer all the requests in one pass over the data."""


@dataclass(frozen=True)
class InMemory:
    batches: Sequence[Batch]

    def count(self, requests: Sequence[Request]) -> list[Any]:
        first, *others = self.batches

        def answer(request: Request) -> Any:
            return sum((request.count(batch) for batch in others), start=request.count(first))

        # A large request spreads its own work. Many small ones gain only if each has many rows.
        return spread(answer, requests, first.size if len(requests) > 4 else 0)


Inquiry = Generator[Sequence[Request], list[Any], T]
"""Work that yields requests, is sent their answers, and in the end returns a result."""


def in_step(source: Source, inquiries: Sequence[Inquiry[T]]) -> list[T]:
    """Run inquiries side by side, so that passes over the data do not grow with their number."""
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(inquiries)))
    while answers:
        asked = {}
        for index, answer in answers.items():
            try:
                asked[index] = inquiries[index].send(answer)
            except StopIteration as finished:
                results[index] = finished.value
        requests = [request for own in asked.values() for request in own]
        counted = iter(source.count(requests) if requests else [])
        answers = {index: [next(counted) for _ in own] for index, own in asked.items()}
    return [results[index] for index in range(len(inquiries))]
