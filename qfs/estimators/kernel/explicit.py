"""A kernel classifier that predicts as an explicit one: by measuring its observable."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.stats import unitary_group
from sklearn.utils.validation import check_is_fitted

from qfs.circuits import Batch, Circuit, Probabilities
from qfs.circuits.synthesis import synthesized
from qfs.core.errors import InputError, TooLargeError
from qfs.estimators.certainty import CertifiedLabels, certified, check_certifiable
from qfs.estimators.hyperplanes import check_fidelity, observable_of_pair
from qfs.estimators.inputs import rows_to_predict
from qfs.estimators.kernel.model import KernelFit
from qfs.estimators.kernel.qsvc import QSVC
from qfs.execution import Phase, Usage
from qfs.kernels import Kernel

MAX_QUBITS = 7
MAX_GATES = 2_000_000


class ExplicitQSVC(QSVC):
    """A QSVC whose prediction takes one circuit for each pair of classes, not each support vector.

    That circuit is the feature map and then the W that diagonalises H = W† D W. W has about
    3/4 * 4**n CX gates, so this suits a few qubits. It is found by exact simulation, whatever
    backend measured the training matrix.

    Attributes
    ----------
    circuits_ : list of Circuit
        For each pair of classes.
    eigenvalues_ : ndarray of shape (pairs, 2**n)
        D's value on each outcome.
    """

    @classmethod
    def of(cls, model: QSVC) -> Self:
        check_is_fitted(model)
        explicit = cls()
        explicit.__dict__.update(vars(model), usage_=Usage(), notes_=list(model.notes_))
        explicit._diagonalise()
        return explicit

    def _fit(self, fit: KernelFit) -> None:
        super()._fit(fit)
        self._diagonalise()

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._diagonalise()

    def _check_kernel(self, kernel: Kernel) -> None:
        check_fidelity(kernel)

    def _setup_fit(self, X: Any, y: Any, sample_weight: Any, X_test: Any) -> KernelFit:
        fit = super()._setup_fit(X, y, sample_weight, X_test)
        _check_size(self.n_qubits_, _n_pairs(fit.data.y))
        return fit

    def _diagonalise(self) -> None:
        check_fidelity(self.kernel_)
        encoding = self.kernel_.feature_map.encode(self.support_rows_[:1])[0]
        n_pairs = len(self.intercept_)
        _check_size(encoding.n_qubits, n_pairs)
        self.circuits_, self.eigenvalues_ = [], np.zeros((n_pairs, 2**encoding.n_qubits))
        for pair in range(n_pairs):
            observable = observable_of_pair(self, pair)
            basis = np.linalg.qr(observable.eigenvectors, mode="complete").Q
            self.circuits_.append(_turned(encoding, basis.conj().T))
            self.eigenvalues_[pair, : observable.rank] = observable.spectrum

    def predict_certified(self, X: Any, shots: int, confidence: float = 0.95) -> CertifiedLabels:
        """Labels from ``shots`` shots a row, shared evenly among the pairs of classes."""
        check_certifiable(self, shots, confidence)
        n_pairs = len(self.circuits_)
        if shots < n_pairs:
            raise InputError(f"Each of the {n_pairs} circuits needs a shot, but shots={shots}.")
        each = shots // n_pairs
        spreads = np.ptp(self.eigenvalues_, axis=1) ** 2 / each
        return certified(self.classes_, self._outputs(X, each), spreads, each * n_pairs, confidence)

    def _outputs(self, X: Any, shots: int | None = None) -> np.ndarray:
        X, executor = rows_to_predict(self, X), self._executor()
        values = self.kernel_.feature_map.encode(self.preparation_(X))[1]
        batches = [replace(_measured(circuit, values), shots=shots) for circuit in self.circuits_]
        results = executor.run(batches)
        self._note(*[note for result in results for note in result.notes])
        means = [r.values @ D for r, D in zip(results, self.eigenvalues_, strict=True)]
        return np.column_stack(means) + self.intercept_

    def _prediction_phases(self, fit: KernelFit, X: np.ndarray) -> Iterator[Phase]:
        encoding, values = fit.kernel.feature_map.encode(X)
        # Every W takes the same gates.
        circuit = _turned(encoding, unitary_group.rvs(2**encoding.n_qubits, random_state=0))
        yield Phase("predict", [[_measured(circuit, values)] * _n_pairs(fit.data.y)])


def _n_pairs(y: np.ndarray) -> int:
    return int(y.max() * (y.max() + 1) // 2)


def _turned(encoding: Circuit, unitary: np.ndarray) -> Circuit:
    return encoding.with_ops([*encoding.ops, *synthesized(unitary, range(encoding.n_qubits))])


def _measured(circuit: Circuit, values: np.ndarray) -> Batch:
    return Batch(circuit, values, Probabilities(tuple(range(circuit.n_qubits))))


def _check_size(n_qubits: int, n_pairs: int) -> None:
    if n_qubits > MAX_QUBITS or 2 * n_pairs * 4**n_qubits > MAX_GATES:
        raise TooLargeError(
            f"An explicit classifier takes at most {MAX_QUBITS} qubits and {MAX_GATES:,} gates, "
            f"and this one has {n_qubits} qubits and {n_pairs:,} circuit(s) of about "
            f"{2 * 4**n_qubits:,} gates. Fit the QSVC with a smaller n_qubits."
        )
