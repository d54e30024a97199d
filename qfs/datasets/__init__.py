"""Seeded data sets from the papers on quantum kernels. Each generator returns ``X, y``.

All of them are built to favour one quantum model, and say nothing about natural data.
"""

from qfs.datasets.cosets import make_cosets
from qfs.datasets.discrete_log import make_discrete_log
from qfs.datasets.havlicek import make_havlicek
from qfs.datasets.huang import make_engineered, make_qnn_regression

__all__ = [
    "make_cosets",
    "make_discrete_log",
    "make_engineered",
    "make_havlicek",
    "make_qnn_regression",
]
