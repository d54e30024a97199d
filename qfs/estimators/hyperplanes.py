"""A fitted classifier as hyperplanes among density matrices, one for each pair of classes.

Pairs run (0, 1), (0, 2), ..., (1, 2), ... and a positive output favours the later class.
"""

import math
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import issparse

from qfs.circuits import Batch, States
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.memory import require_memory
from qfs.estimators import voting
from qfs.execution import Executor
from qfs.kernels import Kernel
from qfs.kernels.fidelity import FidelityKernel


def check_pairs_fit(n_classes: int, n_rows: int) -> None:
    require_memory(
        n_classes * (256 * n_classes + 128 * n_rows),
        f"Telling {n_classes:,} classes apart",
        "If the target is a quantity, use a regressor.",
    )


def dense(coefficients: Any) -> np.ndarray:
    """A part of a classifier's coefficients, which are sparse if it has many classes."""
    if not issparse(coefficients):
        return coefficients
    n_bytes = 8 * math.prod(coefficients.shape)
    require_memory(n_bytes, "A coefficient for each row and pair of classes", "Use fewer classes.")
    return coefficients.toarray()


def margin_table(y: np.ndarray, margins: np.ndarray, squared_norms: np.ndarray) -> np.ndarray:
    """For each pair: its training rows, those it gets wrong, the least y (f - d), and |H|.

    ``margins`` holds y (f - d) of each row against each of its class's ``voting.rivals``.
    """
    pairs = voting.pairs_of(margins.shape[1] + 1)[0][y].ravel()
    least = np.full(len(squared_norms), np.inf)
    np.minimum.at(least, pairs, margins.ravel())
    counts = np.bincount(pairs), np.bincount(pairs, margins.ravel() <= 0)
    return np.column_stack([*counts, least, np.sqrt(np.maximum(squared_norms, 0))])


def pair_number(model: Any, classes: Any) -> int:
    """The position of two of a fitted model's classes among its pairs."""
    known = model.classes_.tolist()
    if classes is None and len(known) == 2:
        return 0
    given = list(classes) if isinstance(classes, tuple | list | np.ndarray) else []
    if len(given) != 2 or given[0] == given[1] or not all(label in known for label in given):
        raise InputError(f"Name two different classes out of {known}, as in classes={known[:2]}.")
    earlier, later = sorted(map(known.index, given))
    return list(combinations(range(len(known)), 2)).index((earlier, later))


@dataclass(frozen=True, eq=False)
class KernelObservable:
    """The observable H whose mean, less ``threshold``, is a kernel classifier's margin.

    H is the sum of ``alpha_i |phi(x_i)><phi(x_i)|`` over the support vectors.

    Attributes
    ----------
    spectrum : ndarray of shape (rank,)
        The eigenvalues that are not zero, in falling order.
    eigenvectors : ndarray of shape (2**n_qubits, rank)
        Their states, as columns.
    threshold : float
        The negative of the intercept.
    """

    spectrum: np.ndarray
    eigenvectors: np.ndarray = field(repr=False)
    threshold: float

    @property
    def norm(self) -> float:
        """The Frobenius norm."""
        return float(np.linalg.norm(self.spectrum))

    @property
    def rank(self) -> int:
        """The number of eigenvalues that are not zero."""
        return len(self.spectrum)

    def matrix(self) -> np.ndarray:
        """H itself, with the shape (2**n_qubits, 2**n_qubits)."""
        require_memory(16 * len(self.eigenvectors) ** 2, "The matrix of H", "Use `eigenvectors`.")
        return (self.eigenvectors * self.spectrum) @ self.eigenvectors.conj().T


def check_fidelity(kernel: Kernel) -> None:
    if not isinstance(kernel, FidelityKernel):
        raise UnsupportedError(
            f"A model on a {type(kernel).__name__} is not the mean of one observable. Use a "
            "FidelityKernel."
        )
    if kernel.bit_flips != 0:
        raise UnsupportedError(
            "With `bit_flips` an entry is no overlap of two states, so the model is no hyperplane "
            "among them. Fit it with bit_flips=0."
        )


def observable_of_pair(model: Any, pair: int) -> KernelObservable:
    """From the exact states of a QSVC's support vectors, simulated on the built-in engine."""
    alpha = dense(model.coefficients_[:, pair])
    needed = np.flatnonzero(alpha)
    circuit, values = model.kernel_.feature_map.encode(model.support_rows_[needed])
    require_memory(
        64 * len(needed) * 2**circuit.n_qubits,
        f"The observable of {len(needed):,} states on {circuit.n_qubits} qubits",
        "Use fewer qubits.",
    )
    (states,) = Executor().run([Batch(circuit, values, States())])
    step = 2 ** (circuit.n_qubits - model.n_qubits_)  # ancillas are the last bits, and are zero
    basis, coordinates = np.linalg.qr(states.values[:, ::step].T)
    alpha = alpha[needed]
    spectrum, vectors = np.linalg.eigh((coordinates * alpha) @ coordinates.conj().T)
    rounding = 16 * np.finfo(float).eps * np.abs(alpha).sum()
    kept = np.flatnonzero(np.abs(spectrum) > rounding)[::-1]
    return KernelObservable(
        spectrum[kept], basis @ vectors[:, kept], -float(model.intercept_[pair])
    )
