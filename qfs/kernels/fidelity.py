"""The fidelity kernel."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from qfs.backends.base import Overlaps
from qfs.circuits import AnyBatch, Pairs, Result, Tally
from qfs.circuits.expansion import Expansion
from qfs.circuits.outcomes import frequencies
from qfs.core.contents import is_cacheable
from qfs.core.digest import derive_seed, digest
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.core.memory import require_memory
from qfs.execution import Executor, Phase, Work
from qfs.execution.stages import clipped, clipped_from
from qfs.execution.work import Shortcut
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap
from qfs.kernels.base import Kernel
from qfs.kernels.held import Support
from qfs.kernels.histograms import BitFlips, Histograms, TolerantMatrix, check_tolerance
from qfs.kernels.overlap_tests import OVERLAP_TESTS, inversion_batch
from qfs.kernels.statevector import (
    fidelities_by_the_backend,
    fidelities_from_states,
    fidelities_on_cluster,
    fidelities_with_held_states,
)


@documented()
class FidelityKernel(Kernel):
    """The squared overlap of two rows' states: ``K(x, y) = |<phi(y)|phi(x)>|^2``.

    An exact, ideal backend prepares one state for each row. Otherwise N training rows cost
    N (N - 1) / 2 circuits, with the diagonal set to 1, and M test rows cost M N. In a config its
    type is ``fidelity``.

    Parameters
    ----------
    test : {"inversion", "swap", "hadamard"}, default="inversion"
        The circuit for a pair: on n, 2 n + 1 or n + 1 qubits. The Hadamard test runs two.
        Sampled swap and Hadamard estimates are unbiased, and so can leave [0, 1].
    bit_flips : int or "auto", default=0
        An entry is the chance that the inversion test gives at most so many ones, which keeps
        wide circuits' entries from vanishing under noise. The training matrix then costs N more
        circuits for its diagonal. "auto" takes the least number whose mean diagonal reaches 0.95,
        below half the qubits. ``evaluate`` then also gives ``bit_flips`` and ``histograms``, which
        serve any other number. Without noise or shots, "auto" is the plain kernel and has neither.

    Examples
    --------
    >>> import qfs
    >>> kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2))
    >>> kernel([[0.1, 0.2]], [[0.5, 0.7]]).round(6)
    array([[0.203006]])
    >>> measured = kernel.evaluate([[0.1, 0.2]], [[0.5, 0.7]], {"shots": 1000, "seed": 0})
    >>> measured.standard_errors.round(2)
    array([[0.01]])
    """

    cacheable: ClassVar[bool] = True

    feature_map: FeatureMap = Field(default_factory=ZZFeatureMap)
    test: Literal["inversion", "swap", "hadamard"] = "inversion"
    bit_flips: BitFlips = 0

    @model_validator(mode="after")
    def _check_test(self) -> Self:
        if self.bit_flips != 0 and self.test != "inversion":
            raise InputError(
                f"`bit_flips` counts the ones of the inversion test, and the {self.test} test "
                "measures a single qubit. Leave out `test` or `bit_flips`."
            )
        return self

    def n_qubits(self, n_features: int) -> int:
        n = super().n_qubits(n_features)
        return {"inversion": n, "swap": 2 * n + 1, "hadamard": n + 1}[self.test]

    def simplest(self) -> Self:
        return self.model_copy(update={"test": "inversion", "bit_flips": 0})

    def without_tolerance(self) -> Self:
        return self.model_copy(update={"bit_flips": 0})

    def counts_ones(self, executor: Executor) -> bool:
        return not executor.is_exact if self.bit_flips == "auto" else self.bit_flips > 0

    def check_fixed(self, consequence: str) -> None:
        if self.bit_flips == "auto":
            raise InputError(
                f"bit_flips='auto' takes its number from the training rows, so {consequence}. "
                "Give `bit_flips` a number, such as kernel.evaluate(X, backend=...).bit_flips."
            )

    def reading(self, gram: Result) -> tuple[Self, Result]:
        if not isinstance(gram, TolerantMatrix):
            return self.without_tolerance(), gram
        gram = gram.histograms.matrix(self.bit_flips)
        return self.model_copy(update={"bit_flips": gram.bit_flips}), gram

    def mirrors(self, executor: Executor) -> bool:
        # Shots alone bias no entry. The chance of some ones changes with the order of the rows.
        return executor.is_ideal and not self.counts_ones(executor)

    def matrix(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> Result:
        if self.counts_ones(executor):
            return executor.perform(self._from_histograms(X, Y, executor))
        return super().matrix(X, Y, executor)

    def phases(
        self,
        name: str,
        X: np.ndarray,
        Y: np.ndarray | None,
        executor: Executor,
        embeds_y: bool = False,
    ) -> Iterator[Phase]:
        if embeds_y and self.counts_ones(executor):
            return iter([Phase(name, self._from_histograms(X, Y, executor).runs)])
        return super().phases(name, X, Y, executor, embeds_y)

    def compare(self, left: Result, right: Result | None, executor: Executor) -> Result:
        if right is not None and self.counts_ones(executor):
            self.check_fixed("it cannot compare others until it is fitted")
        if isinstance(right, Support) and (found := self._by_held(left.values, right, executor)):
            return found
        others = None if right is None else right.values
        return executor.perform(self.comparison(left.values, others, executor))

    def comparison(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> Work[Result]:
        if self.counts_ones(executor):
            return (self._from_histograms if Y is None else self._within)(X, Y, executor)
        if self._has_closed_form(X, executor):
            return self._from_closed_form(X, Y, executor)
        overlaps = self._own_overlaps(X, executor)
        if overlaps or self._takes_states(X, Y, executor):
            circuit, values = self.feature_map.encode(X)
            others = None if Y is None else self.feature_map.encode(Y)[1]
            if overlaps:
                return fidelities_by_the_backend(circuit, values, others, overlaps)
            if executor.cluster:
                return fidelities_on_cluster(circuit, values, others, executor.cluster)
            return fidelities_from_states(circuit, values, others, executor.capabilities)
        expansion = self._pair_circuits(X, Y)

        def combine(results: list[Result]) -> Result:
            result = expansion.combine(results)
            if executor.settings.mitigation:  # a swap estimate can overshoot where P(0) does not
                result = replace(clipped(result, expansion.batches[0]), variances=result.variances)
            return _as_matrix(result, Pairs.between(X, Y))

        return Work.of(expansion.batches, combine)

    def _from_histograms(
        self, X: np.ndarray, Y: np.ndarray | None, executor: Executor
    ) -> Work[Result]:
        """The diagonal is a run of its own, so that the pairs' run is that of the plain kernel."""
        circuit, left = self.feature_map.encode(X)
        right = left if Y is None else self.feature_map.encode(Y)[1]
        n, pairs = circuit.n_qubits, Pairs.between(X, Y)
        if self.bit_flips != "auto":
            check_tolerance(self.bit_flips, n)
        require_memory(
            8 * len(pairs) * (n + 1) * (2 if executor.shots is None else 4),
            f"The histograms of {len(pairs):,} pairs on {n} qubits",
            "Use fewer rows, give the estimator n_landmarks, or leave out `bit_flips`.",
        )
        batches = [inversion_batch(circuit, left, right, pairs)]
        if Y is None or self.bit_flips == "auto":
            diagonal = Pairs("diagonal", len(right), len(right))
            batches.append(inversion_batch(circuit, right, right, diagonal))

        def finish(answers: Iterator[list[Result]]) -> Result:
            return Histograms(pairs, *[results[0] for results in answers]).matrix(self.bit_flips)

        tally = Tally.of_ones(range(n))
        return Work([[replace(batch, measurement=tally)] for batch in batches], finish)

    def _within(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> Work[Result]:
        """Rows against a fitted model's. They can be many, so no histograms are kept."""
        (batch,), pairs = self._pair_circuits(X, Y).batches, Pairs.between(X, Y)
        n = self.n_qubits(X.shape[1])
        # Until "auto" is fitted this is only priced, and all tolerances cost the same.
        d = n - 1 if self.bit_flips == "auto" else self.bit_flips
        check_tolerance(d, n)
        # Its neighbors give an entry the variance, and so the mitigation, of a training entry.
        limits = [*range(max(d - 1, 0), d + 2)] if executor.settings.mitigation else [d]

        def combine(results: list[Result]) -> Result:
            column = Result.merged(results, lambda arrays: arrays[0][:, [limits.index(d)]])
            return _as_matrix(clipped_from(0.0, column), pairs)

        return Work.of([replace(batch, measurement=Tally.of_ones(range(n), limits))], combine)

    def _takes_states(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> bool:
        if self.test != "inversion" or not executor.is_exact:
            return False
        circuit = self.feature_map.encode(X[:1])[0]
        return executor.prefers_states(circuit, len(X) + (0 if Y is None else len(Y)))

    def _own_overlaps(self, X: np.ndarray, executor: Executor) -> Overlaps | None:
        if self.test != "inversion":
            return None
        return executor.own_overlaps(self.feature_map.encode(X[:1])[0])

    def _by_held(self, X: np.ndarray, support: Support, executor: Executor) -> Result | None:
        """None unless :meth:`comparison` would prepare states here, and always the same ones."""
        is_plain = (
            is_cacheable(self) and self.test == "inversion" and not self.counts_ones(executor)
        )
        is_local = executor.is_exact and executor.is_repeatable and not executor.cluster
        if not is_plain or not is_local or self._has_closed_form(X, executor):
            return None
        return fidelities_with_held_states(self.feature_map, X, support, executor)

    def _pair_circuits(self, X: np.ndarray, Y: np.ndarray | None) -> Expansion:
        circuit, left = self.feature_map.encode(X)
        right = left if Y is None else self.feature_map.encode(Y)[1]
        return OVERLAP_TESTS[self.test](circuit, left, right, Pairs.between(X, Y))

    def _has_closed_form(self, X: np.ndarray, executor: Executor) -> bool:
        allowed = executor.capabilities.closed_forms and executor.takes_shortcuts
        if not allowed or self.test != "inversion":
            return False
        self.feature_map.check_width(X.shape[1])
        return self.feature_map.closed_form(X[:1], X[:1]) is not None

    def _from_closed_form(
        self, X: np.ndarray, Y: np.ndarray | None, executor: Executor
    ) -> Work[Result]:
        def exact() -> np.ndarray:
            return np.asarray(self.feature_map.closed_form(X, X if Y is None else Y))

        if (shots := executor.shots) is None:  # a formula, and no circuit
            return Work([], lambda _: Result(exact()))
        pairs = Pairs.between(X, Y)

        def sampled() -> Result:
            seed = None if executor.seed is None else derive_seed(int(executor.seed), digest(X, Y))
            return frequencies(exact()[pairs.indices()][:, None], shots, seed)

        def as_batch(result: Result) -> tuple[AnyBatch, Result]:
            return replace(self._pair_circuits(X, Y).batches[0], shots=shots), result

        shortcut = Shortcut(None, len(pairs), shots, sampled, as_batch)
        return Work([shortcut], lambda answers: _as_matrix(next(answers), pairs))


def _as_matrix(result: Result, pairs: Pairs) -> Result:
    variances, raw = result.variances, result.raw
    return replace(
        result,
        values=pairs.to_matrix(result.values[:, 0], diagonal=1.0),
        variances=None if variances is None else pairs.to_matrix(variances[:, 0], diagonal=0.0),
        raw=None if raw is None else pairs.to_matrix(raw[:, 0], diagonal=1.0),
    )
