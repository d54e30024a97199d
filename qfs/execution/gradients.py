"""A circuit's values and gradients on any backend: its own where it has them, else by shifts."""

from functools import cached_property, partial

import numpy as np

from qfs.circuits import GATES, Angle, Batch, Circuit, Measurement, Result, Slot
from qfs.circuits.gradients import AngleTable, Differentiable, Pullback, has_weights, is_trainable
from qfs.circuits.translation import translate_ops, without_pulses
from qfs.core.memory import require_memory
from qfs.execution.executor import Executor
from qfs.execution.work import Shortcut, Work

# A controlled rotation has two frequencies, and the rule of two shifts holds for one.
_ONE_FREQUENCY = frozenset(GATES) - {"crx", "cry", "crz"}

MOST_AMPLITUDES = 2**28

Linearization = tuple[np.ndarray, Pullback]


def has_own_gradients(executor: Executor, n_qubits: int, n_rows: int) -> bool:
    """The adjoint method holds a state for every row, so wide circuits go without it."""
    fits = max(n_rows, 64) << n_qubits <= MOST_AMPLITUDES
    return (
        executor.capabilities.gradients and executor.is_exact and executor.takes_shortcuts and fits
    )


def circuit_function(
    circuit: Circuit, features: np.ndarray, measurement: Measurement, executor: Executor
) -> "ParameterShift":
    """The quickest ``Differentiable`` that the executor allows. Making it runs nothing."""
    executor.check_width(circuit.n_qubits)
    circuit = without_pulses(circuit)
    own = has_own_gradients(executor, circuit.n_qubits, len(features))
    return (_OwnGradients if own else ParameterShift)(circuit, features, measurement, executor)


class ParameterShift:
    """A ``Differentiable`` in which each call is one run of one batch.

    A gradient costs 1 + 2 A circuits for each row, where A angles depend on weights.
    ``notes`` holds those of the latest batch.
    """

    def __init__(
        self, circuit: Circuit, features: np.ndarray, measurement: Measurement, executor: Executor
    ) -> None:
        self.circuit, self.features, self.measurement = circuit, features, measurement
        self.executor = executor
        self.notes: tuple[str, ...] = ()

    def values_batch(self, weights: np.ndarray, rows: np.ndarray) -> Batch:
        return self._batch(self.circuit, weights[:, None], rows)

    def values_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[np.ndarray]:
        return Work.of([self.values_batch(weights, rows)], partial(self._by_point, len(rows)))

    def gradient_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[Linearization]:
        (circuit, angles), weights = self._one_slot_for_each_angle, weights.copy()
        shifts = np.pi / 2 * np.eye(circuit.n_weights)
        shifts = np.vstack([np.zeros(circuit.n_weights), shifts, -shifts])
        self._check_fits(circuit, len(shifts), len(rows))
        table = angles.values(self.features[rows], weights)

        def combine(results: list[Result]) -> Linearization:
            measured = self._by_point(len(rows), results)
            plus, minus = np.split(measured[1:], 2)

            def pull_back(by_values: np.ndarray) -> np.ndarray:
                slopes = np.einsum("art,rt->ra", plus - minus, by_values) / 2
                return angles.pull_back(slopes, self.features[rows], weights)

            return measured[0], pull_back

        return Work.of([self._batch(circuit, shifts[:, None] + table, rows)], combine)

    def values(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.executor.perform(self.values_work(weights, rows))

    def linearised(self, weights: np.ndarray, rows: np.ndarray) -> Linearization:
        return self.executor.perform(self.gradient_work(weights, rows))

    @cached_property
    def _one_slot_for_each_angle(self) -> tuple[Circuit, AngleTable]:
        angles: list[Angle] = []

        def slot(angle: Angle) -> Angle:
            if not has_weights(angle):
                return angle
            angles.append(angle)
            return Slot(len(angles) - 1, is_weight=True)

        ops = [
            part._replace(angles=tuple(map(slot, part.angles)))
            for op in self.circuit.ops
            for part in (translate_ops([op], _ONE_FREQUENCY) if is_trainable(op) else [op])
        ]
        return Circuit(self.circuit.n_qubits, ops, self.circuit.n_features), AngleTable(angles)

    def _check_fits(self, circuit: Circuit, n_points: int, n_rows: int) -> None:
        require_memory(
            40 * n_points * n_rows * circuit.n_columns,  # the executor makes copies
            f"A step of {n_points * n_rows:,} circuits",
            "Set batch_size, or lower it.",
        )

    def _batch(self, circuit: Circuit, weights: np.ndarray, rows: np.ndarray) -> Batch:
        self._check_fits(circuit, len(weights), len(rows))
        table = np.empty((len(weights), len(rows), circuit.n_columns))
        table[..., : circuit.n_features] = self.features[rows]
        table[..., circuit.n_features :] = weights
        return Batch(circuit, table.reshape(-1, circuit.n_columns), self.measurement)

    def _by_point(self, n_rows: int, results: list[Result]) -> np.ndarray:
        (result,) = results
        self.notes = result.notes
        return result.values.reshape(-1, n_rows, result.values.shape[1])


class _OwnGradients(ParameterShift):
    """The backend differentiates. A row counts as one circuit, with or without its gradient."""

    @cached_property
    def _function(self) -> Differentiable:
        return self.executor.backend.differentiable(self.circuit, self.features, self.measurement)

    def values_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[np.ndarray]:
        shortcut = Shortcut(
            self.circuit,
            len(weights) * len(rows),
            None,
            lambda: self._function.values(weights, rows),
            lambda values: (self.values_batch(weights, rows), Result(np.vstack(values))),
        )
        return Work([shortcut], next)

    def gradient_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[Linearization]:
        def linearized() -> Linearization:
            values, pull_back = self._function.linearised(weights, rows)
            return values, partial(self.executor.usage.timed, pull_back)

        shortcut = Shortcut(
            self.circuit,
            len(rows),
            None,
            linearized,
            lambda answer: (self.values_batch(weights[None], rows), Result(answer[0])),
        )
        return Work([shortcut], next)
