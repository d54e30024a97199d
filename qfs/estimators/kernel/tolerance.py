"""What the search for a bandwidth expects of a kernel with ``bit_flips``, before any shot.

The search has no noise, and there a tolerance that suits a device would let every pair pass. The
plain kernel is no stand-in either: its best bandwidth is several times too small.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from qfs.circuits import Circuit
from qfs.circuits.outcomes import frequencies
from qfs.core.errors import UnsupportedError
from qfs.execution import Executor
from qfs.execution.qubits import compiled_on
from qfs.kernels import Kernel
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.histograms import check_tolerance, least_tolerance
from qfs.mitigation.readout import ReadoutInversion

# For a device that does not describe its noise: as on the 100 qubits of Agliardi et al. 2024.
_ERRORS_FOR_A_QUBIT = 0.09
_TYPICAL_FIDELITY = 0.78
_STRETCHES = 2 ** (np.arange(9) / 2)


@dataclass(frozen=True)
class Tolerance:
    """Takes all qubits to flip alike and independently, by the noise and by the rows' distance."""

    n_qubits: int
    errors: float  # expected in one shot
    bit_flips: int

    @classmethod
    def expected(cls, kernel: Kernel, n_columns: int, executor: Executor) -> "Tolerance | None":
        """On the noisiest device that the fit is for. None where it is the plain kernel."""
        if not isinstance(kernel, FidelityKernel) or kernel.bit_flips == 0:
            return None
        circuit = kernel.feature_map.circuit(n_columns)
        n, errors = circuit.n_qubits, max(_errors(circuit, each) for each in executor.devices)
        d = kernel.bit_flips
        if d == "auto":
            d = least_tolerance(bdtr(np.arange(n + 1), n, -np.expm1(-errors / n)))
        check_tolerance(d, n)
        return cls(n, errors, d) if d else None

    def entries(self, fidelities: np.ndarray) -> np.ndarray:
        zero = np.clip(fidelities, 0, 1) ** (1 / self.n_qubits) * np.exp(
            -self.errors / self.n_qubits
        )
        return bdtr(self.bit_flips, self.n_qubits, 1 - zero)

    def matrix(self, fidelities: np.ndarray, shots: int | None, seed: int) -> np.ndarray:
        """The training matrix that goes with the plain kernel's exact one."""
        entries = self.entries(fidelities[upper := np.triu_indices(len(fidelities))])
        K = np.empty_like(fidelities)
        K[upper] = K.T[upper] = frequencies(entries, shots, seed).values if shots else entries
        return K

    @property
    def stretch(self) -> float:
        """By how much to widen the bandwidths, for entries to fall as the plain kernel's do."""
        shares = self.entries(_TYPICAL_FIDELITY ** (_STRETCHES**2)) / self.entries(np.ones(1))
        return float(_STRETCHES[np.argmin(np.abs(shares - _TYPICAL_FIDELITY))])


def _errors(circuit: Circuit, executor: Executor) -> float:
    """In the circuit, its inverse and the readout."""
    if not executor.capabilities.noisy:
        return 0.0
    lowered = circuit.lowered(np.empty((0, circuit.n_columns)))[0]
    compiled = compiled_on(executor.backend, executor.settings.qubits, lowered).circuit
    try:
        channels = executor.backend.channels(compiled)
    except UnsupportedError:
        return _ERRORS_FOR_A_QUBIT * circuit.n_qubits
    in_gates = sum(1 - np.trace(each) / len(each) for _, each in channels.in_order(compiled))
    is_undone = any(isinstance(each, ReadoutInversion) for each in executor.settings.mitigation)
    return float(2 * in_gates + (0 if is_undone else channels.readout[:, 0].sum()))
