"""Expands the user's paths, folders and globs into files, with their Hive partition columns."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from truerate.errors import InputError, first_line, listing
from truerate.notes import note

PathLike = str | os.PathLike[str]

_TABLE_FORMATS = {
    "_delta_log": ("a Delta table", "polars.scan_delta(path)"),
    "metadata/*.metadata.json*": ("an Iceberg table", "polars.scan_iceberg(path)"),
    ".hoodie": ("a Hudi table", 'spark.read.format("hudi").load(path)'),
}
"""By the glob that marks its folder: a table that keeps old files, and the call that reads it."""


def sources(paths: PathLike | Sequence[PathLike]) -> dict[str, dict[str, str]]:
    """Each file once, with the columns that its folders give it, as in day=3/part-0.parquet."""
    found: dict[str, dict[str, str]] = {}
    folders: set[Path] = set()
    skipped: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name, path = os.fspath(given), Path(given).expanduser()
        if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name):
            raise InputError(
                f'"{name}" is a URL, and truerate reads only local files; download it first'
            )
        if name == "-" or (os.path.exists(path) and not path.is_dir()):
            found[os.fspath(path)] = {}
            continue
        # Below a folder that is named, or from the first wildcard on.
        if os.path.isdir(path):
            root, files = len(path.parts), list(_walk(path, skipped))
            folders.add(path)
        else:
            root = _before_wildcard(path)
            files = list(_matches(path, root, skipped))
        if not files:
            _refuse_table_formats(folders)
            left_out = f"; skipped {listing(list(map(str, skipped)))}" if skipped else ""
            raise InputError(f'there is no file "{name}"{left_out}')
        found |= {
            os.fspath(file): _partition(file.parts[root:-1]) for file in sorted(files, key=str)
        }
    holding = {Path(name).parent for name in found}
    stored = {Path(os.path.realpath(name)).parent for name in found if _may_be_table_data(name)}
    _refuse_table_formats(stored, with_parents=True)
    _refuse_table_formats(folders)
    entered = {parent for folder in holding for parent in (folder, *folder.parents)}
    if names := sorted({str(path) for path in skipped if path not in entered}):
        note(f"Skipped {len(names):,} folder(s): {listing(names)}. To read one, give its path.")
    return _without_links(found)


def _walk(folder: Path, skipped: list[Path], above: tuple[str, ...] = ()) -> Iterator[Path]:
    """The files in a folder and its subfolders. Adds the folders that it leaves to `skipped`."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        paths = list(folder.iterdir())
    except OSError as error:
        raise InputError(f'cannot read "{folder}": {first_line(error)}') from error
    for path in paths:
        is_wanted = not (path.name.startswith(".") or _is_bookkeeping(path.name))
        if not os.path.isdir(path):
            yield from [path] if is_wanted else []
        elif is_wanted:
            yield from _walk(path, skipped, (*above, real))
        else:
            skipped.append(path)


def _matches(pattern: Path, root: int, skipped: list[Path]) -> Iterator[Path]:
    """The files that a glob matches. Adds the folders that it leaves to `skipped`."""
    for path in map(Path, glob.glob(str(pattern), recursive=True)):
        if os.path.isdir(path):
            skipped.append(path)
        elif any(map(_is_bookkeeping, path.parts[root:-1])):
            skipped.append(path.parent)
        elif not _is_bookkeeping(path.name):
            yield path


def _is_bookkeeping(name: str) -> bool:
    """Whether the name is one of Spark's or Hadoop's markers, such as _SUCCESS or _temporary."""
    return name.startswith("_") and not {".", "="} & set(name)


def _may_be_table_data(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in (".parquet", ".parq", ".pq")


def _refuse_table_formats(folders: Iterable[Path], with_parents: bool = False) -> None:
    """Raises if a folder is a Delta, Iceberg or Hudi table, or with `with_parents`, is in one."""
    parents = {parent for folder in folders for parent in folder.parents if with_parents}
    for folder in sorted({*folders, *parents}):
        for marker, (kind, call) in _TABLE_FORMATS.items():
            if glob.glob(marker, root_dir=folder):
                raise InputError(
                    f'"{folder}" is {kind}, whose files hold deleted rows too; in Python, pass'
                    f" {call}"
                )


def _without_links(found: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Keeps one name for each file: one that passes through no symbolic link, if there is one."""
    names_of: dict[object, list[str]] = {}
    for name in found:
        status = os.stat(name) if name != "-" and os.path.isfile(name) else None
        # Some file systems give every file the number 0.
        identity = (status.st_dev, status.st_ino) if status and status.st_ino else name
        names_of.setdefault(identity, []).append(name)
    repeats = {name for names in names_of.values() for name in sorted(names, key=_links_in)[1:]}
    if repeats:
        note(f"Skipped {listing(sorted(repeats))}: the same file is read under another name.")
    return {name: partition for name, partition in found.items() if name not in repeats}


def _links_in(name: str) -> int:
    return sum(map(os.path.islink, [name, *map(str, Path(name).parents)]))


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
