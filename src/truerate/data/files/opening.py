"""Opens a file, a gzip file or a pipe any number of times, and decodes its bytes to text."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from truerate.batches.spill import Spill
from truerate.errors import InputError, first_line
from truerate.inputs import remember

BLOCK = 1 << 22
"""The bytes that are read and decoded at a time."""
_MAGIC_BYTES = 16
"""How many of a file's first bytes are kept, by which binary formats are recognised."""


class File:
    def __init__(self, name: str, partition: dict[str, str]) -> None:
        """`partition` holds columns that have one value in the whole file."""
        remember(name)
        self.name, self.partition, self._copy = name, partition, None
        if name == "-" or (os.path.exists(name) and not os.path.isfile(name)):
            # A pipe can be read only once.
            self._copy = Spill()
            with self.blamed(), ExitStack() as stack:
                pipe = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
                while block := pipe.read(BLOCK):
                    self._copy.write(block)
        with self.opened() as stream:
            self.magic = stream.read(_MAGIC_BYTES)
            self.is_plain = self._copy is None and not isinstance(stream, gzip.GzipFile)
            self.size = os.fstat(stream.fileno()).st_size
            if not self.size and name.lower().endswith((".gz", ".xlsx")):
                raise InputError("it is empty, and may have been cut short")
        self.is_parquet = self.magic.startswith(b"PAR1") or name.lower().endswith(".parquet")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns an error in the block into an InputError that names this file."""
        try:
            yield
        except (InputError, OSError, EOFError, zlib.error) as error:
            raise InputError(f'cannot read "{self.name}": {first_line(error)}') from error

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes. An error while they are open names this file."""
        place = self.name if self._copy is None else self._copy.file.fileno()
        with self.blamed(), open(place, "rb", closefd=self._copy is None) as stream:
            stream.seek(0)
            zipped: Any = (
                gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else None
            )
            yield zipped or stream


def text_blocks(stream: IO[bytes]) -> Iterator[str]:
    """Yields the decoded text in blocks, with every kind of line end as \\n."""
    import chardet

    encoding, decoder, held = None, codecs.getincrementaldecoder("ascii")(), ""
    while block := stream.read(BLOCK) + stream.readline(io.DEFAULT_BUFFER_SIZE):
        # Plain ASCII is the same in most encodings, so the question stays open while it lasts.
        if encoding is None or (encoding == "ascii" and not block.isascii()):
            era = chardet.EncodingEra.MODERN_WEB
            found = chardet.detect(block, encoding_era=era, max_bytes=len(block) + 1)
            decoder = codecs.getincrementaldecoder(encoding := found["encoding"] or "utf-8")()
            is_text = found["encoding"] is not None
        try:
            text = held + decoder.decode(block)
        except UnicodeDecodeError as error:
            raise InputError(
                f"it begins as {encoding} text, but goes on in another encoding"
                if is_text
                else "it is not text, Parquet or a workbook"
            ) from error
        # The \n of a \r\n may be in the next block.
        body = text.rstrip("\r").removeprefix("\ufeff")
        held = "\r" if text.endswith("\r") else ""
        yield re.sub(r"\r+\n?", "\n", body) if "\r" in body else body
    if decoder.getstate()[0]:
        raise InputError("it ends in the middle of a letter, and may have been cut short")
    yield "\n" if held else ""
