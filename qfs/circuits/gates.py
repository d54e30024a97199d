"""The gate set. A gate's first qubit is the most significant bit of its matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

I2 = np.eye(2, dtype=complex)
X = np.array([[0, 1], [1, 0]], dtype=complex)
Y = np.array([[0, -1j], [1j, 0]])
Z = np.diag([1.0 + 0j, -1])
PAULIS = {"I": I2, "X": X, "Y": Y, "Z": Z}
_SX = np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2
_SWAP = np.eye(4, dtype=complex)[[0, 2, 1, 3]]

Matrix = Callable[..., np.ndarray]


@dataclass(frozen=True)
class Gate:
    """``matrix(*angles)`` has shape (..., d, d), broadcast over angles that are arrays."""

    n_qubits: int
    n_angles: int
    matrix: Matrix
    diagonal: bool = False


def _fixed(matrix: np.ndarray) -> Gate:
    matrix = matrix.astype(complex)
    matrix.flags.writeable = False
    diagonal = not np.any(matrix - np.diag(np.diag(matrix)))
    return Gate(len(matrix).bit_length() - 1, 0, lambda: matrix, diagonal)


def _rotation(generator: np.ndarray) -> Gate:
    def matrix(angle: Any) -> np.ndarray:
        half = np.asarray(angle)[..., None, None] / 2
        return np.cos(half) * np.eye(len(generator)) - 1j * np.sin(half) * generator

    axis = _fixed(generator)
    return Gate(axis.n_qubits, 1, matrix, axis.diagonal)


def _controlled(base: Gate) -> Gate:
    def matrix(*angles: Any) -> np.ndarray:
        block = base.matrix(*angles)
        size = block.shape[-1]
        whole = np.zeros((*block.shape[:-2], 2 * size, 2 * size), dtype=complex)
        whole[..., :size, :size] = np.eye(size)
        whole[..., size:, size:] = block
        return whole

    return Gate(base.n_qubits + 1, base.n_angles, matrix, base.diagonal)


def _phase(angle: Any) -> np.ndarray:
    return np.diag([1, 0]) + np.exp(1j * np.asarray(angle))[..., None, None] * np.diag([0, 1])


def _general(theta: Any, phi: Any, lam: Any) -> np.ndarray:
    return _phase(phi) @ GATES["ry"].matrix(theta) @ _phase(lam)


GATES: dict[str, Gate] = {
    "id": _fixed(I2),
    "h": _fixed((X + Z) / np.sqrt(2)),
    "x": _fixed(X),
    "y": _fixed(Y),
    "z": _fixed(Z),
    "s": _fixed(np.diag([1, 1j])),
    "sdg": _fixed(np.diag([1, -1j])),
    "t": _fixed(_phase(np.pi / 4)),
    "tdg": _fixed(_phase(-np.pi / 4)),
    "sx": _fixed(_SX),
    "sxdg": _fixed(_SX.conj()),
    "rx": _rotation(X),
    "ry": _rotation(Y),
    "rz": _rotation(Z),
    "p": Gate(1, 1, _phase, diagonal=True),
    "u": Gate(1, 3, _general),
    "rxx": _rotation(np.kron(X, X)),
    "ryy": _rotation(np.kron(Y, Y)),
    "rzz": _rotation(np.kron(Z, Z)),
    "swap": _fixed(_SWAP),
    "iswap": _fixed(np.diag([1, 1j, 1j, 1]) @ _SWAP),
    "ecr": _fixed((np.kron(X, I2) - np.kron(Y, X)) / np.sqrt(2)),
}
for _name in ("x", "y", "z", "p", "rx", "ry", "rz", "cx", "swap"):
    GATES[f"c{_name}"] = _controlled(GATES[_name])


def _phased(name: str, turn: Any, *phases: Any) -> np.ndarray:
    """A rotation about X or XX, with each qubit's axis turned about Z by its phase."""
    frame = np.ones(1)
    for phase in phases:
        own = np.exp(1j * np.asarray(phase)[..., None] * np.arange(2))
        outer = frame[..., :, None] * own[..., None, :]
        frame = outer.reshape(*outer.shape[:-2], -1)
    return frame[..., :, None] * GATES[name].matrix(turn) * frame[..., None, :].conj()


# The pulses of hardware, as Braket defines them. Only a backend that names them is sent them.
PULSES: dict[str, Gate] = {
    "prx": Gate(1, 2, lambda turn, phase: _phased("rx", turn, phase)),
    "gpi": Gate(1, 1, lambda phase: 1j * _phased("rx", np.pi, phase)),
    "gpi2": Gate(1, 1, lambda phase: _phased("rx", np.pi / 2, phase)),
    "ms": Gate(2, 3, lambda first, second, turn: _phased("rxx", turn, first, second)),
}
ALL_GATES = GATES | PULSES
ONE_QUBIT_GATES = frozenset(name for name, gate in ALL_GATES.items() if gate.n_qubits == 1)

# Not a gate: no compiler may merge or cancel gates across it. It spans every qubit.
BARRIER = "barrier"
