from stochtree import BARTModel

from benchmarks.estimator_inputs import BURN, DRAWS, SEED, TREES, known_and_new, posterior

prepare = known_and_new


def fit(inputs):
    X, y, new = inputs
    model = BARTModel()
    model.sample(
        X_train=X,
        y_train=y,
        num_gfr=0,
        num_burnin=BURN,
        num_mcmc=DRAWS,
        general_params={"random_seed": SEED},
        mean_forest_params={"num_trees": TREES},
    )
    return model, new


def summarise(result):
    model, new = result
    return posterior(model.predict(new, terms="y_hat").T)
