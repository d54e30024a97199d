"""Means, distributions and samples from matrix product states."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from qfs.core.blas import one_blas_thread
from qfs.core.memory import require_memory
from qfs.native.jit.threads import for_slices
from qfs.native.mps.counting import counted, halves
from qfs.native.mps.states import MPS, carried, trace_distance
from qfs.native.observables import Operator, Term

_BYTES_FOR_A_SLICE = 2**22
_WORK_FOR_A_SITE = 10**6


class MPSEvaluator:
    """Beside its values each method returns a bound on how far truncation moved any of them."""

    def __init__(self, mps: MPS) -> None:
        self._mps, self.bond = mps, max(mps.bonds)
        self._site = {q: site for site, q in enumerate(mps.order)}

    def work(self, n_rows: int, n_terms: int, shots: int = 0) -> int:
        mps = self._mps
        sites = list(zip(mps.sizes, mps.bonds[1:], strict=True))
        sweep = sum(10**4 + 5 * size * bond for size, bond in sites)
        drawing = shots * sum(200 + 100 * bond + size for size, bond in sites)
        # Most terms are short; one that spans the MPS costs a sweep.
        row = mps.work + sweep * (4 + 2 * n_terms // len(mps.order)) + drawing
        return _WORK_FOR_A_SITE * len(mps.order) + n_rows * row

    def means(self, values: np.ndarray, terms: Sequence[Term]) -> tuple[np.ndarray, float]:
        placed = [{self._site[q]: op for q, op in term.operators.items()} for term in terms]
        starting = defaultdict(list)
        for k, operators in enumerate(placed):
            starting[min(operators)].append(k)
        means = np.empty((len(values), len(terms)))

        def measure(tensors: list[np.ndarray], rows: slice) -> None:
            before = np.ones((1, 1, 1))
            for site in range(max(starting) + 1):
                for k in starting.get(site, ()):
                    inside = before
                    for at in range(site, max(placed[k]) + 1):
                        inside = _carried(inside, tensors[at], placed[k].get(at))
                    means[rows, k] = (terms[k].scale * np.trace(inside, axis1=1, axis2=2)).real
                before = _carried(before, tensors[site])

        error = self._for_states(measure, values, self.work(len(values), len(terms)))
        return means, 2 * max(term.norm for term in terms) * error

    def distribution(self, values: np.ndarray, qubits: Sequence[int]) -> tuple[np.ndarray, float]:
        sites = [self._site[q] for q in qubits]
        probabilities = np.empty((len(values), *[2] * len(sites)))
        by_site = probabilities.transpose(0, *np.argsort(sites) + 1)

        def measure(tensors: list[np.ndarray], rows: slice) -> None:
            inside = np.ones((1, 1, 1, 1))  # outcomes so far, rows, and the two bonds
            for site, tensor in enumerate(tensors[: max(sites) + 1]):
                if site in sites:
                    halves = [_carried(inside, tensor[:, :, [bit]]) for bit in range(2)]
                    inside = np.stack(halves, axis=1).reshape(-1, *halves[0].shape[1:])
                else:
                    inside = _carried(inside, tensor)
            traces = np.trace(inside, axis1=2, axis2=3).real
            by_site[rows] = np.maximum(traces.T, 0).reshape(-1, *[2] * len(sites))

        row_bytes = 64 * self.bond**2 << len(sites)
        require_memory(row_bytes, f"The distribution of {len(sites)} qubits", "Measure fewer.")
        work = self.work(len(values), 1 << len(sites))
        return probabilities.reshape(len(values), -1), self._for_states(
            measure, values, work, row_bytes
        )

    def histograms(
        self, values: np.ndarray, qubits: Sequence[int], weights: np.ndarray, most: int
    ) -> tuple[np.ndarray, float]:
        """Of a tally's ones, from none to ``most``: (rows, terms, most + 1)."""
        sites = [self._site[q] for q in qubits]
        found = np.zeros((len(values), len(weights), most + 1))
        by_site = np.ones((len(weights), len(self._site), 2))
        by_site[:, sites] = weights

        def measure(tensors: list[np.ndarray], rows: slice) -> None:
            bras, each = halves(tensors), np.arange(len(tensors[0]))
            for k, term in enumerate(by_site):
                kets = halves([*map(_in_parts, tensors, term)])
                found[rows, k] = counted(bras, each, kets, each, most)[0]

        work = self.work(len(values), len(weights) * len(sites) * most // 2)
        row_bytes = 64 * self.bond**2 * (most + 1)
        return found, self._for_states(measure, values, work, row_bytes)

    def samples(
        self, values: np.ndarray, qubits: Sequence[int], shots: int, seed: int | None
    ) -> tuple[np.ndarray, float]:
        """Each site's bit is drawn given those before it. The bound holds for any event."""
        sites = [self._site[q] for q in qubits]
        bits = np.empty((len(values), max(sites) + 1, shots), dtype=np.uint8)
        # Each row has its own stream, so the number of threads changes nothing.
        streams = np.random.default_rng(seed).spawn(len(values))

        def measure(tensors: list[np.ndarray], rows: slice) -> None:
            for row, stream in enumerate(streams[rows]):
                _draw([tensor[row] for tensor in tensors], stream, bits[rows.start + row])

        error = self._for_states(measure, values, self.work(len(values), 0, shots))
        return bits[:, sites].transpose(0, 2, 1), error

    def _for_states(
        self,
        measure: Callable[[list[np.ndarray], slice], None],
        values: np.ndarray,
        work: int,
        row_bytes: int = 1,
    ) -> float:
        """Call ``measure`` on slices of the rows. Returns the largest trace distance lost."""

        def task(rows: slice) -> float:
            angle = 0.0
            for group in self._mps.groups(values, rows):
                measure(group.tensors, group.rows)
                angle = max(angle, group.angles.max())
            return angle

        most = min(self._mps.rows_in_a_slice(), max(1, _BYTES_FOR_A_SLICE // row_bytes))
        with one_blas_thread():
            return trace_distance(max(for_slices(task, len(values), work, most)))


def _carried(
    before: np.ndarray, tensor: np.ndarray, operator: Operator | None = None
) -> np.ndarray:
    ket = tensor
    if operator is not None:
        ket = (tensor * np.array(operator.weights)[:, None])[:, :, :: -1 if operator.flips else 1]
    return carried(before, tensor, ket)


def _in_parts(tensor: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A site for counting: each bit counts as a zero with its weight, and else as a one."""
    return np.concatenate([tensor * part[:, None] for part in (weights, 1 - weights)], axis=2)


def _draw(tensors: list[np.ndarray], stream: np.random.Generator, bits: np.ndarray) -> None:
    """Fill one row's (sites, shots)."""
    step = 2**13
    for part in np.split(bits, range(step, bits.shape[1], step), axis=1):
        shots = part.shape[1]
        state = np.ones((1, shots), dtype=complex)
        for site, uniform in enumerate(stream.random(part.shape)):
            left, _, right = tensors[site].shape
            both = (tensors[site].reshape(left, 2 * right).T @ state).reshape(2, right, shots)
            zero, one = (both.real**2 + both.imag**2).sum(axis=1)
            part[site] = drawn = uniform * (zero + one) >= zero
            state = np.where(drawn, both[1], both[0]) * np.where(drawn, one, zero) ** -0.5
