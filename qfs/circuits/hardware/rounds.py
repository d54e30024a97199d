"""Orders commuting gates into few rounds. As written, a line of them is as deep as it is long."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from qfs.circuits.circuit import Circuit, Op, depth_of
from qfs.circuits.gates import ALL_GATES
from qfs.circuits.hardware.coloring import colors

# For each of a gate's qubits, the Pauli with which it commutes there. Two gates commute if they
# have the same one on every qubit that they share.
_AXES = {name: "Z" * gate.n_qubits for name, gate in ALL_GATES.items() if gate.diagonal} | {
    **dict.fromkeys(["x", "sx", "sxdg", "rx"], "X"),
    **dict.fromkeys(["y", "ry"], "Y"),
    **dict.fromkeys(["cx", "crx"], "ZX"),
    **dict.fromkeys(["cy", "cry"], "ZY"),
    "rxx": "XX",
    "ryy": "YY",
    "ccx": "ZZX",
}


class Term(NamedTuple):
    """Gates that move as one, and the axis of each of their qubits, if it has one."""

    ops: tuple[Op, ...]
    axes: dict[int, str | None]

    @staticmethod
    def of(op: Op) -> "Term":
        axes = _AXES.get(op.name) or [None] * len(op.qubits)
        return Term((op,), dict(zip(op.qubits, axes, strict=True)))


class Layer(NamedTuple):
    """One-qubit gates and barriers, and then wider terms that all commute."""

    before: list[Op]
    terms: list[Term]


def in_rounds(circuit: Circuit) -> Circuit:
    """An equal circuit in which commuting gates on several qubits run side by side.

    A line takes two rounds, a heavy-hex lattice three, and all pairs of n qubits n or n - 1.
    ``cx, rz, cx`` becomes ``rzz``. Nothing passes a barrier, and the result is never deeper in
    two-qubit gates.

    Examples
    --------
    >>> from qfs.circuits import gate
    >>> line = Circuit(9, [gate("rzz", (q, q + 1), 0.5) for q in range(8)])
    >>> line.two_qubit_depth, in_rounds(line).two_qubit_depth
    (8, 2)
    """
    terms = terms_of(circuit.ops)
    written = [op for term in terms for op in term.ops]
    ordered = [op for before, wide in layers_of(terms) for op in (*before, *_by_color(wide))]
    best = min(ordered, written, key=lambda ops: depth_of(ops, circuit.n_qubits, 2))
    return circuit.with_ops(_with_shared_targets(best))


def terms_of(ops: Iterable[Op], only_pairs: bool = False) -> list[Term]:
    """Finds the Pauli rotations that other tools write as cx gates around a phase.

    A change of basis that ends one rotation cancels against the one that begins the next.
    """
    kept: dict[int, Term] = {}
    history: defaultdict[int, list[int]] = defaultdict(list)
    for position, op in enumerate(ops):
        pasts = [history[q] for q in op.qubits]
        if len(pasts) == 1 and pasts[0] and [*kept[pasts[0][-1]].ops] == op.inverse():
            del kept[pasts[0].pop()]
            continue
        if op.name == "cx" and pasts[0] and pasts[1][-2:-1] == pasts[0][-1:]:
            opening, inside = pasts[1][-2:]
            axes = [*kept[inside].axes.values()]
            if kept[opening].ops == (op,) and {*axes} == {"Z"} and not (only_pairs and axes[1:]):
                del kept[opening], pasts[1][-2]
                kept[inside], pasts[0][-1] = _between(op, kept[inside]), inside
                continue
        kept[position] = Term.of(op)
        for past in pasts or history.values():
            past.append(position)
    return list(kept.values())


def _between(cx: Op, phases: Term) -> Term:
    if phases.ops[0].name in ("rz", "p"):
        return Term.of(Op("rzz", cx.qubits, phases.ops[0].angles))
    return Term((cx, *phases.ops, cx), dict.fromkeys([*cx.qubits, *phases.axes], "Z"))


def layers_of(terms: Iterable[Term]) -> list[Layer]:
    """Each term goes in the first layer that follows all with which it does not commute."""
    layers: defaultdict[int, Layer] = defaultdict(lambda: Layer([], []))
    # For each qubit: its present axis, the first layer open to that axis, and to another.
    wires: dict[int, tuple[str | None, int, int]] = {}
    floor = 0
    for term in terms:
        if not term.axes:
            floor, wires = max([floor, *(free for _, _, free in wires.values())]), {}
        for q, axis in term.axes.items():
            present, _, free = wires.get(q, (None, floor, floor))
            if axis is None or axis != present:
                wires[q] = axis, free, free
        level = max((wires[q][1] for q in term.axes), default=floor)
        if len(term.axes) < 2:
            layers[level].before.extend(term.ops)
            continue
        layers[level].terms.append(term)
        for q in term.axes:
            axis, first, free = wires[q]
            wires[q] = axis, first, max(free, level + 1)
    return [layers[level] for level in sorted(layers)]


def _by_color(terms: Sequence[Term]) -> Iterator[Op]:
    on: defaultdict[tuple[int, ...], list[Op]] = defaultdict(list)
    for term in terms:
        on[tuple(sorted(term.axes))] += term.ops
    for _, group in sorted(zip(colors(list(on)), on, strict=True)):
        yield from on[group]


def _with_shared_targets(ops: Sequence[Op]) -> list[Op]:
    """An rzz is built by turning its second qubit, and the turns between two of them cancel.

    So every other qubit along a path begins as the second one, and each keeps its role if it can.
    """
    near = defaultdict(list)
    for a, b in (op.qubits for op in ops if op.name == "rzz"):
        near[a].append(b)
        near[b].append(a)
    turned: dict[int, bool] = {}
    for start in near:
        queue = [(start, False)]
        for qubit, is_turned in queue:
            if qubit not in turned:
                turned[qubit] = is_turned
                queue += [(other, not is_turned) for other in near[qubit]]
    oriented = list(ops)
    for position, op in enumerate(ops):
        if op.name == "rzz":
            a, b = sorted(op.qubits, key=turned.__getitem__)
            oriented[position], turned[a], turned[b] = op._replace(qubits=(a, b)), False, True
    return oriented
