"""The kernels against plain numpy, on one batch and on several."""

from itertools import combinations

import numpy as np
import pytest

from truerate.batches.base import Held
from truerate.counting import tables
from truerate.counting.batch import Batch, Condition, Rows
from truerate.counting.overlaps import Overlaps, Totals
from truerate.counting.source import Source, in_step
from truerate.counting.tables import Layout, Tables

RNG = np.random.default_rng(0)
ROWS = 20_001
CODES = RNG.integers([[3], [7], [300]], size=(3, ROWS)).astype(np.uint16)
SUMS = np.stack([np.ones(ROWS), RNG.random(ROWS) < 0.2, RNG.integers(9, size=ROWS)])
RULES = (
    (Condition(0, ((1, 2),)),),
    (Condition(1, ((0, 2), (5, 6))), Condition(2, ((100, 280),))),
    (Condition(2, ((250, 300),)),),
)
MASKS = [
    CODES[0] == 1,
    np.isin(CODES[1], [0, 1, 5]) & (CODES[2] >= 100) & (CODES[2] < 280),
    CODES[2] >= 250,
]


@pytest.fixture(params=[[], [1, 64, 9000]], ids=["one batch", "four batches"])
def source(request):
    parts = np.split(np.arange(ROWS), request.param)
    return Source(Held([Batch(list(CODES[:, part]), SUMS[:, part]) for part in parts]))


@pytest.mark.parametrize("shared", [False, True], ids=["one by one", "as margins"])
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_tables(source, depth, shared, monkeypatch):
    monkeypatch.setattr(tables, "_WORTH_SHARING", 0 if shared else ROWS + 1)
    monkeypatch.setattr(tables, "_AT_ONCE", 7000)
    axes = [
        (0, np.arange(3)),
        (1, np.arange(7)),
        *((2, np.arange(300) // step) for step in (1, 50, 7, 100)),
    ]
    chosen = np.array(list(combinations(range(1, len(axes) + 1), depth)))
    layout = Layout.of(axes, np.pad(chosen, ((0, 0), (3 - depth, 0))))
    (counts,) = source.count([Tables(layout, Rows(outside=RULES[1:]), 3)])
    binned, kept = (
        np.array([lookup[CODES[feature]] for feature, lookup in axes]),
        ~(MASKS[1] | MASKS[2]),
    )
    for counted, weights in zip(counts, SUMS, strict=True):
        expected = [
            np.bincount(
                np.ravel_multi_index(binned[table - 1], shape), weights * kept, shape.prod()
            )
            for table, shape in zip(chosen, layout.bins[chosen], strict=True)
        ]
        assert np.array_equal(counted, np.concatenate(expected))


def test_overlaps_and_totals(source):
    pieces, total = source.count(
        [Overlaps(RULES), Totals(Rows(RULES[0], RULES[1:2], RULES[2:]), 3)]
    )
    first, second, third = pieces.member
    expected = SUMS[:, MASKS[0] & ~MASKS[1] & MASKS[2]].sum(axis=1)
    assert np.array_equal(total, expected)
    assert np.array_equal(pieces.total(first & ~second & third), expected)
    assert np.array_equal(pieces.total(second | third), SUMS[:, MASKS[1] | MASKS[2]].sum(axis=1))


def test_inquiries_share_their_passes(source):
    passes = []

    class Watched:
        def count(self, requests):
            passes.append(len(requests))
            return source.count(requests)

    def rows_of(rules):
        rows = []
        for rule in rules:
            (sums,) = yield [Totals(Rows(rule), 1)]
            rows.append(sums[0])
        return rows

    sizes = [mask.sum() for mask in MASKS]
    results = in_step(Watched(), [rows_of(RULES), rows_of(()), rows_of(RULES[1:])])
    assert results == [sizes, [], sizes[1:]]
    assert passes == [2, 2, 1]
