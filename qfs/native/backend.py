"""The backend ``native``."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.distance import squareform

from qfs.backends import Backend, Capabilities, Noise, NoiseModel
from qfs.backends.base import HeldOverlaps, Options, Overlaps
from qfs.backends.simulators import blocks, from_outcome_probabilities
from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Measurement,
    PairBatch,
    Probabilities,
    Result,
    Samples,
    States,
    Tally,
    Weighted,
)
from qfs.circuits.bounds import allowed_error, with_bound
from qfs.circuits.gradients import Differentiable
from qfs.circuits.outcomes import from_samples
from qfs.core.errors import InputError, UnsupportedError, warn_of
from qfs.core.memory import require_memory
from qfs.native.binomial import many_frequencies
from qfs.native.cones import Evaluator, Rows, cone_of
from qfs.native.mps.dense_overlaps import Side
from qfs.native.mps.evaluator import MPSEvaluator
from qfs.native.mps.truncation import IncompressibleError
from qfs.native.observables import terms_of
from qfs.native.planner import means_planner, overlap_planner
from qfs.native.sampling import drawn_locally, is_one_event, pair_by_pair
from qfs.native.statevector.evaluator import VectorEvaluator, state_vectors
from qfs.native.statevector.factors import product_states
from qfs.native.statevector.overlaps import squared_overlaps
from qfs.native.tallies import tallied

# Up to this many measured qubits, an MPS's whole distribution is quicker than its shots.
_FEW_QUBITS = 6
# Beyond this width, drawing whole bit strings for a few local means costs far more than the means.
_MOST_FOR_JOINT_SHOTS = 16

_inverse = lru_cache(maxsize=32)(Circuit.inverse)


class NativeOptions(Options):
    """The options of ``native`` without noise.

    Attributes
    ----------
    max_bond : int, optional
        Simulate with matrix product states, truncated to this bond dimension.
    precision : {"double", "single"}, default="double"
        Of state vectors. Single takes about half the time and memory, and is good to about 1e-5.
    """

    max_bond: Annotated[int, Field(ge=1, le=128, strict=True)] | None = None
    precision: Literal["double", "single"] = "double"

    @model_validator(mode="after")
    def _check_precision(self) -> Self:
        if self.max_bond is not None and self.precision == "single":
            raise InputError(
                "`precision: single` is for state vectors, and `max_bond` asks for matrix product "
                "states, which are in double precision. Leave out one of the two."
            )
        return self


class NativeBackend(Backend):
    """The built-in simulator: state vectors, matrix product states or light cones.

    It takes the cheapest method for a circuit's structure. Matrix product states are compressed
    within 1e-10, or with shots far within their noise, or else to ``max_bond``. Such a result
    states a bound on its error in ``info["truncation_error"]``.
    """

    Options = NativeOptions
    cacheable = True
    capabilities = Capabilities(
        exact=frozenset({"states", "probabilities", "expectations", "weighted", "tally"}),
        sampled=frozenset({"samples", "weighted", "tally"}),
        max_rows=None,
        pairs=True,
        gradients=True,
        all_gradients=True,
        closed_forms=True,
    )

    def __init__(
        self,
        device: str = "",
        noise: Noise = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(device, noise, options)
        self._max_bond: int | None = self.options.max_bond
        self._is_single: bool = self.options.precision == "single"
        if self._max_bond is not None:
            self.capabilities = replace(self.capabilities, gradients=False)
        if self._is_single:
            self.capabilities = replace(self.capabilities, amplitude_bytes=8)

    @classmethod
    def create(cls, device: str, noise: Noise, options: Mapping[str, Any]) -> Backend:
        if noise is None:
            return super().create(device, noise, options)
        if "max_bond" in options:
            raise UnsupportedError(
                "`max_bond` is for ideal simulations. Under `noise`, native chooses its own bonds "
                "and states its error. Leave out one of the two."
            )
        if options.get("precision", "double") != "double":
            raise UnsupportedError(
                "Under `noise`, native works in double precision only. Leave out `precision`."
            )
        options = {name: value for name, value in options.items() if name != "precision"}
        from qfs.native.density.backend import NoisyNativeBackend
        from qfs.native.density.imitation import imitation_of

        if isinstance(noise, NoiseModel):
            return NoisyNativeBackend.create(device, noise, options)
        return imitation_of(noise, device, options)

    def exact_stand_in(self) -> Mapping[str, Any]:
        return {"options": self.options.to_config()}  # truncation and precision stay as asked

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        lowered = circuit.factored[0]
        planner = overlap_planner(lowered, lowered, self._max_bond)
        return planner.takes_vectors(n_rows, n_rows * n_rows // 2)

    def own_overlaps(self, circuit: Circuit) -> Overlaps | None:
        lowered = circuit.factored[0]
        if self._max_bond is not None or not (factors := product_states(lowered, lowered)):
            return None

        def overlaps(left: np.ndarray, right: np.ndarray | None) -> np.ndarray:
            self._stay_double("a product of small states")
            others = None if right is None else circuit.lowered(right)[1]
            return factors.overlaps(circuit.lowered(left)[1], others)

        return overlaps

    def held_overlaps(
        self, circuit: Circuit, left: np.ndarray, right: np.ndarray, memory: int
    ) -> HeldOverlaps | None:
        (lowered, kets), kept = circuit.lowered(right), None
        planner = overlap_planner(lowered, lowered, self._max_bond)
        with suppress(IncompressibleError):
            kept = planner.kept(circuit.lowered(left)[1], kets, allowed_error(None), memory)
        if kept is None or kept.ready is None:
            return None

        def overlaps(values: np.ndarray, tolerance: float) -> Result:
            bras, own = circuit.lowered(values)[1], kept if tolerance else None
            matrix, error = self._of_tables(lowered, bras, lowered, kets, tolerance, own)
            return self._reported(Result(matrix), error)

        return HeldOverlaps(partial(_compressing_if_possible, overlaps), kept.ready.nbytes)

    def differentiable(
        self, circuit: Circuit, features: np.ndarray, measurement: Measurement
    ) -> Differentiable:
        from qfs.native.statevector.adjoint import Adjoint

        if self._is_single:
            raise UnsupportedError(
                "native trains a circuit's weights in double precision only. Leave out `precision`."
            )
        return Adjoint(circuit, features, measurement)

    def run(self, batch: Batch) -> Result:
        return _compressing_if_possible(self._run, batch, batch.shots)

    def run_pairs(self, batch: PairBatch) -> Result:
        return _compressing_if_possible(self._run_pairs, batch, batch.shots)

    def _run(self, batch: Batch, tolerance: float) -> Result:
        if isinstance(batch.measurement, States):
            if self._max_bond is not None:
                raise UnsupportedError("State vectors are never truncated. Leave out `max_bond`.")
            return Result(self._states(batch.circuit, batch.values))
        if isinstance(batch.measurement, Tally):
            return self._tallied(batch, batch.measurement.qubits, tolerance)
        if batch.shots is None or is_one_event(batch.measurement):
            return self._from_exact(*self._exact(batch, tolerance), batch)
        is_wide = batch.circuit.n_qubits > _MOST_FOR_JOINT_SHOTS and self._max_bond is None
        if is_wide and (local := self._drawn_locally(batch, tolerance)):
            return local
        parts = [self._with_bias(*part, batch) for part in self._sampled(batch, tolerance)]
        return Result.merged(parts, np.concatenate)

    def _run_pairs(self, batch: PairBatch, tolerance: float) -> Result:
        wanted = batch.measurement
        assert isinstance(wanted, Weighted | Tally)
        all_zeros = wanted.weights == (((1.0, 0.0),) * batch.first.n_qubits,)
        if not all_zeros or isinstance(wanted, Tally) or batch.pairs.shape == "diagonal":
            return pair_by_pair(batch, self.run)
        matrix, error = self._overlaps(batch, tolerance)
        flat = squareform(matrix, checks=False) if batch.pairs.shape == "triangle" else matrix
        return self._from_exact(flat.reshape(-1, 1), error, batch)

    def _from_exact(self, values: np.ndarray, error: float, batch: AnyBatch) -> Result:
        shots, seed = batch.shots, batch.seed
        result = Result(values) if shots is None else many_frequencies(values, shots, seed)
        return self._reported(result, error)

    def _tallied(self, batch: Batch, qubits: tuple[int, ...], tolerance: float) -> Result:
        values, error = np.ascontiguousarray(batch.values), 0.0
        cone = cone_of(batch.circuit, qubits, self._max_bond)
        evaluator = self._in_precision(cone.evaluator(Rows(values, tolerance), len(qubits)))

        def histograms(weights: np.ndarray, most: int) -> np.ndarray:
            nonlocal error
            found, error = evaluator.histograms(values, qubits, weights, most)
            return found

        result = tallied(batch, histograms)
        return self._reported(result, error)

    def _drawn_locally(self, batch: Batch, tolerance: float) -> Result | None:
        error = 0.0

        def chances(outcomes: Batch) -> np.ndarray:
            nonlocal error
            found, error = self._exact(outcomes, tolerance)
            return found

        result = drawn_locally(batch, chances)
        return result and self._with_bias(result, error, batch)

    def _sampled(self, batch: Batch, tolerance: float) -> Iterator[tuple[Result, float]]:
        """The result in parts, each with a bound on how far truncation moved any event's chance."""
        wanted, shots = batch.measurement, batch.shots
        assert isinstance(wanted, Samples | Weighted) and shots is not None
        qubits, few = wanted.qubits, len(wanted.qubits) <= _FEW_QUBITS
        cone = cone_of(batch.circuit, qubits, self._max_bond)
        rows = Rows(batch.values, tolerance)
        evaluator = self._in_precision(cone.evaluator(rows, 1, 0 if few else shots))
        if few or not isinstance(evaluator, MPSEvaluator):
            for part in blocks(batch, 32 << len(qubits)):
                distribution, error = evaluator.distribution(part.values, qubits)
                yield from_outcome_probabilities(distribution, part), error
            return
        row_bytes = shots * (2 * batch.circuit.n_qubits + 16)
        require_memory(row_bytes, f"Drawing {shots:,} shots of one row", "Use fewer shots.")
        for part in blocks(batch, row_bytes):
            bits, error = evaluator.samples(part.values, qubits, shots, part.seed)
            result = Result(bits) if isinstance(wanted, Samples) else from_samples(bits, wanted)
            yield result, error

    def _exact(self, batch: Batch, tolerance: float) -> tuple[np.ndarray, float]:
        """The values, and a bound on how far truncation moved any of them."""
        wanted, values = batch.measurement, np.ascontiguousarray(batch.values)
        assert not isinstance(wanted, States | Samples | Tally)
        if isinstance(wanted, Probabilities) and wanted.outcomes is None:
            cone = cone_of(batch.circuit, wanted.qubits, self._max_bond)
            evaluator = cone.for_distribution(Rows(values, tolerance), wanted.qubits)
            return self._in_precision(evaluator).distribution(values, wanted.qubits)
        planner = means_planner(batch.circuit, wanted, self._max_bond)
        terms, worst = planner.terms, 0.0
        means = np.tile([term.scale.real for term in terms], (len(values), 1))
        for evaluator, group in planner.parts(Rows(values, tolerance)):
            own = [terms[k] for k in group]
            means[:, group], error = self._in_precision(evaluator).means(values, own)
            worst = max(worst, error)
        return np.clip(means, 0, 1) if isinstance(wanted, Probabilities) else means, worst

    def _overlaps(self, batch: PairBatch, tolerance: float) -> tuple[np.ndarray, float]:
        """All zeros after both halves is the overlap of the first with the second's inverse."""
        first, left = batch.first, batch.left
        second, right = _inverse(batch.second).lowered(batch.right)
        same = batch.pairs.shape == "triangle" and first == second and np.array_equal(left, right)
        return self._of_tables(first, left, second, None if same else right, tolerance)

    def _of_tables(
        self,
        first: Circuit,
        left: np.ndarray,
        second: Circuit,
        right: np.ndarray | None,
        tolerance: float,
        kept: Side | None = None,
    ) -> tuple[np.ndarray, float]:
        if self._max_bond is None and (factors := product_states(first, second)):
            self._stay_double("a product of small states")
            return factors.overlaps(left, right), 0.0
        planner = overlap_planner(first, second, self._max_bond)
        if found := planner.by_mps(left, right, tolerance, kept):
            self._stay_double("a matrix product state")
            return found
        bras = partial(self._states, first), left
        kets = None if right is None else (partial(self._states, second), right)
        return squared_overlaps(first.n_qubits, bras, kets, self.capabilities.amplitude_bytes), 0.0

    def _states(self, circuit: Circuit, values: np.ndarray) -> np.ndarray:
        return state_vectors(circuit, values, np.complex64 if self._is_single else complex)

    def _in_precision(self, evaluator: Evaluator) -> Evaluator:
        if isinstance(evaluator, VectorEvaluator):
            return evaluator.in_single_precision if self._is_single else evaluator
        self._stay_double("a matrix product state")
        return evaluator

    def _stay_double(self, method: str) -> None:
        if self._is_single:
            warn_of(
                f"`precision: single` is for state vectors. This circuit is cheaper as {method}, "
                "which is simulated in double precision."
            )

    def _with_bias(self, result: Result, error: float, batch: Batch) -> Result:
        """``error`` holds for the chance of any event. Weights can magnify that."""
        if error and isinstance(batch.measurement, Weighted):
            error *= 2 * max(term.norm for term in terms_of(batch.measurement))
        return self._reported(result, error)

    def _reported(self, result: Result, error: float) -> Result:
        if self._max_bond is None:
            return with_bound(result, error) if error else result
        return with_bound(result, error, f"max_bond={self._max_bond}")


def _compressing_if_possible(
    run: Callable[[Any, float], Result], work: Any, shots: int | None = None
) -> Result:
    """Where some row's angles defeat compression, an exact method answers or refuses."""
    with suppress(IncompressibleError):
        return run(work, allowed_error(shots))
    return run(work, 0.0)
