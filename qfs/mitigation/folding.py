"""Amplifies a circuit's noise by running its layers forwards, backwards and forwards again."""

from collections import defaultdict
from functools import lru_cache

from qfs.circuits import Circuit, Op, gate
from qfs.circuits.circuit import inverted
from qfs.circuits.gates import BARRIER


def layers(circuit: Circuit, width: int) -> list[list[Op]]:
    """Rounds of gates on ``width`` or more qubits that can run at once, with the rest between."""
    rounds: defaultdict[int, list[Op]] = defaultdict(list)
    reached = [0] * circuit.n_qubits
    for op in circuit.ops:
        qubits = op.qubits or range(circuit.n_qubits)
        level = max(reached[q] for q in qubits)
        rounds[level].append(op)
        for q in qubits:
            reached[q] = level + (len(op.qubits) >= width)
    found = [rounds[level] for level in sorted(rounds)]
    if len(found) > 1 and not any(len(op.qubits) >= width for op in found[-1]):
        found[-2:] = [found[-2] + found[-1]]
    return found


def count_gates(circuit: Circuit, width: int) -> int:
    return sum(len(op.qubits) >= width for op in circuit.ops)


@lru_cache(maxsize=64)
def folded(circuit: Circuit, scale: float, width: int) -> Circuit:
    """An equal circuit with about ``scale`` times the gates on ``width`` or more qubits.

    A layer L becomes L (L^-1 L)^m, with barriers that stop a compiler from cancelling it. An odd
    whole scale is met exactly; any other folds some of the layers, evenly spread, once more.
    """
    ops: list[Op] = []
    owed = 0.0  # the gates that should have been folded so far, less those that were
    for layer in layers(circuit, width):
        size = max(1, sum(len(op.qubits) >= width for op in layer))
        owed += size * (scale - 1) / 2
        folds = max(0, round(owed / size))
        owed -= folds * size
        gates = [op for op in layer if op.name != BARRIER]
        ops += [*layer, *[gate(BARRIER), *inverted(gates), gate(BARRIER), *gates] * folds]
    return circuit.with_ops(ops)
