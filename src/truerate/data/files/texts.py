"""Tells a file's kind from its content, and gives its table in chunks that are not yet typed."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from truerate.data.files import logs
from truerate.data.files.delimited import Delimited
from truerate.data.files.lines import Skips, chunks
from truerate.data.files.opening import File, text_blocks
from truerate.data.files.options import Options
from truerate.data.files.records import read_json
from truerate.data.files.workbooks import read_workbook
from truerate.errors import InputError


@dataclass
class Reading:
    """One time through a file. The fields are filled in as `frames` goes."""

    file: File
    options: Options
    skips: Skips = field(default_factory=Skips)
    header: list[str] | None = None
    """The cells of its header, if it has one."""
    usual_mark: str | None = "point"

    def frames(self) -> Iterator[pl.DataFrame]:
        with self.file.opened() as stream:
            if self.file.is_workbook:
                frame = read_workbook(
                    stream.read(), self.options.sheet, self.options.totals, self.skips
                )
                self.header = frame.columns
                yield frame
            else:
                yield from self._of_text(text_blocks(stream))

    def find_header(self) -> None:
        with self.file.opened() as stream:
            self._of_text(text_blocks(stream))

    def _of_text(self, blocks: Iterator[str]) -> Iterable[pl.DataFrame]:
        """Reads the first block now, and the rest only as the frames are taken."""
        start = ""
        while not start.strip():
            if (block := next(blocks, None)) is None:
                return ()
            start += block
        blocks = chain([start], blocks)
        head = [line for line in start[: 1 << 16].split("\n", 100)[:100] if line.strip()]
        is_json = logs.share_matching(head, r'^\s*\{\s*["}]') > 0.2
        if self.options.pattern is None and (
            is_json or re.match(r'\s*(\{\s*"|\[\s*[\[{\]])', start)
        ):
            return read_json(head, blocks, self.skips)
        if parse := self._log_parser(head):
            return (parse(text) for text, _ in chunks(blocks))
        return self._of_delimited(start, blocks)

    def _log_parser(self, head: list[str]) -> Callable[[str], pl.DataFrame] | None:
        if (pattern := self.options.pattern) is not None:
            return lambda text: logs.read_pattern(text, pattern, self.skips)
        if logs.share_matching(head, logs.ACCESS) > 0.2:
            return lambda text: logs.read_access_log(text, self.skips)
        if logs.share_matching(head, logs.LOGFMT) > 0.4:
            return lambda text: logs.read_logfmt(text, self.skips)
        return None

    def _of_delimited(self, start: str, blocks: Iterator[str]) -> Iterator[pl.DataFrame]:
        table = Delimited(start, self.options.totals, self.skips)
        if re.search(r"\.log(\.\d+)?(\.gz)?$", self.file.name) and len(table.header) < 3:
            raise InputError(
                "it is no log format that truerate knows; describe its lines with --pattern, as in"
                r' "(?P<level>\w+) (?P<message>.*)"'
            )
        self.header = [cell.strip() for cell in table.header]
        # Semicolons are used where the comma is the decimal mark, though not only there.
        self.usual_mark = None if table.dialect["delimiter"] == ";" else "point"
        return table.frames(chunks(blocks))
