import numpy as np
from ppi_py import ppi_distribution_label_shift_ci

from benchmarks import share_inputs

prepare = share_inputs.labels


def fit(inputs):
    return ppi_distribution_label_shift_ci(
        *inputs, K=2, nu=np.array([0, 1]), alpha=0.05, return_counts=False
    )
