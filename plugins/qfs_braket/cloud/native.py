"""Writes circuits in a QPU's own gates, which is all that a verbatim box may hold."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from math import pi, tau
from typing import Any, NamedTuple

import numpy as np

from qfs.backends import Chip, Placement
from qfs.backends.routing import placed
from qfs.circuits import Batch, Circuit, Op, gate, translate
from qfs.circuits.translation import translate_ops

# What the core works in. Each is one pulse, one entangling gate, or a change of phase.
PULSE_GATES = frozenset({"rz", "sx", "sxdg", "x", "cz"})
_TURNS = {"sx": pi / 2, "sxdg": -pi / 2, "x": pi}


class Instruction(NamedTuple):
    """A call on a Braket circuit. An angle that differs between rows is an array."""

    method: str
    qubits: tuple[int, ...]
    angles: Sequence[Any] = ()


def compiled(circuit: Circuit, chip: Chip) -> Placement:
    placement = placed(translate(circuit, PULSE_GATES | {"h"}), chip)
    ops = _without_double_h(translate_ops(placement.circuit.ops, PULSE_GATES | {"h"}))
    return replace(placement, circuit=translate(placement.circuit.with_ops(ops), PULSE_GATES))


def _without_double_h(ops: Iterable[Op]) -> list[Op]:
    """Writing cx as cz leaves many."""
    kept: dict[int, Op] = {}
    last_h: dict[int, int] = {}
    for position, op in enumerate(ops):
        if op.name == "h" and op.qubits[0] in last_h:
            del kept[last_h.pop(op.qubits[0])]
            continue
        kept[position] = op
        for q in op.qubits or list(last_h):
            last_h.pop(q, None)
        if op.name == "h":
            last_h[op.qubits[0]] = position
    return list(kept.values())


@dataclass(frozen=True)
class NativeGates:
    """``pulse`` is prx, gpi or rx, and ``entangler`` cz, zz or xx."""

    pulse: str
    entangler: str
    has_rz: bool
    couplers: Set[tuple[int, int]]

    @classmethod
    def among(cls, names: Iterable[str], couplers: Set[tuple[int, int]]) -> "NativeGates | None":
        """None if qfs cannot write circuits in these gates."""
        native = {name.lower() for name in names}
        pulses = {"prx": {"prx"}, "gpi": {"gpi", "gpi2"}, "rx": {"rx", "rz"}}
        entanglers = {"cz": {"cz"}, "zz": {"zz"}, "xx": {"xx", "rz"}}
        pulse, entangler = (
            next((name for name, needed in choices.items() if needed <= native), None)
            for choices in (pulses, entanglers)
        )
        return cls(pulse, entangler, "rz" in native, couplers) if pulse and entangler else None

    def instructions(self, batch: Batch) -> list[Instruction]:
        """On physical qubits. Without rz, a Z rotation shifts the phase of all later pulses."""
        layout = batch.circuit.physical_qubits
        frames: dict[int, Any] = dict.fromkeys(layout, 0.0)
        instructions = []
        for op in self._with_own_entangler(batch.circuit.gates):
            qubits, angles = tuple(layout[q] for q in op.qubits), op.angles_for(batch.values.T)
            if op.name in _TURNS:
                instructions.append(self._pulse(qubits, _TURNS[op.name], -frames[qubits[0]]))
            elif op.name != "rz":
                listed = qubits if qubits in self.couplers else qubits[::-1]
                instructions.append(Instruction(self.entangler, listed, angles))
            elif self.has_rz:
                instructions.append(Instruction("rz", qubits, ((angles[0] + pi) % tau - pi,)))
            else:
                frames[qubits[0]] = frames[qubits[0]] + angles[0]
        return instructions

    def idle(self, qubit: int) -> list[Instruction]:
        """Gates that change nothing. Braket measures only the qubits that a circuit touches."""
        if self.has_rz:
            return [Instruction("rz", (qubit,), (0.0,))]
        if self.pulse == "prx":
            return [Instruction("prx", (qubit,), (0.0, 0.0))]
        return [Instruction("gpi", (qubit,), (0.0,))] * 2

    def _pulse(self, qubits: tuple[int, ...], turn: float, phase: Any) -> Instruction:
        if self.pulse == "rx":
            return Instruction("rx", qubits, (turn,))
        phase = np.mod(phase + (pi if turn < 0 else 0), tau)
        if self.pulse == "prx":
            return Instruction("prx", qubits, (abs(turn), phase))
        return Instruction("gpi" if turn == pi else "gpi2", qubits, (phase,))

    def _with_own_entangler(self, ops: Iterable[Op]) -> Iterator[Op]:
        for op in ops:
            if op.name != "cz" or self.entangler == "cz":
                yield op
                continue
            turns = [gate("h", q) for q in op.qubits if self.entangler == "xx"]
            own = gate(f"r{self.entangler}", op.qubits, pi / 2)
            phases = [gate("sdg", q) for q in op.qubits]
            yield from translate_ops([*turns, own, *turns, *phases], PULSE_GATES | {own.name})
