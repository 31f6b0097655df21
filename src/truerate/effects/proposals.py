"""The terms that a model's residuals suggest, each with about the log-likelihood that it would
gain."""

from collections.abc import Sequence

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.source import in_step
from truerate.effects.terms import Term
from truerate.measures.screen import Screen
from truerate.search.candidates import Plan
from truerate.search.context import HOPE, Proposal, SearchContext, best
from truerate.search.overlapping import pick_distinct
from truerate.search.refine import refine
from truerate.search.unclaimed import UnclaimedRows

_SEEDS = 32
"""Of one scan, before those that overlap are dropped."""
_FEW_SEEDS = 8


def scanned_rules(
    unclaimed: UnclaimedRows, most: int, depth: int | None = None, thorough: bool = True
) -> list[Rule]:
    """Up to `most` distinct rules of much evidence, in either direction, each in its best shape."""
    context, (_, likely) = unclaimed.context, unclaimed.scan(depth=depth)
    scored = best(likely, "evidence", _SEEDS if thorough else _FEW_SEEDS)
    if not (seeds := [seed.proposal for seed in scored if seed.evidence >= context.admit - HOPE]):
        return []
    picks = pick_distinct(context, seeds, range(len(seeds)), context.pieces(seeds), lambda *_: True)
    return refined(context, [seed for _, seed, _ in picks[:most]])


def best_ranges(context: SearchContext, feature: int) -> list[Rule]:
    """The likeliest condition on one feature, in each direction."""
    plan = Plan.of_each([context.candidates.plans[1].axes[feature]])
    (counts,) = context.source.count([context.tables(plan.layout, Rows())])
    likely = (context.scan(plan, (), counts, screen)[1] for screen in context.measure.screens)
    return refined(
        context, [seed.proposal for scanned in likely for seed in best([scanned], "evidence", 1)]
    )


def refined(context: SearchContext, seeds: Sequence[Proposal]) -> list[Rule]:
    """A seed that refinement finds too weak is kept as it is, since a model may show it
    stronger."""
    shapes = in_step(context.source, [refine(context, seed, broad=True) for seed in seeds])
    return [shape.rule or seed.rule for seed, shape in zip(seeds, shapes, strict=True)]


def directed(context: SearchContext, rules: Sequence[Rule]) -> list[tuple[Proposal, float]]:
    """Each rule on the screen on which it stands out, with its log-likelihood ratio there."""
    found = []
    for rule, sums in zip(
        rules, context.source.count([context.totals(Rows(r)) for r in rules]), strict=True
    ):
        ratios = {screen: screen.contrast(sums, context.pool) for screen in context.measure.screens}
        screen = max(ratios, key=ratios.__getitem__)
        found.append((Proposal(rule, screen), ratios[screen]))
    return found


def curve_gains(shapes: Sequence[Term], counts: Floats, screen: Screen) -> list[float]:
    """Half the score statistic of each shape of one feature's curve, from the sums of its codes."""
    bounds = shapes[0].bounds
    assert bounds is not None
    failures, trials = (
        np.add.reduceat(part[: bounds[-1]], bounds[:-1]) for part in screen.pair(counts)
    )
    rate = failures.sum() / max(trials.sum(), 1e-300)
    if not 0 < rate < 1:
        return [0.0] * len(shapes)
    residuals, variances = failures - rate * trials, trials * rate * (1 - rate)
    gains = []
    for shape in shapes:
        basis = shape.basis[:-1, : shape.freedom]
        basis = basis - variances @ basis / variances.sum()
        score, information = residuals @ basis, (basis.T * variances) @ basis
        gains.append(
            float(score @ np.linalg.solve(information + 1e-9 * np.eye(len(score)), score)) / 2
        )
    return gains
