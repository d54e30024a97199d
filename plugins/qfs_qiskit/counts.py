"""Reads Aer's counts, which it returns far faster than single shots."""

from collections.abc import Mapping, Sequence

import numpy as np

from qfs.circuits import Batch, Result, Samples, Weighted
from qfs.circuits.outcomes import from_moments


def from_aer_counts(rows: Sequence[Mapping[str, int]], batch: Batch) -> Result:
    """The batch's result. The keys are hexadecimal, the first measured qubit their highest bit."""
    measurement, shots = batch.measurement, batch.shots
    assert isinstance(measurement, Samples | Weighted) and shots is not None
    n_bits = len(measurement.qubits)
    distinct: dict[str, int] = {}
    seen = np.array([distinct.setdefault(key, len(distinct)) for row in rows for key in row])
    counts = np.array([count for row in rows for count in row.values()])
    text = "".join(f"{int(key, 16):0{n_bits}b}" for key in distinct)
    bits = (np.frombuffer(text.encode(), dtype=np.uint8) - ord("0")).reshape(-1, n_bits)
    if isinstance(measurement, Samples):
        # Counts have lost the order of the shots. Any part of a row must be a fair sample too.
        ordered = np.repeat(seen, counts).reshape(len(rows), shots)
        return Result(bits[np.random.default_rng(batch.seed).permuted(ordered, axis=1)])
    starts = np.cumsum([0, *map(len, rows[:-1])])
    means, squares = np.empty((2, len(rows), len(measurement.weights)))
    for k, term in enumerate(measurement.array):
        products = term[np.arange(n_bits), bits].prod(axis=1)[seen]
        means[:, k] = np.add.reduceat(counts * products, starts) / shots
        squares[:, k] = np.add.reduceat(counts * products**2, starts) / shots
    return from_moments(means, squares, shots)
