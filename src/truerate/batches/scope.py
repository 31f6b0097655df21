"""Frees what a public call kept on disk or on a cluster, however the call ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_scope: ContextVar[ExitStack] = ContextVar("scope")


def on_release(free: Callable[[], object]) -> None:
    """Registers `free` to be called when the enclosing `releasing` block ends."""
    _scope.get().callback(free)


@contextmanager
def releasing() -> Iterator[None]:
    """A block, around a public call, at whose end everything given to `on_release` is freed."""
    with ExitStack() as stack:
        stack.callback(_scope.reset, _scope.set(stack))
        yield
