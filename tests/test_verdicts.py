import numpy as np
import pytest
from scipy import special, stats

import truerate as tr
from truerate.stats.comparisons import CountComparison, MeanComparison

SIZES = np.geomspace(100, 4000, 25).astype(int)
SITE = np.repeat(np.arange(25), SIZES)


def sites(rng, bad=None, odds=2.0):
    """The `bad` site has the mildest cases."""
    mix = rng.normal(0, 0.4, 25)
    if bad is not None:
        mix[bad] = mix.min()
    logit = -2 + mix[SITE] + rng.normal(0, 0.8, len(SITE))
    failed = rng.random(len(SITE)) < special.expit(logit + np.log(odds) * (bad == SITE))
    return {"site": SITE, "failed": failed, "risk": special.expit(logit)}


def verdicts(table, *arguments, **keywords):
    groups = tr.group_rates(table, *arguments, by="site", **keywords).groups
    return {group.group["site"]: group.verdict for group in groups if group.verdict}


def totals(failures, rows, **keywords):
    table = {"site": np.repeat(np.arange(len(rows)), 2), "failed": [1, 0] * len(rows)}
    table["n"] = np.column_stack([failures, np.subtract(rows, failures)]).ravel()
    return verdicts(table, "failed = 1", count="n", **keywords)


@pytest.mark.parametrize("bad", [None, 18])
def test_innocent_sites_get_no_verdict_and_a_bad_one_is_caught(bad):
    rng = np.random.default_rng(0)
    found = [verdicts(sites(rng, bad), "failed", expected="risk") for _ in range(100)]
    assert np.mean([bool(set(table) - {bad}) for table in found]) <= 0.05
    assert bad is None or np.mean([table.get(bad) == "worse" for table in found]) >= 0.9


def test_a_bad_group_with_most_of_the_rows_makes_no_other_better():
    assert totals([20_000, 500, 510, 490, 505], [100_000] + [5000] * 4) == {0: "worse"}
    assert totals([12_000] + [50] * 20, [100_000] + [500] * 20) == {0: "worse"}


def test_both_sides_alpha_and_a_baseline():
    failures, rows = [200, 100, 100, 100, 100, 55], [1000] * 6
    assert totals(failures, rows) == {0: "worse", 5: "better"}
    assert totals(failures, rows, alpha=1e-6) == {0: "worse"}
    assert totals(failures, rows, baseline=0.25) == {5: "better"}
    with pytest.raises(tr.InputError, match="alpha"):
        totals(failures, rows, alpha=5)


def clustered(rng, kind, factor):
    """20 sites of 30 lots that vary; site 0 has `factor` times the level."""
    site = np.repeat(np.arange(20), 30)
    level = rng.gamma(4, 1 / 4, 600) * np.where(site == 0, factor, 1)
    if kind == "totals":
        table = {"site": site, "k": rng.binomial(200, 0.05 * level), "n": np.full(600, 200)}
        return verdicts(table, "k", count="n")
    if kind == "exposure":
        metres = rng.uniform(5, 30, 600)
        table = {"site": site, "k": rng.poisson(metres * level), "metres": metres}
        return verdicts(table, "k", exposure="metres")
    lot = np.repeat(np.arange(600), 20)
    table = {"site": site[lot], "lot": lot}
    if kind == "units":
        return verdicts(table | {"k": rng.random(len(lot)) < 0.1 * level[lot]}, "k", unit="lot")
    if kind == "mean of units":
        return verdicts(table | {"x": rng.exponential(level[lot])}, mean="x", unit="lot")
    skewed = rng.lognormal(0, 1.5, len(lot)) * np.where(site[lot] == 0, factor, 1)
    return verdicts(table | {"x": skewed}, mean="x")


@pytest.mark.parametrize("kind", ["totals", "exposure", "units", "mean of units", "skewed mean"])
def test_rows_that_vary_more_than_chance(kind):
    rng = np.random.default_rng(1)
    found = [clustered(rng, kind, 3) for _ in range(40)]
    assert np.mean([bool(set(table) - {0}) for table in found]) <= 0.05
    assert np.mean([table.get(0) == "worse" for table in found]) >= 0.9


def test_scores_agree_with_scipy():
    both, rows = np.ones(2, bool), np.array([400.0, 3000.0])
    score = CountComparison(np.array([60.0, 270.0]), rows, rows).against_crowd(both)[0]
    exact = stats.fisher_exact([[60, 340], [270, 2730]], alternative="greater").pvalue
    assert score == pytest.approx(stats.norm.isf(exact), abs=0.05)
    mean = MeanComparison(*np.array([[1.0], [20.0], [1.25], [19.0]]))
    assert mean.against_bar(0)[0] == pytest.approx(stats.norm.isf(stats.t.sf(4, 19)), abs=0.02)


def test_the_output_leads_with_verdicts_and_the_groups_keep_their_order():
    result = tr.group_rates(
        sites(np.random.default_rng(2), 20, 0.3), "failed", "site", expected="risk"
    )
    view = result.view()
    assert view.headline.startswith("Of 25 groups, 1 is better (20).")
    assert [view.sections[0].rows[0][at] for at in (0, -1)] == ["20", "better"]
    assert result.to_dict()["groups"][-1]["verdict"] == "better"
    assert result.to_dict()["groups"][0]["verdict"] is None


def test_the_report_has_a_funnel_and_the_moves_in_the_ranking():
    result = tr.group_rates(sites(np.random.default_rng(3), 20), "failed", "site", expected="risk")
    funnel, moves = result.page().charts[:2]
    band, worse = funnel.series[0], funnel.series[-1]
    assert worse.names == ["20"]
    assert worse.y[0] > np.interp(worse.x[0], band.x, band.y[1])
    groups = result.to_polars().sort("site")
    assert (moves.labels[0], moves.after[0]) == ("20", 1)
    assert moves.before[0] == stats.rankdata(-groups["value"], "min")[20] > 1
    assert "Funnel plot" in result.to_html()


def test_a_mix_has_no_verdict():
    assert (
        verdicts({"site": [0] * 50 + [1] * 50, "code": ["a"] * 50 + ["b"] * 50}, mix="code") == {}
    )


def test_a_long_table_has_room_for_both_verdicts():
    failures = np.array([3000] * 60 + [1000] * 130 + [200] * 5)
    table = {"site": np.tile(np.arange(195), 2), "failed": np.repeat([1, 0], 195)}
    table["n"] = np.concatenate([failures, 10_000 - failures])
    view = tr.group_rates(table, "failed = 1", "site", count="n").view()
    assert [row[-1] for row in view.sections[0].rows] == ["worse"] * 45 + ["better"] * 5
    assert view.notes[0].startswith("Shown: 50 of 195 groups")
