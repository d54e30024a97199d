"""Follows columns into ``BasisEmbedding``, which checks for 0 or 1 and then casts to int."""

from typing import Any

import numpy as np
import pennylane as qml

from qfs.circuits import Angle, Expression, Slot
from qfs.circuits.angles import substitute
from qfs.circuits.converters import shallow

_FIRST_CODE = 1 << 40


class Bit(Slot):
    """A feature that passes the check as 0, and is cast to a code that gives its column away.

    A function that uses either in any other way fails the trials on numbers.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bit) or other == 0

    def __hash__(self) -> int:
        return hash(0)

    def __int__(self) -> int:
        return _FIRST_CODE + self.index


def plain(value: Any) -> Any:
    """A traced value with ordinary slots in place of bits, which all compare equal."""
    if not isinstance(value, Expression):
        return value
    return substitute(shallow(value), lambda slot: Slot(slot.index, slot.is_weight))


def asks_for_bits(error: BaseException | None) -> bool:
    return isinstance(error, ValueError) and "0s and 1s" in str(error)


def bits_of(operation: Any) -> list[Angle]:
    """The bit or feature of each wire, if this is a basis state under any modifiers."""
    while hasattr(operation, "base"):
        operation = operation.base
    if not isinstance(operation, qml.BasisState):
        return []
    codes = np.ravel(operation.data[0]).tolist()
    return [Slot(code - _FIRST_CODE) if code >= _FIRST_CODE else code for code in codes]
