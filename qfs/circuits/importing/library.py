"""The gates that need no definition: those of stdgates.inc and qelib1.inc, and common names."""

from collections.abc import Callable, Sequence
from math import pi
from typing import NamedTuple

import numpy as np

from qfs.circuits.angles import Angle
from qfs.circuits.gates import GATES
from qfs.circuits.importing.modifiers import DISPUTED_PHASE, PHASE, ExactOp, control, exact, invert


class Definition(NamedTuple):
    n_qubits: int
    n_angles: int
    ops: Callable[[Sequence[int], Sequence[Angle]], list[ExactOp]]
    least_size: int = 1


def _neutral(name: str) -> Definition:
    """A gate of the neutral set, behind any number of c's."""
    base = name.lstrip("c")
    n_qubits = GATES[base].n_qubits + len(name) - len(base)
    return Definition(n_qubits, GATES[base].n_angles, lambda q, a: [exact(name, q, *a)])


def _relative_phase_toffoli(qubits: Sequence[int], angles: Sequence[Angle]) -> list[ExactOp]:
    a, b, c = qubits
    turn = [exact("h", [c]), exact("t", [c]), exact("cx", [b, c]), exact("tdg", [c])]
    return [*turn, exact("cx", [a, c]), *invert(turn)]


def _relative_phase_c3x(qubits: Sequence[int], angles: Sequence[Angle]) -> list[ExactOp]:
    a, b, c, d = qubits
    outer = [
        exact("h", [d]),
        exact("t", [d]),
        exact("cx", [c, d]),
        exact("tdg", [d]),
        exact("h", [d]),
    ]
    inner = [exact("cx", [a, d]), exact("t", [d]), exact("cx", [b, d]), exact("tdg", [d])]
    return [*outer, *inner, *inner, *outer]


def _phased(qubits: Sequence[int], phases: Sequence[Angle], *middle: ExactOp) -> list[ExactOp]:
    turn = [exact("rz", [q], phase) for q, phase in zip(qubits, phases, strict=True)]
    return [*invert(turn), *middle, *turn]


def _xx_and_yy(sign: int) -> Definition:
    """Qiskit's XX + YY or XX - YY interaction, whose second angle is a phase on the first qubit."""

    def ops(q: Sequence[int], a: Sequence[Angle]) -> list[ExactOp]:
        both = exact("rxx", q, a[0] / 2), exact("ryy", q, sign * a[0] / 2)
        return _phased(q[:1], [-sign * a[1]], *both)

    return Definition(2, 2, ops)


def _phase_on(*values: int) -> Definition:
    return Definition(2, 1, lambda q, a: control([exact(PHASE, (), *a)], q, values))


_RENAMED = {
    **{"CX": "cx", "cnot": "cx", "ccnot": "ccx", "c3x": "cccx", "c4x": "ccccx", "i": "id"},
    **{"phase": "p", "u1": "p", "phaseshift": "p", "cphase": "cp", "cu1": "cp", "cu3": "cu"},
    **{"cphaseshift": "cp", "si": "sdg", "ti": "tdg", "v": "sx", "vi": "sxdg", "c3sqrtx": "cccsx"},
    **{"xx": "rxx", "yy": "ryy", "zz": "rzz", "cv": "csx", "c3sx": "cccsx"},
}
_GENERAL = Definition(1, 3, lambda q, a: [exact("u", q, *a), exact(DISPUTED_PHASE)])

LIBRARY: dict[str, Definition] = {
    **{name: _neutral(name) for name in (*GATES, "ch", "csx", "cs", "csdg", "ccz")},
    **{name: _neutral(neutral) for name, neutral in _RENAMED.items()},
    **dict.fromkeys(["U", "u", "u3"], _GENERAL),
    "u2": Definition(1, 2, lambda q, a: _GENERAL.ops(q, [pi / 2, *a])),
    "cu": Definition(2, 4, lambda q, a: [exact("p", q[:1], a[3]), exact("cu", q, *a[:3])]),
    "rccx": Definition(3, 0, _relative_phase_toffoli),
    **dict.fromkeys(["rc3x", "rcccx"], Definition(4, 0, _relative_phase_c3x)),
    "dcx": Definition(2, 0, lambda q, a: [exact("cx", q), exact("cx", q[::-1])]),
    "rzx": Definition(
        2, 1, lambda q, a: [exact("h", q[1:]), exact("rzz", q, *a), exact("h", q[1:])]
    ),
    "xx_plus_yy": _xx_and_yy(1),
    "xx_minus_yy": _xx_and_yy(-1),
    "gphase": Definition(0, 1, lambda q, a: [exact(PHASE, (), *a)]),
    "u0": Definition(1, 1, lambda q, a: [exact("id", q)]),
    "xy": Definition(2, 1, lambda q, a: [exact(name, q, -a[0] / 2) for name in ("rxx", "ryy")]),
    "pswap": Definition(
        2, 1, lambda q, a: [exact("swap", q), exact("rzz", q, *a), exact(PHASE, (), a[0] / 2)]
    ),
    "cphaseshift00": _phase_on(0, 0),
    "cphaseshift01": _phase_on(0, 1),
    "cphaseshift10": _phase_on(1, 0),
    "gpi": Definition(1, 1, lambda q, a: _phased(q, a, exact("x", q))),
    "gpi2": Definition(1, 1, lambda q, a: _phased(q, a, exact("rx", q, pi / 2))),
    **dict.fromkeys(
        ["prx", "r"], Definition(1, 2, lambda q, a: _phased(q, a[1:], exact("rx", q, a[0])))
    ),
    "ms": Definition(2, 3, lambda q, a: _phased(q, a[:2], exact("rxx", q, a[2]))),
}


def recognized(name: str, written: Definition) -> Definition:
    """The neutral gate of this name if the text defines that very matrix, else its definition.

    Exporters spell out rzz and its like, which simulators and compilers handle better whole.
    """
    known = GATES.get(name)
    if known is None or written[:2] != (known.n_qubits, known.n_angles):
        return written
    for trial in ([0.7, -1.9, 2.3], [-8.1, 11.3, -0.2]):
        angles = trial[: known.n_angles]
        matrix = _matrix(written.ops(range(known.n_qubits), angles), known.n_qubits)
        if matrix is None or np.abs(matrix - known.matrix(*angles)).max() > 1e-13:
            return written
    return _neutral(name)


def _matrix(ops: list[ExactOp], n_qubits: int) -> np.ndarray | None:
    tensor = np.eye(2**n_qubits, dtype=complex).reshape(*[2] * n_qubits, -1)
    for op, controls in ops:
        if len(ops) > 32 or any(not isinstance(angle, float) for angle in op.angles):
            return None
        if op.name == PHASE:
            block = np.exp(1j * np.array([op.angles]))
        elif op.name in GATES:
            block = GATES[op.name].matrix(*op.angles)
        else:
            return None
        axes = [*(q for q, _ in controls), *op.qubits]
        view = np.moveaxis(tensor, axes, range(len(axes)))[tuple(value for _, value in controls)]
        view[...] = (block @ view.reshape(len(block), -1)).reshape(view.shape)
    return tensor.reshape(2**n_qubits, -1)
