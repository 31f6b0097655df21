import numpy as np
import polars as pl
import pytest

import truerate as tr

MANY = [name + " " * spaces for name in ("Acme", "ACME", "acme", "aCme") for spaces in range(4)]


def suppliers(shares, failing, seed=0):
    rng = np.random.default_rng(seed)
    others = dict.fromkeys(["Bolt", "Cog", "Dyn", "Eck"], (1 - sum(shares.values())) / 4)
    shares = shares | others
    supplier = rng.choice(list(shares), 20_000, p=list(shares.values()))
    bad = np.isin(supplier, failing)
    failed = rng.random(len(bad)) < np.where(bad, 0.2, 0.02)
    line = rng.choice(list("abcd"), len(bad))
    return pl.DataFrame({"supplier": supplier, "line": line, "failed": failed}), bad


@pytest.mark.parametrize(
    "shares",
    [
        {"Acme": 0.06, "ACME": 0.03, "acme ": 0.03},
        dict.fromkeys(MANY, 0.005) | {"Acme": 0.02},
    ],
)
def test_spellings_that_fail_alike_are_one_segment(shares):
    table, bad = suppliers(shares, list(shares))
    (segment,) = tr.find_segments(table, "failed").segments
    assert segment.description == f"supplier = Acme ({len(shares)} spellings)"
    assert (segment.mask(table) == bad).all()
    assert tr.group_rates(table, "failed", where=segment.sql).rows == segment.rows == bad.sum()


def test_one_spelling_that_fails_alone_is_named_alone():
    table, bad = suppliers({"Acme": 0.3, "ACME": 0.02}, ["ACME"])
    (segment,) = tr.find_segments(table, "failed").segments
    assert segment.description == "supplier = ACME"
    assert (segment.mask(table) == bad).all()
    assert tr.group_rates(table, "failed", where=segment.sql).rows == bad.sum()


def test_groups_that_differ_only_in_spelling_get_a_note(caplog):
    table, _ = suppliers({"Acme": 0.1, "acme ": 0.1}, [])
    tr.group_rates(table, "failed", by=["supplier", "line"])
    tr.group_metrics(table, truth="failed", prediction="line = 'a'", by="supplier")
    assert caplog.text.count("group of its own: 'Acme', 'acme '.") == 2


def test_rare_spellings_never_make_a_second_segment():
    """A spelling with a few dozen rows can look healthy by chance, and is then left out."""
    shares, whole = {"Acme": 0.1, "ACME": 0.002, "acme ": 0.001}, 0
    for seed in range(10):
        table, bad = suppliers(shares, list(shares), seed)
        (segment,) = tr.find_segments(table, "failed").segments
        whole += segment.rows == bad.sum()
    assert whole >= 8
