"""Turns rotations about X and Y into phases, so that a layer of them commutes visibly.

Each qubit's fixed one-qubit gates are held back. A rotation that they turn into one about Z goes
ahead of them, and those that undo each other are never applied. So ``rxx``, and H, CX, RZ, CX, H
in any spelling of H, leave only phases between one change of basis and the next.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from qfs.circuits import GATES, Angle, Op
from qfs.circuits.gates import I2, PAULIS

_AXES = {f"r{axis.lower() * width}": axis for axis in "XYZ" for width in (1, 2)}
_TO_Z = {"X": ("h", "h"), "Y": ("sx", "sxdg")}  # the gate before the phases, and the one after
_SPREAD = {("cx", "rx"): "rxx", ("cy", "ry"): "ryy"}
_ROUNDING = 4e-15


class _Held:
    """The fixed gates that one qubit is still owed, and their product."""

    def __init__(self, qubit: int) -> None:
        self._qubits, self._product = (qubit,), I2
        self._gates: list[Op] = []
        self.mixes = self.has_turned = False  # some gate is not diagonal; one was got round

    def add(self, name: str, angles: tuple[Angle, ...] = ()) -> None:
        self._gates.append(Op(name, self._qubits, angles))
        self._product = GATES[name].matrix(*angles) @ self._product
        self.mixes |= not GATES[name].diagonal
        if self.mixes and abs(self._product[0, 1]) < _ROUNDING:
            zero, one = np.angle(self._product.diagonal()).tolist()
            phases = ("rz", -2 * zero), ("p", zero + one)
            self._gates = [Op(name, self._qubits, (t,)) for name, t in phases if abs(t) > _ROUNDING]
            self._product = np.diag(np.exp([1j * zero, 1j * one]))
            self.mixes, self.has_turned = False, True

    def sign(self, axis: str) -> int:
        """1 or -1 if ahead of these gates the axis is Z or -Z, and else 0."""
        if not self.mixes:
            return int(axis == "Z")
        along, across = (self._product.conj().T @ PAULIS[axis] @ self._product)[0]
        return round(along.real) if abs(across) < _ROUNDING else 0

    def released(self) -> list[Op]:
        gates, self._gates, self._product, self.mixes = self._gates, [], I2, False
        return gates

    def turned(self, axis: str) -> list[Op]:
        """The gates to apply now, after which ``sign(axis)`` is 1."""
        if axis == "Z":
            return self.released()
        before, after = _TO_Z[axis]
        self.add(before)
        gates = self.released()
        self.add(after)
        return gates


def about_z(ops: Sequence[Op], n_qubits: int) -> list[Op] | None:
    """The same unitary, global phase included. None if no change of basis shows."""
    held, done = [_Held(q) for q in range(n_qubits)], []
    for op in _joined(ops):
        own, axis = [held[q] for q in op.qubits], _AXES.get(op.name)
        if len(own) == 1 and all(isinstance(angle, float | int) for angle in op.angles):
            own[0].add(op.name, op.angles)
        elif axis and (len(own) == 2 or own[0].sign(axis)):
            sign = 1
            for each in own:
                if not (its := each.sign(axis)):
                    done += each.turned(axis)
                sign *= its or 1
                each.has_turned |= len(own) == 2 and each.mixes
            (angle,) = op.angles
            done.append(Op("r" + "z" * len(own), op.qubits, (angle if sign > 0 else -angle,)))
        else:
            done += [*(gate for each in own for gate in each.released()), op]
    done += [gate for each in held for gate in each.released()]
    return done if any(each.has_turned for each in held) else None


def _joined(ops: Sequence[Op]) -> Iterator[Op]:
    """RX on the control between two CX is RXX, and RY between two CY is RYY."""
    at = 0
    while at < len(ops):
        op, inner = ops[at], ops[min(at + 1, len(ops) - 1)]
        name = _SPREAD.get((op.name, inner.name))
        if name and inner.qubits == op.qubits[:1] and op in ops[at + 2 : at + 3]:
            op, at = Op(name, op.qubits, inner.angles), at + 2
        yield op
        at += 1
