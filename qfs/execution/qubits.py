"""The backend setting ``qubits``: circuits are routed on these before the backend compiles them."""

from dataclasses import replace
from functools import lru_cache

from qfs.backends import Backend, Placement
from qfs.backends.chip import Chip, Layout
from qfs.backends.routing import composed, placed
from qfs.circuits import Circuit, gate
from qfs.core.errors import InputError, UnsupportedError


def check_qubits(backend: Backend, qubits: Layout, name: str) -> None:
    """Broken parts pass here, so that a later calibration hides no stored result."""
    device = backend.description
    if device is None or backend.compile(Circuit(1, [gate("h", 0)])).circuit.layout is None:
        raise UnsupportedError(
            f"`qubits` needs a device whose qubits qfs chooses, and {name!r} has no such qubits "
            "here. Leave out `qubits`, or name a device or a profile as `noise`."
        )
    if unknown := [q for q in qubits if q not in device.qubits]:
        raise InputError(
            f"{name!r} has no qubit {unknown[0]}. List `qubits` by the device's own numbers, which "
            f"go from {min(device.qubits)} to {max(device.qubits)}."
        )


def usable_chip(backend: Backend, qubits: Layout | None) -> Chip | None:
    chip = backend.chip
    return chip.within(qubits) if chip and qubits else chip


def compiled_on(backend: Backend, qubits: Layout | None, circuit: Circuit) -> Placement:
    if qubits is None:
        return backend.compile(circuit)
    routed = _placed_on(backend.chip, qubits, circuit)
    placement = composed(routed, backend.compile(routed.circuit))
    if not set(placement.circuit.physical_qubits) <= set(qubits):
        raise UnsupportedError(
            f"{backend.name!r} moved the circuit to qubits of its own choice. Leave out `qubits`."
        )
    return placement


@lru_cache(maxsize=64)
def _placed_on(chip: Chip, qubits: Layout, circuit: Circuit) -> Placement:
    """In the listed order if the circuit fits that, and else on the best of these qubits."""
    usable, n = chip.within(qubits), circuit.n_qubits
    if len(usable.qubits) < n:
        raise UnsupportedError(
            f"The circuit needs {n} qubits, and of `qubits` these are broken: "
            f"{[q for q in qubits if q not in chip.qubits]}. List others."
        )
    try:
        return placed(replace(circuit, layout=qubits if len(qubits) == n else None), usable)
    except UnsupportedError:
        parts = "; ".join(", ".join(map(str, sorted(patch))) for patch in usable.patches)
        raise UnsupportedError(
            f"The circuit needs {n} qubits joined by working couplers, and `qubits` falls into "
            f"these parts: {parts}. List qubits that are joined, or leave out `qubits`."
        ) from None
