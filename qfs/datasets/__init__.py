"""Seeded data sets from the papers on quantum kernels. Each generator returns ``X, y``.

All of them are built to favour one quantum model, and say nothing about natural data.
"""

from qfs.datasets.generators import (
    make_cosets,
    make_discrete_log,
    make_engineered,
    make_havlicek,
    make_qnn_regression,
)

__all__ = [
    "make_cosets",
    "make_discrete_log",
    "make_engineered",
    "make_havlicek",
    "make_qnn_regression",
]
