"""Carries Z rotations forward, past diagonal gates and into the phases of pulses."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import pi
from typing import Any

from qfs.circuits.circuit import Op
from qfs.circuits.gates import ALL_GATES, BARRIER
from qfs.circuits.hardware.turns import equals, minus, plus

TURNS = {"sx": pi / 2, "sxdg": -pi / 2, "x": pi}
# Every later pulse repeats a frame's sum, so an expression is closed when it has so many terms.
_MOST_TERMS = 24


def has_phased_pulses(gates: frozenset[str]) -> bool:
    """Whether all turns about the equator are pulses. Beside a free rx or ry, gpi2 is not used."""
    return "prx" in gates or ("gpi2" in gates and not gates & {"rx", "ry"})


def with_frames(ops: Iterable[Op], gates: frozenset[str], measured: bool = False) -> list[Op]:
    """Equal ops with fewer rz, and with rotations about X as the pulses among ``gates``.

    If the ops are ``measured`` as they are, rotations pass barriers, and the last ones are dropped.
    """
    frames = _Frames(gates)
    for op in ops:
        if op.name == BARRIER and not measured:
            frames.close(list(frames.angles))
        frames.add(op)
        if not measured:
            frames.close([q for q in op.qubits if frames.terms[q] >= _MOST_TERMS])
    if not measured:
        frames.close(list(frames.angles))
    return [op for place in frames.places for op in place]


class _Frames:
    """``angles`` holds the Z rotation that each qubit is still owed."""

    def __init__(self, gates: frozenset[str]) -> None:
        self.gates, self.phased = gates, has_phased_pulses(gates)
        self.angles: dict[int, Any] = {}
        self.terms: Counter[int] = Counter()
        self.places: list[list[Op]] = []
        # The pulse that only diagonal gates have followed: its place, turn and phase.
        self.last_pulse: dict[int, tuple[list[Op], Any, Any]] = {}

    def add(self, op: Op) -> None:
        name, qubits, angles = op
        owed = [self.angles.get(q, 0.0) for q in qubits]
        if name == "rz":
            self.angles[qubits[0]] = plus(owed[0], angles[0])
            self.terms[qubits[0]] += not isinstance(angles[0], float)
            return
        if self.phased and name in (*TURNS, "rx", "prx"):
            turn = TURNS[name] if name in TURNS else angles[0]
            phase = minus(angles[1] if name == "prx" else 0.0, owed[0])
            self.places.append([*self._pulse(qubits, turn, phase)])
            self.last_pulse[qubits[0]] = self.places[-1], turn, phase
            return
        if name == "u":
            op = Op(name, qubits, (*angles[:2], plus(angles[2], self._taken(qubits[0]))))
        elif name == "rxx" and "ms" in self.gates:
            op = Op("ms", qubits, (minus(0.0, owed[0]), minus(0.0, owed[1]), angles[0]))
        elif name != BARRIER and not ALL_GATES[name].diagonal:
            self.close(qubits)
        if name == BARRIER or not ALL_GATES[name].diagonal:
            for q in qubits or list(self.last_pulse):
                self.last_pulse.pop(q, None)
        self.places.append([op])

    def close(self, qubits: Iterable[int]) -> None:
        """Apply what the qubits are owed."""
        for q in qubits:
            if equals(angle := self._taken(q), 0.0):
                continue
            if "rz" in self.gates or not self.phased:
                self.places.append([Op("rz", (q,), (angle,))])
                self.last_pulse.pop(q, None)
                continue
            # Two half turns make a Z rotation, and the first can join the last pulse.
            if q not in self.last_pulse:
                self.places.append([])
            place, turn, phase = self.last_pulse.pop(q, (self.places[-1], 0.0, 0.0))
            place[:] = self._pulse((q,), plus(turn, pi), phase)
            place += self._pulse((q,), pi, plus(phase, angle / 2))

    def _taken(self, qubit: int) -> Any:
        self.terms[qubit] = 0
        return self.angles.pop(qubit, 0.0)

    def _pulse(self, qubits: tuple[int, ...], turn: Any, phase: Any) -> Iterator[Op]:
        if isinstance(turn, float) and turn < 0:
            turn, phase = -turn, plus(phase, pi)
        if equals(turn, 0.0):
            return
        if "prx" in self.gates:
            yield Op("prx", qubits, (turn, phase))
        elif turn == pi and "gpi" in self.gates:
            yield Op("gpi", qubits, (phase,))
        else:
            yield from [Op("gpi2", qubits, (phase,))] * round(turn / (pi / 2))
