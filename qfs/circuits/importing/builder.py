"""Collects the gates of a user's circuit, and refuses what would make it not unitary."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from qfs.circuits.circuit import Circuit, Op, gate
from qfs.circuits.gates import BARRIER
from qfs.core.errors import InputError


class Opening(NamedTuple):
    """What an imported circuit needs before its gates, unless it starts from all zeros.

    It does nothing to all zeros, so it is kept apart from the gates and costs a kernel nothing.

    Attributes
    ----------
    resets : bool
        Whether the circuit begins by resetting or initializing a qubit.
    layout : tuple of int, optional
        For a routed circuit, where the gates expect each of its own qubits. They leave qubit
        ``q`` at ``q``. Any further qubits are ancillas, which start and end at zero.
    """

    resets: bool = False
    layout: tuple[int, ...] | None = None

    def n_own_qubits(self, circuit: Circuit) -> int:
        return circuit.n_qubits if self.layout is None else len(self.layout)

    def swaps(self) -> list[Op]:
        """The gates that bring each qubit to where the circuit expects it.

        >>> [op.qubits for op in Opening(layout=(1, 2, 0)).swaps()]
        [(0, 1), (0, 2)]
        """
        targets = self.layout or ()
        places, ops = list(range(len(targets))), []
        for q, target in enumerate(targets):
            if (place := places[q]) != target:
                ops.append(gate("swap", (place, target)))
                places = [{place: target, target: place}.get(p, p) for p in places]
        return ops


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
