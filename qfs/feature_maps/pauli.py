"""The maps of Havlíček et al. 2019, in Qiskit's sign convention."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import pairwise
from math import pi
from operator import mul
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from qfs.circuits import Angle, Circuit, Op, features, gate
from qfs.circuits.circuit import conjugated
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, warn_of
from qfs.feature_maps.base import FeatureMap, InputSpec, check_size
from qfs.feature_maps.entanglement import Entanglement, Repetitions, groups

PauliString = Annotated[str, StringConstraints(to_upper=True, pattern="^[IXYZixyz]+$")]


def pauli_rotation(letters: str, qubits: Sequence[int], angle: Angle) -> list[Op]:
    """exp(-i angle P / 2), where P has ``letters[k]`` on ``qubits[k]``."""
    active = {q: letter for q, letter in zip(qubits, letters, strict=True) if letter != "I"}
    if not active:
        return []
    turns = [gate("h" if p == "X" else "sx", q) for q, p in active.items() if p != "Z"]
    *others, last = active
    turns += [gate("cx", pair) for pair in pairwise(others)]
    core = gate("rzz", (others[-1], last), angle) if others else gate("rz", last, angle)
    return conjugated(turns, [core])


@lru_cache(maxsize=32)
def _pauli_ops(
    paulis: tuple[str, ...], entanglement: Entanglement, n: int, layer: int
) -> tuple[Op, ...]:
    x = features(n)
    ops = [gate("h", q) for q in range(n)]
    for pauli in paulis:
        for group in groups(entanglement, n, len(pauli), layer):
            phase = x[group[0]] if len(group) == 1 else reduce(mul, [pi - x[q] for q in group])
            ops += pauli_rotation(pauli[::-1], group, 2 * phase)
    return tuple(ops)


@lru_cache(maxsize=32)
def _repeated(paulis: tuple[str, ...], entanglement: Entanglement, n: int, reps: int) -> Circuit:
    layers = range(reps) if entanglement == "sca" else [0] * reps
    return Circuit(n, [op for layer in layers for op in _pauli_ops(paulis, entanglement, n, layer)])


class _PauliExpansion(FeatureMap):
    """What the Pauli maps share.

    Parameters
    ----------
    reps : int, default=2
        How often the whole layer is repeated. Unlike in Qiskit, no argument states the width,
        which follows from the data. So a number alone, without the name ``reps``, gets a warning.
    entanglement : str, list of tuples or Device, default="full"
        The qubits that interact. The names are Qiskit's: "full", "linear", "reverse_linear",
        "pairwise", "circular" and "sca". A list gives the groups themselves. A ``Device``, or a
        profile such as "profile:ibm_heron", gives the couplers of a patch of its good qubits.
    """

    def __init__(self, *values: Any, **settings: Any) -> None:
        if "feature_dimension" in settings:
            raise InputError("Leave out feature_dimension: a map's width follows from the data.")
        if len(values) == 1 and type(self) in (ZZFeatureMap, ZFeatureMap):
            name, (number,) = type(self).__name__, values
            warn_of(
                f"{name}({number}) sets the repetitions, and not the qubits as in Qiskit. The "
                f"width follows from the data, so leave the number out, or write reps={number}."
            )
        super().__init__(*values, **settings)

    @property
    def input(self) -> InputSpec:
        return InputSpec(centre=pi)  # where the products of (pi - x) are small

    def _build(
        self, paulis: tuple[str, ...], reps: int, entanglement: Entanglement, n: int
    ) -> Circuit:
        check_size(len(_pauli_ops(paulis, entanglement, n, 0)) * reps, self)
        return _repeated(paulis, entanglement, n, reps)


@documented()
class PauliFeatureMap(_PauliExpansion):
    """The Pauli map of Havlíček et al. 2019, with one qubit for each column.

    A layer is H on every qubit, then exp(-i phi_S P_S) for each string P and set of qubits S.
    phi_S is x_i for one qubit and the product of (pi - x_k) for more. The signs are Qiskit's. In a
    config its type is ``pauli``.

    Parameters
    ----------
    paulis : sequence of str, default=("Z", "ZZ")
        A string reads from right to left, as in Qiskit: "XY" on the qubits (i, j) is Y_i X_j.

    Examples
    --------
    >>> import qfs
    >>> qfs.PauliFeatureMap(["Y", "ZZ"], reps=1, entanglement="linear").circuit(4).two_qubit_gates
    3
    """

    paulis: Annotated[tuple[PauliString, ...], Field(min_length=1)] = ("Z", "ZZ")
    reps: Repetitions = 2
    entanglement: Entanglement = "full"

    def circuit(self, n_features: int) -> Circuit:
        return self._build(self.paulis, self.reps, self.entanglement, n_features)


@documented()
class ZZFeatureMap(_PauliExpansion):
    """The ``PauliFeatureMap`` of "Z" and "ZZ", with one qubit for each column.

    It gives the same kernel as Qiskit's ``zz_feature_map``. In a config its type is ``zz``.

    Examples
    --------
    >>> import qfs
    >>> qfs.ZZFeatureMap(reps=2, entanglement="linear").circuit(3)
    <Circuit: 3 qubits, 16 gates, 3 features, 0 weights>
    """

    reps: Repetitions = 2
    entanglement: Entanglement = "full"

    def circuit(self, n_features: int) -> Circuit:
        return self._build(("Z", "ZZ"), self.reps, self.entanglement, n_features)


@documented()
class ZFeatureMap(_PauliExpansion):
    """The ``PauliFeatureMap`` of "Z" alone, which entangles nothing.

    In a config its type is ``z``.

    Examples
    --------
    >>> import qfs
    >>> print(qfs.ZFeatureMap(reps=1).draw(1))
    q0: ─H──RZ(2*x0)─
    """

    reps: Repetitions = 2

    def circuit(self, n_features: int) -> Circuit:
        return self._build(("Z",), self.reps, "linear", n_features)
