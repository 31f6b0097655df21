"""The one error that callers catch, and the checks on plain arguments that raise it."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """The data or an argument cannot be used. The message names the cause and the way out."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short.

    >>> listing(range(5), most=3)
    '0, 1, 2 and 2 more'
    """
    words = [str(item) for item in items]
    shown = ", ".join(word if len(word) <= 60 else word[:59] + "…" for word in words[:most])
    return shown if len(words) <= most else f"{shown} and {len(words) - most:,} more"


def first_line(error: BaseException) -> str:
    """A library's error without its hints and stack, which speak of that library's options."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 20)}; got {value!r}")
    return value


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number {bounds}; got {value!r}")


def check_fraction(name: str, value: object) -> float:
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(f"{name} must lie between 0 and 1, such as 0.05 for 5%; got {value!r}")


def check_number(name: str, value: object) -> float:
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    raise InputError(f"{name} must be a number; got {value!r}")


def check_positive(name: str, value: object) -> float:
    if (number := check_number(name, value)) <= 0:
        raise InputError(f"{name} must be above 0; got {value!r}")
    return number


def check_strength(value: object, name: str = "strength") -> float | None:
    """A strength in rows, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    if isinstance(value, Real) and 0 <= float(value) < math.inf:
        return float(value)
    raise InputError(f'{name} must be "auto" or a number of rows, 0 or more; got {value!r}')
