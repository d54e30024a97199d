"""What is known of PennyLane's devices without constructing one, which may open a connection."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Literal

from qfs.core.isolation import load


@dataclass(frozen=True)
class Simulator:
    """``broadcasts``: it evolves many rows at once. A network takes no shots and no seed.

    ``direct``: it takes all of the core's gates and measurements without PennyLane's preprocessing.
    """

    holds: Literal["vector", "matrix", "network"] = "vector"
    broadcasts: bool = False
    direct: bool = False
    gpu: bool = False


LOCAL_SIMULATORS = {
    "default.qubit": Simulator(broadcasts=True, direct=True),
    "default.mixed": Simulator("matrix", broadcasts=True),
    "default.tensor": Simulator("network"),
    "reference.qubit": Simulator(),
    "lightning.qubit": Simulator(direct=True),
    "lightning.kokkos": Simulator(),
    "lightning.gpu": Simulator(gpu=True),
    "lightning.amdgpu": Simulator(gpu=True),
    "lightning.tensor": Simulator("network", gpu=True),
}

UNSUITABLE = {
    "null.qubit": "returns zeros instead of simulating",
    "default.clifford": "cannot rotate by the arbitrary angles that data needs",
    "default.gaussian": "has no qubits",
    "default.qutrit": "has no qubits",
    "default.qutrit.mixed": "has no qubits",
}


def installed_devices() -> list[str]:
    return sorted(entry_points(group="pennylane.plugins").names - UNSUITABLE.keys())


@cache
def import_device(name: str) -> None:
    """Import a device's package, which ``qml.device`` would do unguarded."""
    for point in entry_points(group="pennylane.plugins", name=name):
        load(point.module)
