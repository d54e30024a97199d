"""State vectors for whole tables of values, and measurements on them in bounded memory."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qfs.circuits import Circuit
from qfs.circuits.outcomes import marginal
from qfs.circuits.tallies import of_distribution
from qfs.core.memory import available_memory, require_memory
from qfs.native.fusion import Fused
from qfs.native.jit import jitted
from qfs.native.jit.threads import for_slices
from qfs.native.observables import Term, outcome_products, weights_of
from qfs.native.statevector.evolution import evolved
from qfs.native.statevector.program import Program, compile_program, program_of, state_work

_BYTES_FOR_A_SLICE = 2**22
_WORKING_COPIES = 4
_WORK_FOR_A_CALL = 10**6


def vectors_fit(n_qubits: int) -> bool:
    return n_qubits <= 20 or _WORKING_COPIES * 16 << n_qubits <= available_memory()


def state_vectors(circuit: Circuit, values: np.ndarray, dtype: type = complex) -> np.ndarray:
    """One state for each row. The circuit must be lowered."""
    n, size = circuit.n_qubits, np.dtype(dtype).itemsize * len(values)
    require_memory(size << n, f"Simulating {n} qubits", "Use fewer features or qubits.")
    return evolved(program_of(circuit, dtype), values, n, threads=True)


class VectorEvaluator:
    """Measures gates on some of a circuit's qubits through their state vectors.

    Beside its values each method returns the error of truncation, which here is none.
    """

    def __init__(
        self, fused: Sequence[Fused], qubits: Sequence[int], dtype: type = complex
    ) -> None:
        self._fused, self._qubits, self._dtype = fused, qubits, dtype
        self._position = {q: position for position, q in enumerate(qubits)}

    @cached_property
    def in_single_precision(self) -> "VectorEvaluator":
        return VectorEvaluator(self._fused, self._qubits, np.complex64)

    @cached_property
    def _program(self) -> Program:
        return compile_program(self._fused, self._qubits, self._dtype)

    def work(self, n_rows: int, n_terms: int, shots: int = 0) -> int:
        n = len(self._qubits)
        row = state_work(self._fused, n) + ((200 if shots else 10 * n_terms) << n) + 100 * n * shots
        return _WORK_FOR_A_CALL + n_rows * row

    def means(self, values: np.ndarray, terms: Sequence[Term]) -> tuple[np.ndarray, float]:
        n = len(self._qubits)
        weights, flips = weights_of(terms, self._qubits), np.zeros(len(terms), dtype=np.int64)
        for k, term in enumerate(terms):
            for q, operator in term.operators.items():
                flips[k] |= operator.flips << (n - 1 - self._position[q])
        # An index's weight is the product of two from short tables.
        cut = max(0, min(n - 6, n // 2))
        high, low = outcome_products(weights[:cut]), outcome_products(weights[cut:])
        scales = np.array([term.scale for term in terms], dtype=complex)

        def reduce(states: np.ndarray) -> np.ndarray:
            means = np.empty((len(states), len(terms)))
            _means(states, flips, high, low, scales, means)
            return means

        return self._reduced(values, reduce, len(terms), len(terms)), 0.0

    def distribution(self, values: np.ndarray, qubits: Sequence[int]) -> tuple[np.ndarray, float]:
        positions = [self._position[q] for q in qubits]

        def reduce(states: np.ndarray) -> np.ndarray:
            return marginal(_chances(states), positions)

        return self._reduced(values, reduce, 1 << len(qubits), 4), 0.0

    def histograms(
        self, values: np.ndarray, qubits: Sequence[int], weights: np.ndarray, most: int
    ) -> tuple[np.ndarray, float]:
        """Of a tally's ones, from none to ``most``: (rows, terms, most + 1)."""
        positions = [self._position[q] for q in qubits]

        def reduce(states: np.ndarray) -> np.ndarray:
            distribution = marginal(_chances(states), positions)
            return of_distribution(distribution, weights)[..., : most + 1].reshape(len(states), -1)

        flat = self._reduced(values, reduce, len(weights) * (most + 1), 4)
        return flat.reshape(len(values), len(weights), -1), 0.0

    def _reduced(
        self,
        values: np.ndarray,
        reduce: Callable[[np.ndarray], np.ndarray],
        width: int,
        passes: int,
    ) -> np.ndarray:
        program, n = self._program, len(self._qubits)
        results = np.empty((len(values), width))
        most = max(1, _BYTES_FOR_A_SLICE >> (n + 4))
        # Threads hold a slice each. Where one state is large, only as many as fit run at once.
        wave = len(values) if n <= 20 else max(1, available_memory() // _WORKING_COPIES >> (n + 4))
        for start in range(0, len(values), wave):
            table, out = values[start : start + wave], results[start : start + wave]

            def task(rows: slice, table: np.ndarray = table, out: np.ndarray = out) -> None:
                out[rows] = reduce(evolved(program, table[rows], n, threads=False))

            work = (program.work + (10 * passes << n)) * len(table)
            for_slices(task, len(table), work, most, program.rows_together)
        return results


def _chances(states: np.ndarray) -> np.ndarray:
    """As doubles, since a marginal is a long sum."""
    return np.add(states.real**2, states.imag**2, dtype=float)


@jitted
def _means(states: Any, flips: Any, high: Any, low: Any, scales: Any, means: Any) -> None:
    length = low.shape[1]
    for row in range(len(states)):
        state = states[row]
        for term in range(len(flips)):
            real = imaginary = 0.0
            for stretch in range(high.shape[1]):
                if high[term, stretch] == 0:
                    continue
                for k in range(length):
                    index = stretch * length + k
                    u, v = state[np.uint64(index ^ flips[term])], state[np.uint64(index)]
                    weight = high[term, stretch] * low[term, k]
                    real += weight * (u.real * v.real + u.imag * v.imag)
                    imaginary += weight * (u.real * v.imag - u.imag * v.real)
            means[row, term] = scales[term].real * real - scales[term].imag * imaginary
