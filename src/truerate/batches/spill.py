"""Objects put aside in a temporary file. It has no name, so not even a kill can leave it behind."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from truerate.errors import InputError

_ALIGNMENT = 64


class Place(NamedTuple):
    start: int
    spans: list[tuple[int, int]]
    """From `start`: the pickle, and then each of its arrays."""


class Spill:
    def __init__(self) -> None:
        with _writing():
            self.file: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.close = weakref.finalize(self, self.file.close)

    def write(self, data: bytes | memoryview) -> None:
        with _writing():
            rest = memoryview(data)
            while rest:
                rest = rest[self.file.write(rest) :]

    def put(self, item: Any) -> Place:
        arrays: list[pickle.PickleBuffer] = []
        body = pickle.dumps(item, 5, buffer_callback=arrays.append)
        start, spans = self._padded(mmap.ALLOCATIONGRANULARITY), []
        for part in (memoryview(body), *(own.raw() for own in arrays)):
            at = self._padded(_ALIGNMENT) - start
            self.write(part)
            spans.append((at, at + len(part)))
        return Place(start, spans)

    def get(self, place: Place) -> Any:
        """Its arrays are mapped, so that only the parts of them that are used are read."""
        size = place.spans[-1][1]
        mapped = mmap.mmap(self.file.fileno(), size, offset=place.start, access=mmap.ACCESS_COPY)
        body, *arrays = (memoryview(mapped)[low:high] for low, high in place.spans)
        return pickle.loads(body, buffers=arrays)

    def _padded(self, step: int) -> int:
        self.write(bytes(-self.file.tell() % step))
        return self.file.tell()


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write a temporary file ({error.strerror}); set TMPDIR to a folder with room"
        ) from error
