"""What adapters of local simulators share: from a simulator's output to a batch's result."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Op,
    Probabilities,
    Result,
    Samples,
    Slot,
    Tally,
    Weighted,
)
from qfs.circuits.outcomes import draw_samples, from_counts, from_distribution
from qfs.core.memory import require_memory

_BYTES_FOR_A_BLOCK = 2**26


def from_outcome_probabilities(distribution: np.ndarray, batch: AnyBatch) -> Result:
    """The batch's result, exact or drawn with its seed.

    ``distribution`` has one row for each of the batch's, over every outcome of the measured qubits.
    """
    measurement, rng = batch.measurement, np.random.default_rng(batch.seed)
    if isinstance(measurement, Samples):
        assert batch.shots is not None
        return Result(draw_samples(distribution, batch.shots, rng))
    assert isinstance(measurement, Probabilities | Weighted | Tally)
    if batch.shots is None:
        return Result(from_distribution(distribution, measurement))
    clipped = np.maximum(distribution, 0)
    counts = rng.multinomial(batch.shots, clipped / clipped.sum(axis=1, keepdims=True))
    return from_counts(counts, measurement)


def state_bytes(n_qubits: int, mixed: bool = False) -> int:
    """The size of one state vector or density matrix, refused if it cannot be worked on."""
    size = 16 * (4 if mixed else 2) ** n_qubits
    what = f"A {'density matrix' if mixed else 'state vector'} of {n_qubits} qubits"
    cure = "Use fewer features or qubits, or the backend 'native'."
    require_memory(size, what, cure)
    require_memory(4 * size, f"{what}, with its working copies,", cure)
    return size


def blocks(batch: AnyBatch, bytes_for_a_row: int) -> Iterator[Batch]:
    """The batch in parts that keep memory bounded, each with a seed of its own."""
    step = max(1, _BYTES_FOR_A_BLOCK // bytes_for_a_row)
    rng = np.random.default_rng(batch.seed)
    for start in range(0, len(batch), step):
        yield replace(batch.rows(start, start + step), seed=int(rng.integers(2**62)))


def run_in_blocks(
    batch: Batch, bytes_for_a_row: int, distribution: Callable[[Batch], np.ndarray]
) -> Result:
    """The batch's result, from each block's probabilities of every outcome."""
    parts = [
        from_outcome_probabilities(distribution(block), block)
        for block in blocks(batch, bytes_for_a_row)
    ]
    return Result.merged(parts, np.concatenate)


@lru_cache(maxsize=32)
def operations_for(circuit: Circuit, build: Callable[[Op, Any], Any]) -> Callable[[Any], list[Any]]:
    """A function from values to the SDK's objects for the gates, each made by ``build``.

    Making them can take longer than simulating them, so equal gates share one object, and a
    gate without a slot is made once for all rows.
    """
    distinct = list(dict.fromkeys(circuit.gates))
    varying = [op for op in distinct if any(isinstance(angle, Slot) for angle in op.angles)]
    fixed = list(set(distinct).difference(varying))
    positions = {op: position for position, op in enumerate(fixed + varying)}
    order, ready = [positions[op] for op in circuit.gates], [build(op, None) for op in fixed]

    def operations(values: Any) -> list[Any]:
        made = ready + [build(op, values) for op in varying]
        return [made[position] for position in order]

    return operations
