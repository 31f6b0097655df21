"""Opens a file, a compressed file or a pipe any number of times, and decodes its bytes."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, Any

from truerate.batches.spill import Spill
from truerate.data.files.lines import Skips
from truerate.errors import InputError, first_line
from truerate.inputs import remember

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK = 1 << 22
"""The bytes that are read and decoded at a time."""
_MAGIC_BYTES = 16
"""How many of a file's first bytes are kept, by which binary formats are recognised."""
_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
"""By the pattern of a file's first bytes."""
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "iso8859-2", "koi8-r", "koi8-u"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("big5hkscs", "euc_jis_2004", "gb18030", "iso2022_jp_2"),
)
"""Those that are recognised. Each one more makes more files ambiguous."""
_TELLING_LINES = 40
"""The encoding is judged by this many lines that are not ASCII."""
_MOST_UNREADABLE = 10
"""More bytes than this outside the encoding are taken for a second encoding, not for damage."""
_EQUAL_FIT = {"Windows-1252": 0.35, "other": 0.95}
"""The share of the best encoding's confidence at which another fits as well. Short Western text
often comes second, and is the commonest."""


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
            self.is_plain = self._copy is None and isinstance(stream, io.BufferedReader)
            self.size = os.stat(self._place()).st_size
            if not self.size and name.lower().endswith(
                (".gz", ".bz2", ".xz", ".zst", ".zip", ".xlsx")
            ):
                raise InputError("it is empty, and may have been cut short")
        self.is_parquet = self.magic.startswith(b"PAR1") or name.lower().endswith(".parquet")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns an error in the block into an InputError that names this file."""
        try:
            yield
        except (InputError, *_DAMAGE) as error:
            raise InputError(f'cannot read "{self.name}": {first_line(error)}') from error

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes. An error while they are open names this file."""
        with self.blamed(), open(self._place(), "rb", closefd=self._copy is None) as stream:
            stream.seek(0)
            yield _decompressed(stream)

    def _place(self) -> str | int:
        return self.name if self._copy is None else self._copy.file.fileno()


def _decompressed(stream: io.BufferedReader) -> Any:
    magic = stream.peek(_MAGIC_BYTES)
    for pattern, decompressor in _DECOMPRESSORS.items():
        if re.match(pattern, magic):
            return decompressor(stream)
    if not magic.startswith(b"PK\x03\x04"):
        return stream
    archive = zipfile.ZipFile(stream)
    names = [
        name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$|\.DS_Store$", name)
    ]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        stream.seek(0)
        return stream
    if len(names) != 1:
        raise InputError(f"it is a zip archive of {len(names)} files; unpack it first")
    try:
        return archive.open(names[0])
    except RuntimeError as error:
        raise InputError("it has a password or an unknown compression; unpack it first") from error


def text_blocks(stream: IO[bytes], encoding: str | None, skips: Skips) -> Iterator[str]:
    """Yields the decoded text in blocks, with every kind of line end as \\n."""
    fitting, held, unreadable = [encoding or "ascii"], "", 0
    decoder = codecs.getincrementaldecoder(fitting[0])("replace")
    is_first = True
    while block := stream.read(BLOCK) + stream.readline(io.DEFAULT_BUFFER_SIZE):
        # Plain ASCII is the same in most encodings, so the question stays open while it lasts.
        if not encoding and fitting[0] == "ascii" and (is_first or not block.isascii()):
            fitting = _fitting_encodings(block)
            decoder = codecs.getincrementaldecoder(fitting[0])("replace")
        try:
            text, is_first = decoder.decode(block), False
        except UnicodeError as error:
            raise InputError(f"it is not {fitting[0]} text ({error}); see --encoding") from error
        _check_rivals(block, fitting)
        if "\ufffd" in text:
            unreadable += block.decode(fitting[0], "replace").count("\ufffd")
            unreadable -= block.decode(fitting[0], "ignore").count("\ufffd")
        if unreadable > _MOST_UNREADABLE and not encoding:
            raise InputError(
                f"it begins as {fitting[0]} text, but goes on in another encoding; say --encoding"
            )
        # The \n of a \r\n may be in the next block.
        body = (held + text).rstrip("\r").removeprefix("\ufeff")
        held = "\r" if text.endswith("\r") else ""
        yield re.sub(r"\r+\n?", "\n", body) if "\r" in body else body
    if decoder.getstate()[0]:
        raise InputError("it ends in the middle of a letter, and may have been cut short")
    if unreadable:
        skips.said.append(f"{unreadable:,} byte(s) are not {fitting[0]}, and are read as U+FFFD.")
    yield "\n" if held else ""


def _fitting_encodings(block: bytes) -> list[str]:
    """The encoding that fits best, and those that fit as well."""
    import chardet

    sample = _sample(block)
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1
    )
    if found[0]["encoding"] is None:
        raise InputError("it is not text, Parquet or a workbook; if it is text, say --encoding")
    shares = {str(one["encoding"]): one["confidence"] for one in found}
    best = found[0]["confidence"]
    return [
        name
        for name, fit in shares.items()
        if fit >= best * _EQUAL_FIT.get(name, _EQUAL_FIT["other"])
    ]


def _sample(block: bytes) -> bytes:
    """The first lines that are not ASCII, by which the encoding is judged.

    One damaged byte would rule out the right encoding. So of several runs of bytes that are not
    ASCII, the rarest is masked if it occurs only once. Where all are single bytes, any of them may
    be the only evidence, and none is masked.
    """
    if block.isascii():
        return block
    lines = list(islice(re.finditer(rb"[\x80-\xff][^\n]*", block), _TELLING_LINES))
    if b"\0" in block[: lines[-1].end()]:
        # UTF-16 and UTF-32 cannot be cut into lines by bytes.
        return block[: lines[-1].end()]
    starts = [block.rfind(b"\n", 0, line.start()) + 1 for line in lines]
    sample = b"\n".join(
        block[start : line.end()] for start, line in zip(starts, lines, strict=True)
    )
    runs = Counter(re.findall(rb"[\x80-\xff]+", sample))
    single = [run for run, times in runs.items() if times == 1]
    if not single or len(runs) == 1 or max(map(len, runs)) == 1:
        return sample
    times = Counter(b"".join(runs.elements()))
    odd = min(single, key=lambda run: (len(run) > 1, min(times[byte] for byte in run), -len(run)))
    return re.sub(rb"(?<![\x80-\xff])%b(?![\x80-\xff])" % odd, b"?", sample)


def _check_rivals(block: bytes, fitting: list[str]) -> None:
    """Refuses bytes that give different texts in encodings that fit equally."""
    best, *rivals = fitting
    for rival in rivals:
        one, other = (block.decode(name, "replace") for name in (best, rival))
        # ISO 8859-2 has only control codes where Windows has "€" and quotation marks.
        if one != other and not re.search("[\x80-\x9f]", other):
            at = next((at for at, letter in enumerate(one) if letter != other[at : at + 1]), 0)
            here = slice(max(at - 10, one.rfind("\n", 0, at) + 1), at + 10)
            raise InputError(
                f"its bytes could be {one[here]!r} or {other[here]!r}; say --encoding {best},"
                f" --encoding {rival} or another"
            )
