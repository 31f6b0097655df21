"""Defines `Data`, the interface to a user's table wherever it is, and the size of a batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import polars as pl

from truerate.batches.base import Batches, Held, Streamed
from truerate.data.table import Named, Table
from truerate.errors import InputError
from truerate.progress import reading

BATCH_ROWS, BATCH_BYTES = 1 << 20, 192 << 20
"""A batch ends at whichever limit it reaches first. They bound the memory of a pass."""
MAX_COLUMNS = 5000
"""A wider table is refused, which bounds the work that is done for each column."""


class Data(Named, ABC):
    """A table with named columns, whose rows are read in batches."""

    paths: tuple[str, ...] = ()
    """The files that it is read from, if any."""

    def select(self, columns: Iterable[str]) -> "Data":
        """The same data, ready for passes over some of these columns."""
        return self

    @abstractmethod
    def batches(self, columns: Iterable[str]) -> Batches[Table]:
        """The rows in batches that hold at least these columns, each with one type throughout."""

    def held(self) -> Table:
        """All the rows in memory."""
        names = self.names
        frames = self.batches(names).sum(lambda table: [pl.DataFrame([*map(table.column, names)])])
        return Table.of(pl.concat(frames))


class InMemory(Data):
    """A table that is held in memory as a single batch."""

    def __init__(self, table: Table) -> None:
        self.names, self.table = table.names, table

    def batches(self, columns: Iterable[str]) -> Batches[Table]:
        return Held([self.table])

    def held(self) -> Table:
        return self.table


class Stream(Data):
    """Data that this process reads again for each pass."""

    @abstractmethod
    def _frames(self, columns: list[str]) -> Iterable[pl.DataFrame]:
        """Reads these columns in pieces no larger than a batch."""

    def select(self, columns: Iterable[str]) -> Data:
        """Loads the columns into memory if they fit in one batch, or else returns the stream."""
        names = in_order(self, columns)
        pieces = iter(self._frames(names))
        if (first := next(rebatched(pieces), None)) is None:
            raise InputError("there are no rows to read")
        if any(piece.height for piece in pieces):
            return self
        return InMemory(Table.of(first))

    def batches(self, columns: Iterable[str]) -> Batches[Table]:
        names = in_order(self, columns)

        def tables() -> Iterator[Table]:
            rows = 0

            def table(frame: pl.DataFrame) -> Table:
                nonlocal rows
                reading(rows := rows + frame.height)
                return Table.of(frame, rows - frame.height)

            # A loop's variable would hold on to each batch while the next is read.
            return map(table, rebatched(self._frames(names)))

        return Streamed(tables)


def in_order(data: Named, columns: Iterable[str]) -> list[str]:
    """The columns in the table's order, each once; its first if none is asked for, to keep the
    rows.
    """
    wanted = set(columns) or data.names[:1]
    return [name for name in data.names if name in wanted]


def piece_rows(columns: int) -> int:
    """How many rows to ask a reader for at a time."""
    return max(min(BATCH_ROWS // 8, BATCH_BYTES // 64 // columns), 1)


def fills_a_batch(rows: int, size: float) -> bool:
    return rows >= BATCH_ROWS or size >= BATCH_BYTES


def frame_size(frame: pl.DataFrame) -> float:
    """The frame's size in bytes: polars' estimate, and the 16 bytes that point to each text."""
    return frame.estimated_size() + 16 * frame.height * frame.dtypes.count(pl.String())


def rebatched(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small pieces joined into batches, none of them empty."""
    pieces, rows, size = [], 0, 0.0
    for frame in frames:
        pieces.append(frame)
        rows, size = rows + frame.height, size + frame_size(frame)
        if fills_a_batch(rows, size):
            yield pl.concat(pieces)
            pieces, rows, size = [], 0, 0.0
    if rows:
        yield pl.concat(pieces)


def check_width(columns: int, what: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")


def changed_meanwhile() -> InputError:
    return InputError(
        "the data changed between two passes over it; if it is a query that samples or a file that"
        " is being written, save it first"
    )
