"""Presents one or more files, of any formats, as a single table with one type for each column."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from truerate.data.files import lines
from truerate.data.files.chunk_parsing import as_strings, read_chunk
from truerate.data.files.column_types import choose_type, chosen_conventions
from truerate.data.files.formats import read_header
from truerate.data.files.opening import File
from truerate.data.files.options import Options
from truerate.data.files.parquet import parquet_frames, parquet_schema
from truerate.data.files.parsed_cache import ParsedCache
from truerate.data.files.reading import Reading
from truerate.data.files.schema_checks import check_names, common_type
from truerate.data.source import Stream
from truerate.data.table import meant, unnamed
from truerate.errors import InputError


class _ParquetFile:
    """One Parquet file, with a constant column for each of its partition folders."""

    def __init__(self, file: File, partition: dict[str, pl.Series]) -> None:
        self.name, self._file, self._schema = file.name, file, parquet_schema(file)
        self._constants = {
            key: value for key, value in partition.items() if key not in self._schema
        }
        self.names = [*self._schema, *self._constants]

    def schema(self, columns: Sequence[str]) -> dict[str, pl.DataType]:
        return {
            name: self._schema[name] if name in self._schema else self._constants[name].dtype
            for name in columns
        }

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        stored = [name for name in columns if name in self._schema] or self.names[:1]
        for frame in parquet_frames(self._file, stored):
            yield pl.DataFrame(
                [
                    frame.get_column(name)
                    if name in stored
                    else self._constants[name].new_from_index(0, frame.height).alias(name)
                    for name in columns
                ]
            )


class _UntypedFiles:
    """Consecutive files that are not Parquet. The types of their columns are inferred together."""

    def __init__(self, files: Sequence[File], options: Options) -> None:
        self.name, self._files, self._options = files[0].name, files, options
        self._cache: ParsedCache | None = None
        self.names = self._names_from_header() or list(self._parsed(None).names)

    def schema(self, columns: Sequence[str]) -> dict[str, pl.DataType]:
        return self._parsed(columns).schema(columns)

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self._parsed(columns).frames(columns)

    def _names_from_header(self) -> list[str] | None:
        """The column names from the first file's header; None if the rows must be read for them.

        In large files this lets a call parse only the columns that it needs.
        """
        first = self._files[0]
        small = sum(file.size for file in self._files) < lines.CHUNK
        if small or self._options.in_memory:
            return None
        header = read_header(Reading(first, self._options))
        return list(dict.fromkeys([*first.partition, *header])) if header and all(header) else None

    def _parsed(self, wanted: Sequence[str] | None) -> ParsedCache:
        """The parsed files, parsed again if the cache lacks a wanted column (None: all)."""
        cache = self._cache
        if cache is None or not (
            cache.wanted is None or (wanted and set(wanted) <= set(cache.wanted))
        ):
            self._cache = cache = ParsedCache.of(self._files, self._options, wanted)
        return cache


class Files(Stream):
    """Files that are read only when, and as far as, a call needs them. `scan` makes one."""

    def __init__(self, files: Sequence[File], options: Options) -> None:
        parts: list[_ParquetFile | _UntypedFiles] = []
        partitions = _partitions([file for file in files if file.is_parquet], options)
        for is_parquet, run in groupby(files, lambda file: file.is_parquet):
            if is_parquet:
                parts += [_ParquetFile(file, partitions[file.name]) for file in run]
            elif (untyped := _UntypedFiles(list(run), options)).names:
                parts.append(untyped)
        if not parts:
            raise InputError("there are no rows to read")
        first = parts[0]
        # Each part comes with a map from the table's column names to its spelling of them.
        self._parts = [
            (part, {meant(name, first.names) or name: name for name in part.names})
            for part in parts
        ]
        for part, spelling in self._parts:
            check_names((first.name, first.names), (part.name, spelling))
        self.names = tuple(first.names)
        self.paths = tuple(file.name for file in files)
        self._codes = self.resolve_all(options.categorical, "categorical")

    def __repr__(self) -> str:
        return f"Files({self._parts[0][0].name!r}, {len(self.names):,} columns)"

    def collect(self) -> pl.DataFrame:
        """The whole table, in memory."""
        names = list(self.names)
        return pl.concat([pl.DataFrame(schema=self._schema(names)), *self._frames(names)])

    def _schema(self, columns: list[str]) -> dict[str, pl.DataType]:
        schemas = [
            part.schema([spelling[name] for name in columns]) for part, spelling in self._parts
        ]
        return {
            name: pl.String()
            if name in self._codes
            else common_type(
                name,
                (
                    (part.name, schema[spelling[name]])
                    for (part, spelling), schema in zip(self._parts, schemas, strict=True)
                ),
            )
            for name in columns
        }

    def _frames(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        schema = self._schema(columns)
        for part, spelling in self._parts:
            for frame in part.frames([spelling[name] for name in columns]):
                yield pl.DataFrame(
                    [
                        _cast(column, schema[name], part.name).alias(name)
                        for name, column in zip(columns, frame, strict=True)
                    ]
                )


def _cast(column: pl.Series, dtype: pl.DataType, file: str) -> pl.Series:
    if column.dtype == dtype:
        return column
    if dtype == pl.String:
        text = as_strings(unnamed(column))
        return text.str.strip_suffix(".0") if column.dtype.is_float() else text
    try:
        return unnamed(column).cast(dtype)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f'column "{column.name}" in "{file}" has values that are not {dtype}'
        ) from error


def _partitions(files: Sequence[File], options: Options) -> dict[str, dict[str, pl.Series]]:
    """For each file, the values that its folders name, typed as a column of text would be."""
    typed: dict[str, dict[str, pl.Series]] = {file.name: {} for file in files}
    for key in dict.fromkeys(key for file in files for key in file.partition):
        having = [file for file in files if key in file.partition]
        text = pl.Series([file.partition[key] for file in having])
        chunk, evidence = read_chunk(text, False, options.dates)
        chosen = chosen_conventions(key, {key: evidence}, options, "point")
        values = choose_type(key, evidence, chosen, True).series(chunk)
        for place, file in enumerate(having):
            typed[file.name][key] = values.slice(place, 1)
    return typed
