"""Whether a number of shots can tell a kernel's entries apart, judged from a simulated sample."""

from dataclasses import dataclass, replace

import numpy as np

from qfs.circuits import AnyBatch, Batch, Expectations, PairBatch, Pairs, Probabilities
from qfs.core.errors import TooLargeError
from qfs.execution import Executor
from qfs.kernels.statevector import fidelities_from_states

_SAMPLE_ROWS, _SAMPLE_ROWS_IF_WIDE = 40, 12
_WIDE, _MOST_QUBITS_FOR_STATES = 14, 22
_LEAST_SPREAD = 1e-9


@dataclass(frozen=True)
class Resolution:
    """
    Attributes
    ----------
    spread : float
        The standard deviation of the measured probabilities across the data, without noise.
    survival : float
        The share of that signal which the device's calibrated error rates leave; 1 if unknown.
    shots : int
    shots_needed : float
        With fewer, shot noise is larger than what is left of the spread.
    """

    spread: float
    survival: float
    shots: int
    shots_needed: float

    @property
    def resolved(self) -> bool:
        return self.shots >= self.shots_needed

    def __str__(self) -> str:
        if self.spread < _LEAST_SPREAD:
            return "No number of shots can resolve this kernel: its entries are all alike."
        noise = f", and gate and readout errors leave {self.survival:.0%} of that"
        cure = " Use more shots, fewer qubits, a smaller bandwidth or the projected kernel."
        return (
            f"{self.shots:,} shots {'can' if self.resolved else 'cannot'} resolve this kernel. "
            f"Its measured values spread by {self.spread:.2g}{noise if self.survival < 1 else ''}; "
            f"shot noise is as large at about {self.shots_needed:,.0f} shots."
            f"{'' if self.resolved else cure}"
        )


def resolution(batch: AnyBatch, shots: int, survival: float) -> Resolution | None:
    """For the batch that measures a kernel's training rows. None if it cannot be simulated."""
    try:
        sample = _chances(batch)
    except TooLargeError:
        return None
    if sample is None:
        return None
    chances, floor = sample
    variance = float(chances.var(axis=0).mean())
    noisy = survival * chances + (1 - survival) * floor
    spread, signal, needed = variance**0.5, survival**2 * variance, np.inf
    if spread >= _LEAST_SPREAD and signal > 1e-300:
        needed = float(np.ceil((noisy * (1 - noisy)).mean() / signal))
    return Resolution(spread, survival, shots, needed)


def _chances(batch: AnyBatch) -> tuple[np.ndarray, float] | None:
    """The exact chance of each outcome for some rows, and its chance under pure noise."""
    exact, n = Executor(), batch.circuit.n_qubits
    table = batch.values if isinstance(batch, Batch) else batch.left
    count = min(len(table), _SAMPLE_ROWS if n <= _WIDE else _SAMPLE_ROWS_IF_WIDE)
    by_states = exact.prefers_states(batch.circuit, count)
    if count < 3 or (by_states and n > _MOST_QUBITS_FOR_STATES):
        return None
    rows = table[np.random.default_rng(0).choice(len(table), count, replace=False)]
    if isinstance(batch, Batch):
        if not isinstance(batch.measurement, Expectations):
            return None
        return (1 + exact.run([replace(batch, values=rows, shots=None)])[0].values) / 2, 0.5
    if not isinstance(batch.measurement, Probabilities):
        return None
    pairs = Pairs("triangle", count, count)
    if by_states and batch.second == batch.first.inverse():
        matrix = exact.perform(fidelities_from_states(batch.first, rows, None)).values
        chances = matrix[pairs.indices()][:, None]
    else:
        sample = PairBatch(batch.first, batch.second, rows, rows, pairs, batch.measurement)
        chances = exact.run([sample])[0].values
    return chances, 0.5 ** len(batch.measurement.qubits)
