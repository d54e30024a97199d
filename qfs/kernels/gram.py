"""The algebra of Gram matrices: repair, alignment and concentration. No circuit runs here."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from qfs.core.errors import InputError
from qfs.kernels.base import as_table

RepairMethod = Literal["clip", "flip", "shift"]


def as_square(K: Any) -> np.ndarray:
    matrix = as_table(K, "K")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"K must be the square training matrix, not {matrix.shape}.")
    return matrix


def is_negative(eigenvalues: np.ndarray) -> np.ndarray:
    """Which of a Gram matrix's eigenvalues lie further below zero than rounding can explain.

    The threshold is -1e-11, and shrinks with a matrix whose whole spectrum is smaller than 1.

    >>> is_negative(np.array([-1e-3, -1e-15, 2.0])).tolist()
    [True, False, False]
    """
    return eigenvalues < -1e-11 * min(1.0, np.abs(eigenvalues).max())


@dataclass(frozen=True, eq=False)
class Repair:
    """A positive semidefinite training matrix, and what it took to get it.

    Attributes
    ----------
    matrix : ndarray of shape (n_samples, n_samples)
        The repaired matrix.
    method : {"clip", "flip", "shift"}
    negative_eigenvalues : ndarray of shape (n_negative,)
        Those that the matrix had before.
    negative_directions : ndarray of shape (n_samples, n_negative)
        Their eigenvectors, as columns.
    """

    matrix: np.ndarray
    method: RepairMethod
    negative_eigenvalues: np.ndarray
    negative_directions: np.ndarray

    def project(self, block: np.ndarray) -> np.ndarray:
        """Change test rows' kernel values as the repair changed the training matrix.

        Parameters
        ----------
        block : ndarray of shape (n_test, n_samples)
            The kernel between test rows and all training rows.

        Returns
        -------
        ndarray of shape (n_test, n_samples)
            The changed values. A shift leaves them as they are.
        """
        strength = {"clip": 1.0, "flip": 2.0, "shift": 0.0}[self.method]
        directions = self.negative_directions
        return block - strength * (block @ directions) @ directions.T


def repair_psd(K: Any, method: RepairMethod = "clip") -> Repair:
    """Make a measured Gram matrix symmetric and positive semidefinite.

    It takes O(n_samples**3) time and runs no circuits.

    Parameters
    ----------
    K : array-like of shape (n_samples, n_samples)
        The training matrix. It is not modified.
    method : {"clip", "flip", "shift"}, default="clip"
        "clip" zeroes the negative eigenvalues, which gives the nearest such matrix and can lift the
        diagonal above 1. "flip" takes their absolute values, and "shift" raises the whole spectrum.

    Returns
    -------
    Repair
        The new ``matrix``, and the negative eigenvalues that were found.

    Examples
    --------
    >>> import qfs
    >>> qfs.repair_psd([[1.0, 1.2], [1.2, 1.0]]).matrix.round(2).tolist()
    [[1.1, 1.1], [1.1, 1.1]]
    """
    if method not in ("clip", "flip", "shift"):
        raise InputError(f"Unknown repair {method!r}. Choose from: clip, flip, shift.")
    matrix = as_square(K)
    matrix = (matrix + matrix.T) / 2
    eigenvalues, vectors = np.linalg.eigh(matrix)
    negative = is_negative(eigenvalues)
    values, directions = eigenvalues[negative], vectors[:, negative]
    if method == "shift":
        matrix -= values.min(initial=0) * np.eye(len(matrix))
    else:
        lift = directions * np.sqrt(-values)
        matrix += (1 if method == "clip" else 2) * (lift @ lift.T)
    return Repair(matrix, method, values, directions)


def rms_of_pairs(matrix: np.ndarray) -> float:
    """The root mean square above the diagonal, since the diagonal is mostly set and not measured.

    >>> rms_of_pairs(np.array([[9.0, -0.5], [-0.5, 9.0]]))
    0.5
    """
    return float(np.sqrt(np.mean(matrix[np.triu_indices(len(matrix), 1)] ** 2)))


def _centered(matrix: np.ndarray) -> np.ndarray:
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1, keepdims=True) + matrix.mean()


def alignment(K: Any, y: Any) -> float:
    """Compute the centered alignment of a Gram matrix with class labels (Cortes et al. 2012).

    Parameters
    ----------
    K : array-like of shape (n_samples, n_samples)
        The training matrix.
    y : array-like of shape (n_samples,)
        The labels, of two or more classes. How they are coded plays no part.

    Returns
    -------
    float
        It is at most 1, which a kernel reaches that says just "same class or not".

    Examples
    --------
    >>> import qfs
    >>> round(qfs.alignment([[1, 1, 0], [1, 1, 0], [0, 0, 1]], ["a", "a", "b"]), 6)
    1.0
    """
    matrix = as_square(K)
    classes, codes = np.unique(np.asarray(y).ravel(), return_inverse=True)
    if len(codes) != len(matrix):
        raise InputError(f"K has {len(matrix)} rows, but y has {len(codes)} labels.")
    if len(classes) < 2:
        raise InputError("Alignment needs at least two classes, but y holds one class.")
    kernel, target = _centered(matrix), _centered((codes[:, None] == codes).astype(float))
    size = np.linalg.norm(kernel)
    if size <= 1e-12 * np.linalg.norm(matrix):
        raise InputError("K is constant, so it aligns with nothing. Try a larger bandwidth.")
    return float(np.vdot(kernel, target) / (size * np.linalg.norm(target)))


@dataclass(frozen=True)
class Concentration:
    """How alike a Gram matrix's entries are.

    Attributes
    ----------
    mean, variance : float
        Of the entries off the diagonal.
    """

    mean: float
    variance: float

    @property
    def shots_to_resolve(self) -> float:
        """With fewer shots, shot noise is larger than the differences between entries."""
        return self.mean * (1 - self.mean) / self.variance if self.variance > 0 else float("inf")


def concentration(K: Any) -> Concentration:
    """Measure how alike a Gram matrix's entries are (Thanasilp et al. 2024).

    Entries that are all near 0 take many shots to tell apart. A smaller bandwidth spreads them.

    Parameters
    ----------
    K : array-like of shape (n_samples, n_samples)
        The training matrix, best without shots or noise.

    Returns
    -------
    Concentration
        The ``mean`` and ``variance`` off the diagonal, and the ``shots_to_resolve`` them.

    Examples
    --------
    >>> import qfs
    >>> round(qfs.concentration([[1, 0.4, 0.5], [0.4, 1, 0.6], [0.5, 0.6, 1]]).shots_to_resolve, 1)
    37.5
    """
    matrix = as_square(K)
    if len(matrix) < 2:
        raise InputError("Concentration needs at least two rows.")
    entries = matrix[~np.eye(len(matrix), dtype=bool)]
    return Concentration(float(entries.mean()), float(entries.var()))
