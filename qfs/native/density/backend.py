"""The backend ``native`` when it is given ``noise``."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from math import inf

import numpy as np

from qfs.backends import Backend, Capabilities, Channels
from qfs.backends.noise import confusion_matrices
from qfs.backends.noisy import NoisySimulator
from qfs.backends.simulators import from_outcome_probabilities
from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Measurement,
    PairBatch,
    Pairs,
    Probabilities,
    Result,
    Tally,
    Weighted,
)
from qfs.circuits.bounds import with_bound
from qfs.circuits.outcomes import as_weighted
from qfs.core.errors import TooLargeError
from qfs.native.density.cones import MAX_WORK, LightCones
from qfs.native.density.evolution import (
    ZERO_STATE,
    dense_fits,
    distribution_of,
    evolved,
    operator_bytes,
)
from qfs.native.density.pairs import pair_means
from qfs.native.density.program import DensityProgram, tabulated, z_strings
from qfs.native.density.steps import NoisyStep, noisy_steps
from qfs.native.density.sweeps import step_work
from qfs.native.density.tensor_pairs import TensorPairs
from qfs.native.sampling import drawn_around_one_outcome, pair_by_pair, picks_one_outcome
from qfs.native.tallies import from_means, tallied

_MOST_PAIR_OUTCOMES = 2**25
# Up to this width nothing beats a whole density matrix by enough to repay the search.
_ALWAYS_DENSE = 7
_WORK_IN_A_SECOND = 1e10
_WORTH_AN_ERROR = 2e9
_WORK_TO_PREPARE_A_GATE = 3e5
_TRUNCATING = "Truncating the tensors of the noisy simulation"


class NoisyNativeBackend(NoisySimulator):
    """Density matrices under the channels of a noise mapping."""

    cacheable = True

    @cached_property
    def capabilities(self) -> Capabilities:
        shared = super().capabilities
        exact, sampled = shared.exact | {"tally"}, shared.sampled | {"tally"}
        return replace(shared, exact=exact, sampled=sampled, pairs=True, max_rows=None)

    def row_bytes(self, n_qubits: int) -> int:
        operator_bytes(n_qubits)
        return 32 * 2**n_qubits  # only the distribution is kept

    def run(self, batch: Batch) -> Result:
        if isinstance(batch.measurement, Tally):
            return self._tallied(_as_pairs(batch), partial(from_means, batch, self.run))
        n = batch.circuit.n_qubits
        if n > _ALWAYS_DENSE:
            cones = _light_cones(self, batch.circuit, batch.measurement, batch.shots)
            if cones.work <= min(cones.dense_work, MAX_WORK):
                return cones.run(batch)
            if not dense_fits(n):
                raise cones.refusal()
        return super().run(batch)

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        n = batch.circuit.n_qubits
        program = _program(self, batch.circuit, adjoint=False)
        strings = z_strings(4 ** (n - 1 - np.array(qubits)))
        return distribution_of(evolved(program, batch.values, np.tile(ZERO_STATE, (n, 1)), strings))

    def run_pairs(self, batch: PairBatch) -> Result:
        if isinstance(batch.measurement, Tally):
            return self._tallied(batch, partial(from_means, batch, self._exact_pairs))
        if (work := self._tensor_work(batch)) < inf and work < self._dense_work(batch):
            try:
                return self._truncated_pairs(batch)
            except TooLargeError:  # only the first rows show how far their bonds can be cut
                if not dense_fits(batch.first.n_qubits):
                    raise
        return self._exact_pairs(batch)

    def effort(self, batch: AnyBatch) -> float:
        """Roughly the seconds that a compiled batch takes on one core."""
        is_tally = isinstance(batch.measurement, Tally)
        pairs = batch if isinstance(batch, PairBatch) else _as_pairs(batch)
        work = self._dense_work(pairs)
        if pairs is batch or is_tally:
            work = min(work, self._tensor_work(pairs))
        if work == inf and is_tally:
            raise _tensors(self, pairs.first, pairs.second).counting_refusal()
        if not is_tally and (work == inf or pairs is not batch):
            cones = _light_cones(self, batch.circuit, batch.measurement, batch.shots)
            if cones.work > MAX_WORK and work == inf:
                raise cones.refusal()
            work = min(work, len(batch) * cones.work)
        n_gates = len(pairs.first.ops) + len(pairs.second.ops)
        return (work + n_gates * _WORK_TO_PREPARE_A_GATE) / _WORK_IN_A_SECOND

    def _dense_work(self, batch: PairBatch) -> float:
        n, pairs = batch.first.n_qubits, batch.pairs
        if n > _ALWAYS_DENSE and not dense_fits(n):
            return inf
        n_terms = len(batch.measurement.weights) if hasattr(batch.measurement, "weights") else 1
        n_terms *= n + 1 if isinstance(batch.measurement, Tally) else 1
        rows = pairs.n_left + n_terms * pairs.n_right
        half = sum(step_work(step, n) for step in _steps(self, batch.first, False))
        if not _worth_a_product(batch, n_terms):
            return 2 * len(pairs) * half
        return rows * half + n_terms * len(pairs) * 4**n

    def _tensor_work(self, batch: PairBatch) -> float:
        """Infinite where tensors cannot serve. They must save time to be worth their error."""
        measurement = batch.measurement
        assert isinstance(measurement, Weighted | Tally)
        if batch.first.n_qubits <= _ALWAYS_DENSE or not len(batch):
            return inf
        tensors = _tensors(self, batch.first, batch.second)
        if isinstance(measurement, Tally):
            n_terms, most = len(measurement.weights), max(measurement.limits)
            return tensors.histograms_work(batch.pairs, n_terms, most)
        if batch.shots is not None and not picks_one_outcome(measurement.array):
            return inf
        weights = self._true_weights(batch, measurement.array)
        return _WORTH_AN_ERROR + tensors.means_work(batch.pairs, weights)

    def _truncated_pairs(self, batch: PairBatch) -> Result:
        assert isinstance(batch.measurement, Weighted)
        terms = weights = batch.measurement.array
        if batch.shots is not None:
            terms = np.concatenate([weights, weights[1:] ** 2])
        tensors = _tensors(self, batch.first, batch.second)
        means, errors = tensors.means(batch, self._true_weights(batch, terms))
        result = Result(means)
        if batch.shots is not None:
            rng = np.random.default_rng(batch.seed)
            result = drawn_around_one_outcome(means, weights, batch.shots, rng)
        return with_bound(result, errors[: len(weights)].max(), _TRUNCATING)

    def _tallied(self, batch: PairBatch, densely: Callable[[], Result]) -> Result:
        by_tensors, dense = self._tensor_work(batch), self._dense_work(batch)
        if dense < by_tensors or not len(batch):
            return densely()
        tensors, errors = _tensors(self, batch.first, batch.second), []
        if by_tensors == inf:
            raise tensors.counting_refusal()

        def histograms(weights: np.ndarray, most: int) -> np.ndarray:
            found, bounds = tensors.histograms(batch, self._true_weights(batch, weights), most)
            errors.append(bounds.max())
            return found

        result = tallied(batch, histograms)
        return with_bound(result, max(errors), "Leaving out the least likely numbers of ones")

    def _exact_pairs(self, batch: PairBatch) -> Result:
        measurement, rng = batch.measurement, np.random.default_rng(batch.seed)
        assert isinstance(measurement, Weighted)
        weights, outcomes = measurement.array, 2 ** len(measurement.qubits)
        if batch.first.n_qubits > _ALWAYS_DENSE and not dense_fits(batch.first.n_qubits):
            return pair_by_pair(batch, self.run)
        if batch.shots is None:
            if _worth_a_product(batch, len(weights)):
                return Result(self._pair_means(batch, weights))
        elif outcomes > 4 and picks_one_outcome(weights):
            terms = np.concatenate([weights, weights[1:] ** 2])
            if _worth_a_product(batch, len(terms)):
                moments = self._pair_means(batch, terms)
                return drawn_around_one_outcome(moments, weights, batch.shots, rng)
        elif _worth_a_product(batch, outcomes) and (
            outcomes <= 4 or outcomes * len(batch.pairs.whole) <= _MOST_PAIR_OUTCOMES
        ):
            every = as_weighted(Probabilities(measurement.qubits)).array
            return from_outcome_probabilities(self._pair_means(batch, every), batch)
        return pair_by_pair(batch, self.run)

    def _pair_means(self, batch: PairBatch, weights: np.ndarray) -> np.ndarray:
        programs = _program(self, batch.first, False), _program(self, batch.second, True)
        return pair_means(batch, *programs, self._true_weights(batch, weights))

    def _true_weights(self, batch: PairBatch, as_read: np.ndarray) -> np.ndarray:
        """From the weights of the measured bits as they are read, to those of all true bits."""
        assert isinstance(batch.measurement, Weighted | Tally)
        qubits = list(batch.measurement.qubits)
        confusion = confusion_matrices(_channels(self, batch.second).readout[qubits])
        weights = np.ones((len(as_read), batch.first.n_qubits, 2))
        weights[:, qubits] = np.einsum("qtr,kqr->kqt", confusion, as_read)
        return weights


def _worth_a_product(batch: PairBatch, n_terms: int) -> bool:
    """Whether it evolves fewer half circuits than running each pair would."""
    pairs = batch.pairs
    return pairs.shape != "diagonal" and pairs.n_left + n_terms * pairs.n_right <= 2 * len(pairs)


def _as_pairs(batch: Batch) -> PairBatch:
    """Each row's circuit, followed by one without gates."""
    nothing = Circuit(batch.circuit.n_qubits, [], layout=batch.circuit.layout)
    tables, pairs = (batch.values, np.empty((1, 0))), Pairs("rectangle", len(batch), 1)
    return PairBatch(
        batch.circuit, nothing, *tables, pairs, batch.measurement, batch.shots, batch.seed
    )


@lru_cache(maxsize=16)
def _channels(backend: Backend, circuit: Circuit) -> Channels:
    return backend.channels(circuit)


@lru_cache(maxsize=16)
def _steps(backend: Backend, circuit: Circuit, adjoint: bool) -> list[NoisyStep]:
    return noisy_steps(circuit, _channels(backend, circuit), adjoint)


@lru_cache(maxsize=16)
def _tensors(backend: Backend, first: Circuit, second: Circuit) -> TensorPairs:
    return TensorPairs(first, _steps(backend, first, False), second, _steps(backend, second, True))


@lru_cache(maxsize=128)
def _program(backend: Backend, circuit: Circuit, adjoint: bool) -> DensityProgram:
    operator_bytes(circuit.n_qubits)
    return tabulated(circuit, _steps(backend, circuit, adjoint), range(circuit.n_qubits))


@lru_cache(maxsize=64)
def _light_cones(
    backend: Backend, circuit: Circuit, measurement: Measurement, shots: int | None
) -> LightCones:
    channels = backend.channels(circuit)
    return LightCones(circuit, noisy_steps(circuit, channels), channels.readout, measurement, shots)
