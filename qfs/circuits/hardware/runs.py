"""Joins a run of one-qubit gates into one, and writes that with the fewest native gates."""

from collections.abc import Sequence
from functools import lru_cache
from math import atan2, pi
from typing import NamedTuple

import numpy as np

from qfs.circuits.angles import Angle, Call, Expression, Slot, substitute
from qfs.circuits.circuit import Op
from qfs.circuits.euler import EulerAngles, cleaned, euler_angles
from qfs.circuits.gates import ALL_GATES, GATES, PAULIS
from qfs.circuits.hardware.turns import TOLERANCE, equals, minus, parts, plus, reduced
from qfs.circuits.translation import translate_ops

_ROTATIONS = frozenset({"rx", "ry", "rz"})


class _Rotation(NamedTuple):
    axis: np.ndarray
    angle: Angle


def merged(run: Sequence[Op], gates: frozenset[str]) -> list[Op]:
    """Gates on one qubit as native rotations. Where the phase of a pulse is free, as rz and rx."""
    if len(run) == 1 and run[0].name in gates and run[0].name in GATES:
        return list(run)
    expressions: list[Angle] = []

    def slot(angle: Angle) -> Angle:
        if not isinstance(angle, Expression):
            return angle
        expressions.append(angle)
        return Slot(len(expressions) - 1)

    # A wide circuit repeats a few runs with other angles, so each is worked out once.
    pattern = tuple(Op(op.name, (0,), tuple(map(slot, op.angles))) for op in run)
    return [
        Op(
            name,
            run[0].qubits,
            tuple(substitute(a, lambda s: expressions[s.index]) for a in angles),
        )
        for name, _, angles in _merged_pattern(pattern, gates)
    ]


@lru_cache(maxsize=1024)
def _merged_pattern(run: tuple[Op, ...], gates: frozenset[str]) -> list[Op]:
    if gates & {"rz", "p", "u", "prx", "gpi2"} or not gates >= {"rx", "ry"}:
        steps = _steps(_joined(run), gates)
    else:  # a Hadamard gate on each side exchanges X and Z, and negates Y
        tilt, after, before = _joined([Op("h", (0,)), *run, Op("h", (0,))])
        steps = [("rx", before), ("ry", minus(0.0, tilt)), ("rx", after)]
        if equals(tilt, 0.0):
            steps = [("rx", plus(before, after))]
        elif equals(parts(before)[1], pi):
            steps = [("rx", plus(before, pi)), ("ry", tilt), ("rx", plus(after, pi))]
    return [
        Op(name, (0,), tuple(angles))
        for name, *angles in steps
        if not (name in _ROTATIONS and equals(angles[0], 0.0))
    ]


def _steps(angles: EulerAngles, gates: frozenset[str]) -> list[tuple]:
    """Each gate's name, followed by its angles."""
    tilt, after, before = angles
    if equals(tilt, 0.0):
        return [("rz", plus(before, after))]
    if "u" in gates:
        return [("u", *angles)]
    name = "ry" if gates & {"prx", "rx", "ry"} == {"ry"} else "rx"
    if name == "rx":
        after, before = plus(after, pi / 2), plus(before, -pi / 2)
    if gates & {"prx", "rx", "ry"}:
        if equals(tilt, pi):
            after, before = minus(after, before), 0.0
        elif equals(parts(before)[1], pi):
            tilt, after, before = minus(0.0, tilt), plus(after, pi), plus(before, pi)
        return [("rz", before), (name, tilt), ("rz", after)]
    if equals(tilt, pi):
        return [("x",), ("rz", minus(after, before))]
    if not equals(tilt, pi / 2):
        first, last = plus(before, pi / 2), plus(after, pi / 2)
        return [("rz", first), ("sx",), ("rz", plus(tilt, pi)), ("sx",), ("rz", last)]
    if "sxdg" in gates and equals(parts(before)[1], pi):
        return [("rz", plus(before, pi)), ("sxdg",), ("rz", plus(after, pi))]
    return [("rz", before), ("sx",), ("rz", after)]


def _joined(run: Sequence[Op]) -> EulerAngles:
    """The angles are plain sums of the run's own wherever its axes allow that."""
    rotations, fixed = _rotations_first(run)
    before: Angle = 0.0
    after: Angle = 0.0
    if rotations and _is_along_z(rotations[0].axis):
        axis, angle = rotations.pop(0)
        before = _signed(angle, axis[2])
    if rotations and _is_along_z(axis := _turned(rotations[-1].axis, fixed)):
        after = _signed(rotations.pop().angle, axis[2])
    rest = _euler(rotations, fixed)
    return EulerAngles(rest.tilt, plus(after, rest.after), plus(before, rest.before))


def _rotations_first(run: Sequence[Op]) -> tuple[list[_Rotation], np.ndarray]:
    """The run as rotations by varying angles, and one fixed gate that follows them all."""
    rotations: list[_Rotation] = []
    fixed = PAULIS["I"]
    for op in run:
        varies = any(isinstance(angle, Expression) for angle in op.angles)
        for name, _, angles in translate_ops([op], _ROTATIONS) if varies else [op]:
            if not any(isinstance(angle, Expression) for angle in angles):
                fixed = ALL_GATES[name].matrix(*angles) @ fixed
                continue
            axis = _turned(np.eye(3)["xyz".index(name[1])], fixed.conj().T)
            if rotations and np.abs(np.cross(axis, rotations[-1].axis)).max() < TOLERANCE:
                last = rotations.pop()
                total = plus(last.angle, _signed(angles[0], axis @ last.axis))
                rotations.append(_Rotation(last.axis, total))
            else:
                rotations.append(_Rotation(axis, angles[0]))
    return rotations, fixed


def _euler(rotations: Sequence[_Rotation], fixed: np.ndarray) -> EulerAngles:
    if not rotations:
        tilt, after, before = euler_angles(*cleaned(_first_column(fixed)))
        return EulerAngles(reduced(tilt), reduced(after), reduced(before))
    axis, image = rotations[0].axis, _turned(rotations[0].axis, fixed)
    if len(rotations) == 1 and abs(axis[2]) + abs(image[2]) < TOLERANCE:
        # Z rotations bring both axes to Y, and what is left of the fixed gate turns about Y too.
        before, after = atan2(axis[0], axis[1]), -atan2(image[0], image[1])
        top, bottom = _first_column(
            GATES["rz"].matrix(-after) @ fixed @ GATES["rz"].matrix(-before)
        )
        tilt = plus(rotations[0].angle, 2 * atan2(bottom.real, top.real))
        return EulerAngles(tilt, reduced(after), reduced(before))
    tilt, after, before = _euler([], fixed)
    listed = [value for axis, angle in rotations for value in (*axis.tolist(), angle)]
    arguments = (*listed, 0.0, 0.0, 1.0, before, 0.0, 1.0, 0.0, tilt, 0.0, 0.0, 1.0, after)
    return EulerAngles(*(Call(f"euler_{name}", arguments) for name in EulerAngles._fields))


def _first_column(unitary: np.ndarray) -> np.ndarray:
    return unitary[:, 0] / np.sqrt(unitary[0, 0] * unitary[1, 1] - unitary[0, 1] * unitary[1, 0])


def _turned(axis: np.ndarray, unitary: np.ndarray) -> np.ndarray:
    """Where the gate takes an axis of the Bloch sphere."""
    x, y, z = axis
    image = unitary @ np.array([[z, x - 1j * y], [x + 1j * y, -z]]) @ unitary.conj().T
    return np.array([image[1, 0].real, image[1, 0].imag, image[0, 0].real])


def _is_along_z(axis: np.ndarray) -> bool:
    return abs(axis[0]) + abs(axis[1]) < TOLERANCE


def _signed(angle: Angle, sign: float) -> Angle:
    return angle if sign > 0 else minus(0.0, angle)
