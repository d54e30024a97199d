"""What an IBM device and its snapshot share: description, noise, price and limits."""

from functools import cached_property
from typing import Any

from qfs.backends import Backend, Capabilities, Channels, Device, Placement, Price, RemoteBackend
from qfs.backends.device_noise import channels_of
from qfs.backends.schedule import Wait, schedule
from qfs.circuits import Circuit
from qfs_qiskit.compiling import DeviceCompiler, error_of
from qfs_qiskit.targets import IBM_LIMITS, ibm_rates, read_ibm

RATE_LIMIT = (5, 60.0)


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
        assert self.chip is not None
        return self.compiler.compile(circuit, self.chip)

    def calibration(self, name: str, qubits: tuple[int, ...]) -> tuple[float, float]:
        """A gate's own error and seconds, which may differ between a coupler's directions."""
        stated = self.compiler.target[name][qubits]
        return error_of(stated), getattr(stated, "duration", None) or 0.0

    def waits(self, circuit: Circuit) -> list[Wait]:
        return schedule(circuit, lambda *gate: self.calibration(*gate)[1]).waits

    def channels(self, circuit: Circuit) -> Channels:
        """Aer's model of the device, in closed form."""
        self.compiler.check(circuit)
        return channels_of(self.description, circuit, self.calibration)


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
            decoupling=True,
            seeded=False,
            remote=True,
            paid=True,
        )
