"""Answers requests for counts in passes over the data. The search sees counts, and never a row."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from truerate.batches.base import Batches
from truerate.counting.batch import Batch
from truerate.threads import spread

T = TypeVar("T")


class Request(Protocol):
    def count(self, batch: Batch) -> Any:
        """An answer for one batch; those of several batches add up with `+`."""


@dataclass(frozen=True)
class Source:
    """The coded data, as batches of rows that may be in memory, in files or on a cluster."""

    batches: Batches[Batch]

    def count(self, requests: Sequence[Request]) -> list[Any]:
        """Answer all the requests in one pass over the data."""

        def answers(batch: Batch) -> tuple[Any, ...]:
            # A large request spreads its own work. Many small ones gain only if each has many rows.
            steps = batch.size if len(requests) > 4 else 0
            return tuple(spread(lambda request: request.count(batch), requests, steps))

        return list(self.batches.sum(answers)) if requests else []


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
        requests = [request for pending in asked.values() for request in pending]
        counted = iter(source.count(requests) if requests else [])
        answers = {index: [next(counted) for _ in pending] for index, pending in asked.items()}
    return [results[index] for index in range(len(inquiries))]
