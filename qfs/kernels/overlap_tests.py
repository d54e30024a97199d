"""The three circuits that measure an overlap. Each combines into one fidelity for each pair."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qfs.circuits import Circuit, PairBatch, Pairs, Probabilities, Result, Tally, gate
from qfs.circuits.expansion import Expansion
from qfs.circuits.translation import controlled


def inversion_batch(
    circuit: Circuit, left: np.ndarray, right: np.ndarray, pairs: Pairs, bit_flips: int = 0
) -> PairBatch:
    """The chance of at most ``bit_flips`` ones, after a left row and a right row's inverse."""
    qubits = range(circuit.n_qubits)
    wanted = Tally.of_ones(qubits, [bit_flips]) if bit_flips else Probabilities.of_zeros(qubits)
    return PairBatch(circuit, circuit.inverse(), left, right, pairs, wanted)


def _inversion(circuit: Circuit, left: np.ndarray, right: np.ndarray, pairs: Pairs) -> Expansion:
    return Expansion.of(inversion_batch(circuit, left, right, pairs))


def _ancilla_mean(result: Result) -> Result:
    """From P(0) to 2 P(0) - 1."""
    return replace(
        result,
        values=2 * result.values - 1,
        variances=None if result.variances is None else 4 * result.variances,
        raw=None if result.raw is None else 2 * result.raw - 1,
    )


def _swap(circuit: Circuit, left: np.ndarray, right: np.ndarray, pairs: Pairs) -> Expansion:
    n = circuit.n_qubits
    ancilla = 2 * n
    ops = [op._replace(qubits=tuple(q + n for q in op.qubits)) for op in circuit.ops]
    swaps = [gate("cswap", (ancilla, q, q + n)) for q in range(n)]
    first = replace(circuit, n_qubits=ancilla + 1)
    second = first.with_ops([*ops, gate("h", ancilla), *swaps, gate("h", ancilla)])
    batch = PairBatch(first, second, left, right, pairs, Probabilities.of_zeros([ancilla]))
    return Expansion([batch], lambda results: _ancilla_mean(results[0]))


def _hadamard(circuit: Circuit, left: np.ndarray, right: np.ndarray, pairs: Pairs) -> Expansion:
    ancilla = circuit.n_qubits
    forward = replace(circuit, n_qubits=ancilla + 1).with_ops(controlled(circuit.ops, ancilla))
    back = forward.with_ops([*forward.inverse().ops, gate("h", ancilla)])
    zero = Probabilities.of_zeros([ancilla])
    batches = [
        PairBatch(forward.with_ops([*start, *forward.ops]), back, left, right, pairs, zero)
        for start in ([gate("h", ancilla)], [gate("h", ancilla), gate("sdg", ancilla)])
    ]

    def combine(results: Sequence[Result]) -> Result:
        r, s = map(_ancilla_mean, results)
        values, variances = r.values**2 + s.values**2, None
        raw = None if r.raw is None else r.raw**2 + s.unmitigated**2
        if r.variances is not None and s.variances is not None:
            values -= r.variances + s.variances  # a squared mean is too high by its variance
            variances = 4 * (r.values**2 * r.variances + s.values**2 * s.variances)
            variances += 2 * (r.variances**2 + s.variances**2)
        return Result.derived(results, values, variances, raw)

    return Expansion(batches, combine)


OVERLAP_TESTS = {"inversion": _inversion, "swap": _swap, "hadamard": _hadamard}
