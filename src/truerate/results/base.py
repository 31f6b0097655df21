"""What every result can do."""

import inspect
import math
import os
import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import field, fields
from datetime import date, time
from functools import wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar, overload

import polars as pl

from truerate.batches.scope import releasing
from truerate.errors import listing
from truerate.report.page import Page
from truerate.report.view import View, counted
from truerate.threads.forks import fork_safe, require_pool

P = ParamSpec("P")
R = TypeVar("R", bound="Result")

_TABLES = ("data", "new", "labelled", "reference", "current")
_NAME_LISTS = ("by", "columns", "exclude", "metrics", "mix", "score", "unit")
"""The arguments in which a list holds names. Any other list may hold a value for each row."""


def optional() -> Any:
    """A field that only some measures have. It is a key only where it is not None."""
    return field(default=None, metadata={"optional": True})


class Record:
    """A dataclass whose public fields are also keys."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined figure is None."""
        return {key: plain(getattr(self, key)) for key in self._keys()}

    def _keys(self) -> list[str]:
        return [
            member.name
            for member in fields(self)  # type: ignore[arg-type]
            if not member.name.startswith("_")
            and not (member.metadata and getattr(self, member.name) is None)
        ]

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys():
            raise KeyError(key)
        return getattr(self, key)


class Result(Record, ABC):
    _call = ""

    def __init_subclass__(cls) -> None:
        if "to_polars" in vars(cls):
            cls.to_polars = _needing_pool(cls.to_polars)  # type: ignore[method-assign, assignment]

    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result's main table."""

    @abstractmethod
    def view(self) -> View:
        """The result in words and formatted figures."""

    @abstractmethod
    def page(self) -> Page:
        """What a report shows beyond the view."""

    @property
    def alarming(self) -> bool:
        """Whether something was found that a pipeline should stop for."""
        return False

    @fork_safe
    def to_pandas(self) -> Any:
        return self.to_polars().to_pandas()

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: str | os.PathLike[str]) -> None: ...
    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write a report that works offline; without `path`, give it as text."""
        from truerate.report import html

        document = html.render(self.view(), self.page(), self._call, whole=True)
        if path is None:
            return document
        html.write(document, path)
        return None

    def plot(self, ax: Any = None) -> Any:
        """Draw the main chart, on these matplotlib axes if given, and return its figure."""
        from truerate.report import charts

        return charts.plot(self.page().main, self.view().headline, ax)

    def _repr_html_(self) -> str:
        from truerate.report import html

        return html.render(self.view(), self.page(), self._call, whole=False)

    def __repr__(self) -> str:
        from truerate.report.terminal import render

        # `print(result)` must work on a console that lacks some of the characters.
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        text = render(self.view(), width=120).plain
        return text.encode(encoding, "backslashreplace").decode(encoding)


def _needing_pool(to_polars: Callable[[R], pl.DataFrame]) -> Callable[[R], pl.DataFrame]:
    """Refuses in a forked worker, where the frame could be neither used nor sent back."""

    @wraps(to_polars)
    def checked(self: R) -> pl.DataFrame:
        require_pool("to_polars, unlike to_dict and to_pandas,")
        return to_polars(self)

    return checked


def recorded(function: Callable[P, R]) -> Callable[P, R]:
    """A public function. Its result remembers the call, for the report; but none of the data."""
    signature = inspect.signature(function)

    @fork_safe
    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        with releasing():
            result = function(*arguments, **keywords)
        words = []
        for name, given in signature.bind(*arguments, **keywords).arguments.items():
            if given is None:
                continue
            if not _is_setting(name, given):
                words.append(f"{name}=…")
            elif given != signature.parameters[name].default:
                words.append(f"{name}={given!r}")
        object.__setattr__(result, "_call", f"{function.__name__}({', '.join(words)})")
        return result

    return call


def _is_setting(name: str, given: object) -> bool:
    """Whether an argument is a number, a condition or names, rather than data or its path."""
    if isinstance(given, list | tuple):
        return name in _NAME_LISTS and all(isinstance(item, str) for item in given)
    return name not in _TABLES and isinstance(given, str | Real)


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, date | time) else str(value)


def skipped_notes(skipped: Mapping[str, str], opening: str = "Not searched") -> list[str]:
    by_reason = defaultdict(list)
    for column, reason in skipped.items():
        by_reason[reason].append(column)
    groups = (f"{listing(columns)} ({reason})" for reason, columns in by_reason.items())
    return [f"{opening}: {'; '.join(groups)}."] if skipped else []


def row_notes(left_out: int, null_conditions: int) -> list[str]:
    notes = []
    if left_out:
        notes.append(f"Left out: {counted(left_out, 'row')} without a usable value.")
    if null_conditions:
        notes.append(
            f"The condition was NULL in {counted(null_conditions, 'row')}; that is no failure."
        )
    return notes
