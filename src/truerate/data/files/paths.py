"""Expands the user's paths, folders and globs into files, with their Hive partition columns."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from truerate.errors import InputError

PathLike = str | os.PathLike[str]


def sources(paths: PathLike | Sequence[PathLike]) -> dict[str, dict[str, str]]:
    """Each file once, with the columns that its folders give it, as in day=3/part-0.parquet."""
    found: dict[str, dict[str, str]] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name, path = os.fspath(given), Path(given).expanduser()
        if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name):
            raise InputError(
                f'"{name}" is a URL, and truerate reads only local files; download it first'
            )
        if name == "-" or (os.path.exists(path) and not path.is_dir()):
            found[os.fspath(path)] = {}
            continue
        is_folder = os.path.isdir(path)
        pattern = os.path.join(glob.escape(str(path)), "**") if is_folder else str(path)
        # Below a folder that is named, or from the first wildcard on.
        root = len(path.parts) if is_folder else _before_wildcard(path)
        matches = map(Path, sorted(glob.glob(pattern, recursive=True)))
        files = [
            file for file in matches if not (file.is_dir() or _is_bookkeeping(file.parts[root:]))
        ]
        if Path(*path.parts[:root], "_delta_log").is_dir():
            raise InputError(
                f'"{name}" is a Delta table, whose files hold deleted rows too; in Python, pass'
                " polars.scan_delta(path)"
            )
        if not files:
            raise InputError(f'there is no file "{name}"')
        found |= {os.fspath(file): _partition(file.parts[root:-1]) for file in files}
    return found


def _is_bookkeeping(parts: Sequence[str]) -> bool:
    """Whether the path is one of Spark's or Hadoop's markers, such as _SUCCESS or _temporary/."""
    return any(part.startswith("_") and not {".", "="} & set(part) for part in parts)


def _before_wildcard(path: Path) -> int:
    """The number of leading path components that hold no wildcard."""
    return next(
        (at for at, part in enumerate(path.parts) if re.search(r"[*?\[]", part)), len(path.parts)
    )


def _partition(folders: Sequence[str]) -> dict[str, str]:
    """The column values that folders named key=value give; "" for a missing value."""
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {
        key: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs
    }
