"""When a compiled circuit's gates run, how long each qubit waits, and the pulses that it gets."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from qfs.circuits import Circuit, Op

# The seconds that a gate takes, from its name and its physical qubits.
GateTime = Callable[[str, tuple[int, ...]], float]

# Not a gate: the qubit idles for as many seconds as the angle says.
DELAY = "delay"

_PULSES = {None: "", "XX": "xx", "XY4": "xyxy"}
_ROUNDING = 1e-9


class Wait(NamedTuple):
    """A qubit idles just before ``circuit.ops[position]``, or past the last op before readout.

    ``seconds`` is the time that its decoupling ``pulses``, each "x" or "y", leave free.
    """

    position: int
    qubit: int
    seconds: float
    pulses: str = ""

    @property
    def ops(self) -> list[Op]:
        """Each pulse stands in the middle of an equal share of the time."""
        on = (self.qubit,)
        if not self.pulses:
            return [Op(DELAY, on, (self.seconds,))]
        half = [Op(DELAY, on, (self.seconds / (2 * len(self.pulses)),))] if self.seconds else []
        return [op for pulse in self.pulses for op in (*half, Op(pulse, on), *half)]


class Schedule(NamedTuple):
    """The seconds from the first gate to the readout, and every wait among them."""

    seconds: float
    waits: list[Wait]


def schedule(circuit: Circuit, gate_time: GateTime) -> Schedule:
    """Every gate runs as late as it can, as on IBM's devices, and all qubits meet at a barrier.

    So the halves of a pair circuit have the same waits alone as together. A qubit's wait before
    its first gate is listed too: it does nothing to the state 0, but it does to a second half.
    The circuit's ``decoupling`` fills every other wait that is long enough, and lengthens none.
    """
    layout, everyone = circuit.physical_qubits, range(circuit.n_qubits)
    length = cache(lambda name, qubits: gate_time(name, tuple(layout[q] for q in qubits)))
    pulses, waits = _PULSES[circuit.decoupling], []
    # Time runs backward from the readout. For each qubit: when its next op starts, and which it is.
    starts, following = [0.0] * circuit.n_qubits, [len(circuit.ops)] * circuit.n_qubits
    for position in range(len(circuit.ops) - 1, -2, -1):  # the beginning acts as a barrier
        name, qubits, _ = circuit.ops[position] if position >= 0 else ("", (), ())
        end = max([starts[q] for q in qubits or everyone], default=0.0)
        start = end + length(name, qubits) if qubits else end
        for q in qubits or everyone:
            if (gap := end - starts[q]) > _ROUNDING * end:
                wait = Wait(following[q], q, gap)
                if pulses and position >= 0:
                    free = gap - len(pulses) * length("x", (q,))
                    free = 0.0 if abs(free) <= _ROUNDING * end else free
                    wait = wait if free < 0 else Wait(following[q], q, free, pulses)
                waits.append(wait)
            starts[q], following[q] = start, position
    return Schedule(max(starts, default=0.0), waits)


def written_out(circuit: Circuit, waits: Iterable[Wait]) -> Circuit:
    """The circuit with these waits written out, as delays and pulses."""
    ops = list(circuit.ops)
    for wait in sorted(waits, reverse=True):
        ops[wait.position : wait.position] = wait.ops
    return circuit.with_ops(ops)
