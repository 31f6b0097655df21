import numpy as np
import polars as pl
import pytest
from helpers import code_column

import truerate as tr
from truerate.features.extractors import EXTRACTORS
from truerate.features.extractors.base import Extracted
from truerate.features.feature import Categories
from truerate.features.phrases import Phrase
from truerate.features.readings import Ordered


def moments(days):
    minutes = np.random.default_rng(0).integers(int(days * 24 * 60), size=2000).astype("m8[m]")
    return pl.Series("at", np.datetime64("1969-12-25", "us") + minutes).scatter([3, 70], None)


def test_hour_and_weekday_agree_with_polars():
    series = moments(30)
    _, *derived = code_column(series, None)
    expected = [series.dt.hour(), series.dt.strftime("%A")]
    for (feature, codes), values in zip(derived, expected, strict=True):
        assert feature.values.extend_constant(None, 1).gather(codes).to_list() == values.to_list()


@pytest.mark.parametrize(("days", "names"), [(0.9, ["at"]), (6, ["at", "hour(at)"])])
def test_a_cycle_must_come_round(days, names):
    assert [feature.subject.words for feature, _ in code_column(moments(days), None)] == names


class Initial:
    """The first letter of text that is never missing."""

    def summarise(self, values, weights):
        if isinstance(values, Ordered):
            return None
        letters = values.values.to_series().str.head(1).to_numpy()[values.position]
        return dict(zip(*np.unique(letters, return_counts=True), strict=True))

    def extract(self, column, base, summary):
        letters = pl.Series(sorted(summary))
        rows = np.array([summary[letter] for letter in letters], float)
        subject = Phrase(f"initial({column})", f"left({column}, 1)")

        def codes(values):
            lookup = letters.search_sorted(values.values.to_series().str.head(1)).to_numpy()
            return [lookup.astype(np.uint8)[values.position]]

        return Extracted([Categories(column, subject, letters, rows, False, "none")], codes)


@pytest.mark.parametrize("numbers", [300, 10**9], ids=["categories", "ids"])
def test_listing_an_extractor_is_enough_for_a_search(monkeypatch, numbers):
    monkeypatch.setitem(EXTRACTORS, "initial", Initial())
    rng = np.random.default_rng(0)
    letters = rng.choice(list("abcde"), 4000)
    paths = np.char.add(letters, rng.integers(numbers, size=4000).astype(str))
    failed = rng.random(4000) < np.where(letters == "c", 0.4, 0.05)
    result = tr.find_segments(pl.DataFrame({"path": paths, "failed": failed}), "failed")
    assert "initial(path) = c" in str(result)
