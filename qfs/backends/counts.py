"""From a vendor's counts of outcomes to a batch's result."""

from collections.abc import Mapping, Sequence

import numpy as np

from qfs.circuits import Result, Samples, Weighted
from qfs.circuits.outcomes import from_moments
from qfs.core.errors import BackendError


def is_usable(shots: int, asked: int) -> bool:
    """With under half of its shots, a row is far from the resolution that was planned."""
    return 2 * shots >= asked


def from_counted(
    rows: Sequence[Mapping[str, int]],
    measurement: Samples | Weighted,
    shots: int,
    seed: int | None,
    base: int = 2,
) -> Result:
    """Each key is a number in ``base``, whose highest bit is the first measured qubit.

    A row with other than ``shots`` shots is cut short, or filled up with its own.
    """
    totals = np.array([sum(row.values()) for row in rows], dtype=int)
    if not is_usable(totals.min(), shots):
        raise BackendError(
            f"The device gave {totals.min():,} shots for a circuit, where {shots:,} were asked "
            "for. Check its options."
        )
    n_bits = len(measurement.qubits)
    distinct: dict[str, int] = {}
    seen = np.array([distinct.setdefault(key, len(distinct)) for row in rows for key in row])
    counts = np.array([count for row in rows for count in row.values()], dtype=int)
    text = "".join(f"{int(key, base):0{n_bits}b}" for key in distinct)
    if len(text) != n_bits * len(distinct):
        raise BackendError(f"The device's outcomes have more than the {n_bits} bits measured.")
    bits = (np.frombuffer(text.encode(), dtype=np.uint8) - ord("0")).reshape(-1, n_bits)
    if isinstance(measurement, Samples):
        # Counts have lost the order of the shots. Any part of a row must be a fair sample too.
        rng, ordered = np.random.default_rng(seed), np.repeat(seen, counts)
        if (totals == shots).all():
            return Result(bits[rng.permuted(ordered.reshape(len(rows), shots), axis=1)])
        parts = np.split(ordered, np.cumsum(totals)[:-1])
        return Result(bits[np.array([np.resize(rng.permutation(row), shots) for row in parts])])
    starts = np.cumsum([0, *map(len, rows[:-1])])
    means, squares = np.empty((2, len(rows), len(measurement.weights)))
    for k, term in enumerate(measurement.array):
        products = term[np.arange(n_bits), bits].prod(axis=1)[seen]
        means[:, k] = np.add.reduceat(counts * products, starts) / totals
        squares[:, k] = np.add.reduceat(counts * products**2, starts) / totals
    return from_moments(means, squares, shots)
