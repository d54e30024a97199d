"""Draws a circuit as text."""

from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.gates import BARRIER
from qfs.circuits.moments import marks, placed

# What a column of the picture shows on each line. Qubit q has line 2q, with gaps on the odd ones.
Moment = dict[int, str]


def draw(circuit: Circuit, width: int = 100, max_gates: int = 200, max_qubits: int = 20) -> str:
    """The circuit, folded to ``width`` characters. A last line says what the limits left out.

    >>> from qfs.circuits import features, gate
    >>> x = features(1)
    >>> print(draw(Circuit(2, [gate("h", 0), gate("cx", (0, 1)), gate("rz", 1, 2 * x[0])])))
    q0: ─H──●───────────
            │
    q1: ────X──RZ(2*x0)─
    """
    n_shown = min(circuit.n_qubits, max_qubits)
    ops = [op for op in circuit.ops if all(q < n_shown for q in op.qubits)][:max_gates]
    labels = [f"q{q}: " for q in range(n_shown)]
    margin = max(map(len, labels), default=0)
    start = [
        (labels[line // 2] if line % 2 == 0 else "").rjust(margin)
        for line in range(2 * n_shown - 1)
    ]
    folds = [start]
    for column in _columns(ops, n_shown):
        size = max(map(len, column.values())) + 2
        if folds[-1] is not start and len(folds[-1][0]) + size > width:
            folds.append(start)
        folds[-1] = [
            text + column.get(line, "").center(size, " " if line % 2 else "─")
            for line, text in enumerate(folds[-1])
        ]
    parts = ["\n".join(line.rstrip() for line in fold) for fold in folds]
    n_drawn = sum(op.name != BARRIER for op in ops)
    if n_drawn < len(circuit.gates) or n_shown < circuit.n_qubits:
        parts.append(
            f"Cut short: {n_drawn:,} of {len(circuit.gates):,} gates, "
            f"on {n_shown:,} of {circuit.n_qubits:,} qubits."
        )
    return "\n\n".join(parts)


def _columns(ops: list[Op], n_qubits: int) -> list[Moment]:
    columns: list[Moment] = []
    for place, op in placed(ops, n_qubits):
        name, qubits = op[0], op[1] or range(n_qubits)
        if place == len(columns):
            columns.append({})
        for line in range(2 * min(qubits), 2 * max(qubits) + 1):
            columns[place][line] = "░" if name == BARRIER else "│" if line % 2 else "┼"
        columns[place] |= {2 * q: mark for q, mark in marks(op).items()}
    return columns
