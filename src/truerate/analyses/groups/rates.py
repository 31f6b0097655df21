"""`group_rates`."""

from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.analyses.adjustment import adjusted
from truerate.analyses.groups.rates_result import GroupRates
from truerate.analyses.groups.verdicts import judge, verdict_column
from truerate.analyses.shares.corrected_rate import CorrectedRate
from truerate.analyses.shares.flags import read_checked
from truerate.batches.base import Held
from truerate.counting.groups import Parts
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import check_fraction, check_strength
from truerate.features.grouping import group_together
from truerate.measures.base import Aims
from truerate.measures.empirical_bayes import Groups
from truerate.measures.registry import choose_measure
from truerate.outcomes.observations import Scope
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.results.definition import definition
from truerate.results.groups import key_dicts


@recorded
def group_rates(
    data: Any,
    failure: Any = None,
    by: Names = None,
    *,
    count: str | None = None,
    exposure: Any = None,
    expected: Any = None,
    adjust_for: Names = None,
    mean: Any = None,
    mix: Names = None,
    where: str | None = None,
    strength: float | Literal["auto"] = "auto",
    baseline: float | None = None,
    unit: Names = None,
    labelled: Any = None,
    truth: Any = None,
    weight: str | None = None,
    alpha: float = 0.05,
) -> GroupRates:
    """Each group's failure rate, mean or mix: raw and smoothed, with a 95% interval.

    The smoothed rate is (failures + strength·prior) / (rows + strength). "auto" fits the strength
    to the groups by empirical Bayes. A missing value in `by` is a group of its own. A group's
    `verdict` is "worse" or "better" if it is clearly higher or lower than the typical group; the
    chance of any false verdict is at most `alpha`. The other arguments are as in `find_segments`.

    >>> table = {"line": ["a"] * 3 + ["b"] * 97, "failed": [1, 0, 0] + [1] * 9 + [0] * 88}
    >>> small = group_rates(table, "failed", by="line", strength=20).groups[0]
    >>> small.group, round(small.value, 2), round(small.smoothed, 2)
    ({'line': 'a'}, 0.33, 0.13)
    """
    check_fraction("alpha", alpha)
    aims = Aims(baseline, check_strength(strength))
    inputs = {"failure": failure, "count": count, "exposure": exposure}
    inputs |= {"expected": expected, "mean": mean, "mix": mix, "adjust_for": adjust_for or None}
    kind = choose_measure(inputs | {"baseline": baseline, "labelled": labelled})
    advance("Reading", 0)
    source = load(data, per_row=(failure, mean, exposure, expected))
    keyed, units = source.resolve_all(by, "by"), source.resolve_all(unit, "unit")
    adjusting = source.resolve_all(adjust_for, "adjust_for")
    measure, observed = kind.read(Scope(source, where, [*keyed, *units, *adjusting]), inputs, aims)
    checked = read_checked(labelled, failure, truth, weight)

    advance("Counting", 0.5)
    tables = {"new": (observed.tables(keyed), observed.data.spelling(keyed))}
    if checked:
        tables["labelled"] = Held([checked.table]), checked.table.spelling(keyed)
    groupings = group_together(tables, keyed)
    measure, observed, inflation, inseparable = adjusted(
        measure, observed, adjusting, groupings["new"]
    )
    if checked:
        places = groupings["labelled"].place(checked.table).astype(np.int64)
        measure = CorrectedRate(measure, checked, places)
    found = measure.estimate_groups(
        Groups(Parts.of(observed, groupings["new"], units), aims.strength, inflation)
    )
    found = found.uncompared(inseparable)
    order = np.argsort(-found.severity, kind="stable")
    keys, order = groupings["new"].keys, order[found.columns["rows"][order] > 0]
    whole: Any = {name: pl.Int64 for name in ("rows", "failures") if name in found.columns}
    verdicts = judge(found.comparison, found.bar, alpha, inseparable)
    verdict = verdict_column(verdicts, len(found.severity))
    return GroupRates(
        measure=measure.name,
        definition=definition(inputs),
        **vars(found.totals),
        overall=found.overall,
        baseline=baseline,
        strength=found.strength,
        left_out=observed.census.left_out + (checked.left_out if checked else 0),
        null_conditions=observed.census.null_conditions,
        _wording=measure.wording,
        _by=keys[order] if keys.width else keys,
        inseparable=key_dicts(keys.filter(inseparable)) if np.any(inseparable) else None,
        _figures=pl.DataFrame(found.columns).cast(whole).with_columns(verdict)[order],
        _verdicts=verdicts and verdicts.of(order),
    )
