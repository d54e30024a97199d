"""What an IBM device and its snapshot share: the chip, the noise, the price and the limits."""

from functools import cache, cached_property
from math import ceil
from typing import Any

import numpy as np
from qiskit.quantum_info import PTM
from qiskit.transpiler import Target
from qiskit_aer.noise.device import basic_device_gate_errors, readout_error_values

from qfs.backends import Backend, Capabilities, Channels, Chip, Placement, Price, RemoteBackend
from qfs.circuits import Circuit
from qfs_qiskit.compiling import DeviceCompiler, error_of

RATE_LIMIT = (5, 60.0)
_SECONDS_FOR_A_JOB, _SECONDS_FOR_A_SHOT = 2.0, 0.00035

# Qiskit's first qubit is the least significant digit of a Pauli's number, and the core's the most.
_CORE_ORDER = {1: np.arange(4), 2: np.arange(16).reshape(4, 4).T.ravel()}


class IBMDevice(Backend):
    compiler: DeviceCompiler

    @cached_property
    def chip(self) -> Chip:
        target = self.compiler.target  # which has lost its dead couplers

        def errors(name: str) -> dict[tuple[int, ...], float]:
            return {on: error_of(known) for on, known in target[name].items()}

        pulses = errors("sx")
        qubits = {q: error for (q,), error in errors("measure").items() if pulses.get((q,), 1) < 1}
        pairs = {(on[0], on[1]): e for name in target for on, e in errors(name).items() if on[1:]}
        return Chip(qubits, pairs)

    def price(self, circuits: int, shots: int) -> Price:
        """IBM's own rule of thumb for QPU time. What a second costs depends on the account."""
        if not shots:
            return Price()
        seconds = _SECONDS_FOR_A_JOB + _SECONDS_FOR_A_SHOT * circuits * shots
        return Price(seconds=float(ceil(round(seconds, 6))))  # a job's limit is in whole seconds

    def compile(self, circuit: Circuit) -> Placement:
        return self.compiler.compile(circuit)


class IBMQueue(IBMDevice, RemoteBackend):
    """The limits of IBM's service, which a plan needs even without an account."""

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            gates=self.compiler.gates,
            max_qubits=self.compiler.target.num_qubits,
            max_rows=None,
            max_executions=10_000_000,
            max_batches=1000,
            rate_limit=RATE_LIMIT,
            default_shots=4096,
            noisy=True,
            seeded=False,
            remote=True,
            paid=True,
        )


class DeviceNoise:
    """Aer's model of a device: after each gate, depolarising noise and then T1 and T2 decay.

    Readout errors come from ``properties``, because a ``Target`` keeps only their mean.
    """

    def __init__(self, target: Target, properties: Any) -> None:
        self.target = target
        self.readout = np.array([pair or (0.0, 0.0) for pair in readout_error_values(properties)])
        self._error = cache(self._build_error)
        self._transfer_matrix = cache(self._build_transfer_matrix)

    def error(self, circuit: Circuit, name: str, qubits: tuple[int, ...]) -> Any:
        """Aer's ``QuantumError`` for a gate of a compiled circuit, or None if it has none."""
        return self._error(name, _physical(circuit, qubits))

    def channels(self, circuit: Circuit) -> Channels:
        gates = {
            (name, qubits): self._transfer_matrix(name, _physical(circuit, qubits))
            for name, qubits in {(op.name, op.qubits) for op in circuit.gates}
        }
        return Channels(gates, self.readout[list(circuit.physical_qubits)])

    def _build_error(self, name: str, qubits: tuple[int, ...]) -> Any:
        decays = [self.target.qubit_properties[q] for q in qubits]
        alone = Target(num_qubits=len(qubits), qubit_properties=decays)
        calibration = {tuple(range(len(qubits))): self.target[name][qubits]}
        alone.add_instruction(self.target.operation_from_name(name), calibration)
        return next((error for _, _, error in basic_device_gate_errors(target=alone)), None)

    def _build_transfer_matrix(self, name: str, qubits: tuple[int, ...]) -> np.ndarray:
        error, order = self._error(name, qubits), _CORE_ORDER[len(qubits)]
        if error is None:
            return np.eye(len(order))
        return PTM(error.to_quantumchannel()).data.real[np.ix_(order, order)]


def _physical(circuit: Circuit, qubits: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(circuit.physical_qubits[q] for q in qubits)
