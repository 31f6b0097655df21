"""How far the mix of a category is from the whole table's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from truerate.arrays import Amounts, Floats, Ints
from truerate.batches.base import Batches
from truerate.errors import InputError
from truerate.measures.base import (
    ONE_SIDE,
    Aims,
    Counted,
    OutcomeMeasure,
    cell_rows,
    every_row,
    search_strength,
)
from truerate.measures.empirical_bayes import Groups, around
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording, stand_out
from truerate.outcomes.mixes import observe_mix
from truerate.outcomes.observations import Observations, Scope
from truerate.report.view import counted, rough_percent
from truerate.stats.mixes import distance, distance_bounds, prior_mix, standing_out
from truerate.stats.priors import fit_mix_strength

_SCREENS, _ALONE = 8, 4
"""The most screens, and how many of the commonest categories have one to themselves."""
MAX_GROUP_CELLS, _LEAST_CELLS = 200_000_000, 2000
"""The most groups × categories, where each group costs at least as much as this many categories."""


@dataclass(frozen=True)
class MixWording(Wording):
    noun: str = "distance"

    def reference(self, overall: Any) -> None:
        return None

    def summary(self, totals: Totals, overall: Any) -> str:
        return counted(totals.rows, "row")

    def headline(
        self, listed: int, first: Estimate, covered: Totals, totals: Totals, overall: Any
    ) -> str:
        return stand_out(listed, covered, totals)

    def remarks(self, estimate: Estimate, overall: Any) -> dict[str, str]:
        shares = estimate.shares or {}
        usual = {
            name: rough_percent(overall[name]) if name in overall else "rare" for name in shares
        }
        words = (f"{name} {rough_percent(share)} ({usual[name]})" for name, share in shares.items())
        return {"over, under (usual share)": ", ".join(words)}


class Mix(OutcomeMeasure):
    """A row's number is its category's code, and the value is the chi-square distance.

    Each category is screened as a rate of its own. Of many, the rarer share a few screens.
    """

    name, wording, requires = "mix", MixWording(), ("mix",)

    def __init__(self, names: list[str], aims: Aims) -> None:
        self.cells, self._names, self.aims = len(names), names, aims

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["Mix", Observations]:
        if aims.lowest:
            raise InputError("lowest does not go with mix, whose distance has no direction")
        observed, names = observe_mix(scope, inputs["mix"])
        return cls(names, aims), observed

    def prepare(self, rows: Batches[Floats]) -> None:
        names, strength = self._names, self.aims.strength
        counts = cell_rows(rows, self.cell, self.cells)
        self._prior, self.strength = prior_mix(counts), search_strength(strength, counts.sum())
        self.overall = described_mix(counts, names)
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        shared = _ALONE + (rank - _ALONE) % (_SCREENS - _ALONE)
        self._screen, screens = np.where(rank < _ALONE, rank, shared), min(len(names), _SCREENS)
        self.totals = totals = np.append(np.bincount(self._screen, counts), counts.sum())
        # A common category that goes missing may lift each of the others too little to show.
        flips = [(top, False) for top in range(screens)]
        flips += [(top, True) for top in range(2) if screens > 3]
        made = (Screen.of(totals, top, screens, flipped, self.strength) for top, flipped in flips)
        self.screens = tuple(screen for screen in made if screen.varies)

    def cell(self, values: Floats) -> Ints:
        return np.asarray(values[0], np.min_scalar_type(self.cells))

    def adds(self, values: Floats) -> Sequence[Amounts]:
        screen = self._screen.take(self.cell(values))
        return [*(screen == top for top in range(len(self.totals) - 1)), every_row(values)]

    def severity(self, estimate: Estimate) -> float:
        return estimate.smoothed

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        assert counted.cells is not None
        category, rows = np.flatnonzero(counted.cells), counted.sums[-1:]
        seen = counted.cells[category], category, 0 * category, self._prior
        value, quantiles = (
            float(distance(*seen, 1)[0]),
            -special.ndtri([tail_probability, ONE_SIDE]),
        )
        low, high = distance_bounds(*seen, rows / counted.effect, *quantiles)
        over, under, shares = self._standing_out(counted.cells, counted.effect)
        return Estimate(
            rows=round(rows[0]),
            value=value,
            low=min(float(low[0]), value),
            high=max(float(high[0]), value),
            smoothed=value * float(rows[0] / (rows[0] + self.strength)) ** 2,
            over=over,
            under=under,
            shares=dict(zip(over + under, shares, strict=True)),
        )

    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        size = self.cells
        if groups.size * max(size, _LEAST_CELLS) > MAX_GROUP_CELLS:
            raise InputError(
                f"a mix by groups takes at most {MAX_GROUP_CELLS // _LEAST_CELLS:,} groups, and"
                f" {MAX_GROUP_CELLS:,} groups × categories; this has {groups.size:,} × {size:,}"
            )
        pairs, times = groups.parts.tally(
            lambda rows: rows.part.astype(np.int64) * size + rows.values[0].astype(np.int64)
        )
        part, part_category = np.divmod(pairs, size)
        whole = np.bincount(part_category, times).astype(np.float64)
        self._prior = prior = prior_mix(whole)
        cells, position = np.unique(
            groups.parts.owner[part] * size + part_category, return_inverse=True
        )
        counts, (group, category) = (
            np.bincount(position, times).astype(np.float64),
            np.divmod(cells, size),
        )
        # Rows of one unit are taken to be as alike in every category as in the commonest.
        part_rows, part_common = (
            np.bincount(part, amounts).astype(np.float64)
            for amounts in (times, times * (part_category == prior.argmax()))
        )
        rows, common = groups.merged(part_rows), prior.max()
        effects = groups.effects(
            part_common, part_rows, np.full(groups.size, common * (1 - common))
        )
        if (strength := groups.given) is None:
            fitted = fit_mix_strength(counts / effects[group], prior[category], rows / effects)
            strength = float(fitted.best * rows.sum() / (rows / effects).sum())
        seen, z = (counts, category, group, prior), -float(special.ndtri(ONE_SIDE))
        value = distance(*seen, groups.size)
        smoothed = value * (rows / (rows + strength)) ** 2
        if groups.given is None:
            # A group that is far from the others keeps at least the distance that is beyond doubt.
            sure = -float(special.ndtri(ONE_SIDE / groups.size))
            smoothed = np.maximum(smoothed, distance_bounds(*seen, rows / effects, sure, z)[0])
        figures = around(value, smoothed, *distance_bounds(*seen, rows / effects, z, z))
        runs = pairwise(np.searchsorted(group, np.arange(groups.size + 1)))
        named = [
            self._standing_out(np.bincount(category[a:b], counts[a:b], size).astype(float), effect)
            for (a, b), effect in zip(runs, effects, strict=True)
        ]
        types = {"over": pl.String, "under": pl.String, "shares": pl.Float64}
        lists = {
            key: pl.Series(items, dtype=pl.List(dtype))
            for (key, dtype), items in zip(types.items(), zip(*named, strict=True), strict=True)
        }
        return GroupEstimates(
            Totals(round(rows.sum())),
            described_mix(whole, self._names),
            strength,
            {"rows": rows} | figures._asdict() | lists,
            smoothed,
        )

    def _standing_out(
        self, counts: Floats, effect: float
    ) -> tuple[list[str], list[str], list[float]]:
        """The categories that are over their usual shares, those under, and the shares of both."""
        over, under = standing_out(counts, self._prior, effect)
        shares = [float(counts[code] / counts.sum()) for code in over + under]
        return [self._names[code] for code in over], [self._names[code] for code in under], shares


def described_mix(counts: Any, names: list[str], most: int = 1000) -> dict[str, float]:
    """The shares of the most common categories."""
    order = np.argsort(-counts, kind="stable")[:most]
    return {names[code]: float(counts[code] / counts.sum()) for code in order}
