"""The decorators for every numba kernel, their cache on disk, and a note on a slow first run.

numba renews a cached kernel only when the kernel's file changes, although the machine code also
holds callees and constants from other files. The cache here is renewed when any of those changes.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted, register_jitable

from truerate.notes import note

F = TypeVar("F", bound=Callable[..., Any])

_TESTED_NUMBA = {(0, 68)}
"""The releases on which tests/test_compiled.py has passed. `_Cache` uses numba's private API, so
pyproject.toml allows no others, and under any other nothing is cached."""

_OPTIONS: dict[Any, dict[str, Any]] = {}
"""The compiler options of every function that is decorated here."""


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    return _compiled(function)


def inlined(function: F) -> F:
    """A part of a kernel that is copied into its caller, which saves the cost of a call."""
    return _compiled(function, inline="always")


def summing(function: F) -> F:
    """A kernel whose sums may be taken in any order, which lets them be vectorised."""
    return _compiled(function, fastmath={"reassoc", "nsz"})


def subroutine(function: F) -> F:
    """A part of a kernel that neither makes nor returns an array. From Python, it runs uncompiled.

    It counts no references to its arguments, so it can be handed many arrays in a hot loop.
    """
    return _subroutine(function, forceinline=True)


def rare_subroutine(function: F) -> F:
    """A `subroutine` that is seldom reached. It stays a call, which keeps the hot loop small."""
    return _subroutine(function, forceinline=False)


def _subroutine(function: F, **options: Any) -> F:
    _OPTIONS[function] = {"error_model": "numpy", "_nrt": False, **options}
    return cast(F, register_jitable(no_cfunc_wrapper=True, **_OPTIONS[function])(function))


def _compiled(function: F, **options: Any) -> F:
    _OPTIONS[function] = {"nogil": True, "error_model": "numpy", **options}
    dispatcher = numba.njit(no_cfunc_wrapper=True, **_OPTIONS[function])(function)
    if numba.version_info.short in _TESTED_NUMBA:
        # With no folder to write to, not even in the user's home, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """The cached machine code, or None. numba calls this before it compiles or saves."""
        # numba compares the version before it unpickles an index, which may name classes that are
        # gone. Callees may be defined after the kernel, so this cannot be set any earlier.
        ingredients = "\n".join(_ingredients(self._py_func, set()))
        digest = hashlib.sha256(ingredients.encode()).hexdigest()
        self._cache_file._version = f"{numba.__version__} {digest}"
        # numba's method first imports all that it could compile, which is a third of a short
        # command's time. Code that is compiled already needs only the runtime.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, data: Any) -> None:
        """Save if possible: on a full disk, the kernel still runs."""
        with suppress(OSError):
            super().save_overload(signature, data)


def _ingredients(value: Any, seen: set[Any]) -> Iterator[str]:
    """As text that is the same in every process: all that numba compiles in for this value."""
    if is_jitted(value):
        value = value.py_func
    if isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.tolist()}"
    elif isinstance(value, int | float | str | np.generic | None):
        yield repr(value)
    elif isinstance(value, type) and issubclass(value, tuple):
        # A named tuple's fields are compiled to positions.
        yield repr(getattr(value, "_fields", ()))
        yield from _ingredients(tuple(getattr(value, "__annotations__", {}).values()), seen)
    elif isinstance(value, FunctionType) and value in _OPTIONS and value not in seen:
        seen.add(value)
        options, annotations = tuple(_OPTIONS[value].items()), tuple(value.__annotations__.values())
        parts = value.__code__, value.__defaults__, options, annotations, _globals_used(value)
        yield from _ingredients(parts, seen)


def _globals_used(function: FunctionType) -> tuple[Any, ...]:
    """The globals that a function names, and the attributes that it names of modules among them."""
    names: list[str] = []
    blocks = [function.__code__]
    for block in blocks:
        names += block.co_names
        blocks += [inner for inner in block.co_consts if isinstance(inner, CodeType)]
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(value) for value in used if isinstance(value, ModuleType)]
    return (*used, *(module[name] for module in modules for name in names if name in module))


class _CompileNote(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("truerate."):
            self.said = True
            note("truerate is compiling kernels. Each is compiled once, and cached for later runs.")

    def on_end(self, ended: Any) -> None:
        pass


# numba sends this event only when its cache has no entry.
event.register("numba:compile", _CompileNote())
