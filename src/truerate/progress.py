"""Long work names its stage here, and whoever is watching draws it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_stage: ContextVar[tuple[str, float]] = ContextVar("stage", default=("Reading", 0.0))


def advance(stage: str, done: float) -> None:
    """Report the stage now starting, and the share of the whole job that is done."""
    if watcher := _watcher.get():
        _stage.set((stage, done))
        watcher(stage, done)


def reading(rows: int) -> None:
    """Report how far a pass over large data has come."""
    if watcher := _watcher.get():
        stage, done = _stage.get()
        watcher(f"{stage}: {rows:,} rows", done)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
