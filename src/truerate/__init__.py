"""Rates you can trust: find the segments that really fail, and say how often they really do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from truerate.errors import InputError

if TYPE_CHECKING:
    from truerate.groups.rates import GroupRates, group_rates
    from truerate.segments.find import find_segments
    from truerate.segments.result import Segment, Segments
    from truerate.shares.estimate import adjusted_count, estimate_share
    from truerate.shares.posteriors import adjust_posteriors
    from truerate.shares.result import Shares
    from truerate.stats.smoothing import smooth_rate

__version__ = "0.1.0"

__all__ = [
    "GroupRates",
    "InputError",
    "Segment",
    "Segments",
    "Shares",
    "adjust_posteriors",
    "adjusted_count",
    "estimate_share",
    "find_segments",
    "group_rates",
    "smooth_rate",
]

# Names load on first use, so that importing truerate, and `--help`, import nothing heavy.
_HOMES = {
    "GroupRates": "groups.rates",
    "Segment": "segments.result",
    "Segments": "segments.result",
    "Shares": "shares.result",
    "adjust_posteriors": "shares.posteriors",
    "adjusted_count": "shares.estimate",
    "estimate_share": "shares.estimate",
    "find_segments": "segments.find",
    "group_rates": "groups.rates",
    "smooth_rate": "stats.smoothing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'truerate' has no attribute {name!r}")
    return getattr(import_module(f"truerate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
