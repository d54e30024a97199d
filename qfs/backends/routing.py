"""Puts a circuit on a chip, for devices that run exactly the gates they are given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from qfs.backends.base import Placement
from qfs.backends.chip import Chip
from qfs.backends.device import Device
from qfs.circuits import ALL_GATES, Circuit, Op, gate, to_native, translate
from qfs.circuits.gates import ONE_QUBIT_GATES
from qfs.core.errors import UnsupportedError

_STARTS = 12
_LOOKAHEAD, _DISCOUNT = 12, 0.5
_ON_ONE_OR_TWO_QUBITS = frozenset(name for name, gate in ALL_GATES.items() if gate.n_qubits <= 2)


def compiled(circuit: Circuit, device: Device) -> Placement:
    """On good qubits of the device, along its couplers and in its native gates."""
    chip = Chip.of(device)
    turned = {(b, a): error for (a, b), error in chip.couplers.items()}
    both_ways = Chip(chip.qubits, {**turned, **chip.couplers})
    placement = placed(translate(circuit, _ON_ONE_OR_TWO_QUBITS), both_ways)
    native = to_native(placement.circuit, set(device.gates), chip.couplers)
    return replace(placement, circuit=native)


def placed(circuit: Circuit, chip: Chip) -> Placement:
    """On good qubits, with a swap wherever a gate has no coupler. Couplers must work both ways."""
    if (layout := chip.best_layout(circuit)) is not None:
        return Placement.in_place(replace(circuit, layout=layout))
    starts = sorted(chip.qubits, key=lambda q: (-len(chip.neighbours[q]), chip.qubits[q]))
    layouts = [found for start in starts[:_STARTS] if (found := _grown(circuit, chip, start))]
    if not layouts:
        raise UnsupportedError(
            f"The device has no {circuit.n_qubits} qubits joined by working couplers. Use fewer "
            "qubits or another device."
        )

    def error(placement: Placement) -> float:
        counted = translate(placement.circuit, ONE_QUBIT_GATES | {"cx"})
        return chip.error(counted, counted.layout or ())

    return min((_routed(circuit, chip, layout) for layout in layouts), key=error)


def _paths(chip: Chip, source: int, within: set[int]) -> dict[int, list[int]]:
    """A shortest way from the source to each of the qubits."""
    paths, queue = {source: [source]}, [source]
    for qubit in queue:
        for near in sorted(chip.neighbours[qubit] & within - paths.keys()):
            paths[near] = [*paths[qubit], near]
            queue.append(near)
    return paths


def _grown(circuit: Circuit, chip: Chip, start: int) -> list[int] | None:
    """A connected patch, in which each qubit in turn goes next to those that it meets most."""
    meetings = Counter(frozenset(op.qubits) for op in circuit.gates if len(op.qubits) == 2)
    layout = [start]
    for q in range(1, circuit.n_qubits):
        patch, choices = set(layout), []
        for qubit in set().union(*(chip.neighbours[member] for member in patch)) - patch:
            paths = _paths(chip, qubit, patch)
            way = sum(meetings[frozenset((p, q))] * len(paths[at]) for p, at in enumerate(layout))
            link = min(chip.couplers[qubit, near] for near in chip.neighbours[qubit] & patch)
            choices.append((way, chip.qubits[qubit] + link, qubit))
        if not choices:
            return None
        layout.append(min(choices)[2])
    return layout


def _routed(circuit: Circuit, chip: Chip, layout: list[int]) -> Placement:
    paths = [
        {layout.index(end): [*map(layout.index, path)] for end, path in found.items()}
        for found in (_paths(chip, qubit, set(layout)) for qubit in layout)
    ]
    pairs = [op.qubits for op in circuit.ops if len(op.qubits) == 2]
    position, done = list(range(circuit.n_qubits)), 0
    ops: list[Op] = []
    for op in circuit.ops:
        if len(op.qubits) == 2:
            done += 1
            path = paths[position[op.qubits[0]]][position[op.qubits[1]]]
            for swap in _best_swaps(path, position, pairs[done : done + _LOOKAHEAD], paths):
                _add_swap(ops, *swap)
                position = _swapped(position, [swap])
        ops.append(op._replace(qubits=tuple(position[q] for q in op.qubits)))
    routed = replace(circuit, ops=tuple(ops), layout=tuple(layout))
    return Placement(routed, tuple(range(circuit.n_qubits)), tuple(position))


def _best_swaps(
    path: list[int],
    position: list[int],
    coming: Sequence[tuple[int, ...]],
    paths: list[dict[int, list[int]]],
) -> list[tuple[int, int]]:
    """Bring the ends of the path together, on the link that best suits the coming gates."""
    links = list(pairwise(path))
    if len(links) == 1:
        return []

    def way_left(swaps: list[tuple[int, int]]) -> float:
        at = _swapped(position, swaps)
        return sum(_DISCOUNT**k * len(paths[at[a]][at[b]]) for k, (a, b) in enumerate(coming))

    return min((links[:k] + links[:k:-1] for k in range(len(links))), key=way_left)


def _swapped(position: list[int], swaps: list[tuple[int, int]]) -> list[int]:
    held = {place: qubit for qubit, place in enumerate(position)}
    for a, b in swaps:
        held[a], held[b] = held[b], held[a]
    return sorted(held, key=held.__getitem__)


def _add_swap(ops: list[Op], a: int, b: int) -> None:
    """Straight after an rzz on the same pair, the two take three cx and not five."""
    for back, last in enumerate(reversed(ops), start=1):
        if last.name == "rzz" and set(last.qubits) == {a, b}:
            there, turn = gate("cx", (a, b)), gate("rz", b, *last.angles)
            del ops[-back]
            ops += [there, turn, gate("cx", (b, a)), there]
            return
        if not last.qubits or a in last.qubits or b in last.qubits:
            break
    ops.append(gate("swap", (a, b)))
