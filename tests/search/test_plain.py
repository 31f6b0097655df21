"""`distinct=False` against brute force over the documented candidates."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import truerate as tr


def conditions(column):
    present = column.is_not_null().to_numpy()
    values = column.drop_nulls().unique().sort().to_list()
    if len(values) + (not present.all()) < 2 or not values:
        return []
    if column.dtype == pl.String:
        runs = {(value,) for value in values} | {tuple(values)}
    else:
        ends = combinations(range(len(values) + 1), 2)
        runs = {tuple(values[low:high]) for low, high in ends}
    masks = [column.is_in(run).fill_null(False).to_numpy() for run in runs]
    return [mask for mask in [*masks, ~present] if mask.any() and not mask.all()]


def brute_force(table, failed, depth, strength):
    prior, scores = failed.mean(), []
    offered = [conditions(column) for column in table]
    for size in range(1, depth + 1):
        for chosen in combinations(offered, size):
            for masks in product(*chosen):
                rows = np.logical_and.reduce(masks)
                if failed[rows].sum() > rows.sum() * prior + 1e-9:
                    scores.append((failed[rows].sum() + strength * prior) / (rows.sum() + strength))
    return sorted(scores, reverse=True)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 10_000),
    kinds=st.lists(
        st.tuples(st.booleans(), st.integers(1, 5), st.booleans()), min_size=1, max_size=4
    ),
    depth=st.integers(1, 3),
    top=st.integers(1, 12),
    strength=st.sampled_from([0, 5, 200]),
    lowest=st.booleans(),
)
def test_the_plain_method_gives_the_exact_top(seed, kinds, depth, top, strength, lowest):
    rng = np.random.default_rng(seed)
    columns = []
    for index, (numeric, values, gaps) in enumerate(kinds):
        column = pl.Series(f"c{index}", rng.integers(values, size=200))
        column = column.set(pl.Series(rng.random(200) < 0.15 * gaps), None)
        columns.append(column if numeric else column.cast(pl.String))
    table = pl.DataFrame(columns)
    failed = rng.random(200) < 0.3
    found = tr.find_segments(
        table, failed, depth=depth, top=top, strength=strength, lowest=lowest, distinct=False
    )
    scores = [1 - s.smoothed if lowest else s.smoothed for s in found.segments]
    assert found.exhaustive
    assert scores == pytest.approx(brute_force(table, failed ^ lowest, depth, strength)[:top])
