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
_DIGITS = 1e8  # a task holds at most 5 MB, so angles are cut short and equal ones are sent once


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
    # Braket counts rows by their inputs, which Rigetti's rx may not take.
    turned = {qubit for each in instructions if _takes_input(each) for qubit in each.qubits}
    for qubit in sorted(set(circuit.physical_qubits) - turned):
        instructions += native.idle(qubit) if native else [Instruction("rz", (qubit,), (0.0,))]
    return instructions


def _takes_input(instruction: Instruction) -> bool:
    return bool(instruction.angles) and instruction.method != "rx"


def _built(batch: Batch, native: NativeGates | None) -> tuple[BraketCircuit, dict[str, list]]:
    """The circuit, which measures all its qubits, and at least one input."""
    circuit, inputs = BraketCircuit(), dict[tuple, str]()
    for instruction in _instructions(batch, native):
        arguments = []
        for angle in instruction.angles:
            if np.ndim(angle) or (not inputs and _takes_input(instruction)):
                # Towards zero, so that an angle stays within its range.
                column = np.trunc(np.broadcast_to(angle, len(batch)) * _DIGITS) / _DIGITS
                name = inputs.setdefault(tuple(column.tolist()), f"p{len(inputs)}")
                arguments.append(FreeParameter(name))
            else:
                arguments.append(float(angle))
        getattr(circuit, instruction.method)(*instruction.qubits, *arguments)
    whole = BraketCircuit().add_verbatim_box(circuit) if native else circuit
    return whole, {name: list(column) for column, name in inputs.items()}


def answer_from(read: Callable[[str], dict[str, Any]], task: dict[str, Any]) -> Answer:
    """``read(key)`` gives the JSON in a file of the task's bucket."""
    directory = task["outputS3Directory"]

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
    n_rows = sum(map(len, programs))
    shots = task["shots"] // n_rows
    # Shares do not say how many shots they stand for. A task of one circuit does.
    counted = (n_rows == 1 and task.get("numSuccessfulShots")) or shots
    results, failed, short = [], {}, {}
    for number, rows in enumerate(programs):
        width = max(len(row.get("measuredQubits") or ()) for row in rows)
        bits = np.zeros((len(rows), shots, width), dtype=np.uint8)
        for position, row in enumerate(rows):
            if not (count := len(samples := _samples(row, counted)[:shots])):
                reason = row.get("failureMetadata", {}).get("failureReason")
                failed[number, position] = reason or "no shots came back"
                continue
            bits[position, :count] = samples[:, np.argsort(row["measuredQubits"])]
            if count < shots:
                short[number, position] = count
        results.append(Result(bits))
    return Answer(results, failed, short)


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
    return np.random.default_rng().permutation(np.repeat(outcomes, counts, axis=0))
