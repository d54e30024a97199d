"""What every density-matrix simulator shares, so that one noise gives one answer on them all."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from qfs.backends.base import Backend, Capabilities, Placement
from qfs.backends.noise import Channels, NoiseModel, misread
from qfs.backends.simulators import blocks, from_outcome_probabilities
from qfs.circuits import GATES, Batch, Circuit, Expectations, Result, States, translate
from qfs.core.errors import UnsupportedError
from qfs.core.memory import require_memory

ONE_QUBIT_GATES = frozenset(name for name, gate in GATES.items() if gate.n_qubits == 1)
# Not every SDK has "u" as one gate, and noise must follow the same gates everywhere.
NOISY_GATES = ONE_QUBIT_GATES - {"u"} | {"cx", "cz"}


def require_density_memory(n_bytes: int, n_qubits: int) -> None:
    require_memory(
        n_bytes,
        f"Simulating noise on {n_qubits} qubits",
        "Each qubit quadruples that: use fewer features or qubits, or leave out the noise.",
    )


class NoisySimulator(Backend):
    """A subclass evolves density matrices. Readout error and shots are applied here."""

    takes_noise: ClassVar[bool] = True

    @property
    def model(self) -> NoiseModel:
        if not isinstance(self.noise, NoiseModel):
            raise UnsupportedError(
                f"Only 'native' can imitate a device, so {self.name!r} cannot take the noise "
                f"{self.noise!r}. Use that as the backend's name, or give `noise` as a mapping."
            )
        return self.noise

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            exact=frozenset({"probabilities", "weighted"}),
            sampled=frozenset({"samples", "weighted"}),
            gates=NOISY_GATES,
            noisy=True,
        )

    def compile(self, circuit: Circuit) -> Placement:
        return Placement.in_place(translate(circuit, NOISY_GATES))

    def channels(self, circuit: Circuit) -> Channels:
        return self.model.channels(circuit)

    def row_bytes(self, n_qubits: int) -> int:
        """The memory that each row of a call takes. Refuses a width that cannot fit."""
        size = 16 * 4**n_qubits
        require_density_memory(4 * size, n_qubits)
        return size

    @abstractmethod
    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        """For each row, the chance of every outcome of ``qubits`` before readout error."""

    def run(self, batch: Batch) -> Result:
        assert not isinstance(batch.measurement, States | Expectations)
        qubits = batch.measurement.qubits
        row_bytes = self.row_bytes(batch.circuit.n_qubits)
        errors = self.channels(batch.circuit).readout[list(qubits)]
        parts = [
            from_outcome_probabilities(misread(self.true_distribution(part, qubits), errors), part)
            for part in blocks(batch, row_bytes)
        ]
        return Result.merged(parts, np.concatenate)
