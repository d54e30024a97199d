"""Which qubits interact."""

import os
from collections.abc import Mapping
from itertools import combinations
from math import comb
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, InstanceOf, NonNegativeInt

from qfs.backends.chip import Chip
from qfs.backends.device import Device
from qfs.backends.profiles import is_profile
from qfs.core.component import Record
from qfs.core.errors import InputError, TooLargeError
from qfs.core.validation import suggestion

# All pairs of 100 qubits. No simulator or device runs more, and building them takes long.
MAX_FULL_GROUPS = 4950


class Couplers(Record):
    """A device's working couplers, as an entanglement. It keeps nothing else of the device.

    A map on n qubits takes the first n of ``qubits``, which form a connected patch of good ones.
    It numbers them in the device's own order, and joins every two that have a coupler.
    """

    device: str
    qubits: tuple[NonNegativeInt, ...]
    pairs: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]

    @classmethod
    def of(cls, device: Device) -> Self:
        chip = Chip.of(device).undirected
        pairs = sorted((a, b) for a, b in chip.couplers if a < b)
        return cls(device=device.name, qubits=tuple(chip.growth), pairs=tuple(pairs))

    def among(self, n_qubits: int) -> tuple[tuple[int, int], ...]:
        if n_qubits > len(self.qubits):
            raise InputError(
                f"The entanglement is that of {self.device!r}, which has {len(self.qubits)} "
                f"working qubits, but {n_qubits} are needed. Use fewer features or a smaller "
                "n_qubits."
            )
        number = {q: k for k, q in enumerate(sorted(self.qubits[:n_qubits]))}
        return tuple((number[a], number[b]) for a, b in self.pairs if a in number and b in number)

    def __repr__(self) -> str:
        return f"<couplers of {self.device}>"

    __str__ = __repr__


def _read_device(value: Any) -> Any:
    if isinstance(value, Mapping) and "pairs" in value:
        return Couplers(**value)
    if isinstance(value, Device | os.PathLike | Mapping) or is_profile(value):
        return Couplers.of(Device.of(value))
    # Text is never a path or a backend's name: a saved model may not choose what qfs opens.
    if isinstance(value, str) and not {":", ".", "/"}.isdisjoint(value):
        raise InputError(
            f"A device is not opened by its name alone. Give qfs.Device.of({value!r}), or in a "
            "config a profile or a file from `qfs snapshot`."
        )
    if isinstance(value, str) and value not in get_args(_Named):
        raise InputError(
            f"Unknown entanglement {value!r}. {suggestion(value, get_args(_Named))} Or give a "
            "list of pairs, a profile or a qfs.Device."
        )
    return value


_ProfileOrFile = Annotated[str, Field(pattern="[:./]")]
_Named = Literal["full", "linear", "reverse_linear", "pairwise", "circular", "sca"]
_Listed = _Named | tuple[tuple[NonNegativeInt, ...], ...]
Entanglement = Annotated[
    _Listed | InstanceOf[Couplers],
    BeforeValidator(_read_device, json_schema_input_type=_Listed | _ProfileOrFile | Couplers),
]
Repetitions = Annotated[int, Field(ge=1, le=10_000)]


def groups(
    entanglement: Entanglement, n_qubits: int, size: int = 2, layer: int = 0
) -> list[tuple[int, ...]]:
    """The sets of ``size`` qubits that interact, in the order in which they do.

    The names are Qiskit's. Only "sca" (shifted, circular, alternating) depends on the ``layer``.

    >>> groups("circular", 4)
    [(3, 0), (0, 1), (1, 2), (2, 3)]
    """
    if isinstance(entanglement, Couplers):
        if size > 2:
            raise InputError(
                f"A coupler joins two qubits, but a term acts on {size}. Use 'linear'."
            )
        entanglement = entanglement.among(n_qubits)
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
