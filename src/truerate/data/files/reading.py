"""The two arguments of a file format's reader: the file's content, and the state of the pass."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import IO

from truerate.data.files.lines import Skips
from truerate.data.files.opening import File, text_blocks
from truerate.data.files.options import Options

_HEAD_LINES, _HEAD_CHARACTERS = 100, 1 << 16
"""The most text from which a format is recognised, so that a large file costs no more."""


@dataclass
class Reading:
    """One pass over a file. The format's reader fills in the last three fields."""

    file: File
    options: Options
    skips: Skips = field(default_factory=Skips)
    header: list[str] | None = None
    """The cells of the header row; None for a format that has none, such as JSON."""
    usual_mark: str | None = "point"
    """The decimal mark to assume if no value shows it; None if the user must be asked."""


class Content:
    """An open file. Binary formats read `stream`; text formats use the other members."""

    def __init__(self, stream: IO[bytes], reading: Reading) -> None:
        self.stream = stream
        self._blocks = text_blocks(stream, reading.options.encoding, reading.skips)

    @cached_property
    def start(self) -> str:
        """The text up to the end of the first block that is not blank; "" if all are blank."""
        text = ""
        for block in self._blocks:
            text += block
            if text.strip():
                return text
        return ""

    @cached_property
    def head(self) -> list[str]:
        """The first lines, without the blank ones."""
        lines = self.start[:_HEAD_CHARACTERS].split("\n", _HEAD_LINES)[:_HEAD_LINES]
        return [line for line in lines if line.strip()]

    def blocks(self) -> Iterator[str]:
        """The whole text in blocks, from its beginning. It can be iterated only once."""
        return chain([self.start], self._blocks)
