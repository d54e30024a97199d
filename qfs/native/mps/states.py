"""Matrix product states (MPS), for whole tables of values at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qfs.core.memory import require_memory
from qfs.native.mps.layout import MPSLayout

MAX_BOND_BITS = 8
SMALLER_BONDS = (
    "Use linear entanglement, fewer qubits or repetitions, or a lower max_bond in `options`."
)
_BYTES_FOR_A_SLICE = 2**25


class Pattern(NamedTuple):
    """Where a site's tensor can differ from zero: at (left, physical, right) it holds ``entry``."""

    shape: tuple[int, int, int]
    left: np.ndarray
    physical: np.ndarray
    right: np.ndarray
    entry: np.ndarray

    @classmethod
    def full(cls, shape: tuple[int, int, int]) -> "Pattern":
        left, physical, right = np.indices(shape).reshape(3, -1)
        return cls(shape, left, physical, right, np.arange(len(left)))

    @property
    def n_entries(self) -> int:
        return int(self.entry.max()) + 1

    def dense(self, entries: np.ndarray) -> np.ndarray:
        """From (entries, rows) to (rows, left, physical, right)."""
        tensors = np.zeros((entries.shape[1], *self.shape), dtype=complex)
        tensors[:, self.left, self.physical, self.right] = entries[self.entry].T
        return tensors


class Site:
    """The product of one site's factors: an operator, or with ``on_zero`` its action on |0>."""

    def __init__(self, layout: MPSLayout, position: int, n_columns: int, on_zero: bool) -> None:
        self._factors, self._inputs = layout.factors[position], 1 if on_zero else 2
        self._read = sorted({wire for factor in self._factors for wire in factor.wires})
        # What is zero for random angles is zero for all.
        trial = self._product(np.random.default_rng(position).uniform(1, 2, (n_columns, 2)))
        self._nonzero = np.nonzero(trial.any(axis=-1))
        *wire_values, output, source = self._nonzero
        value_of = dict(zip(self._read, wire_values, strict=True))
        wires = {k: w for k, w in enumerate(layout.wires) if w.first <= position <= w.last}
        entry = np.arange(len(output))
        for k in sorted(wires.keys() - value_of.keys()):  # these only pass by
            size = 1 << wires[k].bits
            value_of = {read: np.repeat(values, size) for read, values in value_of.items()}
            value_of[k], entry = np.tile(np.arange(size), len(entry)), np.repeat(entry, size)
        left = right = np.zeros_like(entry)
        for k, wire in wires.items():
            left = left << wire.bits | value_of[k] if wire.first < position else left
            right = right << wire.bits | value_of[k] if wire.last > position else right
        before, after = layout.bond_bits[position : position + 2]
        shape = 1 << before, 2 * self._inputs, 1 << after
        self.pattern = Pattern(shape, left, (output * self._inputs + source)[entry], right, entry)

    def _product(self, columns: np.ndarray) -> np.ndarray:
        product = np.eye(2, self._inputs, dtype=complex)[:, :, None]
        for wires, build in self._factors:
            unread = [axis for axis, wire in enumerate(self._read) if wire not in wires]
            factor = np.expand_dims(build(columns), unread)
            terms = [factor[..., :, k, None, :] * product[..., None, k, :, :] for k in range(2)]
            product = terms[0] + terms[1]
        return product

    def entries(self, columns: np.ndarray) -> np.ndarray:
        """(entries, rows), given the table of values transposed."""
        entries = self._product(columns)[self._nonzero]
        return np.broadcast_to(entries, (len(entries), columns.shape[1]))


@dataclass(frozen=True)
class Group:
    """Some rows' states, and for each a bound on its angle to the true state.

    A tensor is (rows, left, 2, right), and orthonormal over the last two axes. Where a row needs a
    smaller bond than the others, its tensors end in zeros.
    """

    rows: slice
    tensors: list[np.ndarray]
    angles: np.ndarray

    def __len__(self) -> int:
        return len(self.angles)

    @property
    def bonds(self) -> list[int]:
        return bonds_of(self.tensors)

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors)

    def rows_from(self, first: int) -> slice:
        return slice(self.rows.start - first, self.rows.stop - first)

    @classmethod
    def joined(cls, groups: Sequence["Group"], bonds: Sequence[int] = ()) -> "Group":
        """Of consecutive rows, padded to these bonds, or else to their own largest."""
        rows = slice(groups[0].rows.start, groups[-1].rows.stop)
        angles = np.concatenate([group.angles for group in groups])
        bonds = bonds or np.max([group.bonds for group in groups], axis=0).tolist()
        tensors = [np.zeros((len(angles), a, 2, b), dtype=complex) for a, b in pairwise(bonds)]
        for group in groups:
            own = group.rows_from(rows.start)
            for whole, tensor in zip(tensors, group.tensors, strict=True):
                whole[own, : tensor.shape[1], :, : tensor.shape[3]] = tensor
        return cls(rows, tensors, angles)

    def split(self, most: int) -> Iterator["Group"]:
        """Copies of at most so many rows, without the zeros that only other rows needed."""
        start, size = self.rows.start, max(1, most)
        used = np.array([_used(tensor) for tensor in self.tensors] + [np.ones(len(self), int)])
        for first in range(0, len(self), size):
            part = slice(first, min(first + size, len(self)))
            ends = pairwise(used[:, part].max(axis=1).tolist())
            tensors = [
                tensor[part, :left, :, :right].copy()
                for tensor, (left, right) in zip(self.tensors, ends, strict=True)
            ]
            yield Group(slice(start + part.start, start + part.stop), tensors, self.angles[part])


def bonds_of(tensors: Sequence[np.ndarray]) -> list[int]:
    """Left of each site, and right of the last."""
    return [1, *(tensor.shape[3] for tensor in tensors)]


def _used(tensor: np.ndarray) -> np.ndarray:
    """Each row's left bond, without the zeros at its end."""
    return tensor.shape[1] - np.argmax(tensor[:, ::-1].any(axis=(2, 3)), axis=1)


class MPS(ABC):
    """Builds each row's matrix product state, with qubit ``order[k]`` at site ``k``.

    ``bonds`` holds the dimension left of each site and right of the last, and ``work`` the cost of
    one row, roughly in complex multiplications.
    """

    order: tuple[int, ...]
    bonds: list[int]
    work: int

    @abstractmethod
    def groups(self, values: np.ndarray, rows: slice) -> Iterator[Group]:
        """The states of these rows of the table, in order."""

    @property
    def sizes(self) -> list[int]:
        return [2 * a * b for a, b in pairwise(self.bonds)]

    def rows_in_a_slice(self) -> int:
        row_bytes = 16 * sum(self.sizes)
        require_memory(
            4 * row_bytes,
            f"A matrix product state of bond dimension {max(self.bonds)}",
            SMALLER_BONDS,
        )
        return max(1, _BYTES_FOR_A_SLICE // row_bytes)


class PatternedMPS(MPS):
    """Its tensors have one pattern for all rows, so their products can be listed beforehand."""

    @property
    @abstractmethod
    def patterns(self) -> list[Pattern]: ...

    @abstractmethod
    def entries(self, values: np.ndarray) -> tuple[list[np.ndarray], float]:
        """For each site the (entries, rows) of its pattern, and the largest of the rows' angles."""

    @property
    def n_entries(self) -> int:
        return sum(pattern.n_entries for pattern in self.patterns)


class ExactMPS(PatternedMPS):
    """The bonds are the wires themselves. Nothing is decomposed, so zeros stay zeros."""

    def __init__(self, layout: MPSLayout, n_columns: int) -> None:
        self._layout, self._n_columns = layout, n_columns
        self.order, self.bonds = layout.order, [1 << bits for bits in layout.bond_bits]
        steps = zip(self.sizes, layout.factors, strict=True)
        self.work = sum(500 * len(factors) + 100 * size for size, factors in steps)

    @cached_property
    def entries_work(self) -> int:
        """The cost of one row's entries, without the zeros between them."""
        work = 0
        for factors in self._layout.factors:
            read = {wire for factor in factors for wire in factor.wires}
            work += 500 * len(factors) + (200 << sum(self._layout.wires[k].bits for k in read))
        return work

    @cached_property
    def _sites(self) -> list[Site]:
        return [Site(self._layout, k, self._n_columns, True) for k in range(len(self.order))]

    @property
    def patterns(self) -> list[Pattern]:
        return [site.pattern for site in self._sites]

    def entries(self, values: np.ndarray) -> tuple[list[np.ndarray], float]:
        columns = np.ascontiguousarray(values.T)
        return [site.entries(columns) for site in self._sites], 0.0

    def groups(self, values: np.ndarray, rows: slice) -> Iterator[Group]:
        tensors = list(map(Pattern.dense, self.patterns, self.entries(values[rows])[0]))
        yield Group(rows, mirrored(left_orthonormal(mirrored(tensors))), np.zeros(len(tensors[0])))


def trace_distance(angle: float) -> float:
    """The largest trace distance between two pure states that are at most this angle apart."""
    return float(np.sin(min(angle, np.pi / 2)))


def mirrored(tensors: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [tensor.swapaxes(1, 3) for tensor in reversed(tensors)]


def left_orthonormal(
    tensors: Sequence[np.ndarray],
    split: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] = np.linalg.qr,
    keeps_norm: bool = False,
) -> list[np.ndarray]:
    """The same states up to a factor, each tensor orthonormal over its left and physical axes.

    ``split`` factors matrices into orthonormal columns, and a rest that moves to the next site.
    With ``keeps_norm`` the last tensor is not split, and so holds the factor.
    """
    done, rest = [], np.ones((1, 1, 1))
    for site, tensor in enumerate(tensors, start=1):
        rows, left, levels, right = tensor.shape
        height = rest.shape[1]
        joined = rest @ tensor.reshape(rows, left, levels * right)
        basis = joined.reshape(rows, height * levels, right)
        if site < len(tensors) or not keeps_norm:
            basis, rest = split(basis)
        done.append(basis.reshape(rows, height, levels, basis.shape[2]))
    return done


def carried(before: np.ndarray, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """From (..., rows, bra's bond, ket's bond) on a site's left to the same on its right."""
    (rows, left, levels, right), width = bra.shape, ket.shape[3]
    half = before @ ket.reshape(len(ket), ket.shape[1], levels * width)
    bra = bra.reshape(rows, left * levels, right).conj().mT
    return bra @ half.reshape(*half.shape[:-2], left * levels, width)
