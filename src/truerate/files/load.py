"""Whatever the user passes as data becomes a `Table`."""

import os
from typing import Any

from truerate.errors import InputError
from truerate.tables.frames import as_table
from truerate.tables.table import Table


def load(data: Any, argument: str = "data") -> Table:
    """Accept a pandas, polars or Arrow table, a dict of columns, or one or more paths."""
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from truerate.files.read import read

        data = read(paths)
    table = as_table(data, argument)
    if not table.names or not table.height:
        raise InputError(f"{argument} has no rows; pass a table with a header and at least one row")
    return table
