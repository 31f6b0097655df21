"""The command's exit statuses, and which one each way of ending gets."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum

from truerate.errors import InputError
from truerate.notes import printable


class Status(IntEnum):
    """The last two are a shell's statuses for SIGINT and SIGPIPE."""

    FOUND = 1
    BAD_INPUT = 2
    CRASH = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class _Exit(SystemExit):
    """An exit whose status is settled."""


@contextmanager
def exit_status(found: bool = False) -> Iterator[None]:
    """Exits with the status of whatever the block raises; Python, typer and rich would give 1.

    `found` says that --check has failed, which holds even if nobody reads the output.
    """
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BaseException as error:  # A panic in polars is no Exception.
        if isinstance(error, _Exit):
            raise
        if _arose_from(error, KeyboardInterrupt):
            status = Status.INTERRUPTED
        elif _arose_from(error, BrokenPipeError):
            status = Status.FOUND if found else Status.CLOSED_PIPE
        elif isinstance(error, SystemExit):
            raise
        elif isinstance(error, InputError):
            status = Status.BAD_INPUT
            _complain(f"error: {error}")
        else:
            status = Status.CRASH
            lines = "".join(traceback.format_exception(error)).split("\n")
            _complain(*lines, "error: truerate crashed, so there is no answer.")
        _drop_unwritable_output()
    else:
        if not found:
            return
        status = Status.FOUND
    raise _Exit(int(status))


def _arose_from(error: BaseException | None, kind: type[BaseException]) -> bool:
    """Libraries catch an interrupt or a closed pipe, and raise something else in its place."""
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error is not None


def _complain(*lines: str) -> None:
    with suppress(OSError):
        print(*map(printable, lines), sep="\n", file=sys.stderr)


def _drop_unwritable_output() -> None:
    """Python flushes both streams as it exits, and changes the status if that fails."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
