"""Writes a neutral circuit as OpenQASM 3."""

import numpy as np

from qfs.circuits.angles import Angle, Call, Slot
from qfs.circuits.circuit import Circuit
from qfs.circuits.gates import BARRIER
from qfs.circuits.importing.builder import Opening
from qfs.circuits.importing.parameters import slot_names
from qfs.circuits.notation import spell
from qfs.circuits.qasm.tokens import LAYOUT_PRAGMA
from qfs.circuits.translation import without_pulses

# What stdgates.inc lacks, each with its exact global phase.
_DEFINITIONS = {
    "sxdg": "gate sxdg a { h a; sdg a; h a; }",
    "rzz": "gate rzz(phi) a, b { cx a, b; rz(phi) b; cx a, b; }",
    "rxx": "gate rxx(phi) a, b { cx a, b; rx(phi) a; cx a, b; }",
    "ryy": "gate ryy(phi) a, b { cy a, b; ry(phi) a; cy a, b; }",
    "iswap": "gate iswap a, b { s a; s b; h a; cx a, b; cx b, a; h b; }",
    "ecr": "gate ecr a, b { s a; sx b; cx a, b; x a; gphase(-pi/4); }",
}


def write_qasm(circuit: Circuit, opening: Opening | None = None) -> str:
    """The features are the inputs ``x_0``, ``x_1``... and the weights ``w_0``, ``w_1``...

    >>> from qfs.circuits import features, gate
    >>> print(write_qasm(Circuit(1, [gate("ry", 0, 2 * features(1)[0])])), end="")
    OPENQASM 3.0;
    include "stdgates.inc";
    input float[64] x_0;
    qubit[1] q;
    ry(2.0*x_0) q[0];
    """
    circuit = without_pulses(circuit)
    names = slot_names(circuit)
    used = {op.name for op in circuit.ops}

    def name_of(slot: Slot) -> str:
        return names[circuit.column(slot)]

    lines = ["OPENQASM 3.0;", 'include "stdgates.inc";']
    lines += [f"input float[64] {name};" for name in names]
    lines += [definition for name, definition in _DEFINITIONS.items() if name in used]
    lines.append(f"qubit[{circuit.n_qubits}] q;")
    if opening and opening.layout:
        lines.append(" ".join([LAYOUT_PRAGMA, *map(str, opening.layout)]))
    if opening and opening.resets:
        lines.append("reset q;")
    for name, qubits, angles in circuit.ops:
        arguments = ", ".join(spell(_standard(angle), name_of, _number) for angle in angles)
        operands = "q" if name == BARRIER else ", ".join(f"q[{q}]" for q in qubits)
        call = "U" if name == "u" else name
        lines.append(f"{call}({arguments}) {operands};" if angles else f"{call} {operands};")
    return "\n".join(lines) + "\n"


def _number(value: float) -> str:
    return "pi" if value == np.pi else repr(float(value))


def _standard(angle: Angle) -> Angle:
    """The angle without tanh, which OpenQASM does not have."""
    if not isinstance(angle, Call):
        return angle
    arguments = tuple(map(_standard, angle.arguments))
    if angle.function == "tanh":
        return 1 - 2 / (Call("exp", (2 * arguments[0],)) + 1)
    return Call(angle.function, arguments)
