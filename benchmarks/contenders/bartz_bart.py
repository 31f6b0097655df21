import jax
from bartz import Bart

from benchmarks.estimator_inputs import BURN, DRAWS, SEED, TREES, known_and_new, posterior


def prepare(frame):
    X, y, new = (part.astype("float32") for part in known_and_new(frame))
    return X.T, y, new.T


def fit(inputs, n_trees=TREES, n_burn=BURN, n_draws=DRAWS):
    X, y, new = inputs
    model = Bart(
        X,
        y,
        num_trees=n_trees,
        n_burn=n_burn,
        n_save=n_draws,
        num_chains=None,
        printevery=None,
        seed=SEED,
    )
    # JAX returns before it has finished.
    return jax.block_until_ready(model), new


def summarise(result):
    model, new = result
    return posterior(model.predict(new, kind="mean_samples"))
