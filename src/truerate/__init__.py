"""Rates you can trust: find the segments that really fail, and say how often they really do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from truerate.errors import InputError as InputError

if TYPE_CHECKING:
    from truerate.columns import Columns as Columns
    from truerate.columns import describe_columns as describe_columns
    from truerate.drift.find import find_drift as find_drift
    from truerate.drift.result import Drift as Drift
    from truerate.files.read import read as read
    from truerate.files.read import scan as scan
    from truerate.groups.metrics import group_metrics as group_metrics
    from truerate.groups.metrics_result import GroupMetrics as GroupMetrics
    from truerate.groups.rates import group_rates as group_rates
    from truerate.groups.rates_result import GroupRates as GroupRates
    from truerate.segments.find import find_segments as find_segments
    from truerate.segments.find import find_weak_spots as find_weak_spots
    from truerate.segments.result import Segment as Segment
    from truerate.segments.result import Segments as Segments
    from truerate.shares.estimate import adjusted_count as adjusted_count
    from truerate.shares.estimate import estimate_share as estimate_share
    from truerate.shares.posteriors import adjust_posteriors as adjust_posteriors
    from truerate.shares.result import Shares as Shares
    from truerate.stats.good_turing import good_turing as good_turing
    from truerate.stats.smoothing import smooth_rate as smooth_rate

__version__ = "0.1.0"

# Names load on first use, so that importing truerate, and `--help`, import nothing heavy.
_HOMES = {
    "Columns": "columns",
    "describe_columns": "columns",
    "read": "files.read",
    "scan": "files.read",
    "find_drift": "drift.find",
    "Drift": "drift.result",
    "group_metrics": "groups.metrics",
    "GroupMetrics": "groups.metrics_result",
    "group_rates": "groups.rates",
    "GroupRates": "groups.rates_result",
    "find_segments": "segments.find",
    "find_weak_spots": "segments.find",
    "Segment": "segments.result",
    "Segments": "segments.result",
    "adjusted_count": "shares.estimate",
    "estimate_share": "shares.estimate",
    "adjust_posteriors": "shares.posteriors",
    "Shares": "shares.result",
    "good_turing": "stats.good_turing",
    "smooth_rate": "stats.smoothing",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'truerate' has no attribute {name!r}")
    return getattr(import_module(f"truerate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
