"""Puts a circuit on a chip, for devices that run exactly the gates they are given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import comb, inf
from statistics import median

import numpy as np

from qfs.backends.base import Placement
from qfs.backends.chip import Chip, Layout
from qfs.backends.device import Device
from qfs.backends.swaps import Router
from qfs.circuits import ALL_GATES, Circuit, gate, to_native, translate
from qfs.circuits.gates import ONE_QUBIT_GATES
from qfs.circuits.hardware import in_rounds
from qfs.circuits.hardware.rounds import layers_of, terms_of
from qfs.core.errors import UnsupportedError

_MOST_STARTS, _GATES_FOR_ALL_STARTS = 12, 1000
# When all pairs of more qubits meet, greedy swaps take long and lose to a swap network anyway.
_MOST_TO_RIVAL_A_NETWORK = 30
# A qubit that waits for a two-qubit gate loses about this share of what that gate loses.
_IDLE_SHARE = 1 / 8
_ON_ONE_OR_TWO_QUBITS = frozenset(name for name, gate in ALL_GATES.items() if gate.n_qubits <= 2)


def compiled(circuit: Circuit, device: Device) -> Placement:
    """On good qubits of the device, along its couplers and in its native gates."""
    chip = Chip.of(device)
    placement = placed(circuit, chip)
    native = to_native(placement.circuit, set(device.gates), chip.couplers)
    return replace(placement, circuit=native)


def on_pairs(circuit: Circuit) -> Circuit:
    """In gates on one or two qubits."""
    return translate(circuit, _ON_ONE_OR_TWO_QUBITS)


@lru_cache(maxsize=64)
def placed(circuit: Circuit, chip: Chip) -> Placement:
    """On good qubits, with swaps wherever a gate has no coupler. A layout that fits is kept."""
    circuit, chip = on_pairs(circuit), chip.undirected
    if circuit.layout and chip.error(circuit, circuit.layout) < inf:
        return Placement.in_place(circuit)
    if (layout := chip.best_layout(_in_cx(circuit))) is not None:
        return Placement.in_place(replace(circuit, layout=layout))
    if circuit.n_qubits > max(map(len, chip.patches), default=0):
        raise UnsupportedError(
            f"The device has no {circuit.n_qubits} qubits joined by working couplers. Use fewer "
            "qubits or another device."
        )
    found = list(_routings(circuit, chip))
    return min(found, key=lambda each: loss(each.circuit, chip)) if found[1:] else found[0]


def composed(first: Placement, later: Placement) -> Placement:
    """``later`` is what came of compiling the circuit of ``first`` further."""
    start, end = [later.start[q] for q in first.start], [later.end[q] for q in first.end]
    return Placement(later.circuit, tuple(start), tuple(end))


def loss(circuit: Circuit, chip: Chip) -> float:
    """The errors to expect in a shot of a placed circuit, with those of qubits that wait."""
    counted = _in_cx(in_rounds(circuit))
    waiting = circuit.n_qubits * counted.two_qubit_depth * _IDLE_SHARE
    errors = chip.undirected.error(counted, counted.physical_qubits)
    # Where no error is stated, the fewest gates are best.
    return errors + waiting * median(chip.couplers.values() or [0]) + 1e-9 * counted.two_qubit_gates


def takes_a_network(circuit: Circuit) -> bool:
    """Whether a layer joins all pairs of so many qubits that no other routing is worth a try."""
    if (n := circuit.n_qubits) <= _MOST_TO_RIVAL_A_NETWORK or circuit.two_qubit_gates < comb(n, 2):
        return False
    layers = layers_of(terms_of(on_pairs(circuit).ops, only_pairs=True))
    return max(len(layer.terms) for layer in layers) >= comb(n, 2)


def _in_cx(circuit: Circuit) -> Circuit:
    return translate(circuit, ONE_QUBIT_GATES | {"cx"})


def _routings(circuit: Circuit, chip: Chip) -> Iterator[Placement]:
    """On a good line, and on the best patch of each shape that grows around a busy qubit."""
    n, layers = circuit.n_qubits, layers_of(terms_of(circuit.ops, only_pairs=True))

    def routed(layout: Layout, as_network: bool = False) -> Placement:
        line = abs(np.arange(n)[:, None] - np.arange(n))
        router = Router(layers, line if as_network else _distances(chip, layout), as_network)
        moved = replace(circuit, ops=tuple(router.ops), layout=layout)
        return Placement(moved, tuple(range(n)), tuple(router.position.tolist()))

    def error(patch: Layout) -> float:
        inside = chip.within(patch)
        return sum(inside.qubits.values()) + each * sum(inside.couplers.values()) / 2

    each = -(-2 * circuit.two_qubit_gates // n)
    line = chip.best_layout(Circuit(n, [gate("cz", (q, q + 1)) for q in range(n - 1)] * each))
    densest = max(len(layer.terms) for layer in layers)
    if line and densest >= n:
        yield routed(line, as_network=True)
        if takes_a_network(circuit):
            return
    shapes: dict[bytes, Layout] = {}
    for patch in sorted(filter(None, [line, *_patches(circuit, chip)]), key=error):
        shapes.setdefault(_distances(chip, patch).tobytes(), patch)
    for patch in shapes.values():
        yield (first := routed(patch))
        # Going back from the end leaves the qubits where the first gates want them.
        ended = [patch[place] for place in first.end]
        back = Router(layers[::-1], _distances(chip, ended), False)
        yield routed(tuple(ended[place] for place in back.position))


def _patches(circuit: Circuit, chip: Chip) -> Iterator[Layout]:
    meetings = np.zeros((circuit.n_qubits,) * 2)
    for op in circuit.gates:
        if len(op.qubits) == 2:
            meetings[op.qubits] = meetings[op.qubits[::-1]] = meetings[op.qubits] + 1
    starts = sorted(chip.qubits, key=lambda q: (-len(chip.neighbors[q]), chip.qubits[q]))
    wanted = min(max(_GATES_FOR_ALL_STARTS // circuit.two_qubit_gates, 1), _MOST_STARTS)
    ways = _distances(chip, starts)
    for start in np.flatnonzero(np.isfinite(ways).sum(axis=1) >= circuit.n_qubits)[
        :wanted
    ].tolist():
        yield _grown(meetings, chip, starts, ways, start)


def _distances(chip: Chip, qubits: Sequence[int]) -> np.ndarray:
    """In couplers, on ways that stay among these qubits."""
    from scipy.sparse.csgraph import shortest_path

    number, joined = {q: k for k, q in enumerate(qubits)}, np.zeros((len(qubits),) * 2, dtype=bool)
    for a, b in chip.within(qubits).couplers:
        joined[number[a], number[b]] = True
    return shortest_path(joined, unweighted=True)


def _grown(
    meetings: np.ndarray, chip: Chip, qubits: Sequence[int], ways: np.ndarray, start: int
) -> Layout:
    """A connected patch, in which each qubit in turn goes next to those that it meets most."""
    patch = [start]
    for q in range(1, len(meetings)):
        taken, choices = {qubits[k] for k in patch}, []
        for k in np.flatnonzero(ways[:, patch].min(axis=1) == 1).tolist():
            link = min(chip.couplers[qubits[k], near] for near in chip.neighbors[qubits[k]] & taken)
            choices.append((ways[k, patch] @ meetings[q, :q], chip.qubits[qubits[k]] + link, k))
        patch.append(min(choices)[2])
    return tuple(qubits[k] for k in patch)
