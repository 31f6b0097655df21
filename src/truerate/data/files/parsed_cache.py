"""Text files, parsed once and put aside in a compact form for the passes that follow."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from truerate.batches.base import added
from truerate.batches.spill import Place, Spill
from truerate.data.files import column_types
from truerate.data.files.chunk_parsing import Chunk, Clues, read_chunk
from truerate.data.files.formats import read_frames
from truerate.data.files.logs import check_keys
from truerate.data.files.opening import File
from truerate.data.files.options import Options
from truerate.data.files.reading import Reading
from truerate.data.files.schema_checks import check_names
from truerate.data.source import fills_a_batch, frame_size
from truerate.data.table import meant, unnamed
from truerate.errors import InputError
from truerate.notes import note
from truerate.progress import reading
from truerate.threads import spread


@dataclass
class _Piece:
    height: int
    columns: dict[str, Chunk | Place]


class Store:
    """It is in memory while it is no more than a batch, and in a temporary file beyond that."""

    def __init__(
        self,
        files: Sequence[File],
        options: Options,
        wanted: Collection[str] | None,
        as_text: Collection[str],
    ) -> None:
        """`wanted` are the columns to keep; None for all."""
        self.files, self.options, self.wanted, self._as_text = files, options, wanted, as_text
        self.names: dict[str, None] = {}
        self.clues: dict[str, Clues] = {}
        self._pieces: list[_Piece] = []
        self._spill: Spill | None = None
        self._rows, self._size = 0, 0.0
        self._notes: list[str] = []
        self._verdicts: dict[str, column_types.Verdict] = {}
        self._marks: set[str | None] = set()
        headed: tuple[str, list[str]] | None = None
        empty = []
        for file in files:
            read, names = Reading(file, options), dict[str, None]()
            for frame in read_frames(read):
                names |= dict.fromkeys(self._add(frame, file))
            with file.blamed():
                self._notes += [f"{file.name}: {own}" for own in read.skips.notes()]
                if read.skips.cut_short and len(files) > 1:
                    raise InputError("its last line is cut short; mend it, or leave the file out")
            if not names:
                empty.append(file)
                continue
            self._marks.add(read.usual_mark)
            if headed and (read.header is not None or not names.keys() <= set(headed[1])):
                check_names(headed, (file.name, list(names)))
            elif read.header is not None:
                headed = file.name, list(names)
        if empty and headed:
            raise InputError(
                f'"{empty[0].name}" is empty, without even the header that "{headed[0]}" has'
            )
        self._notes += [f"{own.name}: it is empty." for own in empty if len(files) > 1]

    @classmethod
    def of(cls, files: Sequence[File], options: Options, wanted: Collection[str] | None) -> "Store":
        """The files are read again if a later chunk shows that an earlier one was text after all,
        or if a column can only be settled by others that were passed over."""
        as_text: set[str] = set()
        strays: dict[str, Clues] = {}
        while True:
            store = cls(files, options, wanted, as_text)
            mixed = {name: own for name, own in store.clues.items() if column_types.disagree(own)}
            unsettled = any(column_types.is_open(own, options) for own in store.clues.values())
            if not mixed and not (unsettled and len(store.clues) < len(store.names)):
                break
            as_text, strays, wanted = (
                as_text | set(mixed),
                strays | mixed,
                None if unsettled else wanted,
            )
            del store
        for name, own in strays.items():
            store.clues[name] = replace(store.clues[name], strays=own.strays, first=own.first)
        for message in store._notes:
            note(message)
        return store

    def schema(self, columns: Sequence[str]) -> dict[str, pl.DataType]:
        """Only now, so that a column that nobody asks for is no obstacle."""
        mark = next(iter(self._marks)) if len(self._marks) == 1 else None
        chosen = column_types.chosen_conventions(self.clues, self.options, mark)
        for name in columns:
            if name not in self._verdicts:
                clues, is_code = self.clues[name], column_types.is_code(name, self.options.codes)
                found = column_types.verdict(name, clues, chosen, not is_code)
                for message in () if is_code else column_types.doubts(name, clues, found):
                    note(message)
                self._verdicts[name] = found
        return {name: self._verdicts[name].dtype for name in columns}

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        schema = self.schema(columns)

        def column(piece: _Piece, name: str) -> pl.Series:
            if (own := piece.columns.get(name)) is None:
                return pl.Series(name, dtype=schema[name]).clear(piece.height)
            chunk = self._spill.get(own) if self._spill and isinstance(own, Place) else own
            assert isinstance(chunk, Chunk)
            return self._verdicts[name].series(chunk).alias(name)

        for piece in self._pieces:
            yield pl.DataFrame(spread(partial(column, piece), columns, piece.height * len(columns)))

    def _add(self, frame: pl.DataFrame, file: File) -> list[str]:
        """Gives its columns, as the first file to have each spells it."""
        columns = {
            **{
                key: pl.repeat(own, frame.height, eager=True)
                for key, own in file.partition.items()
                if frame.width
            },
            **{own.name: own for own in frame},
        }
        if file is not self.files[0]:
            known = [name for name in self.names if name not in columns]
            columns = {
                name if name in self.names else meant(name, known) or name: own
                for name, own in columns.items()
            }
        self.names |= dict.fromkeys(columns)
        with file.blamed():
            check_keys(len(self.names))
        names = [name for name in columns if self.wanted is None or name in self.wanted]

        def read(name: str) -> tuple[Chunk, Clues]:
            as_text = name in self._as_text or column_types.is_code(name, self.options.codes)
            return read_chunk(unnamed(columns[name]), as_text)

        found = dict(zip(names, spread(read, names, frame.height * len(names)), strict=True))
        self.clues = added(self.clues, {name: clues for name, (_, clues) in found.items()})
        self._pieces.append(_Piece(frame.height, {name: own for name, (own, _) in found.items()}))
        self._rows += frame.height
        self._size += frame_size(pl.DataFrame([columns[name].alias(name) for name in names]))
        if not self.options.in_memory and fills_a_batch(self._rows, self._size):
            self._put_aside()
        reading(self._rows)
        return list(columns)

    def _put_aside(self) -> None:
        pieces = self._pieces[-1:] if self._spill else self._pieces
        self._spill = spill = self._spill or Spill()
        for piece in pieces:
            piece.columns = {name: spill.put(own) for name, own in piece.columns.items()}
