"""What every density-matrix simulator shares, so that one noise gives one answer on them all."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from qfs.backends.base import Backend, Capabilities, Placement
from qfs.backends.noise import Channels, NoiseModel, misread
from qfs.backends.simulators import run_in_blocks
from qfs.circuits import (
    GATES,
    AnyBatch,
    Batch,
    Circuit,
    Expectations,
    Op,
    Result,
    States,
    translate,
)
from qfs.core.errors import UnsupportedError
from qfs.core.memory import require_memory

ONE_QUBIT_GATES = frozenset(name for name, gate in GATES.items() if gate.n_qubits == 1)
# Not every SDK has "u" as one gate, and noise must follow the same gates everywhere.
NOISY_GATES = ONE_QUBIT_GATES - {"u"} | {"cx", "cz"}


def require_density_memory(n_bytes: int, n_qubits: int, other_cure: str = "") -> None:
    require_memory(
        n_bytes,
        f"Simulating noise on {n_qubits} qubits",
        "Each qubit quadruples that: use fewer features or qubits, or leave out the noise."
        + other_cure,
    )


class NoisySimulator(Backend):
    """A subclass evolves density matrices. Readout error and shots are applied here."""

    takes_noise: ClassVar[bool] = True

    @property
    def model(self) -> NoiseModel:
        if not isinstance(self.noise, NoiseModel):
            raise UnsupportedError(
                f"Only 'native' can imitate a device, so {self.name!r} cannot take the noise "
                f"{self.noise!r}. Use the backend 'native', or give `noise` as a mapping."
            )
        return self.noise

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            exact=frozenset({"probabilities", "weighted"}),
            sampled=frozenset({"samples", "weighted"}),
            gates=NOISY_GATES,
            noisy=True,
            decoupling=True,  # under a noise mapping no qubit waits
        )

    def compile(self, circuit: Circuit) -> Placement:
        return Placement.in_place(translate(circuit, NOISY_GATES))

    def channels(self, circuit: Circuit) -> Channels:
        return self.model.channels(circuit)

    def with_channels(self, circuit: Circuit) -> Circuit:
        """The gates, each followed by its noise, for an SDK that takes channels as operations.

        These are "pauli_error", "amplitude_damping" and "phase_damping". Their angle is a strength.
        """
        model, ops = self.model, []
        for op in circuit.gates:
            after = [Op("pauli_error", op.qubits, (model.pauli_error(len(op.qubits)),))]
            after += [Op("amplitude_damping", (q,), (model.amplitude_damping,)) for q in op.qubits]
            after += [Op("phase_damping", (q,), (model.phase_damping,)) for q in op.qubits]
            ops += [op, *(channel for channel in after if channel.angles[0])]
        return circuit.with_ops(ops)

    def row_bytes(self, n_qubits: int) -> int:
        """The memory that each row of a call takes. Refuses a width that cannot fit."""
        size = 16 * 4**n_qubits
        noise = "the same `noise`" if self.takes_noise else f"noise={self.name!r}"
        wide = f" The backend 'native' with {noise} takes shallow circuits of any width."
        require_density_memory(4 * size, n_qubits, wide)
        return size

    def check_size(self, batch: AnyBatch) -> None:
        self.row_bytes(batch.circuit.n_qubits)

    @abstractmethod
    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        """For each row, the probability of every outcome of ``qubits`` before readout error."""

    def run(self, batch: Batch) -> Result:
        assert not isinstance(batch.measurement, States | Expectations)
        qubits = batch.measurement.qubits
        row_bytes = self.row_bytes(batch.circuit.n_qubits)
        errors = self.channels(batch.circuit).readout[list(qubits)]
        return run_in_blocks(
            batch, row_bytes, lambda block: misread(self.true_distribution(block, qubits), errors)
        )
