"""``qiskit:fake_<name>``: a snapshot of an IBM device's calibration, simulated on Aer."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from qiskit.transpiler import Target
from qiskit_aer.noise import thermal_relaxation_error
from qiskit_aer.noise.device import basic_device_gate_errors

from qfs.backends import Capabilities, Noise
from qfs.backends.device_noise import coherence_times
from qfs.backends.schedule import DELAY, written_out
from qfs.circuits import Batch, Circuit, Op
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.isolation import load
from qfs.core.validation import suggestion
from qfs_qiskit.aer import NoisyAerBackend
from qfs_qiskit.compiling import DeviceCompiler, device_gates
from qfs_qiskit.device import IBMDevice, IBMQueue


@cache
def _configuration_files() -> dict[str, Path]:
    """Found without importing the runtime, which takes seconds. Folders are named for devices."""
    runtime: Any = find_spec("qiskit_ibm_runtime")
    files = Path(runtime.origin).parent.glob("fake_provider/backends/*/conf_*.json")
    return {f"fake_{path.parent.name}": path for path in sorted(files)}


@cache
def _loaded(device: str) -> tuple[DeviceCompiler, Any]:
    snapshot = next(
        member()
        for member in vars(load("qiskit_ibm_runtime.fake_provider")).values()
        if getattr(member, "backend_name", None) == device
    )
    return DeviceCompiler(snapshot.target, f"qiskit:{device}"), snapshot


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

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        timed = written_out(batch.circuit, self.waits(batch.circuit))
        return super().true_distribution(replace(batch, circuit=timed), qubits)

    def error(self, circuit: Circuit, op: Op) -> Any:
        physical = tuple(circuit.physical_qubits[q] for q in op.qubits)
        if op.name == DELAY:
            return _relaxation(*coherence_times(self.description.qubits[physical[0]]), *op.angles)
        return _gate_error(self.device, "x" if op.name == "y" else op.name, physical)


_relaxation = lru_cache(maxsize=4096)(thermal_relaxation_error)


@cache
def _gate_error(device: str, name: str, qubits: tuple[int, ...]) -> Any:
    """Aer's model of a gate: depolarizing noise, and then T1 and T2 decay. None if it is ideal."""
    target = _loaded(device)[0].target
    decays = [target.qubit_properties[q] for q in qubits]
    alone = Target(num_qubits=len(qubits), qubit_properties=decays)
    calibration = {tuple(range(len(qubits))): target[name][qubits]}
    alone.add_instruction(target.operation_from_name(name), calibration)
    return next((error for _, _, error in basic_device_gate_errors(target=alone)), None)
