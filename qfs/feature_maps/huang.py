"""The three embeddings of Huang et al. 2021, "Power of data in quantum machine learning"."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from qfs.circuits import Angle, Circuit, Op, features, gate
from qfs.core.errors import InputError
from qfs.feature_maps.base import FeatureMap, check_size, frozen_stream
from qfs.feature_maps.entanglement import Repetitions, groups

BlochAngles = tuple[tuple[float, float], ...]


class E1FeatureMap(FeatureMap):
    """E1 of Huang et al. 2021: exp(-i x_k X) on qubit k, with no entanglement.

    In a config its type is ``e1``.

    Examples
    --------
    >>> import qfs
    >>> print(qfs.E1FeatureMap().draw(1))
    q0: ─RX(2*x0)─
    """

    def circuit(self, n_features: int) -> Circuit:
        return Circuit(n_features, [gate("rx", x.index, 2 * x) for x in features(n_features)])


class E2FeatureMap(FeatureMap):
    """E2 of Huang et al. 2021, an IQP-style map with one qubit for each column.

    Twice it applies H on every qubit and then exp(i [sum x_j Z_j + sum x_j x_k Z_j Z_k]). The
    double sum runs over all j and k, as in the paper, so each pair counts twice. In a config its
    type is ``e2``.

    Examples
    --------
    >>> import qfs
    >>> qfs.E2FeatureMap().circuit(4).two_qubit_gates
    12
    """

    def circuit(self, n_features: int) -> Circuit:
        x = features(n_features)
        ops = [gate("h", q) for q in range(n_features)]
        ops += [gate("rz", q, -2 * x[q]) for q in range(n_features)]
        ops += [gate("rzz", (i, j), -4 * x[i] * x[j]) for i, j in groups("full", n_features)]
        return Circuit(n_features, ops * 2)


def heisenberg_evolution(couplings: Sequence[Angle], time: float, steps: int) -> list[Op]:
    """Trotter steps of a chain whose bond j has the energy couplings[j] (XX + YY + ZZ)."""
    step = [
        gate(name, (j, j + 1), 2 * time / steps * coupling)
        for j, coupling in enumerate(couplings)
        for name in ("rxx", "ryy", "rzz")
    ]
    return step * steps


@lru_cache(maxsize=8)
def _evolution_circuit(start: BlochAngles, time: float, steps: int) -> Circuit:
    ops = [gate("ry", q, polar) for q, (polar, _) in enumerate(start)]
    ops += [gate("rz", q, azimuth) for q, (_, azimuth) in enumerate(start)]
    return Circuit(len(start), ops + heisenberg_evolution(features(len(start) - 1), time, steps))


class HamiltonianFeatureMap(FeatureMap):
    """E3 of Huang et al. 2021: n columns are the couplings of a Heisenberg chain of n + 1 qubits.

    The circuit has ``3 * n * steps`` two-qubit rotations. In a config its type is ``hamiltonian``.

    Parameters
    ----------
    steps : int, default=20
        The number of Trotter steps.
    time : float, default=None
        How long the chain evolves. None is n / 3.
    seed : int, default=0
        Draws the Haar-random one-qubit states from which every row starts.
    initial_state : list of (float, float), default=None
        The polar and azimuthal Bloch angles of those n + 1 states, in place of a draw.

    Examples
    --------
    >>> import qfs
    >>> qfs.HamiltonianFeatureMap(steps=2).n_qubits(4)
    5
    """

    steps: Repetitions = 20
    time: PositiveFloat | None = None
    seed: NonNegativeInt = 0
    initial_state: BlochAngles | None = None

    def n_qubits(self, n_features: int) -> int:
        return n_features + 1

    def n_columns(self, n_qubits: int) -> int:
        return n_qubits - 1

    def circuit(self, n_features: int) -> Circuit:
        check_size(3 * n_features * self.steps, self)
        start = self.initial_state
        if start is None:
            draws = frozen_stream(self.seed).random_sample((n_features + 1, 2))
            start = tuple((float(np.arccos(1 - 2 * u)), float(2 * np.pi * v)) for u, v in draws)
        if len(start) != n_features + 1:
            raise InputError(
                f"{n_features} columns need an initial_state for {n_features + 1} qubits, "
                f"not {len(start)}."
            )
        return _evolution_circuit(start, self.time or n_features / 3, self.steps)
