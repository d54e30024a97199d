"""The fidelity kernel."""

from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from qfs.circuits import AnyBatch, Pairs, Result
from qfs.circuits.expansion import Expansion
from qfs.circuits.outcomes import frequencies
from qfs.core.digest import derive_seed, digest
from qfs.execution import Executor, Work
from qfs.execution.stages import clipped
from qfs.execution.work import Shortcut
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap
from qfs.kernels.base import Kernel
from qfs.kernels.overlap_tests import OVERLAP_TESTS
from qfs.kernels.statevector import fidelities_from_states, fidelities_on_cluster


class FidelityKernel(Kernel):
    """K(x, y) = |<phi(y)|phi(x)>|^2.

    An exact, ideal backend prepares one state for each row. Otherwise N training rows cost
    N (N - 1) / 2 circuits, with the diagonal set to 1, and M test rows cost M N.

    Parameters
    ----------
    feature_map : FeatureMap
    test : "inversion", "swap" or "hadamard"
        The circuit for a pair: on n, 2 n + 1 or n + 1 qubits. The Hadamard test runs two.
        Sampled swap and Hadamard estimates are unbiased, and so can leave [0, 1].

    Examples
    --------
    >>> FidelityKernel(ZZFeatureMap(reps=2))([[0.1, 0.2]], [[0.5, 0.7]]).round(6).tolist()
    [[0.203006]]
    """

    cacheable: ClassVar[bool] = True

    feature_map: FeatureMap = Field(default_factory=ZZFeatureMap)
    test: Literal["inversion", "swap", "hadamard"] = "inversion"

    def n_qubits(self, n_features: int) -> int:
        n = super().n_qubits(n_features)
        return {"inversion": n, "swap": 2 * n + 1, "hadamard": n + 1}[self.test]

    def simplest(self) -> Self:
        return self.model_copy(update={"test": "inversion"})

    def mirrors(self, executor: Executor) -> bool:
        return executor.is_ideal  # shots alone bias no entry

    def compare(self, left: Result, right: Result | None, executor: Executor) -> Result:
        others = None if right is None else right.values
        return executor.perform(self.comparison(left.values, others, executor))

    def comparison(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> Work[Result]:
        if self._has_closed_form(X, executor):
            return self._from_closed_form(X, Y, executor)
        if self._takes_states(X, Y, executor):
            circuit, values = self.feature_map.encode(X)
            others = None if Y is None else self.feature_map.encode(Y)[1]
            if executor.cluster:
                return fidelities_on_cluster(circuit, values, others, executor.cluster)
            return fidelities_from_states(circuit, values, others)
        expansion = self._pair_circuits(X, Y)

        def combine(results: list[Result]) -> Result:
            result = expansion.combine(results)
            if executor.settings.mitigation:  # a swap estimate can overshoot where P(0) does not
                result = clipped(result, expansion.batches[0])
            return _as_matrix(result, Pairs.between(X, Y))

        return Work.of(expansion.batches, combine)

    def _takes_states(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> bool:
        if self.test != "inversion" or not executor.is_exact:
            return False
        circuit = self.feature_map.encode(X[:1])[0]
        return executor.prefers_states(circuit, len(X) + (0 if Y is None else len(Y)))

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
