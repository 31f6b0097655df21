"""The decorators for every numba kernel, and the note that explains a slow first run."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from truerate.notes import note

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    return _compiled(function)


def inlined(function: F) -> F:
    """A part of a kernel that is too hot for the cost of a call."""
    return _compiled(function, inline="always")


def summing(function: F) -> F:
    """A kernel whose sums may be taken in any order, which lets them be vectorised."""
    return _compiled(function, fastmath={"reassoc", "nsz"})


def _compiled(function: F, **options: Any) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    # With no folder to write to, not even in the user's home, each process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba first imports all that it could compile, which is a third of a short command's
        time. Code that is compiled already needs only its runtime."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, data: Any) -> None:
        """A full disk is no reason to lose the answer."""
        with suppress(OSError):
            super().save_overload(signature, data)


class _CompileNote(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("truerate."):
            self.said = True
            note("truerate is compiling kernels. Each is compiled once, and cached for later runs.")

    def on_end(self, ended: Any) -> None:
        pass


# numba sends this event only when its cache has no entry.
event.register("numba:compile", _CompileNote())
