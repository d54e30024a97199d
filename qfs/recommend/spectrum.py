"""Singular values, which of them to keep, and rows with the others taken out."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import aslinearoperator, eigsh

from qfs.core.errors import InputError, TooLargeError
from qfs.core.memory import require_memory

MAX_SIDE = 8192
DEFAULT_RANK = 10
_QUICK_SIDE = 500
_BLOCK_ENTRIES = 2**21
_ROUNDING = 1e-6  # Singular values come from their squares, so half their digits are lost near 0.


def wanted_rank(threshold: float | None, rank: int | None, shape: tuple[int, int]) -> int | None:
    """The rank to keep, or None if the threshold decides."""
    if threshold is not None and rank is not None:
        raise InputError("Both a threshold and a rank are given. Keep one.")
    if rank is not None and rank > min(shape):
        raise InputError(
            f"The rank is {rank}, but a matrix of {shape[0]:,} users and {shape[1]:,} items has at "
            f"most {min(shape)}. Choose a rank well below that."
        )
    if threshold is None and rank is None:
        return min(DEFAULT_RANK, max(1, min(shape) // 3))
    return rank


def n_kept(values: np.ndarray, threshold: float | None, rank: int | None) -> int:
    """How many of the descending singular values to keep."""
    count = int(np.count_nonzero(values > _ROUNDING * values[0]))
    if threshold is None:
        return min(count, rank or count)
    if threshold > values[0]:
        raise InputError(
            f"The threshold {threshold:g} is above every singular value: the largest is about "
            f"{values[0]:.4g}. Lower it, or give a rank instead."
        )
    return min(count, int(np.count_nonzero(values >= threshold)))


class Spectrum:
    """The singular values in descending order, and the vectors of the matrix's shorter side.

    With ``rank``, a large matrix gives only that many.
    """

    def __init__(self, matrix: sparse.csr_array, rank: int | None = None) -> None:
        self._matrix = matrix
        self._is_tall = matrix.shape[0] >= matrix.shape[1]
        tall = matrix if self._is_tall else matrix.T
        side = tall.shape[1]
        what = f"Decomposing {matrix.shape[0]:,} users by {matrix.shape[1]:,} items"
        cure = "Use the inspired method, or truncated SVD with a low rank."
        if rank is not None and side > max(_QUICK_SIDE, 4 * rank):
            require_memory(8 * (max(matrix.shape) + (4 * rank + 20) * side), what, cure)
            operator = aslinearoperator(tall)
            start = np.random.default_rng(0).normal(size=side)
            squares, vectors = eigsh(operator.T @ operator, rank, v0=start)
        elif side > MAX_SIDE:
            raise TooLargeError(f"{what} in full needs one side of at most {MAX_SIDE:,}. {cure}")
        else:
            require_memory(8 * (max(matrix.shape) + 4 * side**2), what, cure)
            squares, vectors = linalg.eigh((tall.T @ tall).toarray(), driver="evd")
        self.values = np.sqrt(np.maximum(squares[::-1], 0))
        self._vectors = np.ascontiguousarray(vectors[:, ::-1])

    def filtered(self, rows: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
        """Each row, with its part along singular vector ``l`` multiplied by ``weights[l]``."""
        vectors = np.ascontiguousarray(self._vectors[:, : len(weights)])
        step = max(1, _BLOCK_ENTRIES // self._matrix.shape[1])
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            if self._is_tall:
                yield from (self._matrix[block] @ vectors * weights) @ vectors.T
            else:
                yield from (vectors[block] * weights) @ vectors.T @ self._matrix
