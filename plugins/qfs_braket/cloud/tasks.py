"""From batches to the OpenQASM programs that a task carries, and back from its result files.

The SDK's reader fetches a program set's files with the default AWS profile, whichever was chosen.
"""

import posixpath
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from braket.circuits import Circuit as BraketCircuit
from braket.circuits import FreeParameter
from braket.circuits.serialization import IRType
from braket.program_sets import CircuitBinding, ProgramSet

from qfs.backends import Answer
from qfs.circuits import Batch, Result
from qfs_braket.cloud.native import Instruction, NativeGates
from qfs_braket.convert import METHODS

_ROUNDING = 0.01  # by how much a row's shares may miss 1


def program_set(batches: Sequence[Batch], native: NativeGates | None) -> str:
    bindings = [CircuitBinding(*_built(batch, native)) for batch in batches]
    return ProgramSet(bindings, shots_per_executable=batches[0].shots).to_ir().json()


def single_program(batch: Batch, native: NativeGates | None) -> str:
    circuit, inputs = _built(batch, native)
    program = circuit.to_ir(IRType.OPENQASM)
    values = {name: value for name, (value,) in inputs.items()}
    return program.copy(update={"inputs": values}).json()


def _instructions(batch: Batch, native: NativeGates | None) -> list[Instruction]:
    circuit, columns = batch.circuit, batch.values.T
    if native:
        instructions = native.instructions(batch)
    else:
        instructions = [
            Instruction(METHODS[op.name], op.qubits, op.angles_for(columns)) for op in circuit.gates
        ]
    turned = {qubit for _, qubits, angles in instructions if angles for qubit in qubits}
    for qubit in sorted(set(circuit.physical_qubits) - turned):
        instructions += native.idle(qubit) if native else [Instruction("rz", (qubit,), (0.0,))]
    return instructions


def _built(batch: Batch, native: NativeGates | None) -> tuple[BraketCircuit, dict[str, list]]:
    """The circuit, which measures all its qubits, and its inputs.

    The first angle is an input even if it is constant, since inputs are what count the rows.
    """
    circuit, inputs = BraketCircuit(), dict[str, list]()
    for method, qubits, angles in _instructions(batch, native):
        arguments = []
        for angle in angles:
            if np.ndim(angle) or not inputs:
                inputs[name := f"p{len(inputs)}"] = np.broadcast_to(angle, len(batch)).tolist()
                arguments.append(FreeParameter(name))
            else:
                arguments.append(float(angle))
        getattr(circuit, method)(*qubits, *arguments)
    return BraketCircuit().add_verbatim_box(circuit) if native else circuit, inputs


def answer_from(read: Callable[[str], dict[str, Any]], directory: str, total_shots: int) -> Answer:
    """``read(key)`` gives the JSON in a file of the task's bucket."""

    def opened(item: Any, folder: str) -> tuple[dict[str, Any], str]:
        if not isinstance(item, str):
            return item, folder
        return read(key := f"{folder}/{item}"), posixpath.dirname(key)

    top = read(f"{directory}/results.json")
    programs = []
    for item in top.get("programResults", [{"executableResults": [top]}]):
        program, folder = opened(item, directory)
        rows = [opened(row, folder)[0] for row in program["executableResults"]]
        programs.append(sorted(rows, key=lambda row: row.get("inputsIndex", 0)))
    shots = total_shots // sum(map(len, programs))
    results, failed = [], {}
    for number, rows in enumerate(programs):
        width = max(len(row.get("measuredQubits") or ()) for row in rows)
        bits = np.zeros((len(rows), shots, width), dtype=np.uint8)
        for position, row in enumerate(rows):
            if len(samples := _samples(row, shots)) == shots:
                bits[position] = samples[:, np.argsort(row["measuredQubits"])]
            else:
                reason = row.get("failureMetadata", {}).get("failureReason")
                failed[number, position] = reason or f"{len(samples)} of {shots} shots came back"
        results.append(Result(bits))
    return Answer(results, failed)


def _samples(row: dict[str, Any], shots: int) -> np.ndarray:
    if row.get("measurements"):
        return np.array(row["measurements"], dtype=np.uint8)
    shares = row.get("measurementProbabilities") or {}
    outcomes = np.array([[*map(int, bits)] for bits in shares], dtype=np.uint8)
    edges = np.cumsum([0, *shares.values()])
    if abs(edges[-1] - 1) > _ROUNDING:
        return outcomes[:0]
    counts = np.diff(np.rint(shots * edges / edges[-1])).astype(int)  # rounded, they add up
    # Shares have lost the order of the shots. Any part of a row must be a fair sample too.
    return np.random.default_rng(0).permutation(np.repeat(outcomes, counts, axis=0))
