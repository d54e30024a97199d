"""What an imported circuit needs before its gates, unless it starts from all zeros."""

from typing import NamedTuple

from qfs.circuits.circuit import Circuit, Op, gate


class Opening(NamedTuple):
    """It does nothing to all zeros, so it is kept apart from the gates and costs a kernel nothing.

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
