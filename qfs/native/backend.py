"""The backend ``native``."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qfs.backends import Backend, Capabilities, NoiseModel
from qfs.backends.simulators import blocks, from_outcome_probabilities, state_bytes
from qfs.circuits import Batch, PairBatch, Result, States, Weighted
from qfs.circuits.outcomes import from_moments, from_states, marginal
from qfs.native.overlaps import squared_overlaps
from qfs.native.program import program_of
from qfs.native.vectors import reduced_states, state_vectors


class NativeBackend(Backend):
    capabilities = Capabilities(
        exact=frozenset({"states", "expectations", "weighted"}),
        sampled=frozenset({"samples", "weighted"}),
        max_rows=None,
        pairs=True,
        closed_forms=True,
    )

    @classmethod
    def create(
        cls, device: str, noise: NoiseModel | str | None, options: Mapping[str, Any]
    ) -> Backend:
        if noise is None:
            return super().create(device, noise, options)
        from qfs.native.noisy import NoisyNativeBackend

        return NoisyNativeBackend.create(device, noise, options)

    def run(self, batch: Batch) -> Result:
        wanted: Any = batch.measurement
        size = state_bytes(batch.circuit.n_qubits)
        if isinstance(wanted, States):
            return Result(state_vectors(batch.circuit, batch.values))
        program = program_of(batch.circuit)
        if batch.shots is None:
            return Result(
                reduced_states(program, batch.values, lambda s, _: from_states(s, wanted))
            )

        def chances(states: np.ndarray, rows: slice) -> np.ndarray:
            return marginal(states.real**2 + states.imag**2, wanted.qubits)

        parts = [
            from_outcome_probabilities(reduced_states(program, part.values, chances), part)
            for part in blocks(batch, size)
        ]
        return Result.merged(parts, np.concatenate)

    def run_pairs(self, batch: PairBatch) -> Result:
        wanted, n = batch.measurement, batch.first.n_qubits
        rng = np.random.default_rng(batch.seed)
        assert isinstance(wanted, Weighted)
        if wanted.weights != (((1.0, 0.0),) * n,) or batch.pairs.shape == "diagonal":
            parts = [
                self.run(replace(batch.rows(start, start + 4096), seed=int(rng.integers(2**62))))
                for start in range(0, len(batch), 4096)
            ]
            return Result.merged(parts, np.concatenate)
        undo, right = batch.second.inverse().lowered(batch.right)
        matrix = squared_overlaps(
            n,
            (lambda rows: state_vectors(batch.first, rows), batch.left),
            (lambda rows: state_vectors(undo, rows), right),
        )
        values = np.clip(matrix[batch.pairs.indices()], 0, 1)[:, None]
        if batch.shots is None:
            return Result(values)
        means = rng.binomial(batch.shots, values) / batch.shots
        return from_moments(means, means, batch.shots)
