"""The observable D that is measured after the ansatz. There is one for each output."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, StringConstraints
from scipy.linalg import hadamard

from qfs.circuits import Expectations, Measurement, Probabilities
from qfs.circuits.paulis import LETTER_ORDER, Letters
from qfs.core.component import Component
from qfs.core.errors import InputError

MAX_LISTED_BITS = 20


@dataclass(frozen=True, eq=False)
class Readout:
    """Output k is the mean of D_k = sum over t of coefficients[t, k] T_t, with orthogonal terms T.

    Attributes
    ----------
    measurement : Measurement
        The means of the terms, and then of any others that ``products`` refers to.
    pattern : ndarray of shape (terms, outputs)
        The coefficients are this times the trained values.
    trained : shape or None
        The shape of the trained values, which are broadcast over the pattern.
    term_norm : float
        The squared Frobenius norm of each term.
    products : int ndarray of shape (n, 3)
        (i, j, t) wherever T_i T_j = T_t. The other products are zero.
    spectrum : callable
        From one observable's coefficients to eigenvalues, which all occur equally often, and how
        often. The rest are zero. It gives None if they are too many to list.
    two_valued : bool
        Each D has the eigenvalues s and -s alone.
    parity : int or None
        The term that is Z on all of the ansatz's output qubits, if there is one.
    first_scale : float or None
        Where the one trained value starts, if it is not to be fitted to the random circuit.
    threshold : float or None
        The value at which every threshold is held, if they are not trained.
    """

    measurement: Measurement
    pattern: np.ndarray
    trained: tuple[int, int] | None
    term_norm: float
    products: np.ndarray
    spectrum: Callable[[np.ndarray], tuple[np.ndarray, int] | None]
    two_valued: bool = False
    parity: int | None = None
    first_scale: float | None = None
    threshold: float | None = None

    def unpacked(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the thresholds, from the trained values followed by the latter."""
        size = 0 if self.trained is None else self.trained[0] * self.trained[1]
        thresholds = parameters[size:]
        if self.threshold is not None:
            thresholds = np.full_like(thresholds, self.threshold)
        if self.trained is None:
            return self.pattern, thresholds
        return self.pattern * parameters[:size].reshape(self.trained), thresholds

    def squared_norms(self, coefficients: np.ndarray) -> np.ndarray:
        """The squared Frobenius norm of each D, and so of each H = W† D W."""
        return self.term_norm * np.sum(coefficients**2, axis=0)


class Observable(Component):
    """What a variational model measures after its ansatz. A subclass implements ``readout``."""

    kind: ClassVar[str] = "observable"
    _hint: ClassVar[str] = f"Pauli strings will do too, as in {{'ZI': 1, 'XX': 2}}. {LETTER_ORDER}"

    @abstractmethod
    def readout(
        self, n_qubits: int, qubits: Sequence[int], n_outputs: int, squares: bool = False
    ) -> Readout:
        """Measure the ansatz's output ``qubits``, and with ``squares`` the mean of D**2 too."""


def of_parities(
    n_qubits: int,
    parts: Sequence[Sequence[int]],
    masks: list[int],
    pattern: np.ndarray,
    trained: tuple[int, int] | None,
    squares: bool,
    two_valued: bool = False,
    basis: Letters | None = None,
) -> Readout:
    """Term t is Z on every qubit of those ``parts`` that ``masks[t]`` selects, or its ``basis``."""
    position = {mask: t for t, mask in enumerate(masks)}
    products = [
        (i, j, position.setdefault(a ^ b, len(position)))
        for (i, a), (j, b) in product(enumerate(masks if squares else []), repeat=2)
    ]
    bit_of = {q: 1 << k for k, part in enumerate(parts) for q in part}
    letters = dict.fromkeys(range(n_qubits), "Z") | (basis or {})
    paulis = [
        "".join(letters[q] if mask & bit_of.get(q, 0) else "I" for q in range(n_qubits))
        for mask in position
    ]

    spectrum = partial(_parities_spectrum, masks, len(parts), n_qubits)
    table = np.array(products, dtype=int).reshape(-1, 3)
    norm = float(np.ldexp(1.0, n_qubits))
    everything = 2 ** len(parts) - 1
    parity = masks.index(everything) if everything in masks else None
    measurement = Expectations(tuple(paulis))
    return Readout(measurement, pattern, trained, norm, table, spectrum, two_valued, parity)


def _parities_spectrum(
    masks: list[int], n_parts: int, n_qubits: int, coefficients: np.ndarray
) -> tuple[np.ndarray, int] | None:
    if n_parts > MAX_LISTED_BITS:
        return None
    outcomes, values = np.arange(2**n_parts), np.zeros(2**n_parts)
    for mask, coefficient in zip(masks, coefficients, strict=True):
        values += np.where(np.bitwise_count(outcomes & mask) % 2, -coefficient, coefficient)
    return values, 2 ** (n_qubits - n_parts)


def _projectors_spectrum(coefficients: np.ndarray) -> tuple[np.ndarray, int]:
    return coefficients, 1


class LocalZ(Observable):
    """A trained sum of Z on each qubit and of ZZ on neighbors. It is the default observable.

    On n qubits its squared norm is 2**n times that of the coefficients. A row costs one circuit.
    In a config its type is ``local``.

    Parameters
    ----------
    neighbours : bool, default=True
        Whether the sum has ZZ on each two qubits in a row.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(observable=qfs.LocalZ(neighbours=False))
    """

    neighbours: bool = True

    def readout(
        self, n_qubits: int, qubits: Sequence[int], n_outputs: int, squares: bool = False
    ) -> Readout:
        masks = [1 << k for k in range(len(qubits))]
        masks += [3 << k for k in range(len(qubits) - 1) if self.neighbours]
        shape = len(masks), n_outputs
        return of_parities(n_qubits, [[q] for q in qubits], masks, np.ones(shape), shape, squares)


class Parity(Observable):
    """Z on every qubit at once. On n qubits its squared norm is 2**n.

    With more than two classes the qubits fall into groups, whose parities spell a class's number.
    A class's observable is then +1 on its own number and -1 on all others. In a config its type is
    ``parity``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(observable=qfs.Parity())
    """

    scaled: ClassVar[bool] = False

    def readout(
        self, n_qubits: int, qubits: Sequence[int], n_outputs: int, squares: bool = False
    ) -> Readout:
        n_bits = bits_for(n_outputs)
        if n_bits > len(qubits):
            raise InputError(
                f"Parity needs {n_bits} qubits to tell {n_outputs} classes apart, but has "
                f"{len(qubits)}. Use more qubits, or observable='local'."
            )
        if n_outputs == 1:
            masks, pattern = [1], np.ones((1, 1))
        else:
            masks = list(range(2**n_bits))
            pattern = 2 * hadamard(2**n_bits)[:, :n_outputs] / 2**n_bits
            pattern[0] -= 1
        parts = [qubits[k::n_bits] for k in range(n_bits)]
        trained = (1, n_outputs) if self.scaled else None
        return of_parities(n_qubits, parts, masks, pattern, trained, squares, two_valued=True)


class ScaledParity(Parity):
    """``Parity`` times a trained factor s. On n qubits its squared norm is s**2 2**n.

    In a config its type is ``scaled``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(observable=qfs.ScaledParity())
    """

    scaled: ClassVar[bool] = True


class LowRank(Observable):
    """Trained eigenvalues on a few bit strings, and 0 on the rest.

    Its squared norm is the sum of their squares. In a config its type is ``low_rank``.

    Parameters
    ----------
    rank : int, default=2
        Use this many bit strings, counting up from all zeros.
    outcomes : sequence of str, default=None
        Use these bit strings instead, each with qubit 0 first.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(observable=qfs.LowRank(outcomes=["00", "11"]), n_qubits=2)
    """

    rank: Annotated[int, Field(ge=1, le=2**16)] = 2
    outcomes: (
        Annotated[
            tuple[Annotated[str, StringConstraints(pattern="^[01]+$")], ...], Field(min_length=1)
        ]
        | None
    ) = None

    def readout(
        self, n_qubits: int, qubits: Sequence[int], n_outputs: int, squares: bool = False
    ) -> Readout:
        strings = self.outcomes or [f"{k:0{n_qubits}b}" for k in range(self.rank)]
        if set(map(len, strings)) != {n_qubits} or len(set(strings)) < len(strings):
            raise InputError(
                f"On {n_qubits} qubits the observable takes up to {2**n_qubits} different outcomes "
                f"of {n_qubits} bits each. Lower its rank or change its outcomes, or set n_qubits."
            )
        outcomes = tuple(tuple(map(int, string)) for string in strings)
        shape = len(outcomes), n_outputs
        return Readout(
            Probabilities(tuple(range(n_qubits)), outcomes),
            np.ones(shape),
            shape,
            1.0,
            np.repeat(np.arange(len(outcomes))[:, None], 3, axis=1),
            _projectors_spectrum,
        )


def bits_for(n_outputs: int) -> int:
    return max(1, (n_outputs - 1).bit_length())
