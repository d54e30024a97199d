"""A user's own observable: any sum of Pauli strings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import field_validator

from qfs.circuits import Expectations
from qfs.circuits.paulis import checked_strings, letters_of, pauli_strings, shared_bases
from qfs.core.errors import InputError
from qfs.estimators.variational.observables import Observable, Readout, of_parities


class PauliSum(Observable):
    """A sum of Pauli strings. On n qubits its squared norm is 2**n times that of the coefficients.

    With shots or noise, a row costs one circuit for each group of strings that share a basis. In a
    config its type is ``paulis``.

    Parameters
    ----------
    terms : mapping, str or list of str
        A mapping gives each string a fixed coefficient, or with more than two classes a list of one
        for each. Strings alone get trained coefficients. The first letter is qubit 0's.

    Examples
    --------
    >>> import qfs
    >>> qfs.PauliSum({"ZZ": 1.0, "XI": -0.5}).n_qubits
    2
    """

    terms: dict[str, float | tuple[float, ...]] | tuple[str, ...]

    @field_validator("terms", mode="before")
    @classmethod
    def _check_strings(cls, terms: Any) -> Any:
        is_fixed = isinstance(terms, Mapping)
        strings = checked_strings(list(terms) if is_fixed else terms, "{'ZZI': 0.5, ...}")
        return terms if is_fixed else strings

    @property
    def n_qubits(self) -> int:
        """The number of letters in each string."""
        return len(next(iter(self.terms)))

    def readout(
        self, n_qubits: int, qubits: Sequence[int], n_outputs: int, squares: bool = False
    ) -> Readout:
        if (width := self.n_qubits) != n_qubits:
            raise InputError(
                f"The observable's strings have {width} letters, but the circuit has {n_qubits} "
                f"qubits. Set n_qubits={width}, or give each string one letter for each qubit."
            )
        paulis, pattern = pauli_strings(list(self.terms), n_qubits), self._pattern(n_outputs)
        is_fixed = isinstance(self.terms, Mapping)
        trained = None if is_fixed else (len(paulis), n_outputs)
        (basis, _), *other_bases = shared_bases(paulis)
        if other_bases and squares:
            raise InputError(
                "This loss needs the variance of one shot, but the observable's strings need "
                "several circuits. Use loss='cross_entropy', or strings that share one basis."
            )
        bit_of = {q: 1 << k for k, q in enumerate(basis)}
        masks = [] if other_bases else [sum(bit_of[q] for q in letters_of(p)) for p in paulis]
        parts, two_valued = [[q] for q in basis], len(paulis) == 1
        readout = of_parities(n_qubits, parts, masks, pattern, trained, squares, two_valued, basis)
        if other_bases:  # no one shot gives an eigenvalue
            readout = replace(readout, measurement=Expectations(paulis), spectrum=_unlisted)
        return replace(readout, parity=None)

    def _pattern(self, n_outputs: int) -> np.ndarray:
        if not isinstance(self.terms, Mapping):
            return np.ones((len(self.terms), n_outputs))
        rows = [np.atleast_1d(coefficient) for coefficient in self.terms.values()]
        if {len(row) for row in rows} != {n_outputs}:
            wanted = f"a list of {n_outputs} coefficients, one for each class"
            raise InputError(
                f"Give each string of the observable {wanted if n_outputs > 1 else 'one number'}. "
                "Or give a list of the strings alone, and their coefficients are trained."
            )
        if not np.any(rows):
            raise InputError("Every coefficient of the observable is 0. Give one another value.")
        return np.array(rows)


def _unlisted(coefficients: np.ndarray) -> None:
    return None


def as_observable(stated: Any) -> Any:
    """Pauli strings, alone or with coefficients, stand for their :class:`PauliSum`."""
    first = next(iter(stated), None) if isinstance(stated, Mapping) else stated
    is_pauli = isinstance(first, str) and first != "" and not first.strip("IXYZ")
    return PauliSum(stated) if is_pauli or isinstance(stated, list | tuple | np.ndarray) else stated
