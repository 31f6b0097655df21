import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from helpers import code_column

from truerate.features.feature import spans_of
from truerate.search.penalties import MAX_LISTED, FeaturePenalties

COLUMNS = {
    "text": pl.Series([*"abcdefghijklmno", None] * 5),
    "two values": pl.Series([True, False, None] * 5),
    "codes": pl.Series([*range(12), None] * 5),
    "numbers": pl.Series([*np.random.default_rng(0).normal(size=150), None]),
    "times": pl.Series(np.datetime64("2024-01-01", "ms") + np.arange(150) * np.timedelta64(2, "h")),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_the_shares_of_all_conditions_on_a_feature_sum_to_at_most_one(name):
    for feature, _ in code_column(COLUMNS[name].alias(name), None):
        penalties, size = FeaturePenalties(feature), feature.size
        conditions = {((size, size + 1),), ((0, size),)}
        if penalties.ordered:
            conditions |= {(span,) for span in combinations(range(size + 1), 2)}
        if feature.cyclic:
            conditions |= {((0, a), (b, size)) for a, b in combinations(range(1, size), 2)}
        if feature.listable:
            lengths = range(1, size if size > 2 * MAX_LISTED else min(MAX_LISTED + 1, size))
            conditions |= {spans_of(c) for n in lengths for c in combinations(range(size), n)}
        assert 0.4 < sum(math.exp(-penalties.of(spans)) for spans in conditions) <= 1
