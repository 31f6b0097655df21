"""The smoothed tree, BART and the target encoder beside their peers."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from benchmarks import estimator_tables
from benchmarks.estimator_inputs import BURN, CONFIDENCE, DRAWS, SEED, SPLITS, TEST_SHARE, TREES
from benchmarks.harness import METHOD, Contender, cost, measure
from benchmarks.markdown import section
from truerate.models import BartRegressor

ROWS = 1_000_000
SKLEARN = f"scikit-learn {version('scikit-learn')}"

TREE = Contender("truerate", "truerate_tree", warm_up=True)
SKLEARN_TREE = Contender(SKLEARN, "sklearn_tree")

TREE_ON_SPLITS = Contender("truerate", "truerate_tree_splits")
HSTREE = Contender(
    "imodels 3.0.4", "imodels_hstree", ("imodels==3.0.4", "six", "scikit-learn==1.9.*")
)

ONE_CHAIN = {"n_trees": TREES, "n_chains": 1, "n_burn": BURN, "n_draws": DRAWS}
BART = Contender("truerate", "truerate_bart", warm_up=True, options=ONE_CHAIN)
DEFAULT_BART = replace(BART, name="truerate, defaults", options={})
BARTZ = Contender("bartz 0.13.0", "bartz_bart", ("bartz==0.13.0",), warm_up=True)
STOCHTREE = Contender("stochtree 0.4.5", "stochtree_bart", ("stochtree==0.4.5",), warm_up=True)

ENCODER = Contender("truerate", "truerate_encoder", warm_up=True)
ENCODER_ON_OBJECTS = replace(ENCODER, name="truerate, object strings", object_strings=True)
SKLEARN_ENCODER = Contender(SKLEARN, "sklearn_encoder")
SKLEARN_ON_OBJECTS = replace(
    SKLEARN_ENCODER, name=f"{SKLEARN}, object strings", object_strings=True
)


def run() -> Iterator[str]:
    yield tree_quality()
    yield tree_speed()
    yield bart()
    yield encoder()


def tree_quality(names: tuple[str, ...] = estimator_tables.REAL) -> str:
    scores, sizes = {}, {}
    for name in names:
        table = estimator_tables.real(name, SEED)
        found = [measure(own, table).summary for own in (TREE_ON_SPLITS, HSTREE)]
        scores[name] = [np.mean(own[key]) for key in ("auc", "leaves") for own in found]
        sizes[name] = f"{table.height:,}"
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    lines = [
        {
            "Table": name,
            "Rows": sizes.get(name, ""),
            "AUC, truerate": f"{auc:.3f}",
            "AUC, imodels": f"{peer_auc:.3f}",
            "Leaves, truerate": f"{leaves:.1f}",
            "Leaves, imodels": f"{peer_leaves:.1f}",
        }
        for name, (auc, peer_auc, leaves, peer_leaves) in scores.items()
    ]
    note = (
        f"Means over {SPLITS} stratified splits that hold out {TEST_SHARE:.0%}, with default "
        f"settings. truerate takes the raw frame. {HSTREE.name}'s `HSTreeClassifierCV` takes it "
        "one-hot coded, with the median for missing numbers."
    )
    return section("Tree quality", note, lines)


def tree_speed(rows: int = ROWS) -> str:
    table = estimator_tables.noisy_labels(rows, SEED)
    results = {own.name: measure(own, table) for own in (TREE, SKLEARN_TREE)}
    lines = [
        {"Contender": name, **cost(result, results[TREE.name]), "Leaves": f"{result.summary:,}"}
        for name, result in results.items()
    ]
    note = (
        f"{rows:,} × 20 numbers, of which five decide the label; {estimator_tables.FLIPPED:.0%} of "
        f"the labels are flipped. Both trees have default settings. {METHOD}"
    )
    return section("Tree speed", note, lines)


def bart(rows: int = 10_000, new_rows: int = 2_000) -> str:
    table, truth = estimator_tables.friedman(rows, new_rows, SEED)
    lines, reference = [], None
    for contender in (BART, BARTZ, STOCHTREE, DEFAULT_BART):
        plan = BartRegressor().get_params() if contender is DEFAULT_BART else ONE_CHAIN
        chains, length = plan["n_chains"], plan["n_burn"] + plan["n_draws"]
        result = measure(contender, table)
        each = result.seconds / (chains * length)
        reference = reference or each
        mean, low, high = (np.array(result.summary[key]) for key in ("mean", "low", "high"))
        lines.append(
            {
                "Contender": contender.name,
                "Chains × iterations": f"{chains} × {length:,}",
                "Seconds": f"{result.seconds:.2f}",
                "Seconds per iteration": f"{each:.5f}",
                "Relative time per iteration": f"{each / reference:.1f}×",
                "RMSE": f"{np.sqrt(np.mean((mean - truth) ** 2)):.3f}",
                "Coverage": f"{np.mean((low <= truth) & (truth <= high)):.1%}",
            }
        )
    note = (
        f"Friedman 1: {rows:,} rows, 10 features, noise 1, and {TREES} trees. Each contender is "
        "warmed up by a fit first, and the time per iteration is the whole fit over the iterations "
        f"of all chains. RMSE and the coverage of {CONFIDENCE:.0%} intervals are against the true "
        f"function on {new_rows:,} new rows. stochtree runs MCMC only, with no grow-from-root "
        "start."
    )
    return section("BART", note, lines)


def encoder(rows: int = ROWS, values: int = 10_000) -> str:
    table = estimator_tables.many_values(rows, values, SEED)
    contenders = (ENCODER, SKLEARN_ENCODER, ENCODER_ON_OBJECTS, SKLEARN_ON_OBJECTS)
    results = {own.name: measure(own, table) for own in contenders}
    lines = [
        {"Contender": name, **cost(result, results[ENCODER.name])}
        for name, result in results.items()
    ]
    note = (
        f"`fit_transform` on {rows:,} × 5 text columns of {values:,} values, with a binary target. "
        "Both fit their smoothing and cross-fit over five folds."
    )
    return section("Target encoding", note, lines)
