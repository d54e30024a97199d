"""The discrete-logarithm problem of Liu, Arunachalam and Temme 2021."""

import numpy as np
from pydantic import NonNegativeInt

from qfs.datasets.arguments import Rows, SampleCount, checked
from qfs.estimators.base import RandomState
from qfs.feature_maps.modular import check_generator, logarithms


@checked
def make_discrete_log(
    n_samples: SampleCount = 500,
    p: int = 8191,
    g: int = 17,
    random_state: RandomState = None,
    secret: NonNegativeInt | None = None,
) -> Rows:
    """One column of integers from 1 to p - 1, for ``DiscreteLogFeatureMap(p, g, k)``.

    The label is +1 on the half of the exponents that starts at ``secret`` (by default drawn),
    else -1. No integer repeats until all are used, so looking rows up earns a model nothing.

    >>> X, y = make_discrete_log(6, p=7, g=3, secret=0)
    >>> sorted(X[y == 1, 0].tolist())  # 3**0, 3**2 and 3**1
    [1, 2, 3]
    """
    check_generator(p, g)
    rng = np.random.default_rng(random_state)
    start = rng.integers(p - 1) if secret is None else secret % (p - 1)
    x = np.resize(1 + rng.choice(p - 1, min(n_samples, p - 1), replace=False), n_samples)
    inside = (logarithms(p, g)[x] - start) % (p - 1) <= (p - 3) // 2
    return x[:, None], np.where(inside, 1, -1)
