"""The backend ``native`` when it is given ``noise``."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.backends.noise import confusion_matrices
from qfs.backends.noisy import NoisySimulator
from qfs.backends.simulators import from_outcome_probabilities
from qfs.circuits import (
    Batch,
    Circuit,
    Measurement,
    PairBatch,
    Probabilities,
    Result,
    Tally,
    Weighted,
)
from qfs.circuits.outcomes import as_weighted
from qfs.native.density.cones import MAX_WORK, LightCones
from qfs.native.density.evolution import (
    ZERO_STATE,
    dense_fits,
    distribution_of,
    evolved,
    operator_bytes,
)
from qfs.native.density.pairs import pair_means
from qfs.native.density.program import DensityProgram, density_program, z_strings
from qfs.native.density.steps import noisy_steps
from qfs.native.sampling import drawn_around_one_outcome, pair_by_pair, picks_one_outcome
from qfs.native.tallies import from_means

_MOST_PAIR_OUTCOMES = 2**25
# Up to this width nothing beats a whole density matrix by enough to repay the search.
_ALWAYS_DENSE = 7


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
            return from_means(batch, self.run)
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
            return from_means(batch, self.run_pairs)
        measurement, rng = batch.measurement, np.random.default_rng(batch.seed)
        assert isinstance(measurement, Weighted)
        weights, outcomes = measurement.array, 2 ** len(measurement.qubits)
        if batch.shots is None:
            if _worth_a_product(batch, len(weights)):
                return Result(self._pair_means(batch, measurement))
        elif outcomes > 4 and picks_one_outcome(weights):
            terms = np.concatenate([weights, weights[1:] ** 2])
            if _worth_a_product(batch, len(terms)):
                moments = self._pair_means(batch, Weighted.of(measurement.qubits, terms))
                return drawn_around_one_outcome(moments, weights, batch.shots, rng)
        elif _worth_a_product(batch, outcomes) and (
            outcomes <= 4 or outcomes * len(batch.pairs.whole) <= _MOST_PAIR_OUTCOMES
        ):
            every = as_weighted(Probabilities(measurement.qubits))
            return from_outcome_probabilities(self._pair_means(batch, every), batch)
        return pair_by_pair(batch, self.run)

    def _pair_means(self, batch: PairBatch, measurement: Weighted) -> np.ndarray:
        qubits = list(measurement.qubits)
        confusion = confusion_matrices(self.channels(batch.second).readout[qubits])
        weights = np.ones((len(measurement.weights), batch.first.n_qubits, 2))
        weights[:, qubits] = np.einsum("qtr,kqr->kqt", confusion, measurement.array)
        forward = _program(self, batch.first, adjoint=False)
        return pair_means(batch, forward, _program(self, batch.second, adjoint=True), weights)


def _worth_a_product(batch: PairBatch, n_terms: int) -> bool:
    """Whether it evolves fewer half circuits than running each pair would."""
    pairs = batch.pairs
    return pairs.shape != "diagonal" and pairs.n_left + n_terms * pairs.n_right <= 2 * len(pairs)


@lru_cache(maxsize=128)
def _program(backend: Backend, circuit: Circuit, adjoint: bool) -> DensityProgram:
    operator_bytes(circuit.n_qubits)
    return density_program(circuit, backend.channels(circuit), adjoint)


@lru_cache(maxsize=64)
def _light_cones(
    backend: Backend, circuit: Circuit, measurement: Measurement, shots: int | None
) -> LightCones:
    channels = backend.channels(circuit)
    return LightCones(circuit, noisy_steps(circuit, channels), channels.readout, measurement, shots)
