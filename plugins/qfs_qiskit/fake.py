"""``qiskit:fake_<name>``: a snapshot of an IBM device's calibration, simulated on Aer."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from qiskit.circuit import CircuitInstruction, QuantumCircuit

from qfs.backends import Capabilities, Channels, Noise
from qfs.backends.schedule import schedule
from qfs.circuits import Batch, Circuit
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.isolation import load
from qfs.core.validation import suggestion
from qfs_qiskit.aer import NoisyAerBackend
from qfs_qiskit.compiling import DeviceCompiler, device_gates
from qfs_qiskit.convert import to_qiskit
from qfs_qiskit.device import DeviceNoise, IBMDevice, IBMQueue


@cache
def _configuration_files() -> dict[str, Path]:
    """Found without importing the runtime, which takes seconds. Folders are named for devices."""
    runtime: Any = find_spec("qiskit_ibm_runtime")
    files = Path(runtime.origin).parent.glob("fake_provider/backends/*/conf_*.json")
    return {f"fake_{path.parent.name}": path for path in sorted(files)}


@cache
def _loaded(device: str) -> tuple[DeviceCompiler, DeviceNoise, Any]:
    snapshot = next(
        member()
        for member in vars(load("qiskit_ibm_runtime.fake_provider")).values()
        if getattr(member, "backend_name", None) == device
    )
    compiler = DeviceCompiler(snapshot.target, f"qiskit:{device}")
    return compiler, DeviceNoise(compiler.target, snapshot.properties()), snapshot


class UnreachedQueue(IBMQueue):
    """The real device of a snapshot, to be priced."""

    def __init__(self, snapshot: IBMDevice) -> None:
        super().__init__(snapshot.name)
        self.compiler, self.qpu = snapshot.compiler, snapshot.qpu

    def submit(self, batch: Batch, tag: str) -> str:
        raise UnsupportedError(f"The real device of {self.name!r} is only there to be priced.")

    def fetch(self, handle: str) -> None:
        return None


class FakeDeviceBackend(IBMDevice, NoisyAerBackend):
    """Compiles as for the real chip, and simulates only the qubits that the circuit uses."""

    cacheable = True
    takes_noise: ClassVar[bool] = False

    def __init__(
        self,
        device: str,
        noise: Noise = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if device not in (known := self.devices()):
            raise InputError(f"Unknown fake device {device!r}. {suggestion(device, known)}")
        if noise is not None:
            raise UnsupportedError(
                f"qiskit:{device} brings its own noise. Leave out `noise`, or use qiskit:aer."
            )
        super().__init__(device, noise, options)

    @classmethod
    def devices(cls) -> list[str]:
        return list(_configuration_files())

    @cached_property
    def compiler(self) -> DeviceCompiler:  # type: ignore[override]  # loaded on first use
        return _loaded(self.device)[0]

    @cached_property
    def qpu(self) -> Any:  # type: ignore[override]
        return _loaded(self.device)[2]

    @property
    def calibration(self) -> DeviceNoise:
        return _loaded(self.device)[1]

    @cached_property
    def capabilities(self) -> Capabilities:
        stated = json.loads(_configuration_files()[self.device].read_bytes())
        gates = device_gates(stated["basis_gates"])
        return replace(super().capabilities, gates=gates, max_qubits=stated["n_qubits"])

    @property
    def real_device(self) -> UnreachedQueue:
        """What ``qfs.plan`` prices in its place."""
        return UnreachedQueue(self)

    def channels(self, circuit: Circuit) -> Channels:
        self.compiler.check(circuit)
        return self.calibration.channels(circuit)

    def error(self, circuit: Circuit, name: str, qubits: tuple[int, ...]) -> Any:
        return self.calibration.error(circuit, name, qubits)

    def with_waits(self, circuit: Circuit) -> tuple[QuantumCircuit, Any]:
        built, slots = to_qiskit(circuit)
        waits = schedule(circuit, self.calibration.gate_time).waits
        for position, q, seconds in sorted(waits, reverse=True):
            error = self.calibration.wait_error(circuit.physical_qubits[q], seconds)
            built.data.insert(
                position, CircuitInstruction(error.to_instruction(), [built.qubits[q]])
            )
        return built, slots
