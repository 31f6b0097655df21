"""Runs calls in a forked worker, where polars would wait for ever.

A fork copies polars' thread pool but not its threads, and the pool cannot be started again. So in
such a process a call is sent to a fresh interpreter, and its result is brought back.
"""

import io
import logging
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import cloudpickle
import polars as pl

from truerate import inputs
from truerate.errors import InputError, first_line
from truerate.notes import note

P = ParamSpec("P")
R = TypeVar("R")

_IMPORTED_IN = os.getpid()
_PROBE_SECONDS = 1.0
"""How long a trivial query may take before the pool counts as lost. It needs a millisecond."""
_WAY_OUT = (
    "cannot be used in a process that was forked after polars had started its threads;"
    ' start the workers with multiprocessing.get_context("spawn")'
)


def pool_is_lost() -> bool:
    """Whether this process was forked from one in which polars had started its threads."""
    return _probe(os.getpid())


def require_pool(what: str) -> None:
    """Raises where polars would hang. `what` names the thing that needs it."""
    if pool_is_lost():
        raise InputError(f"{what} {_WAY_OUT}")


def fork_safe(function: Callable[P, R]) -> Callable[P, R]:
    """The function, run in a fresh interpreter if this process has lost polars' threads."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        if not pool_is_lost():
            return function(*arguments, **keywords)
        result: R = _send(call, arguments, keywords)
        return result

    return call


@cache
def _probe(process: int) -> bool:
    """Tries the pool, since the fork may have come before truerate was imported."""
    may_be_forked = process != _IMPORTED_IN or multiprocessing.parent_process() is not None
    if _pool_threads_are_listed() or not (may_be_forked or sys.platform == "linux"):
        return False
    query = threading.Thread(target=pl.DataFrame({"key": [0, 1]}).group_by("key").len, daemon=True)
    query.start()
    query.join(_PROBE_SECONDS)
    return query.is_alive() and not _pool_threads_are_listed()


def _pool_threads_are_listed() -> bool:
    """Linux names a process's threads, which tells a busy pool from a lost one."""
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            if name.read_bytes() == b"polars-0\n":
                return True
    return False


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends polars' tables as Arrow arrays, because pickling them needs the pool."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pl.LazyFrame):
            raise InputError(f"a lazy frame {_WAY_OUT}")
        if isinstance(value, pl.DataFrame):
            return pl.DataFrame, (value.get_columns(),)
        if isinstance(value, pl.Series):
            values = value.to_list() if value.dtype == pl.Object else value.to_arrow()
            return pl.Series, (value.name, values, value.dtype)
        return super().reducer_override(value)


def _send(function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    try:
        _Pickler(request := io.BytesIO()).dump((function, arguments, keywords))
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise InputError(f"an argument ({first_line(error)}) {_WAY_OUT}") from error
    reply = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        input=request.getbuffer(),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        check=True,
    )
    outcome, notes, paths = pickle.loads(reply.stdout)
    for message in notes:
        note(message)
    for path in paths:
        inputs.remember(path)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def serve() -> None:
    """In the fresh interpreter: runs the call on standard input, and replies on standard output."""
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # What a caller's function prints must stay out of the reply.
        logging.getLogger("truerate").addHandler(notes := BufferingHandler(sys.maxsize))
        try:
            function, arguments, keywords = pickle.load(sys.stdin.buffer)
            outcome = function(*arguments, **keywords)
        except Exception as error:
            outcome = error
        messages = [record.getMessage() for record in notes.buffer]
        cloudpickle.dump((outcome, messages, inputs.files_read()), reply)
