"""Makes a condition fail where DuckDB, reading the user's CSV file itself, would give other rows.

DuckDB has its own rules for types, missing values, dates, spaces and names. So no rule is copied
here: the condition is tried on the file, and gets a guard if it selects other rows there.
"""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Bools
from truerate.data import sql
from truerate.data.source import Data
from truerate.data.table import Table, is_text

_CSV_NAME = re.compile(r"(?i)\.[ct]sv(\.gz|\.zst)?$")
"""The files that DuckDB reads as CSV when they are named after FROM."""
_READS_CSV = "regexp_matches(current_query(), {})".format(
    sql.literal(r"(?i)from\s*[\x22\x27][^\x22\x27]*[.][ct]sv|read_cs[v]")
)
"""True in a query that reads a CSV file. The pattern does not match its own text."""
_ERROR = " THEN error('DuckDB reads this file differently: use truerate.read or --rows') ELSE "
_ODD_ZONE = "Pacific/Chatham"
"""A session zone that shows up a condition whose rows depend on the session's zone."""

Fingerprint = tuple[int, int]
"""Of a selection: its rows, and the sum of their places."""


def guarded(data: Data, paths: Sequence[str], conditions: Sequence[str]) -> list[str]:
    """The conditions, each with a guard if it needs one. `data` was read from `paths`."""
    if not (conditions and paths and all(_CSV_NAME.search(p) and os.path.isfile(p) for p in paths)):
        return list(conditions)
    import duckdb

    with duckdb.connect(config=dict(sql.NO_EXTENSIONS)) as database:
        database.execute(f"SET TimeZone = '{_ODD_ZONE}'; SET enable_progress_bar = false")
        names = ", ".join(sql.literal(glob.escape(os.path.abspath(path))) for path in paths)
        try:
            file = database.sql(f"FROM read_csv([{names}])")
        except duckdb.Error:
            return list(conditions)
        pasted = _on_file(file, conditions)
        types = dict(zip(file.columns, map(str, file.types), strict=True))
    named = {text: sql.condition_columns(data, text, "segment") for text in pasted}
    if not named:
        return list(conditions)
    columns = list(dict.fromkeys(name for used in named.values() for name in used))
    batches = data.batches(columns)

    def fingerprints(table: Table) -> dict[str, Fingerprint]:
        return {
            text: _fingerprint(sql.holds(table, text, "segment"), table.start or 0)
            for text in named
        }

    wrong = [text for text, found in batches.sum(fingerprints).items() if found != pasted[text]]
    if not wrong:
        return list(conditions)
    dtypes = batches.sum(
        lambda table: [{name: table.column(name).dtype for name in columns}], bool
    )[0]
    tests = {text: _test(named[text], dtypes, types) for text in wrong}
    return [
        f"CASE WHEN {tests[text]}{_ERROR}{text} END" if text in tests else text
        for text in conditions
    ]


def unguarded(condition: str) -> str:
    if not condition.startswith("CASE WHEN "):
        return condition
    return condition.partition(_ERROR)[2].removesuffix(" END")


def _test(columns: Iterable[str], dtypes: dict[str, pl.DataType], types: dict[str, str]) -> str:
    """What tells DuckDB's reading from ours. A type is best: it still shows in a copy."""
    for name in columns:
        if name in types and is_text(dtypes[name]) != (types[name] == "VARCHAR"):
            return f"typeof({sql.identifier(name)}) = {sql.literal(types[name])}"
    return _READS_CSV


def _on_file(file: Any, conditions: Sequence[str]) -> dict[str, Fingerprint]:
    """What each condition selects in DuckDB's reading. Those that raise there are left out."""
    import duckdb

    tests = (f"({text}) IS TRUE AS c{place}" for place, text in enumerate(conditions))
    totals, rows = np.zeros((len(conditions), 2), np.int64), 0
    try:
        for batch in file.project(", ".join(tests)).to_arrow_reader():
            totals += [
                _fingerprint(column.to_numpy(zero_copy_only=False), rows)
                for column in batch.columns
            ]
            rows += batch.num_rows
    except (duckdb.Error, OSError):  # Arrow's reader passes on DuckDB's errors as OSError.
        alone = (_on_file(file, [text]) for text in conditions if len(conditions) > 1)
        return {text: found for one in alone for text, found in one.items()}
    return {
        text: (int(n), int(places)) for text, (n, places) in zip(conditions, totals, strict=True)
    }


def _fingerprint(selected: Bools, start: int) -> Fingerprint:
    places = np.flatnonzero(selected) + start
    return len(places), int(places.sum())
