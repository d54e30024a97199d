"""``braket:local_dm`` with a noise mapping."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from braket.default_simulator import noise_operations

from qfs.backends import NoiseModel
from qfs.backends.noisy import NoisySimulator
from qfs.circuits import Batch, Circuit
from qfs.core.errors import UnsupportedError
from qfs_braket.convert import to_operation
from qfs_braket.local import BraketLocalBackend

_DEPOLARIZING = {1: noise_operations.Depolarizing, 2: noise_operations.TwoQubitDepolarizing}


def _channels(model: NoiseModel, qubits: tuple[int, ...]) -> list[Any]:
    chance = model.pauli_error(len(qubits))
    channels = [_DEPOLARIZING[len(qubits)](qubits, chance)] if chance else []
    for channel, strength in [
        (noise_operations.AmplitudeDamping, model.amplitude_damping),
        (noise_operations.PhaseDamping, model.phase_damping),
    ]:
        channels += [channel([q], strength) for q in qubits if strength]
    return channels


class _WithChannels(BraketLocalBackend):
    takes_noise: ClassVar[bool] = True
    noise: NoiseModel

    def operations(self, circuit: Circuit, row: Sequence[float]) -> list[Any]:
        return [
            operation
            for op in circuit.gates
            for operation in [to_operation(op, row), *_channels(self.noise, op.qubits)]
        ]


class NoisyBraketBackend(NoisySimulator):
    """Braket evolves each row's density matrix, with its own channels after the gates."""

    cacheable = True

    def __init__(
        self, device: str, noise: NoiseModel | str | None, options: Mapping[str, Any] | None = None
    ) -> None:
        if device != "local_dm":
            raise UnsupportedError(
                f"braket:{device} cannot apply `noise`. Use braket:local_dm or native."
            )
        super().__init__(device, noise, options)

    @cached_property
    def _braket(self) -> BraketLocalBackend:
        return _WithChannels(self.device, self.model)

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        return self._braket.distribution(batch)
