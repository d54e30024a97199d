"""Which repair a measured training matrix gets, in a fit and in the folds of its search."""

from typing import Literal

import numpy as np
from scipy.linalg import eigh, lu, qr
from scipy.linalg.blas import dgemm, sgemm, ssymv
from scipy.sparse.linalg import LinearOperator, eigsh

from qfs.circuits import Result
from qfs.core.blas import one_blas_thread
from qfs.evaluation.folds import Folds
from qfs.execution import Executor
from qfs.kernels.gram import Repair, RepairMethod, repair_psd

MOST_ROWS_CLIPPED = 1000
_LANCZOS_STEPS = 80
_SAFETY = 1.1  # those steps come within a few percent of the least eigenvalue
_KEPT, _SPARE, _POWER_STEPS = 54, 10, 3  # of the randomized search for the largest eigenvalues

RepairSetting = Literal[RepairMethod, "auto"] | None


def is_worth_approximating(n_rows: int, executor: Executor) -> bool:
    """Clipping takes O(rows**3) time, which is nothing beside a device's.

    There it stays, since the repair picks the support vectors, and so what predictions pay for.
    """
    is_free = not any(each.capabilities.journaled for each in executor.devices)
    return n_rows > MOST_ROWS_CLIPPED and executor.fewest_shots is not None and is_free


def repaired(gram: Result, method: Literal[RepairMethod, "auto"]) -> Repair:
    """The method "auto" clips approximately what shot noise explains, and anything else exactly."""
    if method != "auto":
        return repair_psd(gram.values, method)
    quick = None if gram.variances is None else _approximate_clip(gram.values, gram.variances)
    return quick or repair_psd(gram.values, "clip")


def _approximate_clip(K: np.ndarray, variances: np.ndarray) -> Repair | None:
    """Keep the eigenvalues above some ``top``, and map [-depth, top] linearly onto [0, top].

    That line is a chord of the clip, and takes O(rows**2) time. A plain shift would keep all the
    noise and penalize the large eigenvalues too, so that a model finds fewer rows of a rare class.

    Independent errors spread a spectrum by twice the root of a row's summed variances (Wigner's
    semicircle). Where the least eigenvalue lies much lower, shots are not the cause, and the
    answer is None.
    """
    reach = 2 * np.sqrt(variances.sum() / len(K))
    # The products wait for memory, so they read single precision, from where the result will be.
    matrix = np.empty(K.shape)
    single = np.ndarray(K.shape, np.float32, matrix)
    single[:] = K
    least = _least_eigenvalue(single.T)
    if -least > 2 * reach:
        return None
    values, vectors = _largest_eigenpairs(single.T)
    depth = _SAFETY * max(reach, -least)
    top = max(depth, values[0])
    slope = top / (top + depth) if depth else 1.0
    # All that is added is semidefinite, so inexact eigenvectors cannot spoil the repair.
    lift = vectors * np.sqrt((1 - slope) * np.maximum(values - top, 0))
    matrix[:] = K
    matrix.flat[:: len(K) + 1] += depth
    matrix = dgemm(1, lift, lift, slope, matrix.T, trans_b=True, overwrite_c=True).T
    return Repair(matrix, "clip", np.array([least] if least < 0 else []), np.empty((len(K), 0)))


def _least_eigenvalue(K: np.ndarray) -> float:
    operator = LinearOperator(K.shape, lambda v: ssymv(1, K, v), dtype=np.float32)
    start = np.random.default_rng(0).standard_normal(len(K), np.float32)
    # So loose a tolerance forbids restarts, which gain next to nothing at the edge of a dense bulk.
    found = eigsh(
        operator, 1, which="SA", v0=start, ncv=_LANCZOS_STEPS, tol=1e9, return_eigenvectors=False
    )
    return float(found[0])


def _largest_eigenpairs(K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In rising order, by subspace iteration (Halko et al. 2011).

    It is all in SciPy's BLAS, whose threads would compete with those of NumPy's.
    """
    basis = np.random.default_rng(0).standard_normal((len(K), _KEPT + _SPARE), np.float32)
    for _ in range(_POWER_STEPS):
        basis = lu(sgemm(1, K, basis), permute_l=True)[0]
    basis = qr(basis, mode="economic")[0]
    values, turn = eigh(sgemm(1, basis, sgemm(1, K, basis), trans_a=True))
    return values[_SPARE:].astype(float), sgemm(1, basis, turn[:, _SPARE:]).astype(float)


def repaired_folds(K: np.ndarray, folds: Folds, method: RepairSetting) -> list[np.ndarray] | None:
    """Each fold's training matrix.

    "auto" clips them all in one, which saves a decomposition for each fold.
    """
    if method == "auto":
        with one_blas_thread():
            clipped = repair_psd(K).matrix
        return [block(clipped, rows, rows) for rows, _ in folds]
    return method and [repair_psd(block(K, rows, rows), method).matrix for rows, _ in folds]


def block(K: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return K[rows].take(columns, axis=1)
