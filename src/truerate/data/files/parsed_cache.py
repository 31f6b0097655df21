"""Parses files that are not Parquet once, and caches the chunks for later passes over the data."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from truerate.batches.base import added
from truerate.batches.spill import Place, Spill
from truerate.data.files import column_types
from truerate.data.files.chunk_parsing import Chunk, TypeEvidence, read_chunk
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
    """Consecutive rows. Each column is a parsed chunk, or that chunk's place in the spill file."""

    height: int
    columns: dict[str, Chunk | Place]


class ParsedCache:
    """The parsed chunks of some files: in memory up to one batch, and on disk beyond that."""

    def __init__(
        self,
        files: Sequence[File],
        options: Options,
        wanted: Collection[str] | None,
        as_text: Collection[str],
    ) -> None:
        """Parses the `wanted` columns (None: all), and keeps those in `as_text` as text."""
        self.files, self.options, self.wanted, self._as_text = files, options, wanted, as_text
        self.names: dict[str, None] = {}
        self.evidence: dict[str, TypeEvidence] = {}
        self._layouts: dict[tuple[str, str], frozenset[str]] = {}
        self._pieces: list[_Piece] = []
        self._spill: Spill | None = None
        self._rows, self._size = 0, 0.0
        self._notes: list[str] = []
        self._types: dict[str, column_types.ColumnType] = {}
        self._decimal_marks: set[str | None] = set()
        first_header: tuple[str, list[str]] | None = None
        empty = []
        for file in files:
            read, names = Reading(file, options), dict[str, None]()
            for frame in read_frames(read):
                names |= dict.fromkeys(self._add(frame, file))
            with file.blamed():
                self._notes += [f"{file.name}: {message}" for message in read.skips.notes()]
                if read.skips.cut_short and len(files) > 1:
                    raise InputError("its last line is cut short; mend it, or leave the file out")
            if not names:
                empty.append(file)
                continue
            self._decimal_marks.add(read.usual_mark)
            if first_header and (
                read.header is not None or not names.keys() <= set(first_header[1])
            ):
                check_names(first_header, (file.name, list(names)))
            elif read.header is not None:
                first_header = file.name, list(names)
        if empty and first_header:
            raise InputError(
                f'"{empty[0].name}" is empty, without even the header that "{first_header[0]}" has'
            )
        self._notes += [f"{file.name}: it is empty." for file in empty if len(files) > 1]

    @classmethod
    def of(
        cls, files: Sequence[File], options: Options, wanted: Collection[str] | None
    ) -> "ParsedCache":
        """Parses the files, and reports to the user what was skipped.

        They are parsed again if only the whole of a column shows that it is text, or if a column
        is ambiguous and the columns that were not wanted might show its convention.
        """
        as_text: set[str] = set()
        stray_texts: dict[str, TypeEvidence] = {}
        while True:
            cache = cls(files, options, wanted, as_text)
            mixed = {
                name: evidence
                for name, evidence in cache.evidence.items()
                if column_types.must_be_text(name, evidence)
            }
            unsettled = any(
                column_types.is_ambiguous(evidence, options) for evidence in cache.evidence.values()
            )
            if not mixed and not (unsettled and len(cache.evidence) < len(cache.names)):
                break
            as_text, stray_texts, wanted = (
                as_text | set(mixed),
                stray_texts | mixed,
                None if unsettled else wanted,
            )
            del cache
        for name, evidence in stray_texts.items():
            cache.evidence[name] = replace(
                cache.evidence[name], stray_texts=evidence.stray_texts, first=evidence.first
            )
        for message in cache._notes:
            note(message)
        return cache

    def schema(self, columns: Sequence[str]) -> dict[str, pl.DataType]:
        """Chooses types for these columns only, so that no other column can raise an error."""
        mark = next(iter(self._decimal_marks)) if len(self._decimal_marks) == 1 else None
        for name in columns:
            if name not in self._types:
                evidence, is_code = (
                    self.evidence[name],
                    column_types.is_code(name, self.options.codes),
                )
                chosen = column_types.chosen_conventions(name, self.evidence, self.options, mark)
                found = column_types.choose_type(name, evidence, chosen, not is_code)
                for message in () if is_code else column_types.type_notes(name, evidence, found):
                    note(message)
                self._types[name] = found
        return {name: self._types[name].dtype for name in columns}

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        schema = self.schema(columns)

        def column(piece: _Piece, name: str) -> pl.Series:
            if (stored := piece.columns.get(name)) is None:
                return pl.Series(name, dtype=schema[name]).clear(piece.height)
            chunk = self._spill.get(stored) if self._spill and isinstance(stored, Place) else stored
            assert isinstance(chunk, Chunk)
            return self._types[name].series(chunk).alias(name)

        for piece in self._pieces:
            yield pl.DataFrame(spread(partial(column, piece), columns, piece.height * len(columns)))

    def _add(self, frame: pl.DataFrame, file: File) -> list[str]:
        """Parses and caches a frame. Returns its column names, as the first file with each spells
        it.
        """
        columns = {
            **{
                key: pl.repeat(value, frame.height, eager=True)
                for key, value in file.partition.items()
                if frame.width
            },
            **{column.name: column for column in frame},
        }
        if file is not self.files[0]:
            known = [name for name in self.names if name not in columns]
            columns = {
                name if name in self.names else meant(name, known) or name: column
                for name, column in columns.items()
            }
        self.names |= dict.fromkeys(columns)
        with file.blamed():
            check_keys(len(self.names))
        names = [name for name in columns if self.wanted is None or name in self.wanted]

        def read(name: str) -> tuple[Chunk, TypeEvidence]:
            as_text = name in self._as_text or column_types.is_code(name, self.options.codes)
            chunk, evidence = read_chunk(unnamed(columns[name]), as_text, self.options.dates)
            return replace(chunk, text=None), evidence

        found = dict(zip(names, spread(read, names, frame.height * len(names)), strict=True))
        self.evidence = added(
            self.evidence, {name: evidence for name, (_, evidence) in found.items()}
        )
        for name, (_, evidence) in found.items():
            layouts = self._layouts.get((file.name, name), frozenset()) | evidence.layouts
            self._layouts[file.name, name] = layouts
            # Files may write dates differently, but within one a mix is text, as it is in a chunk.
            if len(layouts) > 1:
                self.evidence[name] = replace(self.evidence[name], conventions=frozenset())
        self._pieces.append(
            _Piece(frame.height, {name: chunk for name, (chunk, _) in found.items()})
        )
        self._rows += frame.height
        self._size += frame_size(pl.DataFrame([columns[name].alias(name) for name in names]))
        if not self.options.in_memory and fills_a_batch(self._rows, self._size):
            self._spill_chunks()
        reading(self._rows)
        return list(columns)

    def _spill_chunks(self) -> None:
        """Moves the chunks that are still in memory to the spill file."""
        pieces = self._pieces[-1:] if self._spill else self._pieces
        self._spill = spill = self._spill or Spill()
        for piece in pieces:
            piece.columns = {name: spill.put(chunk) for name, chunk in piece.columns.items()}
