"""``qiskit:aer`` with a noise mapping."""

from functools import cached_property, reduce
from typing import Any, ClassVar, Literal

import numpy as np
from qiskit_aer import noise

from qfs.backends import Options
from qfs.backends.noisy import NoisySimulator
from qfs.circuits import Batch, Circuit
from qfs_qiskit.aer import AerBackend, AerOptions
from qfs_qiskit.convert import to_qiskit

# Merging gates with their noise pays from fewer qubits than Aer assumes.
_WIDEST_UNFUSED = 5


class NoisyAerOptions(AerOptions):
    """Aer's other methods draw noise shot by shot, with draws that overlap between rows."""

    method: Literal["automatic", "density_matrix"] = "automatic"
    sampler: Literal["automatic"] = "automatic"


class NoisyAerBackend(NoisySimulator):
    """Aer evolves each row's density matrix, with its own channels after the gates."""

    cacheable = True
    Options: ClassVar[type[Options]] = NoisyAerOptions

    @cached_property
    def _aer(self) -> AerBackend:
        aer = AerBackend("aer", None, self.options.get_params() | {"method": "density_matrix"})
        aer.name = self.name
        return aer

    @cached_property
    def _errors(self) -> dict[int, Any]:
        damping = noise.amplitude_damping_error(self.model.amplitude_damping).compose(
            noise.phase_damping_error(self.model.phase_damping)
        )
        return {
            n: noise.depolarizing_error(self.model.depolarizing(n), n).compose(
                reduce(noise.QuantumError.tensor, [damping] * n)
            )
            for n in (1, 2)
        }

    def error(self, circuit: Circuit, name: str, qubits: tuple[int, ...]) -> Any:
        """Aer's ``QuantumError`` that follows a gate, or None."""
        return self._errors[len(qubits)]

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        model = noise.NoiseModel()
        for name, on in {(op.name, op.qubits) for op in batch.circuit.gates}:
            if (error := self.error(batch.circuit, name, on)) is not None:
                model.add_quantum_error(error, name, on)
        circuit, slots = to_qiskit(batch.circuit)
        circuit.save_probabilities(qubits[::-1])  # Qiskit's first qubit is the least significant
        rows = self._aer.execute(
            circuit, slots, batch, shots=1, noise_model=model, fusion_threshold=_WIDEST_UNFUSED
        )
        return np.array([data["probabilities"] for data in rows])
