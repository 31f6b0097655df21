"""Several files as one table."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from truerate.data.files import lines
from truerate.data.files.chunk_parsing import as_strings, read_chunk
from truerate.data.files.column_types import verdict
from truerate.data.files.formats import read_header
from truerate.data.files.opening import File
from truerate.data.files.options import Options
from truerate.data.files.parquet import parquet_frames, parquet_schema
from truerate.data.files.parsed_cache import Store
from truerate.data.files.reading import Reading
from truerate.data.files.schema_checks import check_names, common_type
from truerate.data.source import Stream
from truerate.data.table import meant, unnamed
from truerate.errors import InputError


class _Parquet:
    def __init__(self, file: File, partition: dict[str, pl.Series]) -> None:
        self.name, self._file, self._schema = file.name, file, parquet_schema(file)
        self._constants = {key: own for key, own in partition.items() if key not in self._schema}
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


class _Texts:
    """Files in a row that are not Parquet. Their columns are typed together."""

    def __init__(self, files: Sequence[File], options: Options) -> None:
        self.name, self._files, self._options = files[0].name, files, options
        self._store: Store | None = None
        self.names = self._declared() or list(self._stored(None).names)

    def schema(self, columns: Sequence[str]) -> dict[str, pl.DataType]:
        return self._stored(columns).schema(columns)

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self._stored(columns).frames(columns)

    def _declared(self) -> list[str] | None:
        """In large files it pays to know the columns first, so that only some need be typed."""
        first = self._files[0]
        small = sum(own.size for own in self._files) < lines.CHUNK
        if small or self._options.in_memory:
            return None
        header = read_header(Reading(first, self._options))
        return list(dict.fromkeys([*first.partition, *header])) if header and all(header) else None

    def _stored(self, wanted: Sequence[str] | None) -> Store:
        store = self._store
        if store is None or not (
            store.wanted is None or (wanted and set(wanted) <= set(store.wanted))
        ):
            self._store = store = Store.of(self._files, self._options, wanted)
        return store


class Files(Stream):
    """Files that are read only when, and as far as, a call needs them. `scan` makes one."""

    def __init__(self, files: Sequence[File], options: Options) -> None:
        parts: list[_Parquet | _Texts] = []
        partitions = _partitions([own for own in files if own.is_parquet])
        for is_parquet, run in groupby(files, lambda own: own.is_parquet):
            if is_parquet:
                parts += [_Parquet(own, partitions[own.name]) for own in run]
            elif (texts := _Texts(list(run), options)).names:
                parts.append(texts)
        if not parts:
            raise InputError("there are no rows to read")
        first = parts[0]
        self._parts = [(own, {meant(n, first.names) or n: n for n in own.names}) for own in parts]
        for own, spelling in self._parts:
            check_names((first.name, first.names), (own.name, spelling))
        self.names = tuple(first.names)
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
                    (part.name, own[spelling[name]])
                    for (part, spelling), own in zip(self._parts, schemas, strict=True)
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
                        _cast(own, schema[name], part.name).alias(name)
                        for name, own in zip(columns, frame, strict=True)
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


def _partitions(files: Sequence[File]) -> dict[str, dict[str, pl.Series]]:
    """For each file, the values that its folders name, typed as a column of text would be."""
    typed: dict[str, dict[str, pl.Series]] = {own.name: {} for own in files}
    for key in dict.fromkeys(key for own in files for key in own.partition):
        having = [own for own in files if key in own.partition]
        chunk, clues = read_chunk(pl.Series([own.partition[key] for own in having]), False)
        values = verdict(key, clues, {"point"}, True).series(chunk)
        for place, own in enumerate(having):
            typed[own.name][key] = values.slice(place, 1)
    return typed
