"""The backend ``native``."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.spatial.distance import squareform

from qfs.backends import Backend, Capabilities, NoiseModel
from qfs.backends.base import Options
from qfs.circuits import (
    Batch,
    Circuit,
    Measurement,
    PairBatch,
    Probabilities,
    Result,
    Samples,
    States,
    Weighted,
)
from qfs.circuits.gradients import Differentiable
from qfs.core.digest import derive_seed
from qfs.core.errors import UnsupportedError
from qfs.native.chain_overlaps import chain_overlaps
from qfs.native.methods import cone_of, means_plan, overlap_plan
from qfs.native.observables import terms_of
from qfs.native.overlaps import squared_overlaps
from qfs.native.sampling import frequencies, is_one_event, sampled
from qfs.native.vectors import state_vectors

_ANGLES_AT_A_TIME = 2**22

_inverse = lru_cache(maxsize=32)(Circuit.inverse)


class NativeOptions(Options):
    """``max_bond`` simulates with matrix product states, truncated to that bond dimension."""

    max_bond: Annotated[int, Field(ge=1, le=128, strict=True)] | None = None


class NativeBackend(Backend):
    """The built-in simulator: state vectors, matrix product states or light cones.

    It takes the cheapest method for a circuit's structure. All are exact unless ``max_bond`` is
    given, and then each result states a bound on its error in ``info["truncation_error"]``.
    """

    Options = NativeOptions
    cacheable = True
    capabilities = Capabilities(
        exact=frozenset({"states", "probabilities", "expectations", "weighted"}),
        sampled=frozenset({"samples", "weighted"}),
        max_rows=None,
        pairs=True,
        gradients=True,
        closed_forms=True,
    )

    def __init__(
        self,
        device: str = "",
        noise: NoiseModel | str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(device, noise, options)
        self._max_bond: int | None = self.options.max_bond
        if self._max_bond is not None:
            self.capabilities = replace(self.capabilities, gradients=False)

    @classmethod
    def create(
        cls, device: str, noise: NoiseModel | str | None, options: Mapping[str, Any]
    ) -> Backend:
        if noise is None:
            return super().create(device, noise, options)
        from qfs.native.noisy import NoisyNativeBackend

        return NoisyNativeBackend.create(device, noise, options)

    def exact_stand_in(self) -> Mapping[str, Any]:
        return {"options": self.options.to_config()}  # any truncation that was asked for stays

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        circuit = circuit.lowered(np.empty((0, circuit.n_columns)))[0]
        plan = overlap_plan(circuit, circuit, self._max_bond)
        return plan.chains(n_rows, n_rows * n_rows // 2) is None

    def differentiable(
        self, circuit: Circuit, features: np.ndarray, measurement: Measurement
    ) -> Differentiable:
        from qfs.native.adjoint import Adjoint

        return Adjoint(circuit, features, measurement)

    def run(self, batch: Batch) -> Result:
        return self._reported(*self._measured(batch))

    def run_pairs(self, batch: PairBatch) -> Result:
        wanted = batch.measurement
        assert isinstance(wanted, Weighted)
        all_zeros = wanted.weights == (((1.0, 0.0),) * batch.first.n_qubits,)
        if not all_zeros or batch.pairs.shape == "diagonal":
            return self._reported(*self._pair_by_pair(batch))
        matrix, error = self._overlaps(batch)
        flat = squareform(matrix, checks=False) if batch.pairs.shape == "triangle" else matrix
        chances = flat.reshape(-1, 1)
        if batch.shots is None:
            return self._reported(Result(chances), error)
        return self._reported(frequencies(chances, batch.shots, batch.seed), error)

    def _measured(self, batch: Batch) -> tuple[Result, float]:
        """The result, and a bound on how far truncation moved any of its values."""
        wanted = batch.measurement
        if isinstance(wanted, States):
            if self._max_bond is not None:
                raise UnsupportedError("State vectors are never truncated. Leave out `max_bond`.")
            return Result(state_vectors(batch.circuit, batch.values)), 0.0
        if batch.shots is None:
            values, error = self._exact(batch)
            return Result(values), error
        if is_one_event(wanted):
            chances, error = self._exact(batch)
            return frequencies(chances, batch.shots, batch.seed), error
        result, error = sampled(batch, self._max_bond)
        if error and isinstance(wanted, Weighted):
            error *= 2 * max(term.norm for term in terms_of(wanted))
        return result, error

    def _exact(self, batch: Batch) -> tuple[np.ndarray, float]:
        wanted, values = batch.measurement, np.ascontiguousarray(batch.values)
        assert not isinstance(wanted, States | Samples)
        if isinstance(wanted, Probabilities) and wanted.outcomes is None:
            cone = cone_of(batch.circuit, wanted.qubits, self._max_bond)
            return cone.distribution(values, wanted.qubits)
        plan = means_plan(batch.circuit, wanted, self._max_bond)
        means, worst = np.tile([term.scale.real for term in plan.terms], (len(values), 1)), 0.0
        for meter, group in plan.parts(len(values)):
            means[:, group], error = meter.means(values, [plan.terms[k] for k in group])
            worst = max(worst, error)
        return np.clip(means, 0, 1) if isinstance(wanted, Probabilities) else means, worst

    def _overlaps(self, batch: PairBatch) -> tuple[np.ndarray, float]:
        """All zeros after both halves is the overlap of the first with the second's inverse."""
        first, left = batch.first, batch.left
        second, right = _inverse(batch.second).lowered(batch.right)
        same = batch.pairs.shape == "triangle" and first == second and np.array_equal(left, right)
        plan = overlap_plan(first, second, self._max_bond)
        if found := plan.chains(len(left) + (0 if same else len(right)), len(batch)):
            steps, bras, kets = found
            return chain_overlaps(steps, (bras, left), None if same else (kets, right))
        others = None if same else (lambda rows: state_vectors(second, rows), right)
        own = (lambda rows: state_vectors(first, rows), left)
        return squared_overlaps(first.n_qubits, own, others), 0.0

    def _pair_by_pair(self, batch: PairBatch) -> tuple[Result, float]:
        step = max(1, _ANGLES_AT_A_TIME // max(1, batch.circuit.n_columns))
        parts = []
        for start in range(0, len(batch), step):
            seed = None if batch.seed is None else derive_seed(batch.seed, start)
            parts.append(self._measured(replace(batch.rows(start, start + step), seed=seed)))
        results, errors = zip(*parts, strict=True)
        return Result.merged(results, np.concatenate), max(errors)

    def _reported(self, result: Result, error: float) -> Result:
        if self._max_bond is None:
            return result
        info: dict[str, Any] = {"truncation_error": error}
        if error <= 1e-12:
            return replace(result, notes=(), info=info)
        unit = 10.0 ** math.floor(math.log10(error))
        info["truncation_note"] = note = (
            f"Truncating to max_bond={self._max_bond} may have moved measured values by up to "
            f"{math.ceil(error / unit) * unit:.1g}. A higher max_bond lowers that."
        )
        return replace(result, notes=(note,), info=info)
