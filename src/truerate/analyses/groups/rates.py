"""`group_rates`."""

from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import special

from truerate.analyses.groups.rates_result import GroupRates
from truerate.analyses.shares.flags import Checked, read_checked
from truerate.arrays import Ints
from truerate.batches.base import Held
from truerate.counting.groups import Parts
from truerate.data.load import load
from truerate.data.table import Names
from truerate.errors import InputError, check_one_measure, check_strength
from truerate.features.grouping import group_together
from truerate.measures.empirical_bayes import Groups, around
from truerate.measures.mix import described_mix
from truerate.outcomes.failures import observe_failures, observe_numbers
from truerate.outcomes.mixes import observe_mix
from truerate.outcomes.observations import Scope
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.stats import mixes
from truerate.stats.metrics import divided
from truerate.stats.priors import fit_mix_strength, fit_rate_strength
from truerate.stats.smoothing import shrink

MAX_MIX_CELLS = 200_000_000

Outcome = tuple[Any, float, dict[str, Any]]
"""The overall value, the strength used, and the columns of the groups' figures."""


@recorded
def group_rates(
    data: Any,
    failure: Any = None,
    by: Names = None,
    *,
    count: str | None = None,
    mean: Any = None,
    mix: Names = None,
    where: str | None = None,
    strength: float | Literal["auto"] = "auto",
    baseline: float | None = None,
    unit: Names = None,
    labelled: Any = None,
    truth: Any = None,
    weight: str | None = None,
) -> GroupRates:
    """Each group's failure rate, mean or mix: raw and smoothed, with a 95% interval.

    The smoothed rate is (failures + strength·prior) / (rows + strength). "auto" fits the strength
    to the groups by empirical Bayes. A missing value in `by` is a group of its own. The other
    arguments are as in `find_segments`.

    >>> table = {"line": ["a"] * 3 + ["b"] * 97, "failed": [1, 0, 0] + [1] * 9 + [0] * 88}
    >>> small = group_rates(table, "failed", by="line", strength=20).groups[0]
    >>> small.group, round(small.value, 2), round(small.smoothed, 2)
    ({'line': 'a'}, 0.33, 0.13)
    """
    given = check_strength(strength)
    baseline = check_one_measure(failure, mean, mix, baseline, count=count, labelled=labelled)
    advance("Reading", 0)
    source = load(data, per_row=(failure, mean))
    keyed, units = source.resolve_all(by, "by"), source.resolve_all(unit, "unit")
    scope = Scope(source, where, [*keyed, *units])
    if mix is not None:
        observed, names = observe_mix(scope, mix)
    elif mean is not None:
        observed = observe_numbers(scope, mean)
    else:
        observed = observe_failures(scope, failure, count)
    checked = read_checked(labelled, failure, truth, weight)

    advance("Counting", 0.5)
    tables = {"new": (observed.tables(keyed), observed.data.spelling(keyed))}
    if checked:
        tables["labelled"] = Held([checked.table]), checked.table.spelling(keyed)
    groupings = group_together(tables, keyed)
    keys, groups = groupings["new"].keys, Groups(Parts.of(observed, groupings["new"], units), given)
    if mix is not None:
        overall, used, columns = _mixes(groups, names, given)
    elif mean is not None:
        overall, used, columns = _means(groups, baseline)
    elif checked is None:
        overall, used, columns = _rates(groups, baseline)
    else:
        place = groupings["labelled"].place(checked.table).astype(np.int64)
        overall, used, columns = _flags(groups, baseline, given, checked, place)
    order = np.argsort(-columns["smoothed"], kind="stable")
    order = order[columns["rows"][order] > 0]
    figures = pl.DataFrame(columns).cast(
        {name: pl.Int64 for name in ("rows", "failures") if name in columns}
    )
    return GroupRates(
        measure="mix" if mix is not None else "mean" if mean is not None else "rate",
        rows=round(columns["rows"].sum()),
        overall=overall,
        baseline=baseline,
        strength=used,
        left_out=observed.census.left_out + (checked.left_out if checked else 0),
        null_conditions=observed.census.null_conditions,
        _by=keys[order] if keys.width else keys,
        _figures=figures[order],
    )


def _rates(groups: Groups, baseline: float | None) -> Outcome:
    failures, rows = groups.parts.sums(lambda own: own.values)
    overall = float(failures.sum() / rows.sum())
    figures = groups.rate("rate", failures, rows, overall if baseline is None else baseline)
    counts = {"rows": groups.merged(rows), "failures": groups.merged(failures)}
    return overall, groups.strengths["rate"], counts | figures._asdict()


def _means(groups: Groups, baseline: float | None) -> Outcome:
    moments = groups.parts.moments(lambda rows: rows.values[0])
    figures = groups.mean("mean", moments, baseline)._asdict()
    return moments.mean, groups.strengths["mean"], {"rows": groups.merged(moments.rows)} | figures


def _mixes(groups: Groups, names: list[str], strength: float | None) -> Outcome:
    size = len(names)
    if groups.size * max(size, 2000) > MAX_MIX_CELLS:
        raise InputError(
            f"a mix by groups takes at most {MAX_MIX_CELLS // 2000:,} groups, and {MAX_MIX_CELLS:,}"
            f" groups × categories; this has {groups.size:,} × {size:,}"
        )
    pairs, times = groups.parts.tally(
        lambda own: own.part.astype(np.int64) * size + own.values[0].astype(np.int64)
    )
    part, category = np.divmod(pairs, size)
    whole = np.bincount(category, times).astype(np.float64)
    cells, position = np.unique(
        groups.parts.owner[part] * len(names) + category, return_inverse=True
    )
    counts, prior = np.bincount(position, times).astype(np.float64), mixes.prior_mix(whole)
    seen = counts, cells % len(names), cells // len(names), prior
    part_rows, part_common = (
        np.bincount(part, own).astype(np.float64)
        for own in (times, times * (category == prior.argmax()))
    )
    rows, common = groups.merged(part_rows), prior.max()
    effects = groups.effects(part_common, part_rows, np.full(groups.size, common * (1 - common)))
    if strength is None:
        typical = rows.sum() / (rows / effects).sum()
        strength = (
            fit_mix_strength(counts / effects[seen[2]], prior[seen[1]], rows / effects).best
            * typical
        )
    value, z = mixes.distance(*seen, groups.size), float(special.ndtri(0.975))
    smoothed = value * (rows / (rows + strength)) ** 2
    figures = around(value, smoothed, *mixes.distance_bounds(*seen, rows / effects, z, z))
    ends = np.searchsorted(seen[2], np.arange(groups.size + 1))
    named: dict[str, list[Any]] = {"over": [], "under": [], "shares": []}
    for group in range(groups.size):
        run = slice(ends[group], ends[group + 1])
        own = np.bincount(seen[1][run], seen[0][run], len(names)).astype(np.float64)
        over, under = mixes.standing_out(own, prior, float(effects[group]))
        named["over"].append([names[at] for at in over])
        named["under"].append([names[at] for at in under])
        named["shares"].append([float(own[at] / rows[group]) for at in over + under])
    lists = {
        key: pl.Series(own, dtype=pl.List(pl.Float64 if key == "shares" else pl.String))
        for key, own in named.items()
    }
    return described_mix(whole, names), float(strength), {"rows": rows} | figures._asdict() | lists


def _flags(
    groups: Groups,
    baseline: float | None,
    strength: float | None,
    checked: Checked,
    place: Ints,
) -> Outcome:
    """Each group is smoothed toward the flags that the prior would give it."""
    part_flags, part_rows = groups.parts.sums(lambda own: own.values)
    flags, rows = groups.merged(part_flags), groups.merged(part_rows)
    errors, wary = (checked.by_group(place, groups.size, own) for own in (False, True))
    counted = np.nan_to_num(divided(flags, rows))
    value, usual = errors.true(counted), checked.overall
    overall = float(value @ rows / rows.sum())
    prior = overall if baseline is None else baseline
    if strength is None:
        strength = fit_rate_strength(
            rows * usual.flagged(value), rows, float(usual.flagged(prior))
        ).best
    smoothed = errors.true(shrink(flags, rows, errors.flagged(prior), strength))
    independent = rows / groups.effects(part_flags, part_rows, counted * (1 - counted))
    (low, high), (wary_low, wary_high) = (
        own.bounds(counted, independent) for own in (errors, wary)
    )
    figures = around(value, smoothed, np.minimum(low, wary_low), np.maximum(high, wary_high))
    extra = {"counted": counted, "tpr": errors.tpr + 0 * rows, "fpr": errors.fpr + 0 * rows}
    extra["labelled_rows"] = np.bincount(place, minlength=groups.size)[: groups.size]
    return (
        overall,
        strength,
        {"rows": rows, "failures": np.rint(rows * value)} | figures._asdict() | extra,
    )
