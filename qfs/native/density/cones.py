"""Noisy measurements of wide circuits, exactly, from sweeps through their light cones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import inf
from typing import TypeVar

import numpy as np

from qfs.backends.noise import confusion_matrices, misread
from qfs.backends.simulators import blocks, from_outcome_probabilities
from qfs.circuits import Batch, Circuit, Measurement, Probabilities, Result, Samples, Weighted
from qfs.circuits.outcomes import as_weighted, from_moments
from qfs.core.errors import TooLargeError
from qfs.native.density.evolution import TO_PROBABILITIES, distribution_of
from qfs.native.density.program import Close, Draw
from qfs.native.density.sideways import Line, TwoSweeps
from qfs.native.density.steps import NoisyStep
from qfs.native.density.sweeps import MAX_OPEN_QUBITS, Cones, Sweep, step_work
from qfs.native.sampling import (
    LOCAL_QUBITS,
    by_support,
    drawn_around_one_outcome,
    in_order,
    picks_one_outcome,
)

MAX_WORK = 2e11  # for one row: about half a minute
# Below this work, a sweep in time order is taken without trying one along the line.
_CHEAP_ENOUGH = 10**7

Sideways = TypeVar("Sideways", Sweep, TwoSweeps)


class LightCones:
    """One measurement of a noisy circuit.

    Shots of a mean come from the distribution of its own qubits. Means on different qubits are
    drawn independently, though a device takes them from the same shots. Samples are exact.
    """

    def __init__(
        self,
        circuit: Circuit,
        steps: Sequence[NoisyStep],
        readout: np.ndarray,
        measurement: Measurement,
        shots: int | None,
    ) -> None:
        assert isinstance(measurement, Samples | Probabilities | Weighted)
        self._circuit, self._readout, self._cones = circuit, readout, Cones(circuit, steps)
        self._wanted, self._shots, qubits = measurement, shots, measurement.qubits
        # Each part is a measurement of few qubits, or a product over many, and its columns.
        self._local: list[tuple[Samples | Probabilities | Weighted, Sequence[int]]] = []
        self._products: list[tuple[Weighted, Sequence[int]]] = []
        self._draws: Sweep | None = None
        self._product_sweep = cache(self._product_sweep_for)
        is_whole = isinstance(measurement, Probabilities) and measurement.outcomes is None
        if is_whole or len(qubits) <= LOCAL_QUBITS:
            self._local.append((measurement, ()))
        elif isinstance(measurement, Samples):
            self._draws = self._cones.sweep([Draw((q,)) for q in qubits])
        else:
            for part, columns in by_support(as_weighted(measurement)):
                is_local = len(part.qubits) <= LOCAL_QUBITS
                (self._local if is_local else self._products).append((part, columns))

    @cached_property
    def work(self) -> float:
        """The multiplications for one row: infinite if a cone is too wide."""
        if self._draws:
            return self._draws.work * (self._shots or 1)
        work = self._marginals.work
        for part, _ in self._products:
            if work < inf:
                n_sweeps = len(part.weights) * (1 if self._shots is None else 2)
                work += n_sweeps * self._product_sweep(part.qubits, part.weights[0]).work
        return work

    @cached_property
    def dense_work(self) -> int:
        """The same for the density matrix of all qubits."""
        return sum(step_work(step, self._circuit.n_qubits) for step in self._cones.steps)

    def refusal(self) -> TooLargeError:
        excess = (
            f"need a density matrix of more than {MAX_OPEN_QUBITS} qubits at once"
            if self.work == inf
            else f"take {self.work:.0e} multiplications for each row, past {MAX_WORK:.0e}"
        )
        return TooLargeError(
            f"The noise of this circuit on {self._circuit.n_qubits} qubits cannot be simulated. "
            f"The light cones of what is measured {excess}. Use fewer qubits, fewer repetitions "
            "or linear entanglement, or leave out the noise."
        )

    def run(self, batch: Batch) -> Result:
        n_numbers = 3 * self._circuit.n_columns + 1
        if self._draws:
            n_numbers = (n_numbers + 3 * self._draws.n_numbers) * (self._shots or 1)
        else:
            n_numbers += self._marginals.n_numbers
        return Result.merged([*map(self._run, blocks(batch, 8 * n_numbers))], np.concatenate)

    def _run(self, batch: Batch) -> Result:
        rng = np.random.default_rng(batch.seed)
        if self._draws:
            return Result(self._samples(self._draws, batch.values, rng))
        means, results = self._marginals.means(batch.values), []
        for part, _ in self._local:
            asked = replace(batch, measurement=part, seed=int(rng.integers(2**62)))
            read = misread(distribution_of(means[part.qubits]), self._readout[list(part.qubits)])
            results.append(from_outcome_probabilities(read, asked))
        results += [self._product(part, batch.values, rng) for part, _ in self._products]
        if len(results) == 1:
            return results[0]
        return in_order(results, [columns for _, columns in (*self._local, *self._products)])

    @cached_property
    def _marginals(self) -> Sweep | TwoSweeps:
        if not (supports := [part.qubits for part, _ in self._local]):
            return Sweep.of(self._circuit, ())
        return _cheaper(self._cones.marginals(supports), lambda: TwoSweeps(self._cones, supports))

    def _samples(self, draws: Sweep, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each shot is a sweep of its own."""
        qubits, shots = list(self._wanted.qubits), self._shots or 1
        drawn = draws.bits(np.repeat(values, shots, axis=0), rng)
        bits = np.hstack([drawn[q,] > 0 for q in qubits])
        bits ^= rng.random(bits.shape) < np.where(bits, *self._readout[qubits].T[::-1])
        return bits.reshape(len(values), shots, len(qubits)).astype(np.uint8)

    def _product_sweep_for(self, qubits: tuple[int, ...], term: Sequence[Sequence[float]]) -> Sweep:
        confusion = confusion_matrices(self._readout[list(qubits)])
        weights = np.einsum("qtr,qr->qt", confusion, np.array(term)) @ TO_PROBABILITIES
        ends = [Close((q,), (i, z)) for q, (i, z) in zip(qubits, weights.tolist(), strict=True)]
        return _cheaper(self._cones.product(ends), lambda: Line(self._cones, qubits).product(ends))

    def _product(self, part: Weighted, values: np.ndarray, rng: np.random.Generator) -> Result:
        def means(weights: np.ndarray) -> np.ndarray:
            terms = Weighted.of(part.qubits, weights).weights
            return np.hstack([self._product_sweep(part.qubits, t).means(values)[()] for t in terms])

        weights, shots = part.array, self._shots
        if shots is None:
            return Result(means(weights))
        if picks_one_outcome(weights):
            moments = means(np.concatenate([weights, weights[1:] ** 2]))
            return drawn_around_one_outcome(moments, weights, shots, rng)
        # A parity has two values. For other weights, two values have the right mean and variance.
        mean, size = means(weights), np.sqrt(np.maximum(means(weights**2), 1e-300))
        drawn = size * (2 * rng.binomial(shots, np.clip((1 + mean / size) / 2, 0, 1)) / shots - 1)
        return from_moments(drawn, size**2, shots)


def _cheaper(in_time: Sweep, sideways: Callable[[], Sideways]) -> Sweep | Sideways:
    if in_time.work < _CHEAP_ENOUGH:
        return in_time
    other = sideways()
    return other if other.work < in_time.work else in_time
