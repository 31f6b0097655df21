"""What every result can do."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field, fields
from datetime import date, time
from typing import Any

import polars as pl

from truerate.errors import listing
from truerate.report.view import View, counted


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
            own.name
            for own in fields(self)  # type: ignore[arg-type]
            if not own.name.startswith("_")
            and not (own.metadata and getattr(self, own.name) is None)
        ]

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys():
            raise KeyError(key)
        return getattr(self, key)


class Result(Record, ABC):
    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result's main table."""

    @abstractmethod
    def view(self) -> View:
        """The result in words and formatted figures."""

    @property
    def alarming(self) -> bool:
        """Whether something was found that a pipeline should stop for."""
        return False

    def to_pandas(self) -> Any:
        return self.to_polars().to_pandas()

    def __repr__(self) -> str:
        from truerate.report.terminal import render

        return render(self.view(), width=120).plain


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [plain(own) for own in value]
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
        notes.append(f"Left out: {counted(left_out, 'row')} with a missing value.")
    if null_conditions:
        notes.append(
            f"The condition was NULL in {counted(null_conditions, 'row')}; that is no failure."
        )
    return notes
