"""The histogram of the number of ones, as an overlap of two matrix product states.

Each site of the ket has two parts along its physical axis: its qubit counts as a zero, or as a one.
The overlap is carried along the line once for each number of ones so far. Both ends count up to
the middle, so that neither holds many numbers.
"""

import numpy as np

from qfs.native.mps.states import carried, mirrored

Halves = tuple[list[np.ndarray], list[np.ndarray]]

ROUNDING = 1e-16


def halves(tensors: list[np.ndarray]) -> Halves:
    """The tensors from each end to the middle."""
    middle = len(tensors) // 2
    return tensors[:middle], [*map(np.ascontiguousarray, mirrored(tensors[middle:]))]


def counted(
    bras: Halves, i: np.ndarray, kets: Halves, j: np.ndarray, most: int, least: float = ROUNDING
) -> tuple[np.ndarray, float]:
    """The chances of 0 to ``most`` ones for the pairs (i, j), and the most that one pair lacks.

    The highest number so far is dropped if its part is below ``least`` times the largest part.
    """
    left, right = (_to_the_middle(bras[end], i, kets[end], j, most, least) for end in range(2))
    joint = (left @ right.mT).real
    histograms = np.zeros((len(i), max(most + 1, sum(joint.shape[1:]))))
    for ones in range(joint.shape[1]):
        histograms[:, ones : ones + joint.shape[2]] += joint[:, ones]
    return histograms[:, : most + 1], np.abs(1 - histograms.sum(axis=1)).max()


def _to_the_middle(
    bras: list[np.ndarray],
    i: np.ndarray,
    kets: list[np.ndarray],
    j: np.ndarray,
    most: int,
    least: float,
) -> np.ndarray:
    """(pairs, ones, both bonds). All numbers above ``most`` are held as one."""
    inside = np.ones((1, len(i), 1, 1))
    for bra, ket in zip(bras, kets, strict=True):
        n_counts, _, a, b = inside.shape
        both = np.zeros((n_counts + 1, len(i), a, b, 2), dtype=bra.dtype)
        both[:-1, ..., 0] = both[1:, ..., 1] = inside
        if n_counts > most + 1:
            both[-2] += both[-1]
        both = both[: most + 2].reshape(-1, len(i), a, 2 * b)
        inside = carried(both, bra[i], ket[j].reshape(len(j), 2 * b, bra.shape[2], -1))
        flat = inside.reshape(len(inside), len(i), -1)
        squares = np.vecdot(flat, flat).real
        if (squares[-1] < least**2 * squares.max(axis=0)).all():
            inside = inside[:-1]
    return inside.reshape(len(inside), len(i), -1).swapaxes(0, 1)
