"""Upper bounds on a box's log-likelihood ratio, which spare nearly every box its logarithms.

A box is a set of cells of a count table. Let it have k failures in n rows, and be a share f of a
pool of rows that fail at the rate p. Its excess is d = k − n·p. For d > 0, the binomial
log-likelihood ratio of the box against the rest of the pool is at most

    d²/n · (slack + f/(1 − f)) / (p·(1 − p)),    slack = max(1/2, −p·ln(p) / (1 − p)).

A bound only rules out boxes that could not have been chosen, so it never changes a result.
"""

import math
from typing import NamedTuple

from truerate.arrays import Floats
from truerate.compiled import subroutine


class Background(NamedTuple):
    """What the bounds need of the pool, computed once for all boxes."""

    rate: float
    variance: float
    """p·(1 − p)."""
    slack: float
    share_per_row: float
    """1 / the pool's rows."""
    ratio_per_failure: float
    """−ln(p): the most that one failure adds to the log-likelihood ratio inside a box."""

    @classmethod
    def of(cls, rate: float, rows: float) -> "Background":
        slack = max(0.5, -math.log(rate) * rate / (1 - rate))
        return cls(rate, rate * (1 - rate), slack, 1 / rows, -math.log(rate))


@subroutine
def line_bound(line: Floats, background: Background, squares: Floats) -> float:
    """The bound for every box made of some bins of a line.

    `line` holds running totals over the bins, failures and rows in turn, starting with 0, 0.
    A box's d²/n is at most the sum of d²/n over its bins with d > 0. Each bin's term is left in
    `squares`.
    """
    total = 0.0
    for at in range(len(squares)):
        rows = line[2 * at + 3] - line[2 * at + 1]
        excess = max(0.0, line[2 * at + 2] - line[2 * at] - rows * background.rate)
        squares[at] = excess * excess / (rows + 1e-9)  # an empty bin gives 0
        total += squares[at]
    share = min(line[-1] * background.share_per_row, 1 - 1e-12)
    return total * (background.slack + share / (1 - share)) / background.variance


@subroutine
def box_bound(failures: float, rows: float, background: Background) -> tuple[float, float]:
    """The bound for one box as (numerator, denominator), so that comparing it needs no division."""
    excess, share = failures - rows * background.rate, rows * background.share_per_row
    return (
        excess * abs(excess) * (background.slack * (1 - share) + share),
        background.variance * rows * (1 - share),
    )


@subroutine
def rare_failure_bound(failures: float, rows: float, background: Background) -> float:
    """A bound that is tighter far above a low rate: −k·ln(p) inside, chi-square outside."""
    excess, share = failures - rows * background.rate, rows * background.share_per_row
    outside = excess**2 * background.share_per_row / (background.variance * (1 - share) + 1e-300)
    return failures * background.ratio_per_failure + outside


@subroutine
def may_stand_out(
    failures: float, rows: float, all_failures: float, all_rows: float, threshold: float
) -> bool:
    """False only if the log-likelihood ratio of some rows within a larger set is below `threshold`.

    That ratio is at most Pearson's chi-square.
    """
    rate = all_failures / all_rows
    excess = failures - rows * rate
    return excess * abs(excess) >= threshold * rate * (1 - rate) * rows * (1 - rows / all_rows)
