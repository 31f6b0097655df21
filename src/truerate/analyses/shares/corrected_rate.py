"""The measure for failures that are a classifier's flags, corrected by labelled rows."""

from dataclasses import dataclass

import numpy as np

from truerate.analyses.shares.flags import Checked
from truerate.arrays import Ints
from truerate.measures.base import Measure
from truerate.measures.empirical_bayes import Groups, around
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.rate import Rate, RateWording
from truerate.report.view import counted, percent
from truerate.stats.metrics import divided
from truerate.stats.outliers import rate_outliers
from truerate.stats.priors import fit_rate_strength
from truerate.stats.smoothing import shrink


@dataclass(frozen=True)
class CorrectedWording(RateWording):
    def headline(
        self, listed: int, first: Estimate, covered: Totals, totals: Totals, overall: object
    ) -> str:
        return f"The classifier's errors do not explain {counted(listed, 'segment')}."

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        return {"flagged": percent(estimate.counted), "corrected": percent(estimate.value)}

    def cells(self, estimate: Estimate) -> dict[str, str]:
        errors = {"TPR": percent(estimate.tpr), "FPR": percent(estimate.fpr)}
        return super().cells(estimate) | errors | {"labels": f"{estimate.labelled_rows:,}"}


def corrected_wording(checked: Checked, flagged: float) -> CorrectedWording:
    return CorrectedWording(
        footnote=f" Rates are corrected: {percent(flagged)} of the rows were flagged, at a TPR of"
        f" {percent(checked.overall.tpr)} and an FPR of {percent(checked.overall.fpr)}."
    )


class CorrectedRate(Rate):
    """For given groups. Each is smoothed toward the flags that the prior would give it."""

    def __init__(self, flags: Measure, checked: Checked, labelled_groups: Ints) -> None:
        """`labelled_groups` holds the group of each labelled row."""
        super().__init__(flags.totals, flags.aims)
        self.wording = corrected_wording(checked, flags.overall)
        self._checked, self._labelled_groups = checked, labelled_groups

    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        checked, place, strength = self._checked, self._labelled_groups, groups.given
        part_flags, part_rows = groups.parts.sums(lambda rows: rows.values)
        flags, rows = groups.merged(part_flags), groups.merged(part_rows)
        errors, cautious = (checked.by_group(place, groups.size, wary) for wary in (False, True))
        flagged = np.nan_to_num(divided(flags, rows))
        value, usual = errors.true(flagged), checked.overall
        overall = float(value @ rows / rows.sum())
        prior = overall if self.aims.baseline is None else self.aims.baseline
        outlying = np.zeros(groups.size)
        if strength is None:
            at_usual_errors = rows * usual.flagged(value), rows, float(usual.flagged(prior))
            strength = fit_rate_strength(*at_usual_errors).best
            outlying = (
                rate_outliers(*at_usual_errors, strength)[0]
                if 0 < at_usual_errors[2] < 1
                else outlying
            )
        smoothed = errors.true(shrink(flags, rows, errors.flagged(prior), strength))
        smoothed += outlying * (value - smoothed)
        independent = rows / groups.effects(part_flags, part_rows, flagged * (1 - flagged))
        bounds = np.array([rates.bounds(flagged, independent) for rates in (errors, cautious)])
        figures = around(value, smoothed, bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0))
        columns = {"rows": rows, "failures": np.rint(rows * value)} | figures._asdict()
        columns |= {"counted": flagged, "tpr": errors.tpr + 0 * rows, "fpr": errors.fpr + 0 * rows}
        columns["labelled_rows"] = np.bincount(place, minlength=groups.size)[: groups.size]
        totals = Totals(round(rows.sum()), round(value @ rows))
        return GroupEstimates(totals, overall, strength, columns, smoothed)
