"""Which repair a measured training matrix gets, in a fit and in the folds of its search."""

from typing import Literal

import numpy as np

from qfs.circuits import Result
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


def _shifted(gram: Result, method: RepairSetting) -> Repair | None:
    if method != "auto" or gram.variances is None:
        return None
    return shift_for_shot_noise(gram.values, gram.variances)


def repaired(gram: Result, method: Literal[RepairMethod, "auto"]) -> Repair:
    """The method "auto" shifts what shot noise explains, and clips anything else."""
    return _shifted(gram, method) or repair_psd(gram.values, "clip" if method == "auto" else method)


def repaired_folds(gram: Result, folds: Folds, method: RepairSetting) -> list[np.ndarray] | None:
    """Each fold's training matrix."""
    if method is None:
        return None
    if whole := _shifted(gram, method):
        return [block(whole.matrix, rows, rows) for rows, _ in folds]
    return [repaired(Result(block(gram.values, rows, rows)), method).matrix for rows, _ in folds]


def block(K: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return K[rows].take(columns, axis=1)
