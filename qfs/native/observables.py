"""Every exact measurement but a whole distribution, as products of one-qubit operators."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from qfs.circuits import Expectations, Probabilities, Weighted
from qfs.circuits.outcomes import as_weighted


class Operator(NamedTuple):
    """Multiplies |0> and |1> by their weights, and then exchanges them if it ``flips``."""

    flips: bool
    weights: tuple[float, float]


class Term(NamedTuple):
    """``scale`` times an operator on each of some qubits."""

    scale: complex
    operators: dict[int, Operator]

    @property
    def norm(self) -> float:
        return abs(self.scale) * prod(max(map(abs, op.weights)) for op in self.operators.values())


_PAULIS = {
    "X": Operator(True, (1.0, 1.0)),
    "Y": Operator(True, (1.0, -1.0)),  # times i
    "Z": Operator(False, (1.0, -1.0)),
}


def terms_of(measurement: Expectations | Probabilities | Weighted) -> list[Term]:
    if isinstance(measurement, Expectations):
        return [
            Term(
                1j ** (pauli.count("Y") % 4),
                {q: _PAULIS[p] for q, p in enumerate(pauli) if p != "I"},
            )
            for pauli in measurement.paulis
        ]
    terms = []
    for weights in as_weighted(measurement).weights:
        scale, operators = 1.0, {}
        for q, pair in zip(measurement.qubits, weights, strict=True):
            if pair[0] == pair[1]:
                scale *= pair[0]
            else:
                operators[q] = Operator(False, pair)
        terms.append(Term(scale, operators))
    return terms


def weights_of(terms: Sequence[Term], qubits: Sequence[int]) -> np.ndarray:
    """The weights as (qubits, terms, 2). ``qubits`` must hold all that the terms act on."""
    position = {q: k for k, q in enumerate(qubits)}
    weights = np.ones((len(qubits), len(terms), 2))
    for k, term in enumerate(terms):
        for q, operator in term.operators.items():
            weights[position[q], k] = operator.weights
    return weights


def outcome_products(weights: np.ndarray) -> np.ndarray:
    """From (qubits, terms, 2) to each term's product for each outcome, as (terms, 2**qubits)."""
    table = np.ones((weights.shape[1], 1))
    for pairs in weights:
        table = (table[:, :, None] * pairs[:, None, :]).reshape(len(table), -1)
    return table
