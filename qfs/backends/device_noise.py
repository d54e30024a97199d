"""The noise that a device's figures stand for, and what they leave out."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from qfs.backends.device import VIRTUAL_GATES, Device
from qfs.backends.noise import Channels, damping
from qfs.backends.schedule import GateTime, schedule
from qfs.circuits import Circuit
from qfs.core.errors import UnsupportedError


def channels_of(device: Device, circuit: Circuit) -> Channels:
    """The noise on a circuit that was compiled for the device. An unknown figure adds none."""
    layout, after = circuit.physical_qubits, {}
    for name, qubits in {(op.name, op.qubits) for op in circuit.gates}:
        physical = tuple(layout[q] for q in qubits)
        if name not in device.gates or (part := device.part(physical)) is None:
            raise UnsupportedError(
                f"{device.name!r} has no gate {name!r} on the qubits {physical}. Pass the circuit "
                "through the backend's `compile`, as qfs.Executor does."
            )
        if name in VIRTUAL_GATES:
            after[name, qubits] = np.eye(4)
            continue
        decays = [_decay(device, q, part.duration or 0.0) for q in physical]
        after[name, qubits] = _with_error(reduce(np.kron, decays), part.error or 0.0)
    readout = np.array([device.qubits[q].readout or (0.0, 0.0) for q in layout])
    return Channels(
        after, readout, idle_channels(circuit, device.gate_time, partial(_decay, device))
    )


def idle_channels(
    circuit: Circuit, gate_time: GateTime, waiting: Callable[[int, float], np.ndarray]
) -> dict[int, dict[int, np.ndarray]]:
    """``Channels.idle``, given the channel of a physical qubit that waits for so many seconds."""
    idle: dict[int, dict[int, np.ndarray]] = {}
    for position, q, seconds in schedule(circuit, gate_time).waits:
        idle.setdefault(position, {})[q] = waiting(circuit.physical_qubits[q], seconds)
    return idle


def coherence_times(t1: float | None, t2: float | None) -> tuple[float, float]:
    """Infinite where unknown. A T2 above twice T1 can only be an error of measurement."""
    return t1 or np.inf, min(t2 or np.inf, 2 * (t1 or np.inf))


def relaxation(t1: float, t2: float, seconds: float) -> np.ndarray:
    return damping(np.exp(-seconds / t1), np.exp(-seconds / t2))


def _decay(device: Device, q: int, seconds: float) -> np.ndarray:
    return relaxation(*coherence_times(device.qubits[q].t1, device.qubits[q].t2), seconds)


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
        "gate durations, which T1 and T2 need": durations,
        "T1 and T2": [time for qubit in qubits for time in (qubit.t1, qubit.t2)],
    }
    unknown = [
        ("some " if any(value is not None for value in values) else "") + name
        for name, values in figures.items()
        if None in values
    ]
    return (
        f"This is a simulation of {device.name}, from {device.basis}. It leaves out "
        "crosstalk, coherent errors, leakage and drift, so expect the machine to do worse."
        + (f" Not stated, and so not simulated: {'; '.join(unknown)}." if unknown else "")
    )
