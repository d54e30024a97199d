"""The circuit of Kerenidis and Prakash (2017), its size, and what it does to a singular vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from qfs.circuits import Circuit, Op, Probabilities, features, gate
from qfs.circuits.circuit import inverted
from qfs.circuits.outcomes import bits_of
from qfs.circuits.preparation import (
    multiplexed,
    multiplexer_rotations,
    preparation,
    preparation_rotations,
    tree_angles,
)


@dataclass(frozen=True)
class Registers:
    """The qubits in order: those for the row, the column and the phase, and then the flag."""

    row_bits: int
    column_bits: int
    phase_bits: int

    @classmethod
    def of(cls, shape: tuple[int, int], phase_bits: int) -> "Registers":
        row_bits, column_bits = (max(1, (side - 1).bit_length()) for side in shape)
        return cls(row_bits, column_bits, phase_bits)

    @property
    def n_qubits(self) -> int:
        return self.row_bits + self.column_bits + self.phase_bits + 1

    @property
    def two_qubit_gates(self) -> int:
        """With all-to-all connectivity."""
        m, n, t = 2**self.row_bits, 2**self.column_bits, self.phase_bits
        walk = 2 * m * (n - 1) + 2 * (m - 2) + (2 * m - 2) + (2 * n - 2)
        estimation = (m - 2) + (2**t - 1) * walk + t * (t - 1) // 2
        return (n - 2) + 2 * estimation + 2**t

    @property
    def gates(self) -> int:
        # Each CX has its rotation, and so has the root of each tree. Each phase bit has four H.
        t = self.phase_bits
        roots = 3 + 2 * 4 * (2**t - 1)
        return 2 * self.two_qubit_gates - t * (t - 1) + roots + 4 * t

    def padded(self, rows: np.ndarray) -> np.ndarray:
        return np.pad(rows, ((0, 0), (0, 2**self.column_bits - rows.shape[1])))

    def kept_outcomes(self, n_items: int) -> Probabilities:
        """For each item, the shot that yields it: the flag is 1, and the row and phase are 0."""
        outcomes = bits_of(np.arange(n_items) << (self.phase_bits + 1) | 1, self.n_qubits)
        return Probabilities(tuple(range(self.n_qubits)), tuple(map(tuple, outcomes.tolist())))


def flagged_phases(cut: float, phase_bits: int) -> np.ndarray:
    """Whether each reading of the phase stands for a singular value of ``cut`` norms or more."""
    return np.abs(np.cos(pi * np.arange(2**phase_bits) / 2**phase_bits)) >= cut


def pass_rates(values: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The probability of a flagged reading for each singular value, given as a share of the norm.

    The circuit multiplies that singular vector's amplitude in the kept shots by this number.
    """
    size = len(flagged)
    turns = np.arccos(np.minimum(values, 1)) / pi
    rates = np.zeros(len(values))
    for reading in np.flatnonzero(flagged):
        miss = (turns - reading / size + 0.5) % 1 - 0.5
        rates += (np.sinc(size * miss) / np.sinc(miss)) ** 2
    return rates


def projection_circuit(matrix: np.ndarray, flagged: np.ndarray) -> Circuit:
    """Its features are the ``preparation_rotations`` of the padded row that is to be projected."""
    registers = Registers.of(matrix.shape, len(flagged).bit_length() - 1)
    qubits = iter(range(registers.n_qubits))
    rows, columns, phase = (
        [next(qubits) for _ in range(bits)]
        for bits in (registers.row_bits, registers.column_bits, registers.phase_bits)
    )
    matrix = np.pad(registers.padded(matrix), ((0, 2 ** len(rows) - len(matrix)), (0, 0)))
    load_norms = preparation(rows, preparation_rotations(np.linalg.norm(matrix, axis=1)))
    load_row = [
        op
        for level, angles in enumerate(tree_angles(matrix))
        for op in multiplexed(
            "ry", rows + columns[:level], columns[level], multiplexer_rotations(angles.ravel())
        )
    ]
    estimation = list(load_norms)
    for power, control in enumerate(phase):
        walk = _reflection(control, rows, load_norms) + _reflection(control, columns, load_row)
        estimation += [gate("h", control), *walk * 2**power]
    estimation += _inverse_fourier(phase)
    load_user = preparation(columns, features(2 ** len(columns) - 1))
    flag = multiplexed("ry", phase, next(qubits), multiplexer_rotations(pi * flagged))
    return Circuit(registers.n_qubits, [*load_user, *estimation, *flag, *inverted(estimation)])


def _reflection(control: int, register: list[int], load: Sequence[Op]) -> list[Op]:
    """Where ``control`` is 1, a minus sign on all but what ``load`` makes of the register's 0."""
    qubits = [control, *register]
    phases = pi * (np.arange(2 ** len(qubits)) > 2 ** len(register))
    ops = inverted(load)
    while qubits:
        target, turns = qubits.pop(), phases[1::2] - phases[0::2]
        ops += multiplexed("rz", qubits, target, multiplexer_rotations(turns))
        phases = (phases[0::2] + phases[1::2]) / 2
    return [*ops, *load]


def _inverse_fourier(qubits: list[int]) -> list[Op]:
    """Qubit k has had 2**k steps. Without swaps, the first ends as the most significant bit."""
    ops = []
    for k in reversed(range(len(qubits))):
        for m in range(k + 1, len(qubits)):
            ops.append(gate("cp", (qubits[m], qubits[k]), -pi / 2 ** (m - k)))
        ops.append(gate("h", qubits[k]))
    return ops
