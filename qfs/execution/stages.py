"""The steps that bring a batch from what a model asks for to what a device can run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from qfs.backends import Backend, Capabilities, Placement
from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Expectations,
    Probabilities,
    Result,
    Slot,
    States,
    Tally,
    Weighted,
    gate,
)
from qfs.circuits.angles import slots_of
from qfs.circuits.batch import result_shape
from qfs.circuits.expansion import Expansion
from qfs.circuits.hardware import is_hardware_set
from qfs.circuits.measurements import moved
from qfs.circuits.outcomes import as_weighted
from qfs.circuits.paulis import shared_bases
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.memory import require_memory

_TO_Z_BASIS = {"X": "h", "Y": "sx"}


def compiled(batch: AnyBatch, backend: Backend, place: Callable[[Circuit], Placement]) -> AnyBatch:
    """The batch on the device's qubits, with its measurement moved along."""
    is_machine = backend.capabilities.journaled or is_hardware_set(backend.capabilities.gates)
    if type(backend).compile is Backend.compile and not is_machine:
        return batch.lowered()
    if isinstance(batch, Batch):
        batch = batch.lowered()
        placed = place(batch.circuit)
        circuit = replace(placed.circuit, n_features=batch.circuit.n_features)
        measurement = moved(batch.measurement, placed.end, circuit.n_qubits)
        return replace(batch, circuit=circuit, measurement=measurement)
    if batch.second == batch.first.inverse():
        # Undoing the compiled half takes every qubit back to where it began.
        first, left = batch.first.lowered(batch.left)
        right = batch.first.lowered(batch.right)[1]
        placed = place(first)
        first = replace(placed.circuit, n_features=first.n_features)
        second, positions = first.inverse(), placed.start
    else:
        batch = batch.lowered()
        left, right = batch.left, batch.right
        placed = place(batch.circuit)
        first, second = _halves(placed.circuit, left.shape[1], right.shape[1])
        positions = placed.end
    measurement = moved(batch.measurement, positions, first.n_qubits)
    return replace(
        batch, first=first, second=second, left=left, right=right, measurement=measurement
    )


def _halves(joined: Circuit, n_left: int, n_right: int) -> tuple[Circuit, Circuit]:
    """Cut after the last gate that reads the left table; the barrier kept the rest behind it."""
    cut = 0
    for position, op in enumerate(joined.ops, start=1):
        if any(slot.index < n_left for angle in op.angles for slot in slots_of(angle)):
            cut = position
    rest = joined.with_ops(joined.ops[cut:]).substituted(lambda slot: Slot(slot.index - n_left))
    return (
        Circuit(joined.n_qubits, joined.ops[:cut], n_left, layout=joined.layout),
        Circuit(joined.n_qubits, rest, n_right, layout=joined.layout),
    )


def answers_directly(batch: AnyBatch, device: Capabilities) -> bool:
    """Whether the measurement can stay as it is, with no change of basis and no weights."""
    if isinstance(batch.measurement, Expectations):
        ideal = batch.shots is None and not device.noisy
        return ideal and bool(device.exact & {"expectations", "states"})
    return True


def in_z_basis(batch: AnyBatch) -> Expansion:
    """As ``Weighted`` measurements: one batch for each group of Paulis that share a basis."""
    measurement = batch.measurement
    if isinstance(measurement, Tally):  # it has weights of its own
        return Expansion.of(batch)
    if isinstance(measurement, Probabilities | Weighted):
        return Expansion.of(replace(batch, measurement=as_weighted(measurement)))
    if not isinstance(measurement, Expectations):
        raise UnsupportedError(f"Mitigation corrects means, not {measurement.kind}. Leave it out.")
    groups = shared_bases(measurement.paulis)
    batches = []
    for basis, members in groups:
        qubits = sorted(basis) or [0]
        signs = [[measurement.paulis[k][q] != "I" for q in qubits] for k in members]
        weights = np.where(np.array(signs)[..., None], [1.0, -1.0], [1.0, 1.0])
        turns = [gate(_TO_Z_BASIS[basis[q]], q) for q in sorted(basis) if basis[q] != "Z"]
        batches.append(replace(batch.extended(turns), measurement=Weighted.of(qubits, weights)))
    order = np.argsort([k for _, members in groups for k in members])
    return Expansion(
        batches, lambda results: Result.merged(results, lambda parts: np.hstack(parts)[:, order])
    )


def check_measurement(batch: AnyBatch) -> None:
    n, measurement = batch.circuit.n_qubits, batch.measurement
    if isinstance(measurement, Expectations):
        if not all(len(pauli) == n and set(pauli) <= set("IXYZ") for pauli in measurement.paulis):
            raise InputError(f"Each Pauli string needs {n} letters out of I, X, Y and Z.")
    elif not isinstance(measurement, States):
        qubits = measurement.qubits
        if not (0 < len(qubits) == len(set(qubits)) and set(qubits) <= set(range(n))):
            raise InputError(f"Measure different qubits out of 0 to {n - 1}, not {qubits}.")


def check_mitigation_fits(wanted: Sequence[AnyBatch], copies: Sequence[AnyBatch]) -> None:
    """Every copy's values and variances are held until they are combined."""
    n_wanted, n_held = (sum(prod(result_shape(b)) for b in part) for part in (wanted, copies))
    require_memory(
        8 * (3 * n_held + 30 * n_wanted),
        f"Mitigating {n_wanted:,} values",
        "Use fewer rows, n_landmarks, or fewer scales and twirls.",
    )


def clipped(result: Result, batch: AnyBatch) -> Result:
    """Mitigation can overshoot. Clip once, at the very end, and say so."""
    if not isinstance(batch.measurement, Probabilities | Expectations):
        return result
    return clipped_from(0.0 if isinstance(batch.measurement, Probabilities) else -1.0, result)


def clipped_from(low: float, result: Result) -> Result:
    count = int(np.count_nonzero((result.values < low - 1e-9) | (result.values > 1 + 1e-9)))
    note = f"{count} mitigated values fell outside [{low:g}, 1] and were clipped."
    values, variances = np.clip(result.values, low, 1.0), result.variances
    if variances is not None and result.raw is not None:  # only mitigated values overshoot
        variances = _narrowed(variances, 1 - np.abs(values))
    return replace(
        result,
        values=values,
        variances=variances,
        clipped=result.clipped + count,
        notes=(*result.notes, note) if count else result.notes,
    )


def _narrowed(variances: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Of normal errors that are clipped at this distance: a third is left at none."""
    from scipy.special import ndtr

    near = room**2 < 16 * variances
    z = room[near] / np.sqrt(variances[near])
    beyond, density = ndtr(-z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    shares = np.ones_like(variances)
    shares[near] = 1 - beyond + z**2 * beyond - z * density - (density - z * beyond) ** 2
    return variances * shares
