"""Lists the file formats, and reads a file with the first one that recognises its content.

Parquet is not listed: it stores its types and is read by column, in `parquet.py`.
"""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from truerate.data.files import delimited, json_records, logs, workbooks
from truerate.data.files.reading import Content, Reading

Format = Callable[[Content, Reading], Iterable[pl.DataFrame] | None]
"""Returns None for a file of another format, or else the rows as a lazy series of frames.

Their columns may be text: types are inferred afterwards, in the same way for every format.
"""


def _read_blank(content: Content, reading: Reading) -> Iterable[pl.DataFrame] | None:
    """A file of nothing but white space has no rows."""
    return None if content.start else ()


FORMATS: tuple[Format, ...] = (
    # Binary formats come first, because the others decode the file as text.
    workbooks.read,
    _read_blank,
    json_records.read,
    logs.read,
)
"""Tried in order. A file that none of them recognises is read as delimited text."""


def read_frames(reading: Reading) -> Iterator[pl.DataFrame]:
    """Yields the file's rows in chunks, and fills in `reading` on the way."""
    with reading.file.opened() as stream:
        yield from _frames(Content(stream, reading), reading)


def read_header(reading: Reading) -> list[str] | None:
    """The header's cells, if the format can tell them without reading the rows."""
    with reading.file.opened() as stream:
        _frames(Content(stream, reading), reading)
    return reading.header


def _frames(content: Content, reading: Reading) -> Iterable[pl.DataFrame]:
    for read in FORMATS:
        if (frames := read(content, reading)) is not None:
            return frames
    return delimited.read(content, reading)
