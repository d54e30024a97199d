"""Writes batches as calls on a Braket circuit, in a QPU's own gates or in those of the service."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from math import pi
from typing import Any, NamedTuple

from qfs.circuits import Batch
from qfs.circuits.hardware import for_hardware
from qfs_braket.convert import METHODS
from qfs_braket.records import FIXED_PULSES

# Each set of native gates that qfs writes verbatim, with the same in qfs's names.
_PULSES = {("prx",): ("prx",), ("gpi", "gpi2"): ("gpi", "gpi2"), ("rx", "rz"): FIXED_PULSES}
_ENTANGLERS = {("cz",): ("cz",), ("zz",): ("rzz",), ("xx", "rz"): ("rxx",)}
_TURNS = {"sx": pi / 2, "sxdg": -pi / 2, "x": pi}


class Instruction(NamedTuple):
    """A call on a Braket circuit. An angle that differs between rows is an array."""

    method: str
    qubits: tuple[int, ...]
    angles: Sequence[Any] = ()


@dataclass(frozen=True)
class NativeGates:
    """All that a verbatim box may hold: these ``gates``, along these ``couplers``."""

    gates: frozenset[str]
    couplers: Container[tuple[int, int]]

    @classmethod
    def among(cls, names: set[str], couplers: Container[tuple[int, int]]) -> "NativeGates | None":
        """None if the service has to compile for a device with these native gates."""
        pulses, entangler = (
            next((gates for needed, gates in choices.items() if names.issuperset(needed)), None)
            for choices in (_PULSES, _ENTANGLERS)
        )
        if pulses is None or entangler is None:
            return None
        return cls(frozenset({*pulses, *entangler, *names & {"rz"}}), couplers)

    @property
    def quarter_turns(self) -> bool:
        """AQT's own interface takes xx only up to that, and the service may not fold it."""
        return "rxx" in self.gates

    def instructions(self, batch: Batch) -> list[Instruction]:
        """On physical qubits."""
        batch = for_hardware(batch, self.gates, self.quarter_turns)
        layout, instructions = batch.circuit.physical_qubits, []
        for op in batch.circuit.gates:
            qubits = tuple(layout[q] for q in op.qubits)
            if op.name in _TURNS:
                instructions.append(Instruction("rx", qubits, (_TURNS[op.name],)))
                continue
            listed = qubits if qubits in self.couplers else qubits[::-1]
            method = METHODS.get(op.name, op.name)
            instructions.append(Instruction(method, listed, op.angles_for(batch.values.T)))
        return instructions

    def idle(self, qubit: int) -> list[Instruction]:
        """Gates that change nothing. Braket measures only the qubits that a circuit touches."""
        if "rz" in self.gates:
            return [Instruction("rz", (qubit,), (0.0,))]
        if "prx" in self.gates:
            return [Instruction("prx", (qubit,), (0.0, 0.0))]
        return [Instruction("gpi", (qubit,), (0.0,))] * 2
