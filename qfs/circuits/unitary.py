"""Collects the gates of a user's circuit, and refuses what would make it not unitary."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.gates import BARRIER
from qfs.core.errors import InputError


class UnitaryBuilder:
    """Resets before a qubit's first gate and measurements after its last are left out.

    Qubits may have any labels until :meth:`circuit` numbers them. ``resets`` says whether a reset
    was left out, which is sound only where the circuit starts from all zeros.
    """

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.resets = False
        self._touched: set[Any] = set()
        self._measured: set[Any] = set()

    def add(self, op: Op) -> None:
        if not self._measured.isdisjoint(op.qubits):
            raise InputError(
                "A gate follows a mid-circuit measurement of its qubit, but a feature map is "
                "unitary. Move the measurement to the end, or remove it."
            )
        self._touched.update(op.qubits)
        self.ops.append(op)

    def measure(self, qubits: Iterable[Hashable]) -> None:
        self._measured.update(qubits)

    def is_fresh(self, qubits: Iterable[Hashable]) -> bool:
        return self._touched.isdisjoint(qubits)

    def reset(self, qubits: Iterable[Hashable]) -> None:
        if not self.is_fresh(qubits):
            raise InputError(
                "A reset follows a gate on its qubit, but a feature map is unitary. "
                "Use a fresh qubit instead."
            )
        self.resets = True

    def circuit(self, labels: Sequence[Hashable], n_slots: int) -> Circuit:
        """The circuit in which ``labels[q]`` is qubit ``q``."""
        while self.ops and self.ops[-1].name == BARRIER:
            self.ops.pop()
        number = {label: q for q, label in enumerate(labels)}
        ops = [op._replace(qubits=tuple(number[label] for label in op.qubits)) for op in self.ops]
        return Circuit(len(labels), ops, n_slots)
