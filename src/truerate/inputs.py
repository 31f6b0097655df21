"""The files that this process has read, so that no report is written over one."""

import os

_read: set[str] = set()


def remember(path: str) -> None:
    _read.add(os.path.realpath(path))


def was_read(path: str | os.PathLike[str]) -> bool:
    return os.path.realpath(path) in _read


def files_read() -> set[str]:
    return set(_read)
