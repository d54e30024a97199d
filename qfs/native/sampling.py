"""Measurements with shots."""

from collections.abc import Iterator

import numpy as np

from qfs.backends.simulators import blocks, from_outcome_probabilities
from qfs.circuits import Batch, Result, Samples, Weighted
from qfs.circuits.outcomes import from_moments, from_samples
from qfs.core.memory import require_memory
from qfs.native.chain_meter import ChainMeter
from qfs.native.methods import cone_of

# Up to this many measured qubits, a chain's whole distribution is quicker than its shots.
_FEW_QUBITS = 6


def is_one_event(measurement: object) -> bool:
    """Whether each shot only says yes or no, so that the count is binomial."""
    return (
        isinstance(measurement, Weighted)
        and len(measurement.weights) == 1
        and {weight for pair in measurement.weights[0] for weight in pair} <= {0.0, 1.0}
    )


def frequencies(chances: np.ndarray, shots: int, seed: int | None) -> Result:
    means = np.random.default_rng(seed).binomial(shots, np.clip(chances, 0, 1)) / shots
    return from_moments(means, means, shots)


def sampled(batch: Batch, max_bond: int | None) -> tuple[Result, float]:
    """The result, and a bound on how far truncation moved the chance of any event."""
    results, errors = zip(*_parts(batch, max_bond), strict=True)
    return Result.merged(results, np.concatenate), max(errors)


def _parts(batch: Batch, max_bond: int | None) -> Iterator[tuple[Result, float]]:
    wanted, shots = batch.measurement, batch.shots
    assert isinstance(wanted, Samples | Weighted) and shots is not None
    qubits = wanted.qubits
    few = len(qubits) <= _FEW_QUBITS
    meter = cone_of(batch.circuit, qubits, max_bond).meter(len(batch), 1, 0 if few else shots)
    if few or not isinstance(meter, ChainMeter):
        for part in blocks(batch, 32 << len(qubits)):
            distribution, error = meter.distribution(part.values, qubits)
            yield from_outcome_probabilities(distribution, part), error
        return
    row_bytes = shots * (2 * batch.circuit.n_qubits + 16)
    require_memory(row_bytes, f"Drawing {shots:,} shots of one row", "Use fewer shots.")
    for part in blocks(batch, row_bytes):
        bits, error = meter.samples(part.values, qubits, shots, np.random.default_rng(part.seed))
        yield Result(bits) if isinstance(wanted, Samples) else from_samples(bits, wanted), error
