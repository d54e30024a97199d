"""Chooses how noisy pair circuits are simulated: by density matrices, tensors, or one at a time."""

from functools import cached_property, lru_cache
from math import inf

import numpy as np

from qfs.backends import Backend, Channels
from qfs.backends.noise import confusion_matrices
from qfs.backends.simulators import from_outcome_probabilities
from qfs.circuits import Circuit, PairBatch, Probabilities, Result, Tally, Weighted
from qfs.circuits.bounds import with_bound
from qfs.circuits.outcomes import as_weighted
from qfs.core.errors import TooLargeError
from qfs.native.density.evolution import dense_fits, operator_bytes
from qfs.native.density.pairs import pair_means
from qfs.native.density.program import DensityProgram, tabulated
from qfs.native.density.steps import NoisyStep, noisy_steps
from qfs.native.density.sweeps import step_work
from qfs.native.density.tensor_pairs import TensorPairs
from qfs.native.density.twirling import mean_channels
from qfs.native.sampling import drawn_around_one_outcome, pair_by_pair, picks_one_outcome
from qfs.native.tallies import from_means, tallied

_MOST_PAIR_OUTCOMES = 2**25
# Exact density matrices are preferred unless truncated tensors save this much work.
_LEAST_SAVING = 2e9


class PairMethods:
    """The methods for one batch. Work is in multiplications, and infinite if one cannot run it.

    A batch that is not ``wide`` takes density matrices without a search.
    """

    def __init__(self, backend: Backend, batch: PairBatch, wide: bool) -> None:
        assert isinstance(batch.measurement, Weighted | Tally)
        self._backend, self._batch, self._wide = backend, batch, wide
        self._wanted, self._n = batch.measurement, batch.first.n_qubits
        self._weights, self._fits = batch.measurement.array, not wide or dense_fits(self._n)

    @cached_property
    def work(self) -> float:
        """Of the cheaper of density matrices and tensors. Without either, pairs go one by one."""
        work = min(self._dense_work, self._tensor_work)
        if work == inf and isinstance(self._wanted, Tally):
            raise self._tensors.counting_refusal()
        return work

    def run(self) -> Result:
        by_tensors = self._wide and self.work < self._dense_work
        if isinstance(self._wanted, Tally):
            return self._counted() if by_tensors else from_means(self._batch, self._exactly)
        if by_tensors:
            try:
                return self._truncated()
            except TooLargeError:  # only the rows themselves show how far their bonds can be cut
                if not self._fits:
                    raise
        return self._exact()

    @cached_property
    def _dense_work(self) -> float:
        if not self._fits:
            return inf
        n, pairs, n_terms = self._n, self._batch.pairs, len(self._weights)
        n_terms *= n + 1 if isinstance(self._wanted, Tally) else 1
        half = sum(step_work(step, n) for step in steps_of(self._backend, self._batch.first, False))
        if not self._takes_a_product(n_terms):
            return 2 * len(pairs) * half
        return (pairs.n_left + n_terms * pairs.n_right) * half + n_terms * len(pairs) * 4**n

    @cached_property
    def _tensor_work(self) -> float:
        pairs, weights = self._batch.pairs, self._weights
        if not self._wide or not len(pairs):
            return inf
        if isinstance(self._wanted, Tally):
            return self._tensors.histograms_work(pairs, len(weights), max(self._wanted.limits))
        if self._batch.shots is not None and not picks_one_outcome(weights):
            return inf
        return _LEAST_SAVING * self._fits + self._tensors.means_work(pairs, self._true(weights))

    @property
    def _tensors(self) -> TensorPairs:
        return _tensor_pairs(self._backend, self._batch.first, self._batch.second)

    def _truncated(self) -> Result:
        means, errors = self._tensors.means(self._batch, self._true(self._moments))
        error = errors[: len(self._weights)].max()
        return with_bound(self._from_moments(means), error)

    def _counted(self) -> Result:
        errors = []

        def histograms(weights: np.ndarray, most: int) -> np.ndarray:
            found, bounds = self._tensors.histograms(self._batch, self._true(weights), most)
            errors.append(bounds.max())
            return found

        result = tallied(self._batch, histograms)
        return with_bound(result, max(errors))

    def _exactly(self, batch: PairBatch) -> Result:
        """Histograms from means magnify their errors, so those must not be truncated."""
        return PairMethods(self._backend, batch, wide=False)._exact()

    def _exact(self) -> Result:
        batch, outcomes = self._batch, 2 ** len(self._wanted.qubits)
        if batch.shots is None or (outcomes > 4 and picks_one_outcome(self._weights)):
            if self._takes_a_product(len(self._moments)):
                return self._from_moments(self._dense_means(self._moments))
        elif self._takes_a_product(outcomes) and (
            outcomes <= 4 or outcomes * len(batch.pairs.whole) <= _MOST_PAIR_OUTCOMES
        ):
            every = as_weighted(Probabilities(self._wanted.qubits)).array
            return from_outcome_probabilities(self._dense_means(every), batch)
        return pair_by_pair(batch, self._backend.run)

    def _takes_a_product(self, n_terms: int) -> bool:
        """Whether it evolves fewer half circuits than running each pair would."""
        pairs = self._batch.pairs
        is_fewer = pairs.n_left + n_terms * pairs.n_right <= 2 * len(pairs)
        return self._fits and pairs.shape != "diagonal" and is_fewer

    def _dense_means(self, weights: np.ndarray) -> np.ndarray:
        forward = program_of(self._backend, self._batch.first, False)
        backward = program_of(self._backend, self._batch.second, True)
        return pair_means(self._batch, forward, backward, self._true(weights))

    @property
    def _moments(self) -> np.ndarray:
        """The terms whose means give the result. Drawing shots takes a mean square too."""
        weights = self._weights
        return weights if self._batch.shots is None else np.concatenate([weights, weights[1:] ** 2])

    def _from_moments(self, means: np.ndarray) -> Result:
        if (shots := self._batch.shots) is None:
            return Result(means)
        rng = np.random.default_rng(self._batch.seed)
        return drawn_around_one_outcome(means, self._weights, shots, rng)

    def _true(self, as_read: np.ndarray) -> np.ndarray:
        """From the weights of the measured bits as they are read, to those of all true bits."""
        qubits = list(self._wanted.qubits)
        errors = channels_on(self._backend, self._batch.second).readout[qubits]
        weights = np.ones((len(as_read), self._n, 2))
        weights[:, qubits] = np.einsum("qtr,kqr->kqt", confusion_matrices(errors), as_read)
        return weights


@lru_cache(maxsize=16)
def channels_on(backend: Backend, circuit: Circuit) -> Channels:
    return mean_channels(backend, circuit) if circuit.twirls > 1 else backend.channels(circuit)


@lru_cache(maxsize=16)
def steps_of(backend: Backend, circuit: Circuit, adjoint: bool) -> list[NoisyStep]:
    return noisy_steps(circuit, channels_on(backend, circuit), adjoint)


@lru_cache(maxsize=128)
def program_of(backend: Backend, circuit: Circuit, adjoint: bool) -> DensityProgram:
    operator_bytes(circuit.n_qubits)
    return tabulated(circuit, steps_of(backend, circuit, adjoint), range(circuit.n_qubits))


@lru_cache(maxsize=16)
def _tensor_pairs(backend: Backend, first: Circuit, second: Circuit) -> TensorPairs:
    forward, backward = steps_of(backend, first, False), steps_of(backend, second, True)
    return TensorPairs(first, forward, second, backward)
