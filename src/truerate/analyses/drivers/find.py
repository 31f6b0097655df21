"""`find_drivers`."""

from dataclasses import replace
from typing import Any

from truerate.analyses.drivers.driver import as_driver
from truerate.analyses.drivers.result import Drivers
from truerate.counting.batch import Condition
from truerate.data.load import load
from truerate.data.table import Names
from truerate.effects.model import Model, fit
from truerate.effects.prediction import Predictor
from truerate.effects.selection import ForwardSelection
from truerate.errors import check_whole
from truerate.measures.base import Aims, Measure
from truerate.measures.registry import choose_measure
from truerate.progress import advance
from truerate.results.base import recorded
from truerate.results.definition import definition
from truerate.results.selection import safe_to_paste
from truerate.search.behind_giveaways import without_stand_ins
from truerate.search.coded import Coded
from truerate.search.context import Finding, Proposal, SearchContext
from truerate.search.giveaways import find_giveaways
from truerate.search.options import Options
from truerate.search.pipeline import code_rows, listed_giveaways, outside, search_context

MAX_DRIVERS, _MOST_PARTS = 40, 3


@recorded
def find_drivers(
    data: Any,
    failure: Any = None,
    *,
    count: str | None = None,
    exposure: Any = None,
    mean: Any = None,
    columns: Names = None,
    exclude: Names = None,
    where: str | None = None,
    unit: Names = None,
    depth: int = 3,
    top: int = 12,
    alpha: float = 0.05,
) -> Drivers:
    """Find the few conditions and curves that account for the failures, or for a mean.

    Each driver is significant beside all the others, and the chance of any driver in a table of
    noise is at most `alpha`. An interaction is listed only where separate effects do not explain
    it. A missing value meets no condition but "is missing", and has a level of its own on a curve.

    Args:
        depth: The most parts of a condition, up to 3.
        top: The most drivers. The other arguments are as in `find_segments`.

    >>> hosts, routes = ["a", "b"] * 2000, ["x", "x", "y", "y"] * 1000
    >>> times = [(3 if row % 2 else 1) * (2 if row % 4 > 1 else 1) for row in range(4000)]
    >>> failed = [row // 4 % 20 < factor for row, factor in enumerate(times)]
    >>> result = find_drivers({"host": hosts, "route": routes}, failed)
    >>> [(driver.description, round(driver.ratio, 1)) for driver in result.drivers]
    [('host = b', 3.0), ('route = y', 2.0)]
    """
    depth, top = (
        check_whole("depth", depth, 1, _MOST_PARTS),
        check_whole("top", top, 1, MAX_DRIVERS),
    )
    options = Options(columns, exclude, depth, top, alpha, unit=unit)
    inputs = {"failure": failure, "count": count, "exposure": exposure, "mean": mean}
    kind = choose_measure(inputs)
    advance("Reading", 0)
    scope = options.scope(load(data, per_row=(failure, mean, exposure)), where)
    measure, observed = kind.read(scope, inputs, Aims())
    coded, skipped = code_rows(observed, measure, options)
    response, rows = measure.response(), observed.census.rows
    result = Drivers(
        measure=measure.name,
        definition=definition(inputs),
        **vars(replace(measure.add_up(measure.totals), expected=None)),
        overall=measure.overall,
        link=response.links[0].name,
        skipped=skipped,
        left_out=observed.census.left_out,
        null_conditions=observed.census.null_conditions,
        _wording=measure.wording,
    )
    if coded is None:
        return result

    context = search_context(coded, rows, measure, options, screens=2)
    giveaways = find_giveaways(context)
    selection, model = _selected(coded, context, giveaways, rows, measure, options)
    advance("Measuring the drivers", 0.9)
    cells = selection.cells(model.terms)
    reported = model if response.is_count else fit(model, cells, selection.variance, plain=True)
    drivers = [
        as_driver(selection, model, reported, term, cells)
        for term in model.terms
        if term not in selection.forced
    ]
    features = [penalties.feature for penalties in selection.context.penalties.features]
    leaking = [coded.features[giveaway.rule[0].feature].column for giveaway in giveaways]
    return replace(
        result,
        link=model.link.name,
        drivers=safe_to_paste(
            observed.data, sorted(drivers, key=lambda driver: -abs(driver.excess))
        ),
        giveaways=safe_to_paste(observed.data, listed_giveaways(context, giveaways)),
        skipped=skipped | ({} if selection.forced else dict.fromkeys(leaking, "giveaway")),
        _predictor=Predictor.of(reported, features, response),
    )


def _selected(
    coded: Coded,
    context: SearchContext,
    giveaways: list[Proposal],
    rows: int,
    measure: Measure,
    options: Options,
) -> tuple[ForwardSelection, Model]:
    """A giveaway is taken for a leak, and its column dropped, unless that blames a stand-in or
    hides another fault in the same column. Then it is a cause, and a term of the model."""
    if not giveaways:
        return (selection := ForwardSelection(context, rows, options.top)), selection.run()
    leaking = {coded.features[giveaway.rule[0].feature].column for giveaway in giveaways}
    others_fail = outside(context, giveaways) is not None
    shared = replace(options, alpha=options.alpha / 2) if others_fail else options
    as_cause = ForwardSelection(
        replace(context, alpha=shared.alpha), rows, options.top, [g.rule for g in giveaways]
    )
    with_cause = as_cause.run() if others_fail else as_cause.start()
    beside = {
        coded.features[index].column
        for term in with_cause.terms
        if term not in as_cause.forced
        for index in term.features
    }
    if not (kept := coded.outside(leaking)) or beside & leaking:
        return as_cause, with_cause
    as_leak = ForwardSelection(
        search_context(coded.without(leaking), rows, measure, shared, screens=2), rows, options.top
    )
    with_leak = as_leak.run()
    raising = [
        Finding(
            Proposal(
                tuple(Condition(kept[at], spans) for at, spans in term.rule), measure.screens[0]
            ),
            context.pool,
            0.0,
        )
        for term in with_leak.terms
        if term.rule and with_leak.effects(term)[1] > 0
    ]
    blames_stand_in = len(without_stand_ins(context, raising, giveaways)) < len(raising)
    return (as_cause, with_cause) if blames_stand_in else (as_leak, with_leak)
