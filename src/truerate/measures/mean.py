"""The mean of a number, and the metrics that are one: log loss and the errors of a regression.

Heavy tails make a plain test of means find segments in noise. So rows are screened and tested on a
bounded score of their rank, and the mean itself only has to agree.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from scipy import special

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.features.cuts import cut_numbers, landmarks
from truerate.features.feature import bin_numbers
from truerate.features.sketch import Sketch
from truerate.measures.base import Counted, Measure, Screen, every_row, search_strength, tails
from truerate.stats.smoothing import shrink, smoothed_variance
from truerate.stats.tilting import Tilts

Direction = Literal["high", "low", "both"]

_TAIL = 0.002
"""Ranks beyond this share from the end all get one score."""
_STEPS = 1024
"""Scores are multiples of 1/_STEPS, so that their sums are exact in any order."""
_AGREES = 2.0
"""By how many standard errors the capped mean must be beyond the overall one."""

_SCORE, _ROWS, _SCORE_SQUARE, _CAPPED, _CAPPED_SQUARE, _VALUE, _SQUARE = range(7)


Number = Callable[[Floats], Floats]
"""From a batch's values, each row's number."""


class Mean(Measure):
    def __init__(
        self,
        name: str,
        rows: Batches[Floats],
        number: Number,
        direction: Direction,
        baseline: float | None,
        strength: float | None,
    ) -> None:
        self.name, self._direction, self._number = name, direction, number
        sketch, total = rows.map(number).sum(lambda own: (Sketch.of(own), float(own.sum())))
        distinct, times, size = sketch.values, sketch.rows, float(sketch.rows.sum())
        self._range = distinct[0], sketch.largest
        self.overall = self._mean = float(np.clip(total / size, *self._range))
        self._prior = self._mean if baseline is None else baseline
        self._baseline, self.strength = baseline is not None, search_strength(strength, size)
        self.screens, self.totals = (), np.array([size])
        if len(distinct) == 1:
            return

        self._cuts = cut_numbers(landmarks(distinct, times))
        shares = (
            np.bincount(bin_numbers(distinct, self._cuts), times, len(self._cuts.at) + 1) / size
        )
        self._levels = levels = _rank_scores(shares, direction)
        ends = np.searchsorted(np.cumsum(times), np.array([_TAIL, 1 - _TAIL]) * size)
        # A number that is nearly always the same, such as 0, is all in its tail.
        self._caps = tuple(distinct[ends]) if ends[0] < ends[1] else self._range
        self.totals = totals = self._totals(rows)
        rate = totals[_SCORE] / size
        if (variance := totals[_SCORE_SQUARE] / size - rate**2) > 0:
            flips = (False, True) if direction == "both" else (False,)
            trials = rate * (1 - rate) / variance
            self.screens = tuple(
                Screen.of(totals, 0, 1, own, self.strength, trials) for own in flips
            )
            seen = shares > 0
            self._tilts = {
                own: Tilts(1 - levels[seen] if own else levels[seen], shares[seen]) for own in flips
            }

    def adds(self, values: Floats) -> Sequence[Amounts]:
        numbers, ones = self._number(values), every_row(values)
        score = self._levels.take(bin_numbers(numbers, self._cuts))
        capped, centred = numbers.clip(*self._caps) - self._mean, numbers - self._mean
        return [score, ones, score**2, capped, capped**2, centred, centred**2, ones]

    def _sign(self, screen: Screen) -> int:
        return -1 if screen.flipped or self._direction == "low" else 1

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        counts = [own / screen.trials for part in (sums, pool) for own in screen.pair(part)]
        p_values = [math.exp(-self._tilts[screen.flipped].log_likelihood_ratio(*counts))]
        if self._direction == "both":
            # Errors that are merely more spread out have many extreme scores, but no bias.
            z = self._standardised(sums, pool - sums, _SCORE, _SCORE_SQUARE)
            p_values.append(special.stdtr(max(sums[_ROWS] - 1, 1), -self._sign(screen) * z))
        if self._baseline:
            mean, error = self._mean_and_error(Counted(sums))
            p_values.append(special.ndtr(-self._sign(screen) * (mean - self._prior) / error))
        return float(max(p_values))

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        sums, sign = counted.sums, self._sign(screen)
        z = self._standardised(sums, self.totals - sums, _CAPPED, _CAPPED_SQUARE)
        beyond = sign * (self._mean_and_error(counted)[0] - self._prior) > 0
        return bool(beyond and sign * z >= _AGREES * math.sqrt(counted.effect))

    def severity(self, figures: dict[str, Any]) -> float:
        away = float(figures["smoothed"] - self.overall)
        return {"high": away, "low": -away, "both": abs(away)}[self._direction]

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        rows = float(counted.sums[_ROWS])
        mean, error = self._mean_and_error(counted)
        below, above = tails(tail_probability, self._sign(screen) > 0)
        freedom = rows / counted.effect + 30
        low, high = (
            mean + error * special.stdtrit(freedom, below),
            mean - error * special.stdtrit(freedom, above),
        )
        return {
            "value": mean,
            "low": float(max(low, self._range[0])),
            "high": float(min(high, self._range[1])),
            "smoothed": float(shrink(mean * rows, rows, self._prior, self.strength)),
            "excess": (mean - self._prior) * rows,
        }

    def _mean_and_error(self, counted: Counted) -> tuple[float, float]:
        """A few rows may not have met the tail yet, so their variance leans on the overall one."""
        rows, total, square = (float(counted.sums[at]) for at in (_ROWS, _VALUE, _SQUARE))
        usual = self.totals[_SQUARE] / self.totals[_ROWS]
        variance = shrink(max(square - total**2 / rows, 0), rows - 1, usual, 10)
        mean = float(np.clip(self._mean + total / rows, *self._range))
        return mean, math.sqrt(variance * counted.effect / rows)

    @staticmethod
    def _standardised(sums: Floats, others: Floats, value: int, square: int) -> float:
        """Welch's statistic."""
        if min(sums[_ROWS], others[_ROWS]) < 1:
            return 0.0
        means = [own[value] / own[_ROWS] for own in (sums, others)]
        variance = sum(
            max(own[square] / own[_ROWS] - mean**2, 0) / max(own[_ROWS] - 1, 1)
            for own, mean in zip((sums, others), means, strict=True)
        )
        return float((means[0] - means[1]) / math.sqrt(variance + 1e-300))


class Root(Mean):
    """The square root of a mean of squares: RMSE."""

    def __init__(
        self,
        name: str,
        rows: Batches[Floats],
        number: Number,
        direction: Direction,
        baseline: float | None,
        strength: float | None,
    ) -> None:
        super().__init__(
            name, rows, lambda own: number(own) ** 2, direction, baseline and baseline**2, strength
        )
        self.overall = math.sqrt(self.overall)

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        squares = super().figures(counted, screen, tail_probability)
        return {key: math.sqrt(own) for key, own in squares.items() if key != "excess"}


class Spread(Root):
    """The standard deviation, about each segment's own mean."""

    def __init__(
        self,
        name: str,
        rows: Batches[Floats],
        number: Number,
        direction: Direction,
        baseline: float | None,
        strength: float | None,
    ) -> None:
        total, size = rows.map(number).sum(lambda own: (float(own.sum()), len(own)))
        # Its last digits depend on the order of the rows, and would move rows between bins.
        centre = float(f"{total / size:.10g}")
        self._centred: Number = lambda own: number(own) - centre
        super().__init__(name, rows, self._centred, direction, baseline, strength)

    def adds(self, values: Floats) -> Sequence[Amounts]:
        *sums, ones = super().adds(values)
        return [*sums, self._centred(values), ones]

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        """A segment whose errors are all shifted is far from the overall mean, but not spread."""
        figures, usual = self.figures(counted, screen, 0.025), math.sqrt(self._prior)
        shifted = self._offset(counted) ** 2 > 0.1 * abs(figures["value"] ** 2 - self._prior)
        clear = figures["low"] > usual if self._sign(screen) > 0 else figures["high"] < usual
        return super().confirms(counted, screen) and (clear or not shifted)

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        offset, rows = self._offset(counted), float(counted.sums[_ROWS])
        around_all = super().figures(counted, screen, tail_probability)
        figures = {key: math.sqrt(max(own**2 - offset**2, 0)) for key, own in around_all.items()}
        squares = figures["value"] ** 2 * rows
        variance = smoothed_variance(
            squares, rows, offset, self._prior, self.strength, self.strength
        )
        return figures | {"smoothed": math.sqrt(variance)}

    @staticmethod
    def _offset(counted: Counted) -> float:
        return float(counted.sums[-2] / counted.sums[-1])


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
