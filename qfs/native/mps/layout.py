"""Lays fused gates out along a line of sites, with wires in place of entanglement.

A gate on several qubits is a sum of products of one-qubit factors. The index of such a sum is a
wire, which runs between the sites that read it. The wires that cross a cut are the bond there, so
its dimension is known from the circuit's structure before any number is computed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qfs.circuits import GATES
from qfs.circuits.angles import evaluate
from qfs.circuits.gates import I2, X, Y
from qfs.native.fusion import CONSTANT, Block, Fused, PhaseLayer

# Orthonormal sets of operators in which a gate's action on one qubit is expanded, shortest first.
_UNITS = np.eye(4, dtype=complex).reshape(4, 2, 2)
_PROJECTORS = _UNITS[[0, 3]]
_BASES = (_PROJECTORS, np.array([I2, X]) / np.sqrt(2), np.array([I2, Y]) / np.sqrt(2), _UNITS)

# The site that reads each term, and for each site those that read its bit.
_Readers = tuple[list[int], dict[int, list[int]]]


class Wire(NamedTuple):
    """An index with ``2**bits`` values, from the site ``first`` to the site ``last``."""

    bits: int
    first: int
    last: int


class Factor(NamedTuple):
    """``build(columns)`` has an axis for each wire, then (output, input, rows or 1)."""

    wires: tuple[int, ...]
    build: Callable[[np.ndarray], np.ndarray]


class MPSLayout:
    """Qubit ``order[k]`` sits at site ``k``, where ``factors[k]`` act in time order.

    With ``leftward`` each gate's first site reads all its wires, even if that takes more of them.
    """

    def __init__(
        self, fused: Sequence[Fused], order: Sequence[int], leftward: bool = False
    ) -> None:
        self.fused, self.order, self._leftward = fused, tuple(order), leftward
        self.wires: list[Wire] = []
        self.factors: list[list[Factor]] = [[] for _ in order]
        self._site = {q: site for site, q in enumerate(order)}
        for item in fused:
            if isinstance(item, Block):
                self._add_block(item)
            else:
                self._add_phases(item)
        self.bond_bits = _crossing_bits(self.wires, len(order))

    def _add_wire(self, basis: np.ndarray, source: int, readers: Iterable[int]) -> int:
        sites = [source, *readers]
        self.wires.append(Wire(len(basis) // 2, min(sites), max(sites)))
        number = len(self.wires) - 1
        self.factors[source].append(Factor((number,), lambda columns: basis[..., None]))
        return number

    def _add_block(self, block: Block) -> None:
        sites = [self._site[q] for q in block.qubits]
        first = sites.index(min(sites)) if self._leftward else None
        bases = _expansion(tuple(op.name for op in block.gates), first)
        reader = next(site for site, basis in zip(sites, bases, strict=True) if basis is None)
        wires = [
            self._add_wire(basis, site, [reader])
            for site, basis in zip(sites, bases, strict=True)
            if basis is not None
        ]
        self.factors[reader].append(Factor(tuple(wires), partial(_block_factor, block, bases)))

    def _add_phases(self, phases: PhaseLayer) -> None:
        """One site of each term turns the phase. Wires bring it the other sites' bits."""
        terms = [
            ([self._site[q] for q in qubits], column, scale)
            for (qubits, column), scale in phases.terms.items()
            if qubits
        ]
        groups = [sites for sites, _, _ in terms]
        reader_of, readers = (
            _readers(groups, min) if self._leftward else _chosen_readers(groups, len(self.order))
        )
        wire_of = {
            site: self._add_wire(_PROJECTORS, site, readers[site]) for site in sorted(readers)
        }
        own = defaultdict(list)
        for (sites, column, scale), reader in zip(terms, reader_of, strict=True):
            own[reader].append(([wire_of[site] for site in sites if site != reader], column, scale))
        for reader, its_terms in own.items():
            wires = tuple(sorted({wire for read, _, _ in its_terms for wire in read}))
            self.factors[reader].append(Factor(wires, partial(_phase_factor, wires, its_terms)))


def _crossing_bits(wires: Iterable[Wire], n_sites: int) -> list[int]:
    """The logarithm of the bond dimension to the left of each site, and right of the last."""
    changes = [0] * (n_sites + 1)
    for bits, first, last in wires:
        changes[first + 1] += bits
        changes[last + 1] -= bits
    return list(accumulate(changes))


def _readers(terms: list[list[int]], rule: Callable[[list[int]], int]) -> _Readers:
    reader_of, readers = list(map(rule, terms)), defaultdict(list)
    for sites, reader in zip(terms, reader_of, strict=True):
        for site in sites:
            if site != reader:
                readers[site].append(reader)
    return reader_of, readers


def _chosen_readers(terms: list[list[int]], n_sites: int) -> _Readers:
    def cost(choice: _Readers) -> int:
        wires = [Wire(1, min(site, *read), max(site, *read)) for site, read in choice[1].items()]
        return sum(4**bits for bits in _crossing_bits(wires, n_sites))

    uses = Counter(site for sites in terms for site in sites)
    rules: list[Callable[[list[int]], int]] = [max, min, partial(min, key=uses.__getitem__)]
    return min((_readers(terms, rule) for rule in rules), key=cost)


def _phase_factor(
    wires: tuple[int, ...], terms: list[tuple[list[int], int, float]], columns: np.ndarray
) -> np.ndarray:
    *signs, own = np.ix_(*[np.array([1.0, -1.0])] * (len(wires) + 1))
    sign_of = dict(zip(wires, signs, strict=True))
    angle = sum(
        reduce(np.multiply, map(sign_of.__getitem__, read), scale * own)[..., None]
        * (1.0 if column == CONSTANT else columns[column])
        for read, column, scale in terms
    )
    return np.exp(1j * np.asarray(angle))[..., None, :] * I2[:, :, None]


def _by_qubit(matrices: Iterable[np.ndarray]) -> np.ndarray:
    """The product of gates, with (output, input) axes for each qubit, and then the rows."""
    product = reduce(lambda earlier, later: later @ earlier, matrices)
    k = product.shape[-1].bit_length() - 1
    axes = [axis for q in range(k) for axis in (1 + q, 1 + k + q)]
    return product.reshape(product.size >> 2 * k, *[2] * 2 * k).transpose(*axes, 0)


@cache
def _expansion(names: tuple[str, ...], reader: int | None) -> tuple[np.ndarray | None, ...]:
    """For each qubit of these gates its basis, or None for the reader: by default the longest."""
    draw = np.random.default_rng(0).uniform
    sample = _by_qubit(GATES[name].matrix(*draw(1, 2, GATES[name].n_angles)) for name in names)
    bases = []
    for q in range(sample.ndim // 2):
        operators = np.moveaxis(sample, (2 * q, 2 * q + 1), (0, 1)).reshape(4, -1)
        for basis in _BASES:
            flat = basis.reshape(-1, 4)
            if np.allclose(flat.T @ flat.conj() @ operators, operators, rtol=0, atol=1e-13):
                bases.append(basis)
                break
    if reader is None:
        lengths = [(len(basis), basis is not _PROJECTORS, q) for q, basis in enumerate(bases)]
        reader = max(lengths)[-1]
    return tuple(None if q == reader else basis for q, basis in enumerate(bases))


def _block_factor(
    block: Block, bases: tuple[np.ndarray | None, ...], columns: np.ndarray
) -> np.ndarray:
    tensor = _by_qubit(
        GATES[op.name].matrix(*[evaluate(a, lambda slot: columns[slot.index]) for a in op.angles])
        for op in block.gates
    )
    for q, basis in reversed(list(enumerate(bases))):
        if basis is not None:
            done = sum(later is not None for later in bases[q + 1 :])
            tensor = np.tensordot(basis.conj(), tensor, ((1, 2), (done + 2 * q, done + 2 * q + 1)))
    return tensor


def gate_qubits(fused: Iterable[Fused]) -> Iterator[tuple[int, ...]]:
    for item in fused:
        yield from [item.qubits] if isinstance(item, Block) else [qs for qs, _ in item.terms]


def banded_order(groups: Iterable[Sequence[int]], qubits: Sequence[int]) -> list[int]:
    """The qubits in an order that keeps those which share a group close together."""
    number = {q: k for k, q in enumerate(qubits)}
    edges = [(number[a], number[b]) for group in groups for a, b in pairwise(group)]
    ends = np.array(edges, dtype=np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(edges)), tuple(ends)), shape=(len(qubits), len(qubits)))
    return [qubits[k] for k in reverse_cuthill_mckee((graph + graph.T).tocsr(), True)]
