"""What is known of PennyLane's devices without constructing one, which may open a connection."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Literal

from qfs.core.isolation import load


@dataclass(frozen=True)
class Simulator:
    """A device that runs on this machine.

    Attributes
    ----------
    holds : str
        A network takes no shots, and a device that holds only "shots" has no exact values.
    broadcasts : bool
        It evolves many rows at once.
    direct : bool
        It takes all of the core's gates and measurements without PennyLane's preprocessing.
    takes_seed : bool
        It draws its own shots. For any other, qfs draws them from its probabilities.
    arguments : mapping
        For ``qml.device``, unless the user gives some.
    """

    holds: Literal["vector", "matrix", "network", "shots"] = "vector"
    broadcasts: bool = False
    direct: bool = False
    gpu: bool = False
    takes_seed: bool = True
    noisy: bool = False
    keeps_folds: bool = True
    arguments: Mapping[str, str] = field(default_factory=dict)


OWN_SIMULATORS = {
    "default.qubit": Simulator(broadcasts=True, direct=True),
    "default.mixed": Simulator("matrix", broadcasts=True),
    "default.tensor": Simulator("network", takes_seed=False),
    "reference.qubit": Simulator(),
    "lightning.qubit": Simulator(direct=True),
    "lightning.kokkos": Simulator(),
    "lightning.gpu": Simulator(gpu=True),
    "lightning.amdgpu": Simulator(gpu=True),
    "lightning.tensor": Simulator("network", gpu=True, takes_seed=False),
}
LOCAL_SIMULATORS = OWN_SIMULATORS | {
    "braket.local.qubit": Simulator(takes_seed=False),
    "cirq.simulator": Simulator(takes_seed=False),
    "cirq.mixedsimulator": Simulator("matrix", takes_seed=False),
    "qiskit.aer": Simulator(takes_seed=False, arguments={"method": "statevector"}),
    "qiskit.basicsim": Simulator("shots", takes_seed=False),
    "qulacs.simulator": Simulator(takes_seed=False),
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


@cache
def name_of_class(cls: type) -> str | None:
    """The name that opens this very class. A subclass may send its circuits anywhere."""
    points = entry_points(group="pennylane.plugins", attr=cls.__name__)
    home = cls.__module__.partition(".")[0]
    return next((each.name for each in points if each.module.partition(".")[0] == home), None)


def package_of(name: str) -> str:
    """The package that installs one of the local simulators."""
    if name.startswith("braket."):
        return "amazon-braket-pennylane-plugin"
    return "pennylane-" + (name.replace(".", "-") if name in OWN_SIMULATORS else name.split(".")[0])
