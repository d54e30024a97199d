"""Cuts a Gram matrix into folds, and works on them side by side."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from qfs.core.blas import one_blas_thread

T = TypeVar("T")


def block(K: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return K[rows].take(columns, axis=1)


def on_threads(task: Callable[[Any], T], folds: Sequence[Any], n_entries: int) -> list[T]:
    """The task's result for each fold of a matrix. libsvm and LAPACK release the GIL."""
    from qfs.native.jit.threads import for_slices  # numba is slow to import

    with one_blas_thread():
        return for_slices(lambda at: task(folds[at.start]), len(folds), len(folds) * n_entries, 1)
