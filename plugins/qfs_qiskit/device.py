"""What an IBM device and its snapshot share: description, noise, price and limits."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from qiskit.quantum_info import PTM
from qiskit.transpiler import Target
from qiskit_aer.noise import thermal_relaxation_error
from qiskit_aer.noise.device import basic_device_gate_errors, readout_error_values

from qfs.backends import Backend, Capabilities, Channels, Device, Placement, Price, RemoteBackend
from qfs.backends.device_noise import coherence_times, idle_channels, relaxation
from qfs.circuits import Circuit
from qfs_qiskit.compiling import DeviceCompiler
from qfs_qiskit.targets import IBM_LIMITS, ibm_rates, read_ibm

RATE_LIMIT = (5, 60.0)

# Qiskit's first qubit is the least significant digit of a Pauli's number, and the core's the most.
_CORE_ORDER = {1: np.arange(4), 2: np.arange(16).reshape(4, 4).T.ravel()}


class IBMDevice(Backend):
    """``qpu`` is the SDK's object for the device, or for its snapshot."""

    compiler: DeviceCompiler
    qpu: Any

    @cached_property
    def description(self) -> Device:
        return read_ibm(self.qpu, {gate: gate for gate in self.compiler.gates})

    def price(self, circuits: int, shots: int) -> Price:
        """In QPU time. What a second costs depends on the account."""
        return ibm_rates(self.qpu).of_job(circuits, shots)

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
            max_executions=IBM_LIMITS.max_executions,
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

    A qubit that waits decays too. Readout errors come from ``properties``, because a ``Target``
    keeps only their mean.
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
        idle = idle_channels(circuit, self.gate_time, self._decay)
        return Channels(gates, self.readout[list(circuit.physical_qubits)], idle)

    def gate_time(self, name: str, qubits: tuple[int, ...]) -> float:
        return getattr(self.target[name][qubits], "duration", None) or 0.0

    def wait_error(self, qubit: int, seconds: float) -> Any:
        """Aer's ``QuantumError`` for a physical qubit's wait."""
        return thermal_relaxation_error(*self._coherence_times(qubit), seconds)

    def _decay(self, qubit: int, seconds: float) -> np.ndarray:
        return relaxation(*self._coherence_times(qubit), seconds)

    def _coherence_times(self, qubit: int) -> tuple[float, float]:
        stated = self.target.qubit_properties[qubit]
        return coherence_times(stated.t1, stated.t2)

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
