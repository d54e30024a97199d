"""Rows that no earlier call has seen, and the kernel that most lines use."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import qfs

LINEAR_ZZ = qfs.ZZFeatureMap(reps=2, entanglement="linear")
KERNEL = qfs.FidelityKernel(LINEAR_ZZ)
RNG = np.random.default_rng(0)


def angles(n_rows, n_columns, spread=0.3):
    """Near pi, where the entries of the ZZ kernel are far from 0."""
    return RNG.normal(np.pi, spread, (n_rows, n_columns))


def drawing(*shape):
    """For ``seconds``: new angles as the only argument."""
    return lambda: [angles(*shape)]


def labeled(n_rows, n_columns):
    informative, seed = min(n_columns, 6), RNG.integers(2**31)
    return make_classification(
        n_rows, n_columns, n_informative=informative, n_redundant=0, random_state=seed
    )


def table(path, n_rows, n_columns):
    """A CSV file whose last column is the label."""
    X, y = labeled(n_rows, n_columns)
    pd.DataFrame(X.round(6)).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return path
