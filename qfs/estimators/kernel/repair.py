"""Which repair a measured training matrix gets, in a fit and in the folds of its search."""

from typing import Literal

import numpy as np

from qfs.circuits import Result
from qfs.core.blas import one_blas_thread
from qfs.evaluation.folds import Folds
from qfs.execution import Executor
from qfs.kernels.gram import Repair, RepairMethod, repair_psd, shift_for_shot_noise

MOST_ROWS_CLIPPED = 1000

RepairSetting = Literal[RepairMethod, "auto"] | None


def is_worth_shifting(n_rows: int, executor: Executor) -> bool:
    """Clipping takes O(rows**3) time, which is nothing beside a device's.

    There it stays, since the repair picks the support vectors, and so what predictions pay for.
    """
    is_free = not any(each.capabilities.journaled for each in executor.devices)
    return n_rows > MOST_ROWS_CLIPPED and executor.fewest_shots is not None and is_free


def repaired(gram: Result, method: Literal[RepairMethod, "auto"]) -> Repair:
    """The method "auto" shifts what shot noise explains, and clips anything else."""
    if method != "auto":
        return repair_psd(gram.values, method)
    shifted = None if gram.variances is None else shift_for_shot_noise(gram.values, gram.variances)
    return shifted or repair_psd(gram.values, "clip")


def repaired_folds(K: np.ndarray, folds: Folds, method: RepairSetting) -> list[np.ndarray] | None:
    """Each fold's training matrix.

    "auto" clips them all in one. A shift would weigh more in a sample than it does in all rows,
    and mislead the search.
    """
    if method == "auto":
        with one_blas_thread():
            clipped = repair_psd(K).matrix
        return [block(clipped, rows, rows) for rows, _ in folds]
    return method and [repair_psd(block(K, rows, rows), method).matrix for rows, _ in folds]


def block(K: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return K[rows].take(columns, axis=1)
