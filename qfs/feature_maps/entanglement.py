"""Which qubits interact."""

from itertools import combinations
from math import comb
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from qfs.core.errors import InputError, TooLargeError

# All pairs of 100 qubits. No simulator or device runs more, and building them takes long.
MAX_FULL_GROUPS = 4950

Entanglement = (
    Literal["full", "linear", "reverse_linear", "pairwise", "circular", "sca"]
    | tuple[tuple[NonNegativeInt, ...], ...]
)
Repetitions = Annotated[int, Field(ge=1, le=10_000)]


def groups(
    entanglement: Entanglement, n_qubits: int, size: int = 2, layer: int = 0
) -> list[tuple[int, ...]]:
    """The sets of ``size`` qubits that interact, in the order in which they do.

    The names are Qiskit's. Only "sca" (shifted, circular, alternating) depends on the ``layer``.

    >>> groups("circular", 4)
    [(3, 0), (0, 1), (1, 2), (2, 3)]
    """
    if not isinstance(entanglement, str):
        for group in entanglement:
            if len(set(group)) < max(len(group), 2) or max(group) >= n_qubits:
                raise InputError(
                    f"The group {list(group)} must name two or more different qubits out of "
                    f"0 to {n_qubits - 1}."
                )
    if size == 1:
        return [(q,) for q in range(n_qubits)]
    if not isinstance(entanglement, str):
        chosen = [group for group in entanglement if len(group) == size]
        if entanglement and not chosen:
            raise InputError(f"The entanglement list has no group of {size} qubits. Add one.")
        return chosen
    if entanglement == "full":
        if comb(n_qubits, size) > MAX_FULL_GROUPS:
            raise TooLargeError(
                f"Full entanglement of {n_qubits} qubits joins {comb(n_qubits, size):,} groups, "
                f"and the limit is {MAX_FULL_GROUPS:,}. Use linear entanglement, or fewer features."
            )
        return list(combinations(range(n_qubits), size))
    if entanglement == "pairwise" and size > 2:
        raise InputError(
            f"Pairwise entanglement joins two qubits, but a term acts on {size}. Use 'linear'."
        )
    wraps = entanglement in ("circular", "sca") and n_qubits > size
    chain = [
        tuple((first + step) % n_qubits for step in range(size))
        for first in range(1 - size if wraps else 0, n_qubits - size + 1)
    ]
    if entanglement == "reverse_linear":
        return chain[::-1]
    if entanglement == "pairwise":
        return chain[::2] + chain[1::2]
    if entanglement == "sca":
        shift = layer % n_qubits
        return [group[::-1] if layer % 2 else group for group in chain[-shift:] + chain[:-shift]]
    return chain
