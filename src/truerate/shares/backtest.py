"""How far off a method is for a group whose rates it does not know: leave each group out in
turn."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.stats.correction import Tally, inverted

# Neighbouring periods are alike, so the labelled ones differ less than a later season will.
_FURTHER = 1.25


@dataclass(frozen=True)
class Backtest:
    errors: Floats
    """Truth less estimate, with shape (groups, classes)."""
    counted: Floats
    """What each group's signal averaged."""

    def beyond(self, counted: Floats) -> Floats:
        """How far this lies outside all that was tested."""
        outside: Floats = counted - counted.clip(self.counted.min(axis=0), self.counted.max(axis=0))
        return outside

    @property
    def typical(self) -> float:
        return float(np.abs(self.errors).mean())

    def reach(self, confidence: float) -> tuple[Floats, Floats]:
        """How far below and above an estimate the next group's truth may lie."""
        errors, groups, tail = self.errors, len(self.errors), (1 - confidence) / 2
        spread = errors.std(axis=0, ddof=1) * np.sqrt(1 + 1 / groups)
        margin = _FURTHER * special.stdtrit(groups - 1, 1 - tail) * spread
        return (margin - errors.mean(axis=0)).clip(0), (margin + errors.mean(axis=0)).clip(0)


def backtest(labelled: Tally, adjust: bool) -> Backtest:
    """Of the adjusted count on this signal, or of counting it. `labelled` is by group."""
    held = labelled[labelled.first.sum(axis=(1, 2)) > 0]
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
    return Backtest(errors * np.sqrt(real.clip(0.1, 1)), counted)
