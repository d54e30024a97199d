"""Draws a circuit as text."""

from math import isclose, pi

from qfs.circuits.angles import Slot
from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.gates import BARRIER
from qfs.circuits.notation import spell

_LONGEST_ANGLES = 40
_CONTROL = "●"
_SYMBOLS = {"id": "I", "swap": "×", "iswap": "iSWAP", "sdg": "S†", "tdg": "T†", "sxdg": "SX†"}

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
    """Each gate in the earliest column where every wire that it touches or crosses is free."""
    columns: list[Moment] = []
    free = [0] * n_qubits
    for op in ops if n_qubits else ():
        qubits = op.qubits or range(n_qubits)
        low, high = min(qubits), max(qubits)
        place = max(free[low : high + 1])
        free[low : high + 1] = [place + 1] * (high + 1 - low)
        if place == len(columns):
            columns.append({})
        for line in range(2 * low, 2 * high + 1):
            columns[place][line] = "░" if op.name == BARRIER else "│" if line % 2 else "┼"
        columns[place] |= {2 * q: mark for q, mark in zip(op.qubits, _marks(op), strict=False)}
    return columns


def _marks(op: Op) -> list[str]:
    """What stands on each of the gate's qubits."""
    base = op.name.lstrip("c")
    controls = [_CONTROL] * (len(op.name) - len(base))
    symbol = _CONTROL if op.name == "cz" else _SYMBOLS.get(base, base.upper())
    if base == "ecr":  # The one gate without a control whose qubits cannot be exchanged.
        return ["ECR:0", "ECR:1"]
    angles = ", ".join(spell(angle, _slot, _number) for angle in op.angles)
    if len(angles) > _LONGEST_ANGLES:
        angles = angles[: _LONGEST_ANGLES - 1] + "…"
    others = [symbol] * (len(op.qubits) - len(controls) - 1)
    return [*controls, f"{symbol}({angles})" if angles else symbol, *others]


def _slot(slot: Slot) -> str:
    return f"{'w' if slot.is_weight else 'x'}{slot.index}"


def _number(value: float) -> str:
    for parts in (1, 2, 3, 4, 8):
        if isclose(value * parts, pi):
            return "π" if parts == 1 else f"π/{parts}"
    return f"{value:.4g}"
