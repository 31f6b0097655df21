"""Cuts text into chunks of whole lines, and counts the lines of a file that gave no row."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from truerate.errors import InputError

CHUNK = 1 << 24
"""The characters that are parsed at a time, which bounds the memory that parsing takes."""
MAX_LINE = 1 << 24
"""The most characters in a line, so that a file without line ends cannot fill the memory."""


def chunks(blocks: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Yields (text, is_last) for chunks of about `CHUNK` characters. A short end joins the chunk
    before.
    """
    ready, pieces, size = "", [], 0
    for block in blocks:
        pieces.append(block)
        size += len(block)
        if size >= CHUNK // 4 and ready:
            yield ready, False
            ready = ""
        if size >= CHUNK and (end := block.rfind("\n") + 1):
            ready, pieces, size = (
                "".join([*pieces[:-1], block[:end]]),
                [block[end:]],
                len(block) - end,
            )
        elif size > CHUNK + MAX_LINE:
            raise InputError(f"it has a line of over {MAX_LINE:,} characters, which is the limit")
    yield "".join([ready, *pieces]), True


def split_lines(text: str) -> pl.Series:
    return pl.read_lines(text.encode(), name="line").to_series()


@dataclass
class Skips:
    """What was left out of one file."""

    said: list[str] = field(default_factory=list)
    """Finished sentences for the user."""
    rows: Counter[str] = field(default_factory=Counter)
    """The number of skipped rows of each kind, such as "empty row(s)"."""
    cut_short: bool = False
    """Whether its last line has no end, and is no record."""
    _lines: int = 0
    _good: int = 0
    _bad: int = 0
    _first: str = ""

    def unparsed(self, lines: pl.Series, parsed: pl.Series, kind: str, text: str) -> None:
        """Counts a chunk's lines that are not blank and not `parsed`. `kind` says what they should
        be.
        """
        places = (~parsed).arg_true()
        bad = places.filter(lines.gather(places).str.strip_chars() != "")
        if len(bad) and not self._bad:
            line = f"line {self._lines + bad[0] + 1:,}: {lines[bad[0]][:200]!r}"
            self._first = f"are not {kind}; the first is {line}"
        self.cut_short = bool(len(bad)) and bad[-1] == len(lines) - 1 and not text.endswith("\n")
        self._bad += len(bad)
        self.parsed(len(lines), int(parsed.sum()))

    def parsed(self, lines: int, records: int) -> None:
        """Counts a chunk's lines, and the records that they gave."""
        self._lines, self._good = self._lines + lines, self._good + records

    def notes(self) -> list[str]:
        """The messages for the user. Raises if more lines failed to parse than succeeded."""
        what = f"{self._bad:,} of {self._good + self._bad:,} lines {self._first}"
        if self._bad > self._good:
            raise InputError(what)
        notes = [*self.said, *(f"skipped {n:,} {kind}." for kind, n in self.rows.items() if n)]
        return [*notes, f"{what}. They are left out."] if self._bad else notes
