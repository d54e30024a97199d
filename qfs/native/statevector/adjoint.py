"""Exact gradients by the adjoint method: one sweep forward and one back, whatever the weights."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from qfs.circuits import GATES, Angle, Circuit, Measurement, Op, Samples, States, Tally
from qfs.circuits.gates import I2, PAULIS
from qfs.circuits.gradients import AngleTable, Pullback, is_trainable
from qfs.circuits.translation import translate_ops
from qfs.core.memory import require_memory
from qfs.native.jit.lanes import LANES, buffer
from qfs.native.jit.threads import for_slices, thread_count
from qfs.native.observables import outcome_products, terms_of, weights_of
from qfs.native.statevector.adjoint_sweeps import backward, forward
from qfs.native.statevector.evaluator import state_vectors

_BASIS = frozenset(
    {name for name, gate in GATES.items() if gate.n_qubits == 1 and not gate.n_angles}
    | {"rx", "ry", "rz", "rzz", "cx", "cz"}
)
_AMPLITUDES_IN_A_SLICE = 2**15
_BYTES_KEPT = 2**28

# The final states and the turns of each slice of rows, under the slice's start.
_Kept = dict[int, tuple[np.ndarray, np.ndarray]]


class AdjointProgram(NamedTuple):
    """The gates that no weight precedes, and the tables for all the others."""

    encoding: Circuit
    steps: np.ndarray
    matrices: np.ndarray
    angles: AngleTable


def _factor(op: Op) -> tuple[np.ndarray, Angle]:
    """U and V of the gate U z + V conj(z), and the angle a in z = exp(i a / 2)."""
    if not op.angles:
        return np.array([GATES[op.name].matrix(), 0 * I2]), 0.0
    axis = PAULIS[op.name[-1].upper()]
    return np.array([I2 - axis, I2 + axis]) / 2, op.angles[0]


@lru_cache(maxsize=16)
def _program(circuit: Circuit) -> AdjointProgram:
    encoding, rest, reached = [], [], set[int]()
    for op in circuit.gates:
        if is_trainable(op) or not reached.isdisjoint(op.qubits):
            reached.update(op.qubits)
            rest.append(op)
        else:
            encoding.append(op)

    blocks: list[tuple[list[Op], int, int, int]] = []
    growing: dict[int, list[Op]] = {}  # each qubit's latest run of one-qubit gates
    for op in translate_ops(rest, _BASIS):
        bits = [1 << (circuit.n_qubits - 1 - q) for q in op.qubits]
        if len(bits) == 1:
            if op.qubits[0] not in growing:
                blocks.append((growing.setdefault(op.qubits[0], []), bits[0], 0, bits[0]))
            growing[op.qubits[0]].append(op)
            continue
        for q in op.qubits:
            growing.pop(q, None)
        both = sum(bits)
        if op.name == "rzz":
            blocks += [([op], both, 0, bits[1]), ([op], both, both, bits[0])]
        else:
            blocks.append(([], both, bits[0] if op.name == "cx" else both, both))

    steps, factors = [], list[tuple[np.ndarray, Angle]]()
    for ops, *place in blocks:
        steps.append((len(factors), len(factors) + len(ops), *place))
        factors += map(_factor, ops)
    return AdjointProgram(
        Circuit(circuit.n_qubits, encoding, circuit.n_features),
        np.array(steps, dtype=np.int64).reshape(-1, 5),
        np.array([matrix for matrix, _ in factors], dtype=complex).reshape(-1, 8),
        AngleTable([angle for _, angle in factors]),
    )


class _Terms:
    """A measurement's terms, grouped by the qubits that they flip."""

    def __init__(self, measurement: Measurement, n_qubits: int) -> None:
        assert not isinstance(measurement, States | Samples | Tally)
        terms, members = terms_of(measurement), defaultdict(list)
        require_memory(32 * len(terms) << n_qubits, "The observable", "Use fewer terms or qubits.")
        for k, term in enumerate(terms):
            members[sum(op.flips << (n_qubits - 1 - q) for q, op in term.operators.items())].append(
                k
            )
        self._count = len(terms)
        self._groups: list[tuple[list[int], np.ndarray | None, np.ndarray]] = []
        for flips, numbers in members.items():
            own = [terms[k] for k in numbers]
            scales = np.array([[term.scale if flips else term.scale.real] for term in own])
            # A term takes basis state i to state ``partners[i]``, times its factor for i.
            partners = np.arange(2**n_qubits) ^ flips if flips else None
            factors = scales * outcome_products(weights_of(own, range(n_qubits)))
            self._groups.append((numbers, partners, factors))

    def means(self, states: np.ndarray) -> np.ndarray:
        means = np.empty((len(states), self._count))
        for numbers, partners, factors in self._groups:
            if partners is None:
                means[:, numbers] = (states.real**2 + states.imag**2) @ factors.T
            else:
                means[:, numbers] = ((states[:, partners].conj() * states) @ factors.T).real
        return means

    def applied(self, states: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Each state times its own sum of the terms."""
        total = np.zeros_like(states)
        for numbers, partners, factors in self._groups:
            images = states * (coefficients[:, numbers] @ factors)
            total += images if partners is None else images[:, partners]
        return total


_small_terms = lru_cache(maxsize=8)(_Terms)  # a layer asks for the same at every step


@lru_cache(maxsize=1)
def _fixed_state(circuit: Circuit) -> np.ndarray:
    return state_vectors(circuit, np.empty((1, 0)))


def _of_rows(weights: np.ndarray, part: slice) -> np.ndarray:
    return weights if weights.ndim == 1 else weights[part]


class Adjoint:
    """A ``Differentiable``. The gates that no weight precedes run once, on the first call."""

    def __init__(self, circuit: Circuit, features: np.ndarray, measurement: Measurement) -> None:
        n, rows = circuit.n_qubits, len(features)
        require_memory(
            16 * (rows + 5 * LANES * thread_count()) * 2**n,
            f"Training on {rows:,} states of {n} qubits",
            "Use fewer features, qubits or rows.",
        )
        self._features, self._program = features, _program(circuit)
        terms = _small_terms if n <= 14 else _Terms
        self._terms = None if isinstance(measurement, States) else terms(measurement, n)

    @cached_property
    def _encoded(self) -> np.ndarray:
        encoding = self._program.encoding
        if encoding.factored[1]:
            return state_vectors(*encoding.lowered(self._features))
        shape = len(self._features), 2**encoding.n_qubits
        return np.broadcast_to(_fixed_state(encoding.factored[0]), shape)

    def values(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.array([self._run(point, rows, kept=None) for point in weights])

    def linearised(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Pullback]:
        program, size = self._program, self._encoded.shape[1]
        weights, kept = weights.copy(), _Kept()
        values = self._run(weights, rows, kept if 16 * size * len(rows) <= _BYTES_KEPT else None)

        def pull_back(by_values: np.ndarray) -> np.ndarray:
            def sweep(part: slice) -> np.ndarray:
                own = _of_rows(weights, part)
                states, turns = kept.get(part.start) or self._forward(own, rows[part])
                if self._terms is None:
                    cotangents = np.array(by_values[part], dtype=complex, order="C")
                else:
                    cotangents = self._terms.applied(states, by_values[part])
                slopes = np.empty((len(states), len(program.matrices)), dtype=complex)
                backward(states, cotangents, slopes, turns, *self._tables(2 * size))
                return program.angles.pull_back(slopes.imag, self._features[rows[part]], own)

            parts = self._in_slices(sweep, len(rows))
            return np.sum(parts, axis=0) if weights.ndim == 1 else np.concatenate(parts)

        return values, pull_back

    def _run(self, weights: np.ndarray, rows: np.ndarray, kept: _Kept | None) -> np.ndarray:
        def sweep(part: slice) -> np.ndarray:
            states, turns = self._forward(_of_rows(weights, part), rows[part])
            if kept is not None:
                kept[part.start] = states, turns
            return states if self._terms is None else self._terms.means(states)

        return np.concatenate(self._in_slices(sweep, len(rows)))

    def _forward(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angles = self._program.angles.values(self._features[rows], weights)
        varying = np.flatnonzero((angles != angles[0]).any(axis=0))  # sines are the costly part
        turns = np.tile(np.exp(0.5j * angles[0]), (len(angles), 1))
        turns[:, varying] = np.exp(0.5j * angles[:, varying])
        states = np.ascontiguousarray(self._encoded[rows])
        forward(states, turns, *self._tables(states.shape[1]))
        return states, turns

    def _tables(self, slots: int) -> tuple[np.ndarray, ...]:
        offsets = np.empty((3, LANES), dtype=np.int64)
        return self._program.steps, self._program.matrices, buffer(slots), offsets

    def _in_slices(self, task: Callable[[slice], np.ndarray], n_rows: int) -> list[np.ndarray]:
        """The slices do not depend on the threads, so neither does the rounding of a sum."""
        size = self._encoded.shape[1]
        step = max(LANES, _AMPLITUDES_IN_A_SLICE // max(size, 32))
        work = 2 * n_rows * size * len(self._program.steps)
        return for_slices(task, n_rows, work, most=step, unit=step)
