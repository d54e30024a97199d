"""When a compiled circuit's gates run, and how long each qubit waits between them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from qfs.circuits import Circuit

# The seconds that a gate takes, from its name and its physical qubits.
GateTime = Callable[[str, tuple[int, ...]], float]

_ROUNDING = 1e-9


class Wait(NamedTuple):
    """A qubit idles just before ``circuit.ops[position]``, or past the last op before readout."""

    position: int
    qubit: int
    seconds: float


class Schedule(NamedTuple):
    """The seconds from the first gate to the readout, and every wait among them."""

    seconds: float
    waits: list[Wait]


def schedule(circuit: Circuit, gate_time: GateTime) -> Schedule:
    """Every gate runs as late as it can, as on IBM's devices, and all qubits meet at a barrier.

    So the halves of a pair circuit have the same waits alone as together. A qubit's wait before
    its first gate is listed too. It does nothing to the state 0, but it does to a second half.
    """
    layout, everyone = circuit.physical_qubits, range(circuit.n_qubits)
    length = cache(lambda name, qubits: gate_time(name, tuple(layout[q] for q in qubits)))
    # Time runs backward from the readout. For each qubit: when its next op starts, and which it is.
    starts, following = [0.0] * circuit.n_qubits, [len(circuit.ops)] * circuit.n_qubits
    waits = []
    for position in range(len(circuit.ops) - 1, -2, -1):  # the beginning acts as a barrier
        name, qubits, _ = circuit.ops[position] if position >= 0 else ("", (), ())
        end = max([starts[q] for q in qubits or everyone], default=0.0)
        start = end + length(name, qubits) if qubits else end
        for q in qubits or everyone:
            if end - starts[q] > _ROUNDING * end:
                waits.append(Wait(following[q], q, end - starts[q]))
            starts[q], following[q] = start, position
    return Schedule(max(starts, default=0.0), waits)
