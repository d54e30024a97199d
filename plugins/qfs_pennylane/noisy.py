"""``pennylane:default.mixed`` with a noise mapping."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pennylane as qml

from qfs.backends import NoiseModel, Options
from qfs.backends.noisy import NoisySimulator
from qfs.circuits import Batch, Circuit, Probabilities
from qfs.circuits.gates import PAULIS
from qfs.core.errors import UnsupportedError
from qfs_pennylane.backend import PennyLaneBackend, PennyLaneOptions
from qfs_pennylane.convert import to_operation

_PAULI_PAIRS = [np.kron(first, second) for first, second in product(PAULIS.values(), repeat=2)]


def _channels(model: NoiseModel, qubits: tuple[int, ...]) -> list[Any]:
    channels = []
    if (chance := model.pauli_error(len(qubits))) and len(qubits) == 1:
        channels.append(qml.DepolarizingChannel(chance, wires=qubits))
    elif chance:  # PennyLane has no two-qubit depolarising channel
        sizes = np.sqrt([1 - chance, *[chance / 15] * 15])
        channels.append(qml.QubitChannel(list(sizes[:, None, None] * _PAULI_PAIRS), wires=qubits))
    for channel, strength in [
        (qml.AmplitudeDamping, model.amplitude_damping),
        (qml.PhaseDamping, model.phase_damping),
    ]:
        channels += [channel(strength, wires=q) for q in qubits if strength]
    return channels


class _WithChannels(PennyLaneBackend):
    takes_noise: ClassVar[bool] = True
    noise: NoiseModel

    def operations(self, circuit: Circuit, values: np.ndarray) -> list[Any]:
        return [
            operation
            for op in circuit.gates
            for operation in [to_operation(op, values), *_channels(self.noise, op.qubits)]
        ]


class NoisyPennyLaneBackend(NoisySimulator):
    """PennyLane evolves the rows' density matrices, with its own channels after the gates."""

    cacheable = True
    Options: ClassVar[type[Options]] = PennyLaneOptions

    def __init__(
        self, device: str, noise: NoiseModel | str | None, options: Mapping[str, Any] | None = None
    ) -> None:
        if device != "default.mixed":
            raise UnsupportedError(
                f"pennylane:{device} cannot apply `noise`. Use pennylane:default.mixed or native."
            )
        super().__init__(device, noise, options)

    @cached_property
    def _pennylane(self) -> PennyLaneBackend:
        return _WithChannels(self.device, self.model, self.options.get_params())

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        return self._pennylane.run(Batch(batch.circuit, batch.values, Probabilities(qubits))).values
