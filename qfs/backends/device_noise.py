"""The noise that a device's figures stand for, and what they leave out."""

from functools import reduce
from typing import Any

import numpy as np

from qfs.backends.device import VIRTUAL_GATES, Device, Qubit
from qfs.backends.noise import Channels, damping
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
        decays = [_decay(device.qubits[q], part.duration or 0.0) for q in physical]
        after[name, qubits] = _with_error(reduce(np.kron, decays), part.error or 0.0)
    return Channels(after, np.array([device.qubits[q].readout or (0.0, 0.0) for q in layout]))


def _decay(qubit: Qubit, seconds: float) -> np.ndarray:
    t1 = qubit.t1 or np.inf
    t2 = min(qubit.t2 or np.inf, 2 * t1)  # a longer T2 can only be an error of measurement
    return damping(np.exp(-seconds / t1), np.exp(-seconds / t2))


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
        f"This is a simulation of {device.name}, from {device.basis}. It leaves out idle decay, "
        "crosstalk, coherent errors, leakage and drift, so expect the machine to do worse."
        + (f" Not stated, and so not simulated: {'; '.join(unknown)}." if unknown else "")
    )
