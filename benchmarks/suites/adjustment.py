"""The expected totals of `adjust_for` on real tables, beside those of a GLM."""

from collections.abc import Iterator

import statsmodels.api as sm
import statsmodels.formula.api as smf

import truerate as tr
from benchmarks.markdown import section
from benchmarks.real_tables import with_outcome

# Table: the groups, and the numbers and the categories to adjust for.
COMPARISONS = {
    "flights, late": ("carrier", ["sched_dep_time", "distance"], ["origin", "month"]),
    "wa_churn, left": ("payment_method", ["tenure", "monthly_charges"], ["contract"]),
    "HealthInsurance, uninsured": ("region", ["age"], ["education", "selfemp"]),
}


def run() -> Iterator[str]:
    note = (
        "The largest relative difference between a group's expected failures and those of a"
        " logistic GLM (statsmodels) with a spline of 5 degrees of freedom for each number. With"
        " a term for the groups, the GLM's other terms are kept, and its intercept is fitted anew."
    )
    yield section("Adjusted totals", note, [_line(name) for name in COMPARISONS])


def _line(name: str) -> dict[str, str]:
    (by, numbers, categories), table = COMPARISONS[name], with_outcome(name)
    found = tr.group_rates(table, "failed", by, adjust_for=[*numbers, *categories])
    frame = table.to_pandas().astype({"failed": int})
    terms = [
        *(f"bs({column}, 5)" for column in numbers),
        *(f"C({column})" for column in categories),
    ]
    formula, logistic = f"failed ~ {' + '.join(terms)}", sm.families.Binomial()
    plain = smf.glm(formula, frame, family=logistic).fit()
    grouped = smf.glm(f"{formula} + C({by})", frame, family=logistic).fit()
    cases = grouped.predict(frame.assign(**{by: frame[by].iloc[0]}), which="linear")
    levelled = smf.glm("failed ~ 1", frame, family=logistic, offset=cases).fit()
    line = {"Table": name, "Groups": f"{len(found.groups)} of {by}"}
    for heading, model in (("With a term for the groups", levelled), ("Without", plain)):
        totals = model.fittedvalues.groupby(frame[by], observed=True).sum()
        gaps = (abs(group.expected / totals[group.group[by]] - 1) for group in found.groups)
        line[heading] = f"{max(gaps):.1%}"
    return line
