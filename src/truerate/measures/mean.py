"""The mean of a number.

Heavy tails make a plain test of means find segments in noise. So rows are screened on bounded
scores, which are tested on their exact distribution, and the mean itself has to agree. One score is
of a row's rank, and sees a shift. Where a few large values, such as timeouts, make up most of the
variance, a second score is of how far a row lies in that tail.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import special

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.errors import check_number
from truerate.features.cuts import cut_numbers, landmarks
from truerate.features.feature import bin_numbers
from truerate.features.sketch import Sketch
from truerate.measures.base import Aims, Counted, OutcomeMeasure, every_row, search_strength, tails
from truerate.measures.empirical_bayes import Groups
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.response import Response
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.outcomes.numbers import NumberInput, observe_numbers
from truerate.outcomes.observations import Observations, Scope
from truerate.stats.comparisons import CountComparison
from truerate.stats.links import Identity
from truerate.stats.smoothing import shrink
from truerate.stats.tilting import Tilts

Direction = Literal["high", "low", "both"]

_TAIL = 0.002
"""Ranks beyond this share from the end all get one score."""
_STEPS = 1024
"""Scores are multiples of 1/_STEPS, so that their sums are exact in any order."""
_AGREES = 2.0
"""By how many standard errors the capped mean must be beyond the overall one."""

_TAIL_START, _TAIL_CAP, _FEWEST_CAPPED = 0.05, 1e-4, 5
"""A tail's score rises from 0 at this share from the end to 1 at this share, or this many rows."""
_HEAVY = 0.4
"""The share of the variance from which a tail gets a screen."""
_TAIL_STEPS = 1 << 20

_SCORE, _ROWS = range(2)
_SCORE_SQUARE, _CAPPED, _CAPPED_SQUARE, _VALUE, _SQUARE = range(5)
"""These sums follow the screens', which are the rank score, the rows, and each tail's score."""


Number = Callable[[Floats], Floats]
"""From a batch's values, each row's number."""


class Mean(OutcomeMeasure):
    requires: ClassVar[tuple[str, ...]] = ("mean",)
    accepts: ClassVar[tuple[str, ...]] = ("baseline", "adjust_for")

    def __init__(
        self, name: str, wording: Wording, number: Number, aims: Aims, two_sided: bool = False
    ) -> None:
        """A `two_sided` search seeks both high and low means."""
        self.name, self.wording, self.aims, self._number = name, wording, aims, number
        self._direction: Direction = "both" if two_sided else "low" if aims.lowest else "high"

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["Mean", Observations]:
        if aims.baseline is not None:
            check_number("baseline", aims.baseline)
        given = NumberInput(scope.data, inputs["mean"], "mean")
        wording = Wording("mean", subject=f"mean {given.words}", has_drivers=True)
        return cls("mean", wording, itemgetter(0), aims), observe_numbers(scope, [given])

    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        number = self._number
        moments = groups.parts.moments(lambda rows: number(rows.values))
        figures, rows = (
            groups.mean(self.name, moments, self.aims.baseline),
            groups.merged(moments.rows),
        )
        return GroupEstimates(
            Totals(round(rows.sum())),
            moments.mean,
            groups.strengths[self.name],
            {"rows": rows} | figures._asdict(),
            figures.smoothed,
            replace(groups.mean_comparisons[self.name], screens=self._screen_groups(groups)),
            self.aims.baseline,
        )

    def _screen_groups(self, groups: Groups) -> list[tuple[int, CountComparison]]:
        """The groups' sums in each screen of a two-sided search, with the screen's sign."""
        search = Mean(self.name, self.wording, self._number, self.aims, two_sided=True)
        search.prepare(groups.parts.batches.map(lambda rows: rows.values))
        sums = groups.parts.sums(lambda rows: search.adds(rows.values)[: search._rest])
        screened = []
        for screen in search.screens:
            if not screen.flipped:
                variance = np.full(groups.size, screen.prior * (1 - screen.prior) / screen.trials)
                effects = groups.effects(sums[screen.top], sums[_ROWS], variance)
                k, n = (groups.merged(part) / effects for part in screen.pair(sums))
                screened.append((search._sign(screen), CountComparison(k, n, n)))
        return screened

    def _set_overall(self, mean: float) -> None:
        self.overall = mean

    def prepare(self, rows: Batches[Floats]) -> None:
        number, direction, (baseline, strength, _) = self._number, self._direction, self.aims
        sketch, total = rows.map(number).sum(
            lambda numbers: (Sketch.of(numbers), float(numbers.sum()))
        )
        distinct, times, size = sketch.values, sketch.rows, float(sketch.rows.sum())
        self._range = distinct[0], sketch.largest
        self._mean = float(np.clip(total / size, *self._range))
        self._set_overall(self._mean)
        self._prior = self._mean if baseline is None else baseline
        self._baseline, self.strength = baseline is not None, search_strength(strength, size)
        self._cuts = cut_numbers(landmarks(distinct, times))
        bins = bin_numbers(distinct, self._cuts)
        shares = np.bincount(bins, times, len(self._cuts.at) + 1) / size
        # Each bin stands for its least value, which does not depend on the order of a sum.
        values = distinct[np.searchsorted(bins, np.arange(len(shares))).clip(0, len(distinct) - 1)]
        signs = {"high": [1], "low": [-1], "both": [1, -1]}[direction]
        scores = {sign: _tail_scores(sign * values[::sign], shares[::sign], size) for sign in signs}
        self._tails = {sign: tail[::sign] for sign, tail in scores.items() if tail is not None}
        self._rest = 2 + len(self._tails)
        self._levels = levels = _rank_scores(shares, direction)
        ends = np.searchsorted(np.cumsum(times), np.array([_TAIL, 1 - _TAIL]) * size)
        # A number that is nearly always the same, such as 0, is all in its tail.
        self._caps = tuple(distinct[ends]) if ends[0] < ends[1] else self._range
        self.totals = totals = self.sum_rows(rows)
        self._tilts: dict[Screen, Tilts] = {}
        self._signs: dict[Screen, int] = {}
        seen = shares > 0
        offered = [(_SCORE, levels, sign, sign < 0 and direction == "both") for sign in signs]
        offered += [
            (top, tail, sign, False) for top, (sign, tail) in enumerate(self._tails.items(), 2)
        ]
        for top, score, sign, flipped in offered:
            rate = float(totals[top] / size)
            if (variance := float((score - rate) ** 2 @ shares)) > 1e-18:
                screen = Screen.of(
                    totals, top, _ROWS, flipped, self.strength, rate * (1 - rate) / variance
                )
                self._signs[screen] = sign
                self._tilts[screen] = Tilts(
                    1 - score[seen] if flipped else score[seen], shares[seen]
                )
        self.screens = tuple(self._tilts)

    def adds(self, values: Floats) -> Sequence[Amounts]:
        numbers, ones = self._number(values), every_row(values)
        bins = bin_numbers(numbers, self._cuts)
        score, tails = self._levels.take(bins), (tail.take(bins) for tail in self._tails.values())
        capped, centred = numbers.clip(*self._caps) - self._mean, numbers - self._mean
        return [score, ones, *tails, score**2, capped, capped**2, centred, centred**2, ones]

    def response(self) -> Response:
        capped, value, squares = (self._rest + at for at in (_CAPPED, _VALUE, _CAPPED_SQUARE))
        return Response(
            (Identity(),), (capped, _ROWS, value, _ROWS, _ROWS, squares), False, offset=self._mean
        )

    def _sign(self, screen: Screen) -> int:
        """1 if the screen seeks high means, and −1 if low ones."""
        return self._signs.get(screen, -1 if self.aims.lowest else 1)

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        counts = [count / screen.trials for part in (sums, pool) for count in screen.pair(part)]
        p_values = [math.exp(-self._tilts[screen].log_likelihood_ratio(*counts))]
        if self._direction == "both" and screen.top == _SCORE:
            # Errors that are merely more spread out have many extreme scores, but no bias.
            z = self._standardised(sums, pool - sums, _SCORE, self._rest + _SCORE_SQUARE)
            p_values.append(special.stdtr(max(sums[_ROWS] - 1, 1), -self._sign(screen) * z))
        if self._baseline:
            mean, error = self._mean_and_error(Counted(sums))
            p_values.append(
                special.ndtr(-self._sign(screen) * (mean - self._prior) / (error or 1e-300))
            )
        return float(max(p_values))

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        sums, sign = counted.sums, self._sign(screen)
        value = self._rest + (_CAPPED if screen.top == _SCORE else _VALUE)
        z = self._standardised(sums, self.totals - sums, value, value + 1)
        beyond = sign * (self._mean_and_error(counted)[0] - self._prior) > 0
        return bool(beyond and sign * z >= _AGREES * math.sqrt(counted.effect))

    def severity(self, estimate: Estimate) -> float:
        away = float(estimate.smoothed - (self.reference or 0.0))
        return {"high": away, "low": -away, "both": abs(away)}[self._direction]

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        rows = float(counted.sums[_ROWS])
        mean, error = self._mean_and_error(counted)
        below, above = tails(tail_probability, self._sign(screen) > 0)
        freedom = rows / counted.effect + 30
        low, high = (
            mean + error * special.stdtrit(freedom, below),
            mean - error * special.stdtrit(freedom, above),
        )
        return Estimate(
            rows=round(rows),
            value=mean,
            low=float(max(low, self._range[0])),
            high=float(min(high, self._range[1])),
            smoothed=float(shrink(mean * rows, rows, self._prior, self.strength)),
            excess=(mean - self._prior) * rows,
        )

    def _mean_and_error(self, counted: Counted) -> tuple[float, float]:
        """A few rows may not have met the tail yet, so their variance leans on the overall one."""
        rows, total, square = (
            float(counted.sums[at]) for at in (_ROWS, self._rest + _VALUE, self._rest + _SQUARE)
        )
        usual = self.totals[self._rest + _SQUARE] / self.totals[_ROWS]
        variance = shrink(max(square - total**2 / rows, 0), rows - 1, usual, 10)
        mean = float(np.clip(self._mean + total / rows, *self._range))
        return mean, math.sqrt(variance * counted.effect / rows)

    @staticmethod
    def _standardised(sums: Floats, others: Floats, value: int, square: int) -> float:
        """Welch's statistic."""
        if min(sums[_ROWS], others[_ROWS]) < 1:
            return 0.0
        means = [side[value] / side[_ROWS] for side in (sums, others)]
        variance = sum(
            max(side[square] / side[_ROWS] - mean**2, 0) / max(side[_ROWS] - 1, 1)
            for side, mean in zip((sums, others), means, strict=True)
        )
        return float((means[0] - means[1]) / math.sqrt(variance + 1e-300))


def _rank_scores(shares: Floats, direction: Direction) -> Floats:
    """A score from 0 to 1 for each bin, from its rows' ranks.

    One-sided scores are exponential (Savage's), which see both a shift and a heavier tail.
    """
    ordered = shares[::-1] if direction == "low" else shares
    edges = np.concatenate([[0], np.cumsum(ordered)]).clip(0, 1)
    if direction == "both":
        integral = -np.exp(-(special.ndtri(edges) ** 2) / 2) / math.sqrt(2 * math.pi)
        limits = special.ndtri([_TAIL, 1 - _TAIL])
    else:
        integral = special.xlogy(1 - edges, 1 - edges) + edges
        limits = np.array([0, -math.log(_TAIL)])
    scores = (np.diff(integral) / ordered.clip(1e-300)).clip(*limits)
    least, most = scores[ordered > 0].min(), scores[ordered > 0].max()
    scores = np.rint((scores - least).clip(0) / (most - least or 1) * _STEPS) / _STEPS
    return np.asarray(scores[::-1] if direction == "low" else scores)


def _tail_scores(values: Floats, shares: Floats, rows: float) -> Floats | None:
    """A score from 0 to 1 for each bin, whose `values` rise; None if the upper tail is light."""
    capped_share = max(_TAIL_CAP, _FEWEST_CAPPED / rows)
    ends = np.searchsorted(np.cumsum(shares), [1 - _TAIL_START, 1 - capped_share])
    start, cap = values[ends.clip(0, len(values) - 1)]
    capped, beyond = values.clip(None, cap), values.clip(start, max(start, cap)) - start
    variance, of_tail = ((part - part @ shares) ** 2 @ shares for part in (capped, beyond))
    if cap <= start or of_tail < _HEAVY * variance:
        return None
    return np.asarray(np.rint(beyond / (cap - start) * _TAIL_STEPS) / _TAIL_STEPS)
