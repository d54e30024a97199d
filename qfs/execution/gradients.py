"""A circuit's values and gradients on any backend: its own where it has them, else by shifts."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

import numpy as np

from qfs.circuits import GATES, Angle, Batch, Circuit, Expectations, Measurement, Result, Slot
from qfs.circuits.gradients import AngleTable, Pullback, has_weights, is_trainable
from qfs.circuits.translation import translate_ops, without_pulses
from qfs.core.memory import require_memory
from qfs.execution.executor import Executor
from qfs.execution.work import Shortcut, Work

# A controlled rotation has two frequencies, and the rule of two shifts holds for one.
_ONE_FREQUENCY = frozenset(GATES) - {"crx", "cry", "crz"}

MOST_AMPLITUDES = 2**28

Linearization = tuple[np.ndarray, Pullback]

_without_pulses = lru_cache(maxsize=16)(without_pulses)  # a layer asks at every step


def has_own_gradients(
    executor: Executor,
    n_qubits: int,
    n_rows: int,
    measurement: Measurement | None = None,
    by_row: bool = False,
) -> bool:
    """The adjoint method holds a state for every row, so wide circuits go without it."""
    claims, fits = executor.capabilities, max(n_rows, 64) << n_qubits <= MOST_AMPLITUDES
    flips = isinstance(measurement, Expectations) and any(p.strip("IZ") for p in measurement.paulis)
    takes = claims.gradients and (claims.all_gradients or not (by_row or flips))
    return takes and executor.is_exact and executor.takes_shortcuts and fits


def circuit_function(
    circuit: Circuit,
    features: np.ndarray,
    measurement: Measurement,
    executor: Executor,
    by_row: bool = False,
) -> "ParameterShift":
    """The quickest ``Differentiable`` that the executor allows. Making it runs nothing.

    With ``by_row`` each row will have its own weights.
    """
    executor.check_width(circuit.n_qubits)
    own = has_own_gradients(executor, circuit.n_qubits, len(features), measurement, by_row)
    return (_OwnGradients if own else ParameterShift)(circuit, features, measurement, executor)


class ParameterShift:
    """A ``Differentiable`` in which each call is one run of one batch.

    A gradient costs 1 + 2 A circuits for each row, where A angles depend on weights.
    ``notes`` holds those of the latest batch.
    """

    def __init__(
        self, circuit: Circuit, features: np.ndarray, measurement: Measurement, executor: Executor
    ) -> None:
        self.circuit, self.features = _without_pulses(circuit), features
        self.measurement, self.executor = measurement, executor
        self.notes: tuple[str, ...] = ()

    def values_batch(self, weights: np.ndarray, rows: np.ndarray) -> Batch:
        return self._batch(self.circuit, weights if weights.ndim == 3 else weights[:, None], rows)

    def values_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[np.ndarray]:
        return Work.of([self.values_batch(weights, rows)], partial(self._by_point, len(rows)))

    def gradient_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[Linearization]:
        batch, linearized = self._shifted(weights, rows, n_unshifted=1)

        def combine(results: list[Result]) -> Linearization:
            measured = self._by_point(len(rows), results)
            return measured[0], partial(linearized, measured[1:])

        return Work.of([batch], combine)

    def forward_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[Linearization]:
        """The values alone. Their pullback runs :meth:`backward_work`, on its first call only."""
        weights = weights.copy()
        measured = cache(lambda: self.executor.perform(self.backward_work(weights, rows)))

        def pull_back(by_values: np.ndarray) -> np.ndarray:
            return measured()(by_values)

        batch = self.values_batch(weights[None], rows)
        return Work.of([batch], lambda results: (self._by_point(len(rows), results)[0], pull_back))

    def backward_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[Pullback]:
        """What a gradient needs beyond :meth:`forward_work`."""
        if not any(map(is_trainable, self.circuit.ops)):
            return Work([], lambda _: lambda by_values: np.zeros_like(weights))
        batch, linearized = self._shifted(weights, rows, n_unshifted=0)
        return Work.of([batch], lambda found: partial(linearized, self._by_point(len(rows), found)))

    def _shifted(
        self, weights: np.ndarray, rows: np.ndarray, n_unshifted: int
    ) -> tuple[Batch, Callable[[np.ndarray, np.ndarray], np.ndarray]]:
        """The batch, and the pullback given the values of its shifted circuits."""
        (circuit, angles), weights = _one_slot_for_each_angle(self.circuit), weights.copy()
        self._check_fits(circuit, n_unshifted + 2 * circuit.n_weights, len(rows))
        shifts = np.pi / 2 * np.eye(circuit.n_weights)
        shifts = np.vstack([np.zeros((n_unshifted, circuit.n_weights)), shifts, -shifts])
        table = angles.values(self.features[rows], weights)

        def pull_back(measured: np.ndarray, by_values: np.ndarray) -> np.ndarray:
            plus, minus = np.split(measured, 2)
            slopes = np.einsum("art,rt->ra", plus - minus, by_values) / 2
            return angles.pull_back(slopes, self.features[rows], weights)

        return self._batch(circuit, shifts[:, None] + table, rows), pull_back

    def values(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.executor.perform(self.values_work(weights, rows))

    def linearised(self, weights: np.ndarray, rows: np.ndarray) -> Linearization:
        return self.executor.perform(self.gradient_work(weights, rows))

    def _check_fits(self, circuit: Circuit, n_points: int, n_rows: int) -> None:
        require_memory(
            40 * n_points * n_rows * circuit.n_columns,  # the executor makes copies
            f"A step of {n_points * n_rows:,} circuits",
            "Take fewer rows at a time: set batch_size, or lower it.",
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


@lru_cache(maxsize=16)
def _one_slot_for_each_angle(circuit: Circuit) -> tuple[Circuit, AngleTable]:
    angles: list[Angle] = []

    def slot(angle: Angle) -> Angle:
        if not has_weights(angle):
            return angle
        angles.append(angle)
        return Slot(len(angles) - 1, is_weight=True)

    ops = [
        part._replace(angles=tuple(map(slot, part.angles)))
        for op in circuit.ops
        for part in (translate_ops([op], _ONE_FREQUENCY) if is_trainable(op) else [op])
    ]
    return Circuit(circuit.n_qubits, ops, circuit.n_features), AngleTable(angles)


class _OwnGradients(ParameterShift):
    """The backend differentiates. A row counts as one circuit, with or without its gradient."""

    def __init__(
        self, circuit: Circuit, features: np.ndarray, measurement: Measurement, executor: Executor
    ) -> None:
        super().__init__(circuit, features, measurement, executor)
        # Now, so that a plan is refused where the training would be.
        self._function = executor.backend.differentiable(self.circuit, features, measurement)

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

    forward_work = gradient_work  # it costs no more, and keeps the states for the way back

    def backward_work(self, weights: np.ndarray, rows: np.ndarray) -> Work[Pullback]:
        return Work([], lambda _: self._function.linearised(weights, rows)[1])
