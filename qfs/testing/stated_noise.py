"""What a backend's own account of its noise implies for a compiled circuit."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

import numpy as np

from qfs.backends import Backend, Channels
from qfs.backends.device_noise import channels_of
from qfs.backends.noise import misread
from qfs.circuits import ALL_GATES, Circuit, translate
from qfs.circuits.gates import PAULIS
from qfs.circuits.outcomes import marginal
from qfs.core.errors import UnsupportedError

# Calibrations drift, and leave out crosstalk.
_TIMES_STATED, _UNSTATED = 2, 0.02
_IF_NOTHING_IS_STATED = 0.25


def allowance(backend: Backend, circuit: Circuit, measured: Sequence[int]) -> float:
    """The chance of any error in a shot, were each twice as likely as the backend states."""
    device, channels, least = backend.description, own_channels(backend, circuit), 0.0
    if device is not None and None in device.median_errors.values():
        least = _IF_NOTHING_IS_STATED
    if channels is None:
        if device is None or least:
            return _IF_NOTHING_IS_STATED
        circuit = translate(circuit, frozenset(device.gates))
        if not all(map(device.part, _physical(circuit))):
            return _IF_NOTHING_IS_STATED  # the service will choose the qubits
        channels = channels_of(device, circuit)
    # Unlike an infidelity, this norm also bounds what a coherent error does.
    errors = [np.linalg.norm(each - np.eye(len(each)), 2) for _, each in channels.in_order(circuit)]
    errors += [max(channels.readout[q]) for q in measured]
    flawless = float(np.prod(1 - np.minimum(errors, 1))) ** _TIMES_STATED
    return max(least, 1 - flawless + _UNSTATED)


def _physical(circuit: Circuit) -> set[tuple[int, ...]]:
    used = [*(op.qubits for op in circuit.gates), *((q,) for q in range(circuit.n_qubits))]
    return {tuple(circuit.physical_qubits[q] for q in qubits) for qubits in used}


def own_channels(backend: Backend, circuit: Circuit) -> Channels | None:
    try:
        return backend.channels(circuit)
    except UnsupportedError:
        return None


def predicted(circuit: Circuit, channels: Channels, measured: Sequence[int]) -> np.ndarray:
    """The outcomes of a circuit without slots, by a plain density matrix."""
    n = circuit.n_qubits
    density = np.zeros([2] * (2 * n), dtype=complex)
    density.flat[0] = 1
    for (name, qubits, angles), channel in channels.in_order(circuit):
        strings = product(PAULIS.values(), repeat=len(qubits))
        paulis = np.array([reduce(np.kron, string).ravel() for string in strings])
        noise = paulis.T @ channel @ paulis.conj() / 2 ** len(qubits)
        unitary = ALL_GATES[name].matrix(*angles)
        axes, front = [*qubits, *(n + q for q in qubits)], range(2 * len(qubits))
        columns = np.moveaxis(density, axes, front).reshape(len(noise), -1)
        turned = noise @ np.kron(unitary, unitary.conj()) @ columns
        density = np.moveaxis(turned.reshape(density.shape), front, axes)
    true = marginal(density.reshape(2**n, -1).diagonal().real[None], measured)
    return misread(true, channels.readout[list(measured)])[0]
