"""From batches to the OpenQASM programs that a task carries."""

from collections.abc import Sequence

import numpy as np
from braket.circuits import Circuit as BraketCircuit
from braket.circuits import FreeParameter
from braket.circuits.serialization import IRType
from braket.program_sets import CircuitBinding, ProgramSet

from qfs.circuits import Batch
from qfs_braket.cloud.native import NativeGates, Step, angles_of
from qfs_braket.convert import METHODS


def program_set(batches: Sequence[Batch], native: NativeGates | None) -> str:
    bindings = [CircuitBinding(*_built(batch, native)) for batch in batches]
    return ProgramSet(bindings, shots_per_executable=batches[0].shots).to_ir().json()


def single_program(batch: Batch, native: NativeGates | None) -> str:
    circuit, inputs = _built(batch, native)
    program = circuit.to_ir(IRType.OPENQASM)
    return program.copy(
        update={"inputs": {name: value for name, (value,) in inputs.items()}}
    ).json()


def _steps(batch: Batch, native: NativeGates | None) -> list[Step]:
    circuit = batch.circuit
    if native:
        steps = native.steps(batch)
    else:
        steps = [Step(METHODS[op.name], op.qubits, angles_of(op, batch)) for op in circuit.gates]
    turned = {qubit for step in steps if step.angles for qubit in step.qubits}
    for qubit in sorted(set(circuit.physical_qubits) - turned):
        steps += native.idle(qubit) if native else [Step("rz", (qubit,), (0.0,))]
    return steps


def _built(batch: Batch, native: NativeGates | None) -> tuple[BraketCircuit, dict[str, list]]:
    """The circuit, which measures all its qubits, and its inputs.

    The first angle is an input even if it is constant, since inputs are what count the rows.
    """
    circuit, inputs = BraketCircuit(), dict[str, list]()
    for method, qubits, angles in _steps(batch, native):
        arguments = []
        for angle in angles:
            if np.ndim(angle) or not inputs:
                inputs[name := f"p{len(inputs)}"] = np.broadcast_to(angle, len(batch)).tolist()
                arguments.append(FreeParameter(name))
            else:
                arguments.append(float(angle))
        getattr(circuit, method)(*qubits, *arguments)
    return BraketCircuit().add_verbatim_box(circuit) if native else circuit, inputs
