"""Where each gate stands in a drawing, and what is written on it, for text and pictures alike."""

import re
from collections.abc import Iterable, Iterator
from math import isclose, pi

from qfs.circuits.angles import Angle, Slot
from qfs.circuits.notation import spell

CONTROL, CROSS = "●", "×"
_LONGEST_ANGLES = 40
_SYMBOLS = {"id": "I", "swap": CROSS, "iswap": "iSWAP", "sdg": "S†", "tdg": "T†", "sxdg": "SX†"}

# An op's name, qubits and angles. A circuit draws itself, so its module cannot be imported here.
PlainOp = tuple[str, tuple[int, ...], tuple[Angle, ...]]


def placed(
    ops: Iterable[PlainOp], n_qubits: int, may_cross: bool = False
) -> Iterator[tuple[int, PlainOp]]:
    """Each op with the earliest column where every wire that it touches or crosses is free."""
    free = [0] * n_qubits
    for op in ops if n_qubits else ():
        qubits = op[1] or range(n_qubits)
        taken = qubits if may_cross else range(min(qubits), max(qubits) + 1)
        column = max(free[q] for q in taken)
        for q in taken:
            free[q] = column + 1
        yield column, op


def marks(op: PlainOp) -> dict[int, str]:
    """What stands on each of the gate's qubits."""
    name, qubits, angles = op
    base = name.lstrip("c")
    controls = [CONTROL] * (len(name) - len(base))
    symbol = CONTROL if name == "cz" else _SYMBOLS.get(base, base.upper())
    if base == "ecr":  # The one gate without a control whose qubits cannot be exchanged.
        return dict(zip(qubits, ["ECR:0", "ECR:1"], strict=True))
    spelled = ", ".join(spell(angle, _slot, _number) for angle in angles)
    spelled = re.sub(r"(?<!\*)\*1(?![\d.e])", "", spelled)  # a scale of 1
    if len(spelled) > _LONGEST_ANGLES:
        spelled = spelled[: _LONGEST_ANGLES - 1] + "…"
    others = [symbol] * (len(qubits) - len(controls) - 1)
    first = f"{symbol}({spelled})" if spelled else symbol
    return dict(zip(qubits, [*controls, first, *others], strict=False))


def _slot(slot: Slot) -> str:
    return f"{'w' if slot.is_weight else 'x'}{slot.index}"


def _number(value: float) -> str:
    for parts in (1, 2, 3, 4, 8):
        if isclose(value * parts, pi):
            return "π" if parts == 1 else f"π/{parts}"
    return f"{value:.4g}"
