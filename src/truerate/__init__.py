"""Rates you can trust: find the segments that really fail, and say how often they really do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from truerate.errors import InputError as InputError

if TYPE_CHECKING:
    from truerate.analyses.changes.find import find_changes as find_changes
    from truerate.analyses.changes.result import Changes as Changes
    from truerate.analyses.columns import Columns as Columns
    from truerate.analyses.columns import describe_columns as describe_columns
    from truerate.analyses.drift.find import find_drift as find_drift
    from truerate.analyses.drift.result import Drift as Drift
    from truerate.analyses.drivers.driver import Driver as Driver
    from truerate.analyses.drivers.find import find_drivers as find_drivers
    from truerate.analyses.drivers.result import Drivers as Drivers
    from truerate.analyses.groups.metrics import group_metrics as group_metrics
    from truerate.analyses.groups.metrics_result import GroupMetrics as GroupMetrics
    from truerate.analyses.groups.rates import group_rates as group_rates
    from truerate.analyses.groups.rates_result import GroupRates as GroupRates
    from truerate.analyses.segments.find import find_segments as find_segments
    from truerate.analyses.segments.result import Segments as Segments
    from truerate.analyses.segments.weak_spots import find_weak_spots as find_weak_spots
    from truerate.analyses.shares.estimate import adjusted_count as adjusted_count
    from truerate.analyses.shares.estimate import estimate_share as estimate_share
    from truerate.analyses.shares.posteriors import adjust_posteriors as adjust_posteriors
    from truerate.analyses.shares.result import Shares as Shares
    from truerate.analyses.tree import TreeSummary as TreeSummary
    from truerate.analyses.tree import describe_tree as describe_tree
    from truerate.data.files.read import read as read
    from truerate.data.files.read import scan as scan
    from truerate.search.segment import Segment as Segment
    from truerate.stats.good_turing import good_turing as good_turing
    from truerate.stats.smoothing import smooth_rate as smooth_rate

__version__ = "0.1.0"

# Names load on first use, so that importing truerate, and `--help`, import nothing heavy.
_HOMES = {
    "Columns": "analyses.columns",
    "describe_columns": "analyses.columns",
    "read": "data.files.read",
    "scan": "data.files.read",
    "find_drivers": "analyses.drivers.find",
    "Driver": "analyses.drivers.driver",
    "Drivers": "analyses.drivers.result",
    "find_changes": "analyses.changes.find",
    "Changes": "analyses.changes.result",
    "find_drift": "analyses.drift.find",
    "Drift": "analyses.drift.result",
    "group_metrics": "analyses.groups.metrics",
    "GroupMetrics": "analyses.groups.metrics_result",
    "group_rates": "analyses.groups.rates",
    "GroupRates": "analyses.groups.rates_result",
    "find_segments": "analyses.segments.find",
    "find_weak_spots": "analyses.segments.weak_spots",
    "Segment": "search.segment",
    "Segments": "analyses.segments.result",
    "adjusted_count": "analyses.shares.estimate",
    "estimate_share": "analyses.shares.estimate",
    "adjust_posteriors": "analyses.shares.posteriors",
    "Shares": "analyses.shares.result",
    "describe_tree": "analyses.tree",
    "TreeSummary": "analyses.tree",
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
