"""Spills objects to a temporary file. It has no name, so not even a kill can leave it behind."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from truerate.errors import InputError

_ALIGNMENT = 64
"""Arrays start at a multiple of this many bytes, the alignment that Arrow recommends."""


class Place(NamedTuple):
    """Where one object lies in the file, in bytes."""

    start: int
    spans: list[tuple[int, int]]
    """The (begin, end) offsets from `start` of the pickle, and then of each of its arrays."""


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
        """Appends the object to the file, and returns the place from which `get` loads it."""
        arrays: list[pickle.PickleBuffer] = []
        body = pickle.dumps(item, 5, buffer_callback=arrays.append)
        start, spans = self._padded(mmap.ALLOCATIONGRANULARITY), []
        for part in (memoryview(body), *(array.raw() for array in arrays)):
            at = self._padded(_ALIGNMENT) - start
            self.write(part)
            spans.append((at, at + len(part)))
        return Place(start, spans)

    def get(self, place: Place) -> Any:
        """Loads an object. Its arrays are memory-mapped, so only the parts in use are read."""
        size = place.spans[-1][1]
        mapped = mmap.mmap(self.file.fileno(), size, offset=place.start, access=mmap.ACCESS_COPY)
        body, *arrays = (memoryview(mapped)[low:high] for low, high in place.spans)
        return pickle.loads(body, buffers=arrays)

    def _padded(self, step: int) -> int:
        """Pads the file to a multiple of `step` bytes, and returns its new length."""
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
