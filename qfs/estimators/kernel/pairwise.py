"""A classifier for each pair of classes, as one matrix with a column for each pair.

A row takes part only in the pairs of its own class. With many classes nearly all coefficients are
thus zero, and the matrix is sparse.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, issparse
from sklearn.svm import SVC

from qfs.estimators import voting
from qfs.estimators.hyperplanes import dense, margin_table

MOST_DENSE_CLASSES = 16
_MARGINS_AT_ONCE = 2**18


def from_libsvm(machine: SVC, y: np.ndarray) -> tuple[np.ndarray | csc_array, np.ndarray]:
    """The coefficients and intercepts of a machine that was fitted to the class numbers ``y``."""
    n_classes, order = len(machine.classes_), np.argsort(machine.support_)
    support, shape = machine.support_[order], (len(y), len(machine.intercept_))
    sign = 1 if n_classes == 2 else -1  # with more classes, libsvm favours the earlier one
    values, pairs = sign * machine.dual_coef_.T[order], voting.pairs_of(n_classes)[0][y[support]]
    if n_classes <= MOST_DENSE_CLASSES:
        coefficients = np.zeros(shape)
        coefficients[support[:, None], pairs] = values
    else:
        starts = np.searchsorted(support, np.arange(len(y) + 1)) * (n_classes - 1)
        by_row = csr_array((values.ravel(), pairs.ravel(), starts), shape)
        by_row.eliminate_zeros()
        coefficients = by_row.tocsc()
    return coefficients, sign * machine.intercept_


def standings(design: np.ndarray, coefficients: Any, intercept: np.ndarray) -> np.ndarray:
    """Those of ``design @ coefficients + intercept``, which may be too large to hold."""
    if issparse(coefficients):
        from qfs.estimators.kernel.tournament import sparse_standings  # numba is slow to import

        return sparse_standings(design, coefficients, intercept)
    step = max(16, _MARGINS_AT_ONCE // len(intercept))
    blocks = (design[top : top + step] for top in range(0, len(design), step))
    return np.concatenate([voting.standings(rows @ coefficients + intercept) for rows in blocks])


def training_margins(
    design: np.ndarray, coefficients: Any, intercept: np.ndarray, y: np.ndarray, is_gram: bool
) -> np.ndarray:
    """The ``margin_table`` of the training rows, from their Gram matrix or their features."""
    pairs, signs = voting.pairs_of(voting.count_classes(len(intercept)))
    own = pairs[y]
    if len(pairs) <= MOST_DENSE_CLASSES:
        products = np.take_along_axis(design @ coefficients, own, axis=1)
    else:
        products = np.empty(own.shape)
        for code, columns in enumerate(pairs):
            products[y == code] = design[y == code] @ coefficients[:, columns]
    if is_gram:
        terms = dense(coefficients[np.arange(len(y))[:, None], own]) * products
        squared_norms = np.bincount(own.ravel(), terms.ravel(), len(intercept))
    else:
        squared_norms = np.sum(coefficients**2, axis=0)
    return margin_table(y, signs[y] * (products + intercept[own]), squared_norms)


def to_state(coefficients: csc_array) -> dict[str, np.ndarray]:
    return {name: getattr(coefficients, name) for name in ("data", "indices", "indptr")}


def from_state(state: Mapping[str, np.ndarray], shape: tuple[int, int]) -> csc_array:
    coefficients = csc_array((state["data"], state["indices"], state["indptr"]), shape, float)
    coefficients.check_format()  # the compiled loops trust the indices
    return coefficients
