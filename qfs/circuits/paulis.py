"""Sets of Pauli strings: the named ones, their names, and which of them can share a circuit.

A string has one letter for each qubit, and the first is qubit 0's.
"""

import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from qfs.core.errors import InputError

NamedSet = Literal["local", "pairs", "z"]
# The letter on each qubit where it is not I.
Letters = dict[int, str]
LETTER_ORDER = "The first letter is qubit 0's, so reverse a label from an SDK that puts it last."


def checked_paulis(observables: Any) -> NamedSet | tuple[str, ...]:
    """The name of a set, or :func:`checked_strings`."""
    if isinstance(observables, str) and observables in get_args(NamedSet):
        return observables  # type: ignore[return-value]
    return checked_strings(observables, "'local', 'pairs', 'z'")


def checked_strings(stated: Any, or_else: str) -> tuple[str, ...]:
    """Distinct strings of one length, or one alone. ``or_else`` says what else would do."""
    stated = stated.tolist() if hasattr(stated, "tolist") else stated
    paulis = list(stated) if isinstance(stated, list | tuple) else [stated]
    wrong = [p for p in paulis if not isinstance(p, str) or not p or p.strip("IXYZ")]
    if wrong or not paulis:
        raise InputError(
            f"Expected {or_else}, or a list of Pauli strings such as 'ZZI', with one of "
            f"I, X, Y and Z for each qubit, not {reprlib.repr(wrong[0] if wrong else paulis)}. "
            f"{LETTER_ORDER}"
        )
    if len(lengths := sorted(set(map(len, paulis)))) > 1:
        raise InputError(
            f"The Pauli strings have {lengths[0]} to {lengths[-1]} letters. Give each one letter "
            "for each qubit, with I where it does not act."
        )
    if len(set(paulis)) < len(paulis):
        raise InputError(f"{Counter(paulis).most_common(1)[0][0]} is listed twice. List it once.")
    return tuple(map(str, paulis))


PauliSet = Annotated[NamedSet | Sequence[str], BeforeValidator(checked_paulis)]


def pauli_strings(observables: PauliSet, n_qubits: int, n_ancillas: int = 0) -> tuple[str, ...]:
    """The strings of a set on ``n_qubits``, followed by I on any ancillas.

    "z" is Z on each qubit. "local" is X, Y and Z of qubit 0, then of qubit 1, and so on. "pairs"
    adds XX, XY, ... ZZ of qubits 0 and 1, then of 1 and 2, and so on.

    >>> pauli_strings("z", 3), pauli_strings("pairs", 2)[4:8]
    (('ZII', 'IZI', 'IIZ'), ('IY', 'IZ', 'XX', 'XY'))
    """
    checked = checked_paulis(observables)
    if not isinstance(checked, str):
        if len(checked[0]) != n_qubits:
            raise InputError(
                f"The Pauli strings have {len(checked[0])} letters, but the feature map has "
                f"{n_qubits} qubits. Give each string one letter for each qubit."
            )
        return tuple(pauli + "I" * n_ancillas for pauli in checked)
    placed = list(product(range(n_qubits), "Z" if checked == "z" else "XYZ"))
    if checked == "pairs":
        placed += [(q, a + b) for q, a, b in product(range(n_qubits - 1), "XYZ", "XYZ")]
    return tuple(("I" * q + word).ljust(n_qubits + n_ancillas, "I") for q, word in placed)


def letters_of(pauli: str) -> Letters:
    first = len(pauli) - len(pauli.lstrip("I"))
    return {q: letter for q, letter in enumerate(pauli.strip("I"), first) if letter != "I"}


def pauli_name(pauli: str) -> str:
    """
    >>> pauli_name("IXZ"), pauli_name("III")
    ('X1Z2', 'I')
    """
    return "".join(f"{letter}{q}" for q, letter in letters_of(pauli).items()) or "I"


def shared_bases(paulis: Sequence[str]) -> list[tuple[Letters, list[int]]]:
    """Groups that commute qubit by qubit: each one's basis, and its positions in ``paulis``.

    One-qubit strings take three bases, and with all neighbors on a line nine, in any order.

    >>> shared_bases(["ZZI", "XII", "IZY"])
    [({0: 'Z', 1: 'Z', 2: 'Y'}, [0, 2]), ({0: 'X'}, [1])]
    """
    strings = list(enumerate(map(letters_of, paulis)))
    along_the_line = sorted(strings, key=lambda each: (min(each[1], default=0), -len(each[1])))
    # A tie goes to the given order, whose groups name the work that journals hold.
    return min(_first_fit(strings), _first_fit(along_the_line), key=len)


def _first_fit(strings: Iterable[tuple[int, Letters]]) -> list[tuple[Letters, list[int]]]:
    groups: list[tuple[Letters, list[int]]] = []
    for k, letters in strings:
        for basis, members in groups:
            if all(basis.get(q, letter) == letter for q, letter in letters.items()):
                basis.update(letters)
                members.append(k)
                break
        else:
            groups.append((dict(letters), [k]))
    return groups
