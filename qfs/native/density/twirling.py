"""The mean noise on a circuit's twirled copies, with which one evolution stands for them all.

Each copy is the circuit itself, with its noise seen through other Paulis. Each place's noise is
averaged by itself, which drops only products of two places' deviations from their means. Those
are negligible unless errors are coherent, and then the copies are simulated one by one.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from qfs.backends import Backend, Channels
from qfs.backends.noise import transfer_matrix
from qfs.circuits import Circuit, Op
from qfs.circuits.hardware import is_hardware_set
from qfs.circuits.hardware.merging import ROTATION_ENTANGLERS
from qfs.circuits.translation import translate_ops

# The position of an op, and a qubit: the moment just before that op.
Place = tuple[int, int]

_PAULIS = ("id", "x", "y", "z")
_NO_NOISE = np.eye(4)


def mean_channels(backend: Backend, circuit: Circuit) -> Channels:
    """Four schedules give each place each Pauli once, with its own error and its duration."""
    plain, found = replace(circuit, twirls=1), _places(circuit, _merges_paulis(backend, circuit))
    places = {place: twirls for place, twirls in found if twirls}
    after_gates = {place for place, _ in found}
    names = np.tile(_PAULIS, (len(places), 1))
    changes: dict[Place, np.ndarray] = defaultdict(lambda: np.zeros((4, 4)))
    for draw in np.random.default_rng(0).permuted(names, axis=1).T.tolist():
        paulis = dict(zip(places, draw, strict=True))
        channels, between = _with_paulis(backend, plain, paulis)
        for place, matrix in between.items():
            if place in places:
                matrix = _seen_by_the_circuit(matrix, paulis[place], *places[place])
            elif place in after_gates:
                matrix = _twirled(matrix)
            changes[place] += matrix - _NO_NOISE
    idle: dict[int, dict[int, np.ndarray]] = {}
    for (position, q), change in sorted(changes.items()):
        idle.setdefault(position, {})[q] = _NO_NOISE + change / 4
    gates = {
        (name, qubits): _twirled(channel) if len(qubits) == 2 else channel
        for (name, qubits), channel in channels.gates.items()
    }
    return Channels(gates, channels.readout, idle)


def _merges_paulis(backend: Backend, circuit: Circuit) -> bool:
    """A machine whose two-qubit gates are rotations gets each copy compiled anew."""
    rotates = any(op.name in ROTATION_ENTANGLERS for op in circuit.ops)
    return rotates and is_hardware_set(backend.capabilities.gates)


def _places(circuit: Circuit, merges: bool) -> list[tuple[Place, tuple[bool, bool] | None]]:
    """Where a copy has a Pauli, whether that ends a gate's twirl, and whether it begins one.

    Where Paulis merge, one beside a pulse adds no gate. None marks the waits that it twirls.
    """
    found: list[tuple[Place, tuple[bool, bool] | None]] = []
    widths = [0] * circuit.n_qubits  # of each qubit's last op; 0 for a barrier
    for position, op in enumerate((*circuit.ops, Op("barrier"))):
        width = len(op.qubits)
        for q in op.qubits or range(circuit.n_qubits):
            sides = widths[q], width
            if 2 in sides and not (merges and 1 in sides):
                found.append(((position, q), (widths[q] == 2, width == 2)))
            elif widths[q] == 2:
                found.append(((position, q), None))
            if not (merges and op.name == "rz"):
                widths[q] = width
    return found


def _seen_by_the_circuit(matrix: np.ndarray, pauli: str, ends: bool, begins: bool) -> np.ndarray:
    """The noise in a noisy Pauli gate. Within a twirl, a copy's state differs by that Pauli."""
    ideal = transfer_matrix(pauli, ())
    if not ends:
        return ideal @ matrix
    return _twirled(matrix @ ideal) if begins else matrix @ ideal


def _twirled(channel: np.ndarray) -> np.ndarray:
    return np.diag(np.diag(channel))


def _with_paulis(
    backend: Backend, circuit: Circuit, paulis: dict[Place, str]
) -> tuple[Channels, dict[Place, np.ndarray]]:
    """The noise once the Paulis are added, and all that then happens between the circuit's ops."""
    added: dict[int, list[Op]] = defaultdict(list)
    for (position, q), name in paulis.items():
        added[position] += _in_gates(name, q, frozenset(backend.capabilities.gates))
    steps = [
        (position, op, is_added)
        for position, own in enumerate((*circuit.ops, Op("barrier")))
        for is_added, ops in ((True, added[position]), (False, [own]))
        for op in ops
    ]
    channels = backend.channels(circuit.with_ops(op for _, op, _ in steps[:-1]))
    noisy = cache(lambda op: channels.gates[op[:2]] @ transfer_matrix(op.name, op.angles))
    between: dict[Place, np.ndarray] = {}
    for at, (position, op, is_added) in enumerate(steps):
        maps = [*channels.idle.get(at, {}).items()]
        for q, matrix in [*maps, (op.qubits[0], noisy(op))] if is_added else maps:
            between[position, q] = matrix.dot(between.get((position, q), _NO_NOISE))
    return channels, between


@cache
def _in_gates(pauli: str, qubit: int, gates: frozenset[str]) -> list[Op]:
    return [] if pauli == "id" else list(translate_ops([Op(pauli, (qubit,))], gates))
