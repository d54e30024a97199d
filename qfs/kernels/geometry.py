"""The geometry of Gram matrices, after Huang et al. 2021. No circuit runs here.

Every matrix is scaled to a trace of N, and decomposed once, into a :class:`Spectrum`.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, eigsh
from scipy.spatial.distance import cdist

from qfs.core.errors import InputError
from qfs.kernels.base import as_table
from qfs.kernels.gram import as_square

REGULARIZATIONS = (1e-5, 1e-4, 1e-3, 0.01, 0.025, 0.05, 0.1)
BOUND_REGULARIZATIONS = (*REGULARIZATIONS, 0.3, 1.0, 3.0, 10.0)
GAUSSIAN_SCALES = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
MAX_TRAINING_DIFFERENCE = 0.045
LANCZOS_FROM_ROWS = 100


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Ascending eigenvalues that sum to N, and their vectors as columns.

    Negative eigenvalues, and those that rounding could have made, are exactly zero.
    """

    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, K: Any) -> "Spectrum":
        if isinstance(K, Spectrum):
            return K
        matrix = as_square(K)
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
        if values[-1] <= 0:
            raise InputError("K has no positive eigenvalue. Pass a Gram matrix.")
        values[values < len(values) * np.finfo(float).eps * values[-1]] = 0
        return cls(values * (len(values) / values.sum()), vectors)

    def __len__(self) -> int:
        return len(self.values)

    def inverse_weights(self, regularization: float) -> np.ndarray:
        """The eigenvalues of K (K + lambda)^-2, which at lambda = 0 is the pseudo-inverse."""
        if not 0 <= regularization < np.inf:
            raise InputError(f"regularization must be 0 or more, not {regularization}.")
        return self.values / np.where(self.values > 0, self.values + regularization, 1) ** 2

    def residual_weights(self, regularization: float) -> np.ndarray:
        """The eigenvalues of lambda^2 (K + lambda)^-2: the share that a fit leaves unexplained."""
        shifted = np.where(self.values > 0, self.values + regularization, 1)
        return (1 - self.values / shifted) ** 2

    def energy(self, y: Any) -> np.ndarray:
        """The squared length of the labels along each eigenvector, summed over y's columns."""
        labels = as_table(np.reshape(y, (len(y), -1)), "y")
        if len(labels) != len(self):
            raise InputError(f"K has {len(self)} rows, but y has {len(labels)} labels.")
        return np.sum((self.vectors.T @ labels) ** 2, axis=1)


def effective_dimension(K: Any) -> float:
    """How many directions the kernel uses on these rows: from 1 (all alike) to N (none alike).

    >>> round(effective_dimension(np.diag([2, 2, 0, 0])), 4)
    1.6667
    """
    values = Spectrum.of(K).values
    return float(np.sum(np.cumsum(values) / np.arange(1, len(values) + 1)))


def model_complexity(K: Any, y: Any, regularization: float = 0.0) -> float:
    """s = y' K^-1 y, the squared weight norm of the model that fits y. Small s generalises."""
    spectrum = Spectrum.of(K)
    return float(spectrum.inverse_weights(regularization) @ spectrum.energy(y))


def error_bound(K: Any, y: Any, regularization: float) -> float:
    """B: the root-mean-square training error plus sqrt(s / N). It bounds error up to a factor."""
    spectrum = Spectrum.of(K)
    energy = spectrum.energy(y) / len(spectrum)
    weights = spectrum.residual_weights(regularization), spectrum.inverse_weights(regularization)
    return float(sum(np.sqrt(weight @ energy) for weight in weights))


class _Comparison:
    """The quantum matrix in the classical one's eigenbasis, where lambda only reweights it."""

    def __init__(self, K_classical: Any, K_quantum: Any) -> None:
        classical, quantum = Spectrum.of(K_classical), Spectrum.of(K_quantum)
        if len(classical) != len(quantum):
            raise InputError(
                f"The classical matrix has {len(classical)} rows, but the quantum one has "
                f"{len(quantum)}. Compute both on the same rows."
            )
        self.classical = classical
        self.root = classical.vectors.T @ (quantum.vectors * np.sqrt(quantum.values))
        self.matrix = self.root @ self.root.T

    def top(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The top eigenvalue of root' diag(weights) root, and its vector, of any length."""
        scale = np.sqrt(weights)
        value, vector = _top_eigenpair(scale[:, None] * self.matrix * scale)
        return max(value, 0.0), self.root.T @ (scale * vector)

    def difference(self, regularization: float) -> float:
        weights = self.classical.inverse_weights(regularization)
        if regularization == 0 and self.matrix.diagonal()[weights == 0].sum() > 1e-8:
            return np.inf
        return float(np.sqrt(self.top(weights)[0]))

    def training_difference(self, regularization: float) -> float:
        return float(np.sqrt(self.top(self.classical.residual_weights(regularization))[0]))


def _top_eigenpair(matrix: np.ndarray) -> tuple[float, np.ndarray]:
    if len(matrix) >= LANCZOS_FROM_ROWS and matrix.any():
        start = np.random.default_rng(0).normal(size=len(matrix))
        try:
            values, vectors = eigsh(matrix, k=1, which="LA", v0=start, tol=1e-10, maxiter=30)
            return float(values[0]), vectors[:, 0]
        except ArpackNoConvergence:
            pass  # the top of the spectrum is crowded
    values, vectors = np.linalg.eigh(matrix)
    return float(values[-1]), vectors[:, -1]


def geometric_difference(K_classical: Any, K_quantum: Any, regularization: float = 0.0) -> float:
    """Compute how much better one kernel could learn than another (Huang et al. 2021).

    For all labels, the classical model's complexity is at most g**2 times the quantum one's. A g
    near sqrt(n_samples) is necessary for a quantum advantage, and never sufficient. It takes
    O(n_samples**3) time and runs no circuits.

    Parameters
    ----------
    K_classical, K_quantum : array-like of shape (n_samples, n_samples)
        Gram matrices of the same rows, in this order. Each is scaled to a trace of n_samples.
    regularization : float, default=0.0
        Above 0 this gives the paper's g_gen, which holds only together with a small
        ``qfs.kernels.geometry.training_difference``. A singular ``K_classical`` may need it.

    Returns
    -------
    float
        The geometric difference g.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> round(qfs.geometric_difference(np.eye(4), np.ones((4, 4))), 6)
    2.0
    """
    g = _Comparison(K_classical, K_quantum).difference(regularization)
    if g == np.inf:
        raise InputError(
            "K_classical is singular in directions that K_quantum uses, so the plain geometric "
            "difference is infinite. Give a regularization, such as 0.001."
        )
    return g


def training_difference(K_classical: Any, K_quantum: Any, regularization: float) -> float:
    """g_tra: how badly the regularised classical kernel can fit the quantum one's functions."""
    return _Comparison(K_classical, K_quantum).training_difference(regularization)


def separating_labels(K_classical: Any, K_quantum: Any, regularization: float = 0.0) -> np.ndarray:
    """The real labels with s_quantum = 1 and s_classical = g**2."""
    classical, quantum = Spectrum.of(K_classical), Spectrum.of(K_quantum)
    _, vector = _Comparison(classical, quantum).top(classical.inverse_weights(regularization))
    direction = quantum.vectors @ vector
    vector *= np.sign(direction[np.abs(direction).argmax()]) / np.linalg.norm(vector)
    return quantum.vectors @ (np.sqrt(quantum.values) * vector)


def classical_kernels(
    X: np.ndarray, scales: Sequence[float] = GAUSSIAN_SCALES, Y: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The linear kernel, and Gaussian ones with gamma = scale / (columns * variance of X).

    With Y the matrices are len(Y) x len(X), and X alone still sets the scales.
    """
    if not np.ptp(X, axis=0).any():
        raise InputError("All rows are the same, so no kernel can tell them apart. Check X.")
    rows = X if Y is None else Y
    distances = cdist(rows, X, "sqeuclidean") / (X.shape[1] * X.var())
    gaussians = {f"Gaussian {scale:g}": np.exp(-scale * distances) for scale in scales}
    return {"linear": rows @ X.T * (len(X) / np.vdot(X, X)), **gaussians}


def classical_spectra(X: np.ndarray) -> dict[str, Spectrum]:
    return {name: Spectrum.of(K) for name, K in classical_kernels(X).items()}


@dataclass(frozen=True)
class Difference:
    """One classical kernel's smallest admissible g, and its ``plain`` g (None if infinite)."""

    kernel: str
    regularization: float
    g: float
    training: float
    plain: float | None


def differences(
    classical: Mapping[str, Spectrum],
    quantum: Spectrum,
    max_training: float = MAX_TRAINING_DIFFERENCE,
) -> list[Difference]:
    """One for each classical kernel that some regulariser keeps below ``max_training``."""
    found = []
    for name, spectrum in classical.items():
        comparison = _Comparison(spectrum, quantum)
        # g falls and g_tra rises with lambda, so the largest admissible lambda is the best.
        admissible = bisect_left(REGULARIZATIONS, max_training, key=comparison.training_difference)
        if admissible:
            best, plain = REGULARIZATIONS[admissible - 1], comparison.difference(0)
            g, training = comparison.difference(best), comparison.training_difference(best)
            found.append(Difference(name, best, g, training, None if plain == np.inf else plain))
    return found


def closest_kernel(
    classical: Mapping[str, Spectrum],
    quantum: Spectrum,
    max_training: float = MAX_TRAINING_DIFFERENCE,
) -> Difference | None:
    """The smallest g over the kernels and regularisers; None if no pair is admissible."""
    return min(differences(classical, quantum, max_training), key=lambda d: d.g, default=None)
