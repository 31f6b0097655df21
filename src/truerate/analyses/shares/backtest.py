"""How far off a method is for a group whose rates it does not know: leave each group out in
turn."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.stats.correction import Tally, inverted

# Neighbouring periods are alike, so the labelled ones differ less than a later season will.
_FURTHER = 1.25
_STEADY = 0.5
"""The share of the errors' variance that a trend must explain."""


@dataclass(frozen=True)
class Backtest:
    errors: Floats
    """Truth less estimate, with shape (groups, classes)."""
    counted: Floats
    """What each group's signal averaged."""
    places: Ints
    """Each group's place in the order of all groups."""

    def beyond(self, counted: Floats) -> Floats:
        """How far this lies outside all that was tested."""
        outside: Floats = counted - counted.clip(self.counted.min(axis=0), self.counted.max(axis=0))
        return outside

    @property
    def typical(self) -> float:
        return float(np.abs(self.errors).mean())

    def reach(self, place: int, confidence: float) -> tuple[Floats, Floats]:
        """How far below and above its estimate the truth of the group at this place may lie."""
        errors, groups = self.errors, len(self.errors)
        spread = errors.std(axis=0, ddof=1) * np.sqrt(1 + 1 / groups)
        margin = _FURTHER * special.stdtrit(groups - 1, 0.5 + confidence / 2) * spread
        # Errors that grow steadily from period to period may go on growing.
        along, centred = self.places - self.places.mean(), errors - errors.mean(axis=0)
        slope = along @ centred / (along @ along)
        steady = slope**2 * (along @ along) > _STEADY * (centred**2).sum(axis=0)
        trend = np.where(steady & (groups >= 4), slope, 0) * (place - self.places.mean())
        down, up = margin - errors.mean(axis=0), margin + errors.mean(axis=0)
        return down.clip(0) + (-trend).clip(0), up.clip(0) + trend.clip(0)


def backtest(labelled: Tally, adjust: bool) -> Backtest:
    """Of the adjusted count on this signal, or of counting it. `labelled` is by group."""
    places = np.flatnonzero(labelled.first.any(axis=(1, 2)))
    held = labelled[places]
    classes = held.first.shape[-1]
    rows = held.first.sum(axis=(1, 2))[:, None]
    truth, estimates = held.first.sum(axis=2) / rows, held.first.sum(axis=1) / rows
    counted, through = estimates, np.eye(classes)
    if adjust:
        others = Tally.of_counts((held.first.sum(axis=0) - held.first).clip(0)).means().mean
        adjusted = np.einsum("gj,gjk->gk", estimates, inverted(others))
        estimates = np.where(np.isnan(adjusted), estimates, adjusted.clip(0, 1))
        through = np.nan_to_num(inverted(held.pooled().means().mean))
    errors = truth - estimates

    # Part of each error is only the noise of that group's few labels, which a large new group
    # will not have, and which adjusting magnifies.
    pooled = held.pooled().means()
    one_row = pooled.variance(through) * pooled.alpha.sum(axis=-1, keepdims=True)
    noise = ((truth**2 / held.means().rows.clip(1)) @ one_row).mean(axis=0)
    real = 1 - noise / ((errors**2).mean(axis=0) + 1e-300)
    return Backtest(errors * np.sqrt(real.clip(0.1, 1)), counted, places)
