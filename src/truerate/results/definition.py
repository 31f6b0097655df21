"""What a result counted, as the user defined it."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from truerate.data.table import listed
from truerate.errors import listing

_COLUMN_LISTS = ("mix", "score", "adjust_for")


def definition(inputs: Mapping[str, Any]) -> dict[str, str]:
    """Each argument that was given, as text. It holds none of an array's values.

    >>> definition({"failure": [0, 1], "count": None, "mix": ["a", "b"]})
    {'failure': 'given for each row', 'mix': 'a, b'}
    """

    def words(name: str, given: Any) -> str:
        if name in _COLUMN_LISTS:
            return listing(listed(given))
        return (
            str(given) if isinstance(given, str | int | float | pl.Expr) else "given for each row"
        )

    return {name: words(name, given) for name, given in inputs.items() if given is not None}


def definition_words(defined: Mapping[str, str]) -> str:
    """
    >>> definition_words({"failure": "errors", "count": "requests"})
    'Failure: errors. Count: requests. '
    """
    return "".join(
        f"{name.replace('_', ' ').capitalize()}: {text}. " for name, text in defined.items()
    )
