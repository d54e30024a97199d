"""The backend ``native`` when it is given ``noise``."""

from collections import Counter
from dataclasses import replace
from functools import cached_property, lru_cache
from math import inf

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.backends.noisy import NoisySimulator
from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Expectations,
    Measurement,
    PairBatch,
    Pairs,
    Result,
    States,
    Tally,
)
from qfs.circuits.paulis import letters_of
from qfs.core.errors import TooLargeError
from qfs.native.density.cones import MAX_WORK, LightCones
from qfs.native.density.evolution import (
    ZERO_STATE,
    dense_fits,
    distribution_of,
    evolved,
    operator_bytes,
)
from qfs.native.density.methods import PairMethods, channels_on, program_of, steps_of
from qfs.native.density.program import z_strings
from qfs.native.density.sweeps import MAX_OPEN_QUBITS, step_work
from qfs.native.tallies import from_means

# Up to this width nothing beats a whole density matrix by enough to repay the search.
_ALWAYS_DENSE = 7
_MOST_PARTNERS = 2 * MAX_OPEN_QUBITS
_MOST_PARTNERS_IN_A_PAIR = 96  # below that, small angles may let truncated tensors through
_WORK_IN_A_SECOND = 1e10
_WORK_TO_PREPARE_A_GATE = 3e5


class NoisyNativeBackend(NoisySimulator):
    """Density matrices, light cones or tensor networks, whichever is cheapest.

    Each result states a bound on its error in ``info["truncation_error"]``.
    """

    cacheable = True

    @cached_property
    def capabilities(self) -> Capabilities:
        shared = super().capabilities
        exact, sampled = shared.exact | {"tally"}, shared.sampled | {"tally"}
        own = replace(shared, exact=exact, sampled=sampled, pairs=True, max_rows=None)
        return replace(own, twirling=not self.may_be_coherent)

    @property
    def may_be_coherent(self) -> bool:
        """Then twirled copies scatter around their mean, and a rehearsal must show that."""
        return False

    def row_bytes(self, n_qubits: int) -> int:
        operator_bytes(n_qubits)
        return 32 * 2**n_qubits  # only the distribution is kept

    def check_size(self, batch: AnyBatch) -> None:
        """Where every qubit meets many others, no order of the gates keeps few of them open."""
        if isinstance(batch, PairBatch):
            half, most = batch.first, _MOST_PARTNERS_IN_A_PAIR
        else:
            half, most = batch.circuit, _MOST_PARTNERS
        if half.n_qubits <= most or _n_measured(batch.measurement) < half.n_qubits:
            return
        pairs = {frozenset(op.qubits) for op in half.ops if len(op.qubits) == 2}
        partners = Counter(q for pair in pairs for q in pair)
        if (fewest := min(partners[q] for q in range(half.n_qubits))) >= most:
            raise TooLargeError(
                f"The noise of this circuit on {half.n_qubits} qubits cannot be simulated. Each "
                f"qubit has gates with {fewest} or more others. Use linear entanglement or about "
                f"{MAX_OPEN_QUBITS} qubits at most, or leave out the noise."
            )

    def run(self, batch: Batch) -> Result:
        if not isinstance(batch.measurement, Tally):
            cones = self._cones(batch)
            return _bounded(cones.run(batch) if cones else super().run(batch))
        if batch.circuit.n_qubits <= _ALWAYS_DENSE:
            return _bounded(from_means(batch, self.run))
        return self.run_pairs(_as_pairs(batch))

    def run_pairs(self, batch: PairBatch) -> Result:
        return _bounded(self._methods(batch).run())

    def effort(self, batch: AnyBatch) -> float:
        """Roughly the seconds that a compiled batch takes on one core."""
        if isinstance(batch, Batch) and isinstance(batch.measurement, Tally):
            batch = _as_pairs(batch)
        work, circuit = inf, batch.circuit
        if isinstance(batch, PairBatch):
            work = self._methods(batch).work
        if work == inf and (cones := self._cones(batch)):
            work = len(batch) * cones.work
        elif work == inf:
            steps = steps_of(self, circuit, False)
            work = len(batch) * sum(step_work(step, circuit.n_qubits) for step in steps)
        return (work + len(circuit.ops) * _WORK_TO_PREPARE_A_GATE) / _WORK_IN_A_SECOND

    def _methods(self, batch: PairBatch) -> PairMethods:
        return PairMethods(self, batch, wide=batch.first.n_qubits > _ALWAYS_DENSE)

    def _cones(self, batch: AnyBatch) -> LightCones | None:
        """None where the whole density matrix is cheaper. Refuses if neither fits."""
        if (n := batch.circuit.n_qubits) <= _ALWAYS_DENSE:
            return None
        cones = _light_cones(self, batch.circuit, batch.measurement, batch.shots)
        if cones.work <= min(cones.dense_work, MAX_WORK):
            return cones
        if not dense_fits(n):
            raise cones.refusal()
        return None

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        n = batch.circuit.n_qubits
        program = program_of(self, batch.circuit, False)
        strings = z_strings(4 ** (n - 1 - np.array(qubits)))
        return distribution_of(evolved(program, batch.values, np.tile(ZERO_STATE, (n, 1)), strings))


def _n_measured(measurement: Measurement) -> int:
    if isinstance(measurement, Expectations):
        return len({q for pauli in measurement.paulis for q in letters_of(pauli)})
    return 0 if isinstance(measurement, States) else len(measurement.qubits)


def _bounded(result: Result) -> Result:
    return replace(result, info={"truncation_error": 0.0} | result.info)


def _as_pairs(batch: Batch) -> PairBatch:
    """Each row's circuit, followed by one without gates."""
    nothing = Circuit(batch.circuit.n_qubits, [], layout=batch.circuit.layout)
    tables, pairs = (batch.values, np.empty((1, 0))), Pairs("rectangle", len(batch), 1)
    return PairBatch(
        batch.circuit, nothing, *tables, pairs, batch.measurement, batch.shots, batch.seed
    )


@lru_cache(maxsize=64)
def _light_cones(
    backend: Backend, circuit: Circuit, measurement: Measurement, shots: int | None
) -> LightCones:
    channels = channels_on(backend, circuit)
    return LightCones(
        circuit, steps_of(backend, circuit, False), channels.readout, measurement, shots
    )
