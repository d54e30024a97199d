"""A layer's forward and backward passes on arrays, and their plan."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from qfs.circuits import Circuit, Expectations, Slot
from qfs.circuits.gradients import Pullback
from qfs.core.errors import UnsupportedError
from qfs.estimators.workload import Workload
from qfs.execution import Executor, Phase, Work
from qfs.execution.gradients import Linearization, ParameterShift, circuit_function


class Pass:
    """One batch of rows through the circuit. Only the gradients that are wanted cost circuits.

    An input's gradient is that of a weight which each row has for itself.
    """

    def __init__(
        self,
        circuit: Circuit,
        paulis: Expectations,
        executor: Executor,
        inputs: np.ndarray,
        weights: np.ndarray,
        by_inputs: bool = False,
        by_weights: bool = False,
    ) -> None:
        self.by_inputs, self.by_weights, self._n_inputs = by_inputs, by_weights, inputs.shape[1]
        self._rows = np.arange(len(inputs))
        fixed, self._varied = inputs, weights
        if by_inputs:
            circuit = _with_inputs_as_weights(circuit, by_weights)
            table = np.hstack([inputs, np.broadcast_to(weights, (len(inputs), len(weights)))])
            self._varied, fixed = np.hsplit(table, [circuit.n_weights])
        if self.has_gradients:
            self.function = circuit_function(circuit, fixed, paulis, executor, by_inputs)
        else:  # a plain batch, which holds no states
            self.function = ParameterShift(circuit, fixed, paulis, executor)

    @property
    def has_gradients(self) -> bool:
        return self.by_inputs or self.by_weights

    def forward(self) -> Work[Linearization]:
        return self.function.forward_work(self._varied, self._rows)

    def phases(self, name: str) -> Iterator[Phase]:
        yield Phase(name, self.forward().runs)
        if self.has_gradients:
            yield Phase("backward", self.function.backward_work(self._varied, self._rows).runs)

    def gradients(
        self, pull_back: Pullback, by_means: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Those of the inputs and of the weights.

        An overflow costs no circuit and is handed on as NaN, by which a gradient scaler sees it.
        """
        is_finite = np.isfinite(by_means).all()
        pulled = pull_back(by_means) if is_finite else np.full(self._varied.shape, np.nan)
        if not self.by_inputs:
            return None, pulled
        by_inputs, by_weights = np.hsplit(pulled, [self._n_inputs])
        return by_inputs, by_weights.sum(axis=0) if self.by_weights else None


@lru_cache(maxsize=32)
def _with_inputs_as_weights(circuit: Circuit, keep_weights: bool) -> Circuit:
    """The inputs become the first weights. The weights follow them, or else become features."""
    n_weights = circuit.n_columns if keep_weights else circuit.n_features

    def moved(slot: Slot) -> Slot:
        column = circuit.column(slot)
        return Slot(column, is_weight=True) if column < n_weights else Slot(slot.index)

    ops = circuit.substituted(moved)
    return Circuit(circuit.n_qubits, ops, circuit.n_columns - n_weights, n_weights)


@dataclass(eq=False)
class TrainingPass(Workload):
    """What ``qfs.plan`` prices: some rows forward and backward, and any others forward."""

    model: Any
    executor: Executor
    training: Pass
    prediction: Pass | None

    def phases(self) -> Iterator[Phase]:
        yield from self.training.phases("forward")
        if self.prediction is not None:
            yield from self.prediction.phases("predict")

    def run(self) -> None:
        raise UnsupportedError("A layer has no fit. Train it in a loop, with a torch optimizer.")
