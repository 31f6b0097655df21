import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

import truerate as tr

SITES = 25


def patients(seed, rows=20_000, odds=1.0):
    """Site s00 has the mildest cases, and these `odds`. Risk bends upward with age."""
    rng = np.random.default_rng(seed)
    site = rng.integers(0, SITES, rows)
    age = rng.normal(50 + site, 12)
    urgent = rng.random(rows) < 0.1 + 0.02 * site
    risk = -2.6 + 0.03 * (age - 60) + 0.0006 * (age - 60) ** 2 + urgent + np.log(odds) * (site == 0)
    years = rng.uniform(0.2, 2, rows)
    return pl.DataFrame(
        {
            "site": [f"s{number:02}" for number in site],
            "age": age,
            "admission": np.where(urgent, "urgent", "planned"),
            "died": (rng.random(rows) < special.expit(risk)).astype(int),
            "years": years,
            "visits": rng.poisson(years * np.exp(risk + 1)),
            "cost": 1e4 + 500 * risk + rng.normal(0, 400, rows),
        }
    )


ADJUST = {"adjust_for": ["age", "admission"]}
OUTCOMES = {
    "died": ({"failure": "died"}, sm.families.Binomial()),
    "visits": ({"failure": "visits", "exposure": "years"}, sm.families.Poisson()),
    "cost": ({"mean": "cost"}, sm.families.Gaussian()),
}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_expected_totals_agree_with_a_glm_and_add_up(outcome):
    table, (arguments, family) = patients(0), OUTCOMES[outcome]
    frame = table.to_pandas()
    exposure = frame["years"] if "exposure" in arguments else None
    glm = smf.glm(f"{outcome} ~ bs(age, 5) + admission", frame, family=family, exposure=exposure)
    theirs = glm.fit().fittedvalues.groupby(frame["site"]).sum()
    ours = tr.group_rates(table, by="site", **arguments, **ADJUST).to_polars().sort("site")
    assert ours["expected"].to_numpy() == pytest.approx(theirs.to_numpy(), rel=0.04)
    assert ours["expected"].sum() == pytest.approx(table[outcome].sum(), rel=1e-6)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_bad_site_with_the_mildest_cases_leads_once_adjusted(outcome):
    table, (arguments, _) = patients(1, 40_000, odds=2), OUTCOMES[outcome]
    assert tr.group_rates(table, by="site", **arguments).groups[0].group != {"site": "s00"}
    first = tr.group_rates(table, by="site", **arguments, **ADJUST).groups[0]
    assert first.group == {"site": "s00"}
    found = tr.find_segments(table, columns=["site", "age"], **arguments, **ADJUST)
    assert [segment.description for segment in found.segments] == ["site = s00"]
    assert found.skipped["age"] == "adjusted for"


def test_totals_give_the_answer_of_their_rows():
    table = patients(2).with_columns(pl.col("age") // 5 * 5)
    totals = table.group_by("site", "age", "admission").agg(pl.sum("died"), cases=pl.len())
    rows, counted = (
        tr.group_rates(data, "died", "site", count=count, **ADJUST).to_polars().sort("site")
        for data, count in ((table, None), (totals, "cases"))
    )
    assert counted["expected"].to_numpy() == pytest.approx(rows["expected"].to_numpy(), rel=1e-4)


def parts(makes, chance):
    rng = np.random.default_rng(3)
    pairs = [(supplier, part) for supplier, made in makes.items() for part in made] * 4000
    table = pl.DataFrame(pairs, ["supplier", "part"], orient="row")
    return table.with_columns(scrap=rng.random(len(pairs)) < [chance(*pair) for pair in pairs])


def test_a_bad_group_does_not_excuse_itself_through_its_cases():
    # Supplier a makes half of all x. Without a term for it, its ratio to b would still be right,
    # but that to c, who makes no x, would not.
    table = parts({"a": "x", "b": "xy", "c": "y"}, lambda s, _: 0.15 if s == "a" else 0.05)
    found = tr.group_rates(table, "scrap", "supplier", adjust_for="part")
    ratios = {group.group["supplier"]: group.ratio for group in found.groups}
    assert ratios["a"] / ratios["c"] == pytest.approx(3, rel=0.25)
    assert ratios["b"] / ratios["c"] == pytest.approx(1, rel=0.25)


@pytest.mark.parametrize("arguments", [{"failure": "scrap"}, {"mean": "scrap::int"}])
def test_a_supplier_that_alone_makes_its_part_gets_no_ratio(arguments):
    table = parts({"a": "x", "b": "yz", "c": "yz"}, lambda _, part: 0.3 if part == "x" else 0.05)
    found = tr.group_rates(table, by="supplier", adjust_for="part", **arguments)
    *others, last = found.groups
    assert found.inseparable == [last.group] == [{"supplier": "a"}]
    assert (last.ratio, last.difference) == (None, None)
    assert all(group.expected == pytest.approx(400, rel=0.15) for group in others)
    assert "cannot be told apart" in str(found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"adjust_for": "died"}, "defines the failure"),
        ({"adjust_for": "agee"}, "agee"),
        ({"adjust_for": "age", "baseline": 0.1}, "baseline does not go"),
        ({"adjust_for": "age", "expected": "years"}, "does not go"),
    ],
)
def test_what_cannot_be_adjusted_for_is_refused(arguments, message):
    with pytest.raises(tr.InputError, match=message):
        tr.group_rates(patients(0, 200), "died", "site", **arguments)


def test_a_table_without_failures_expects_none():
    found = tr.group_rates(patients(0, 500), "died > 5", "site", **ADJUST)
    assert found.expected == 0


def test_missing_values_in_an_adjusting_column_keep_their_rows():
    table = patients(4, 5000).with_columns(age=pl.when(pl.col("years") > 0.5).then("age"))
    assert tr.group_rates(table, "died", "site", **ADJUST).rows == 5000


def test_groups_that_are_the_adjusting_column_are_not_compared_in_any_format():
    table = parts({"a": "x", "b": "y"}, lambda _, part: 0.3 if part == "x" else 0.05)
    found = tr.group_rates(table, "scrap", "supplier", adjust_for="part")
    assert [group["ratio"] for group in found.to_dict()["groups"]] == [None, None]
    assert "cannot be told apart from part" in found.to_html()
