"""Every exact measurement but a whole distribution, as products of one-qubit operators."""

from typing import NamedTuple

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
        norm = abs(self.scale)
        for operator in self.operators.values():
            norm *= max(map(abs, operator.weights))
        return norm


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
