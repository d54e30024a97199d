"""The noise that a device's figures stand for, and what they leave out."""

from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import Any, cast

import numpy as np

from qfs.backends.device import Device, Qubit
from qfs.backends.noise import Channels, damping, transfer_matrix, transfer_matrix_of
from qfs.backends.schedule import DELAY, schedule
from qfs.circuits import Circuit, Op
from qfs.circuits.gates import PAULIS
from qfs.core.errors import SIMULATION, UnsupportedError

# A gate's error and its seconds, from its name and its physical qubits.
Calibration = Callable[[str, tuple[int, ...]], tuple[float, float]]

# The Pauli strings about which each two-qubit gate turns, one-qubit gates aside.
_AXES = {
    **dict.fromkeys(["cz", "cp", "crz", "rzz"], "ZZ"),
    **dict.fromkeys(["cx", "crx", "ecr"], "ZX"),
    **dict.fromkeys(["cy", "cry"], "ZY"),
    **dict.fromkeys(["rxx", "ms"], "XX"),
    "ryy": "YY",
    "iswap": "XX YY",
    "swap": "XX YY ZZ",
}


def channels_of(
    device: Device, circuit: Circuit, calibration: Calibration | None = None
) -> Channels:
    """The noise on a circuit that was compiled for the device. An unknown figure adds none.

    ``calibration`` is for a vendor that states figures for each gate, and not only for each part.
    """
    layout, figures = circuit.physical_qubits, calibration or device.calibration

    @cache
    def after(name: str, qubits: tuple[int, ...]) -> np.ndarray:
        physical = tuple(layout[q] for q in qubits)
        error, seconds = figures(name, physical)
        decays = [_decay(device.qubits[q], seconds) for q in physical]
        channel = _with_error(reduce(np.kron, decays), error)
        if device.over_rotation and len(qubits) == 2:
            return channel @ _over_rotation(name, device.over_rotation)
        return channel

    @cache
    def during(op: Op) -> np.ndarray:
        """A delay, or a decoupling pulse."""
        if op.name == DELAY:
            return _waiting(device, layout[op.qubits[0]], cast(float, op.angles[0]))
        return after("x", op.qubits) @ transfer_matrix(op.name, ())

    gates = {}
    for name, qubits in {(op.name, op.qubits) for op in circuit.gates}:
        physical = tuple(layout[q] for q in qubits)
        if name not in device.gates or device.part(physical) is None:
            raise UnsupportedError(
                f"{device.name!r} has no gate {name!r} on the qubits {physical}. Pass the circuit "
                "through the backend's `compile`, as qfs.Executor does."
            )
        gates[name, qubits] = after(name, qubits)
    idle: dict[int, dict[int, np.ndarray]] = {}
    for wait in schedule(circuit, lambda *gate: figures(*gate)[1]).waits:
        idle.setdefault(wait.position, {})[wait.qubit] = reduce(np.dot, map(during, wait.ops[::-1]))
    readout = np.array([device.qubits[q].readout or (0.0, 0.0) for q in layout])
    return Channels(gates, readout, idle)


def coherence_times(qubit: Qubit) -> tuple[float, float]:
    """T1 and T2, infinite where unknown. A T2 above twice T1 is an error of measurement."""
    t1 = qubit.t1 or np.inf
    return t1, min(qubit.t2 or np.inf, 2 * t1)


def _decay(qubit: Qubit, seconds: float) -> np.ndarray:
    t1, t2 = coherence_times(qubit)
    return damping(np.exp(-seconds / t1), np.exp(-seconds / t2))


def _waiting(device: Device, q: int, seconds: float) -> np.ndarray:
    """Detuning acts only here, since a gate is calibrated to its stated error."""
    decay = _decay(device.qubits[q], seconds)
    hertz = device.detuning.get(q) if isinstance(device.detuning, dict) else device.detuning
    return decay @ transfer_matrix("rz", (2 * np.pi * hertz * seconds,)) if hertz else decay


@lru_cache(maxsize=16)
def _over_rotation(name: str, angle: float) -> np.ndarray:
    axes = [np.kron(PAULIS[pair[0]], PAULIS[pair[1]]) for pair in _AXES[name].split()]
    turns = [np.cos(angle / 2) * np.eye(4) - 1j * np.sin(angle / 2) * axis for axis in axes]
    return transfer_matrix_of(reduce(np.dot, turns))


def _with_error(decay: np.ndarray, error: float) -> np.ndarray:
    """The decay, after as much depolarizing noise as brings its average infidelity to ``error``.

    A measured error includes the decay during the gate, so the two must not simply be added.
    """
    size = len(decay)
    levels = np.sqrt(size)
    wanted_trace, trace = size - error * levels * (levels + 1), np.trace(decay)
    if wanted_trace >= trace or trace <= 1:
        return decay
    kept = max((wanted_trace - 1) / (trace - 1), -1 / (size - 1))
    return decay * np.r_[1.0, np.full(size - 1, kept)]


def omissions(device: Device) -> str:
    """A sentence or two that say how a simulation of the device differs from the machine."""
    qubits = [qubit for qubit in device.qubits.values() if qubit.works]
    couplers = [coupler for coupler in device.couplers.values() if coupler.works]
    durations = [qubit.duration for qubit in qubits] + [coupler.duration for coupler in couplers]
    figures: dict[str, list[Any]] = {
        "one-qubit gate errors": [qubit.error for qubit in qubits],
        "two-qubit gate errors": [coupler.error for coupler in couplers],
        "readout errors": [qubit.readout for qubit in qubits],
        "gate durations, which decay, detuning and decoupling need": durations,
        "T1 and T2": [time for qubit in qubits for time in (qubit.t1, qubit.t2)],
    }
    unknown = [
        ("some " if any(value is not None for value in values) else "") + name
        for name, values in figures.items()
        if None in values
    ]
    stated = {"detuning": device.detuning, "over-rotation": device.over_rotation}
    coherent = " and ".join(name for name, value in stated.items() if value)
    return (
        f"{SIMULATION} of {device.name}, from {device.basis}. It leaves out crosstalk, "
        f"coherent errors{f' other than its {coherent}' if coherent else ''}, leakage and drift, "
        "so expect the machine to do worse."
        + (f" Not stated, and so not simulated: {'; '.join(unknown)}." if unknown else "")
    )
