"""Squared overlaps of state vectors, by blocked BLAS products."""

import numpy as np


def squared_overlaps(left: np.ndarray, right: np.ndarray | None, out: np.ndarray) -> None:
    """Write |<left_i|right_j>|^2 into ``out``. ``right=None`` means ``left`` again."""
    out[...] = np.abs(left @ (left if right is None else right).conj().T) ** 2
