"""Prepares real vectors as amplitudes, by descending the binary tree of their squares."""

from collections.abc import Sequence

import numpy as np

from qfs.circuits.angles import Angle
from qfs.circuits.circuit import Op, gate


def tree_angles(vectors: np.ndarray) -> list[np.ndarray]:
    """The RY angle at each node: level ``l`` has shape (..., 2**l). Empty nodes get 0.

    The last axis of ``vectors`` is a power of two long. Their norms do not matter.

    >>> [level.round(4).tolist() for level in tree_angles(np.array([0.4, 0.4, 0.8, 0.2]))]
    [[1.9391], [1.5708, 0.49]]
    """
    levels = []
    nodes = np.asarray(vectors, dtype=float) + 0.0  # arctan2 tells -0.0 from 0.0
    while nodes.shape[-1] > 1:
        left, right = nodes[..., 0::2], nodes[..., 1::2]
        levels.append(2 * np.arctan2(right, left))
        nodes = np.hypot(left, right)
    return levels[::-1]


def multiplexer_rotations(angles: np.ndarray) -> np.ndarray:
    """What :func:`multiplexed` needs to turn by ``angles[..., v]`` where its controls read v."""
    size = angles.shape[-1]
    spectrum = np.asarray(angles, dtype=float)
    for level in range(size.bit_length() - 1):
        halves = spectrum.reshape(*angles.shape[:-1], 2**level, 2, size >> (level + 1))
        low, high = halves[..., 0, :], halves[..., 1, :]
        spectrum = np.stack([low + high, low - high], axis=-2).reshape(angles.shape) / 2
    steps = np.arange(size)
    return spectrum[..., steps ^ (steps >> 1)]


def multiplexed(
    rotation: str, controls: Sequence[int], target: int, rotations: Sequence[Angle] | np.ndarray
) -> list[Op]:
    """A uniformly controlled ``"ry"`` or ``"rz"``, with one CX for each value of the controls.

    The first control is the most significant. The CX gates follow a Gray code.
    """
    ops = []
    for step, angle in enumerate(rotations, start=1):
        ops.append(gate(rotation, target, angle))
        if controls:
            changed_bit = min((step & -step).bit_length(), len(controls))
            ops.append(gate("cx", (controls[-changed_bit], target)))
    return ops


def preparation_rotations(vectors: np.ndarray) -> np.ndarray:
    """The 2**n - 1 rotations with which :func:`preparation` makes each vector."""
    return np.concatenate([multiplexer_rotations(level) for level in tree_angles(vectors)], axis=-1)


def preparation(qubits: Sequence[int], rotations: Sequence[Angle] | np.ndarray) -> list[Op]:
    return [
        op
        for level, target in enumerate(qubits)
        for op in multiplexed(
            "ry", qubits[:level], target, rotations[2**level - 1 : 2 ** (level + 1) - 1]
        )
    ]
