"""Controls, inverses and powers of gates.

A control turns a global phase into a relative one, so everything here keeps phases exactly, until
:func:`lower` gives plain gates.
"""

from collections.abc import Iterable, Sequence
from math import pi
from typing import NamedTuple

import numpy as np

from qfs.circuits.angles import Angle, Expression
from qfs.circuits.circuit import Op, conjugated, gate
from qfs.circuits.gates import BARRIER, GATES
from qfs.circuits.preparation import multiplexed, multiplexer_rotations
from qfs.core.errors import InputError, TooLargeError

MAX_CONTROLS = 12
MAX_REPEATED = 200_000

PHASE = "gphase"
# Stands beside a gate whose global phase differs from one tool to the next.
DISPUTED_PHASE = "disputed phase"

_PHASES = {"z": pi, "s": pi / 2, "sdg": -pi / 2, "t": pi / 4, "tdg": -pi / 4}
_ADDITIVE = {PHASE, "p", "rx", "ry", "rz", "rxx", "ryy", "rzz"}


class ExactOp(NamedTuple):
    """``op`` with its global phase, applied where each (qubit, value) of ``controls`` holds."""

    op: Op
    controls: tuple[tuple[int, int], ...] = ()


def exact(name: str, qubits: Sequence[int] = (), *angles: Angle) -> ExactOp:
    """A gate of the neutral set, or :data:`PHASE`, with any controls in its name set apart."""
    base = name.lstrip("c")
    count = len(name) - len(base)
    return ExactOp(Op(base, tuple(qubits[count:]), angles), tuple((q, 1) for q in qubits[:count]))


def control(ops: Iterable[ExactOp], qubits: Iterable[int], values: Iterable[int]) -> list[ExactOp]:
    controls = tuple(zip(qubits, values, strict=False))
    return [ExactOp(op, controls + own) for op, own in ops]


def invert(ops: Sequence[ExactOp]) -> list[ExactOp]:
    return [ExactOp(undo, controls) for op, controls in reversed(ops) for undo in op.inverse()]


def power(ops: Sequence[ExactOp], exponent: Angle) -> list[ExactOp]:
    """Any whole power, or the principal value of any power of a fixed gate with one target."""
    if isinstance(exponent, Expression) or exponent != int(exponent):
        return _fractional_power(ops, exponent)
    if len(ops) == 1 and ops[0].op.name in _ADDITIVE and abs(exponent) != 1:
        op, controls = ops[0]
        return [ExactOp(op._replace(angles=(exponent * op.angles[0],)), controls)]
    if abs(exponent) * max(len(ops), 1) > MAX_REPEATED:
        raise TooLargeError(f"This power makes more than {MAX_REPEATED:,} gates. Use a lower one.")
    return list(invert(ops) if exponent < 0 else ops) * abs(int(exponent))


def _fractional_power(ops: Sequence[ExactOp], exponent: Angle) -> list[ExactOp]:
    targets = tuple({q for op, _ in ops for q in op.qubits})
    if (
        len(targets) != 1
        or len({controls for _, controls in ops}) != 1
        or any(op.name == DISPUTED_PHASE for op, _ in ops)
        or any(isinstance(angle, Expression) for op, _ in ops for angle in op.angles)
    ):
        raise InputError(
            "A power that is not a whole number can be taken only of a gate with one target and "
            "fixed angles, other than U. Multiply the angle of a rotation instead."
        )
    matrix = np.eye(2, dtype=complex)
    for op, _ in ops:
        if op.name == PHASE:
            matrix = matrix * np.exp(1j * np.asarray(op.angles[0]))
        elif op.name != BARRIER:
            matrix = GATES[op.name].matrix(*op.angles) @ matrix
    values, vectors = np.linalg.eig(matrix)
    # Rounding must not move an eigenvalue of -1 across the branch cut.
    first, second = (float(a if a > 1e-9 - pi else pi) for a in np.angle(values))
    upper, under = vectors[:, 0]
    tilt = 2 * float(np.arctan2(abs(under), abs(upper)))
    turn = [exact("u", targets, tilt, float(np.angle(under) - np.angle(upper)), 0.0)]
    core = [exact("p", targets, exponent * (second - first)), exact(PHASE, (), exponent * first)]
    return [*invert(turn), *(ExactOp(op, ops[0].controls) for op, _ in core), *turn]


def lower(ops: Iterable[ExactOp]) -> Iterable[Op]:
    """Plain gates, equal to the ops up to a global phase."""
    for op, controls in ops:
        if len(controls) > MAX_CONTROLS:
            raise TooLargeError(
                f"A gate has {len(controls)} controls, and the limit is {MAX_CONTROLS}. "
                "Build it from smaller gates."
            )
        flips = [gate("x", q) for q, value in controls if not value]
        yield from [*flips, *_controlled(op, tuple(q for q, _ in controls)), *flips]


def _controlled(op: Op, controls: tuple[int, ...]) -> list[Op]:
    name, qubits, angles = op

    def inner(name: str, on: int | Iterable[int], *values: Angle) -> list[Op]:
        return _controlled(gate(name, on, *values), controls)

    if name == BARRIER:
        return [op]
    if (whole := "c" * len(controls) + name) in GATES:
        return [Op(whole, controls + qubits, angles)]
    if name == "id" or not controls:
        return []
    if name == DISPUTED_PHASE:
        raise InputError(
            "Tools disagree on the global phase of U, u2 and u3, which a control makes visible. "
            "Use cu, or build the gate from p, rx, ry and rz."
        )
    if name == PHASE:
        return _controlled(gate("p", controls[-1], *angles), controls[:-1])
    if name in _PHASES:
        return inner("p", qubits, _PHASES[name])
    a, b = qubits[0], qubits[-1]
    match name:
        case "p":
            return inner("rz", a, *angles) + _controlled(Op(PHASE, (), (angles[0] / 2,)), controls)
        case "ry" | "rz":
            shares = multiplexer_rotations(np.arange(2 ** len(controls)) == 2 ** len(controls) - 1)
            return multiplexed(name, controls, a, [float(share) * angles[0] for share in shares])
        case "x" | "sx" | "sxdg" | "rx":
            diagonal = {"x": "z", "sx": "s", "sxdg": "sdg", "rx": "rz"}[name]
            return conjugated([gate("h", a)], inner(diagonal, a, *angles))
        case "y":
            return conjugated([gate("sdg", a)], inner("x", a))
        case "h":
            return conjugated([gate("ry", a, -pi / 4)], inner("z", a))
        case "u":
            return inner("p", a, angles[2]) + inner("ry", a, angles[0]) + inner("p", a, angles[1])
        case "swap":
            return conjugated([gate("cx", (b, a))], _controlled(gate("x", b), (*controls, a)))
        case "rzz":
            return conjugated([gate("cx", qubits)], inner("rz", b, *angles))
        case "rxx" | "ryy":
            turn = [gate("h" if name == "rxx" else "sx", q) for q in qubits]
            return conjugated(turn, inner("rzz", qubits, *angles))
        case "iswap":
            return inner("rxx", qubits, -pi / 2) + inner("ryy", qubits, -pi / 2)
    assert name == "ecr"
    return conjugated([gate("h", b)], inner("rzz", qubits, pi / 2)) + inner("x", a)
