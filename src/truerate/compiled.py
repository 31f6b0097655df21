"""The decorator for every numba kernel, and the note that explains a slow first run."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """A part of a kernel that is too hot for the cost of a call."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNote(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("truerate."):
            self.said = True
            logging.getLogger("truerate").warning(
                "truerate is compiling kernels. Each is compiled once, and cached for later runs."
            )

    def on_end(self, ended: Any) -> None:
        pass


# numba sends this event only when its cache has no entry.
event.register("numba:compile", _CompileNote())
