"""``braket:local`` and ``braket:local_dm``.

They drive the engines behind Braket's ``LocalSimulator`` directly. That class cannot be seeded,
and spends most of its time writing and parsing OpenQASM.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.backends.noisy import NoisySimulator
from qfs.backends.simulators import operations_for, run_in_blocks, state_bytes
from qfs.circuits import Batch, Circuit, Expectations, Result, States
from qfs.circuits.outcomes import marginal
from qfs.core.isolation import undisturbed

with undisturbed():  # unpickling a backend imports this module without the registry
    from braket.default_simulator import DensityMatrixSimulation, StateVectorSimulation

    from qfs_braket.convert import GATE_SET, to_operation
    from qfs_braket.serial import evolve


class BraketLocalBackend(Backend):
    cacheable = True

    @property
    def mixed(self) -> bool:
        return self.device == "local_dm"

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            exact=frozenset({"probabilities"} if self.mixed else {"probabilities", "states"}),
            sampled=frozenset({"samples", "weighted"}),
            gates=GATE_SET,
        )

    def run(self, batch: Batch) -> Result:
        row_bytes = state_bytes(batch.circuit.n_qubits, self.mixed)
        if isinstance(batch.measurement, States):
            rows = batch.values.tolist()
            return Result(np.array([self._evolved(batch.circuit, r).state_vector for r in rows]))
        return run_in_blocks(batch, row_bytes, self.distribution)

    def distribution(self, batch: Batch) -> np.ndarray:
        """For each row, the probability of every outcome of the measured qubits."""
        assert not isinstance(batch.measurement, States | Expectations)
        whole = [self._evolved(batch.circuit, row).probabilities for row in batch.values.tolist()]
        return marginal(np.array(whole), batch.measurement.qubits)

    def _evolved(self, circuit: Circuit, row: Sequence[float]) -> Any:
        if self.mixed:
            simulation = DensityMatrixSimulation(circuit.n_qubits, shots=0)
        else:
            simulation = StateVectorSimulation(circuit.n_qubits, shots=0, batch_size=1)
        evolve(simulation, operations_for(circuit, to_operation)(row))
        return simulation


class NoisyBraketBackend(NoisySimulator, BraketLocalBackend):
    """Braket evolves each row's density matrix, with its own channels after the gates."""

    cacheable = True

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        return self.distribution(replace(batch, circuit=self.with_channels(batch.circuit)))
