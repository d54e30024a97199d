"""Matrix product states that keep only their largest Schmidt values, and bound what that loses."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from qfs.core.blas import one_blas_thread
from qfs.core.errors import TooLargeError
from qfs.core.memory import require_memory
from qfs.native.fusion import Block, Fused, PhaseLayer
from qfs.native.mps.compression import compressed, in_layers, zipped
from qfs.native.mps.layout import MPSLayout
from qfs.native.mps.states import (
    MAX_BOND_BITS,
    MPS,
    SMALLER_BONDS,
    Group,
    Pattern,
    PatternedMPS,
    Site,
    mirrored,
)

MAX_ROW_WORK = 5e10  # several seconds

_BITS_IN_A_LAYER = 2
_ROUNDING = 1e-14  # above what a layer adds at one cut
_WORK_TO_CALL_A_SITE = 10**6  # in one layer, for any number of rows
_BYTES_FOR_A_GROUP = 2**21
_BYTES_FOR_A_SLICE = 2**25
_MOST_ROWS_IN_A_SLICE = 256

Operators = dict[int, np.ndarray]  # (rows, left, output, right, input) for the sites that have one


class IncompressibleError(TooLargeError):
    """Within the tolerance, some row's bonds grow too large to be worth going on."""


class Layer:
    """Gates that multiply no bond by much, as an operator on each site."""

    def __init__(self, pieces: list[Fused], order: Sequence[int], n_columns: int) -> None:
        self._pieces, self._order, self._n_columns = pieces, order, n_columns

    @cached_property
    def layout(self) -> MPSLayout:
        return MPSLayout(self._pieces, self._order, leftward=True)

    @property
    def growth(self) -> int:
        return 1 << max(self.layout.bond_bits)

    def require_memory(self, group: Group) -> None:
        what = f"A matrix product state of bond dimension {self.growth * max(group.bonds)}"
        require_memory(2 * self.growth**2 * group.nbytes, what, SMALLER_BONDS)

    @cached_property
    def gain(self) -> float:
        """The most by which the operators right of a cut lengthen a vector that holds their wires.

        Up to unitaries, they are products of each wire's basis B. The sum of B B* over a wire is
        1 for a basis of two, and 2 for one of four.
        """
        wide = np.zeros(len(self._order), dtype=int)
        for bits, first, last in self.layout.wires:
            wide[first:last] += bits - 1
        return float(2 ** (wide.max() / 2))

    @cached_property
    def _sites(self) -> dict[int, Site]:
        return {
            position: Site(self.layout, position, self._n_columns, False)
            for position, factors in enumerate(self.layout.factors)
            if factors or self.layout.bond_bits[position]
        }

    def operators(self, columns: np.ndarray) -> Operators:
        operators = {}
        for position, site in self._sites.items():
            dense = site.pattern.dense(site.entries(columns))
            rows, left, _, right = dense.shape
            operators[position] = dense.reshape(rows, left, 2, 2, right).swapaxes(3, 4)
        return operators


class TruncatedMPS(MPS):
    """Applies the circuit in thin layers, and cuts the bonds back after each.

    A sweep that discards the weight w turns the state by the angle arcsin(sqrt(w)). Gates keep
    angles as they are, so the sum over the sweeps bounds the angle to the true state. ``bonds``
    are only those expected.
    """

    def __init__(self, layers: Sequence[Layer], order: tuple[int, ...], bonds: list[int]) -> None:
        self._layers, self.order, self.bonds = layers, order, bonds
        self.work = row_work(bonds, len(layers))

    @abstractmethod
    def _after(self, number: int, group: Group, operators: Operators) -> Group:
        """The group after the layer of that number."""

    def _check(self, number: int, bonds: list[int], before: int) -> None:
        """May refuse a layer, given the bonds, and the largest one layer earlier."""

    def rows_in_a_slice(self) -> int:
        """Expected bonds refuse nothing: each layer checks the memory for the true ones."""
        rows = 2 * _BYTES_FOR_A_SLICE // (16 * sum(self.sizes))
        return min(max(rows, 2), _MOST_ROWS_IN_A_SLICE)

    def groups(self, values: np.ndarray, rows: slice) -> Iterator[Group]:
        """Rows start in one group, which shares the cost of Python, and part as they grow.

        Once they fill a slice's memory, half of the groups wait until the others are through.
        """
        n_rows = rows.stop - rows.start
        zero = np.tile(np.eye(2, 1, dtype=complex), (n_rows, 1, 1, 1))
        waiting = [(0, [Group(rows, [zero] * len(self.order), np.zeros(n_rows))], 1)]
        while waiting:
            number, groups, before = waiting.pop()
            if number == len(self._layers):
                yield from groups
                continue
            groups = [part for group in groups for part in _small_groups(group)]
            if len(groups) > 1 and sum(group.nbytes for group in groups) > _BYTES_FOR_A_SLICE:
                half = len(groups) // 2
                waiting += [(number, groups[half:], before), (number, groups[:half], before)]
                continue
            bonds = max((group.bonds for group in groups), key=max)
            self._check(number, bonds, before)
            waiting.append((number + 1, self._all_after(number, groups, values), max(bonds)))

    def _all_after(self, number: int, groups: list[Group], values: np.ndarray) -> list[Group]:
        layer, start, done = self._layers[number], groups[0].rows.start, []
        operators = layer.operators(np.ascontiguousarray(values[start : groups[-1].rows.stop].T))
        for group in groups:
            layer.require_memory(group)
            own = group.rows_from(start)
            done.append(self._after(number, group, {k: o[own] for k, o in operators.items()}))
        return done


def _small_groups(group: Group) -> Iterable[Group]:
    """All rows of a group are padded to its largest bonds, which is dear if these are large."""
    most = _BYTES_FOR_A_GROUP * len(group) // group.nbytes
    return [group] if len(group) <= max(1, most) else group.split(most // 2)


class CappedMPS(TruncatedMPS, PatternedMPS):
    """Keeps ``max_bond`` Schmidt values at each cut, whatever that loses."""

    def __init__(self, layers: Sequence[Layer], layout: MPSLayout, max_bond: int) -> None:
        bonds = [min(max_bond, 1 << bits) for bits in layout.bond_bits]
        super().__init__(layers, layout.order, bonds)
        self._max_bond, n = max_bond, len(layout.order)
        self._widest = [min(max_bond, 1 << min(k, n - k)) for k in range(n + 1)]

    @cached_property
    def patterns(self) -> list[Pattern]:
        return [Pattern.full((left, 2, right)) for left, right in pairwise(self._widest)]

    def entries(self, values: np.ndarray) -> tuple[list[np.ndarray], float]:
        whole = Group.joined([*self.groups(values, slice(0, len(values)))], self._widest)
        return [tensor.reshape(len(whole), -1).T for tensor in whole.tensors], whole.angles.max()

    def _after(self, number: int, group: Group, operators: Operators) -> Group:
        grown = mirrored(zipped(operators, group.tensors, None)[0])
        tensors, kept, lost = compressed(grown, self._max_bond, is_canonical=True)
        return Group(group.rows, mirrored(tensors), group.angles + np.arctan2(lost, kept))


class CompressedMPS(TruncatedMPS):
    """Keeps as many Schmidt values as it takes to stay within ``angle`` of each true state.

    A row is given up once its remaining layers, at the present bonds, would pass ``most_work``.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        order: tuple[int, ...],
        bonds: list[int],
        angle: float,
        most_work: float,
    ) -> None:
        super().__init__(layers, order, bonds)
        self._angle, self._most_work = angle, most_work
        # What each sweep may take of the angle that is left. A looser cut saves most in the late
        # layers, where bonds are large.
        weights = np.repeat(np.arange(1.0, len(layers) + 1) ** 3, 2)
        # But a cut below rounding keeps noise, whose bonds would then grow with every layer.
        even = 1 / np.arange(len(weights), 0, -1)
        least = np.minimum(even, _ROUNDING * np.sqrt(len(order)) / angle)
        self._shares = np.maximum(weights / weights[::-1].cumsum()[::-1], least).reshape(-1, 2)

    def tried(self, values: np.ndarray, most_work: float) -> "CompressedMPS":
        """With the bonds of the most unusual row, if that takes no more than ``most_work``."""
        row = int(np.abs(values - values.mean(axis=0)).sum(axis=1).argmax())
        trial = CompressedMPS(self._layers, self.order, self.bonds, self._angle, most_work)
        with one_blas_thread():
            (group,) = trial.groups(values, slice(row, row + 1))
        return CompressedMPS(self._layers, self.order, group.bonds, self._angle, self._most_work)

    def _after(self, number: int, group: Group, operators: Operators) -> Group:
        tensors, angles = group.tensors, group.angles
        sweeps: list[tuple[Operators, float]] = [(operators, self._layers[number].gain), ({}, 1.0)]
        for (applied, gain), share in zip(sweeps, self._shares[number], strict=True):
            done, kept, lost = zipped(applied, tensors, share * (self._angle - angles) / gain)
            tensors, angles = mirrored(done), angles + np.arctan2(gain * lost, kept)
        return Group(group.rows, tensors, angles)

    def _check(self, number: int, bonds: list[int], before: int) -> None:
        """Bonds are taken to grow in this layer as they did in the last."""
        layer, to_come = self._layers[number], len(self._layers) - number
        expected = max(bonds) * min(max(1, max(bonds) / before), layer.growth)
        wider = max(1, layer.growth >> _BITS_IN_A_LAYER)
        work = _layer_work(bonds) * (to_come - 1 + wider**2)
        if expected >= 1 << MAX_BOND_BITS or work > self._most_work:
            raise IncompressibleError(f"Bonds reach {max(bonds)} with {to_come} layers to come.")


def _layer_work(bonds: Sequence[int]) -> int:
    """For one row, as fitted to measured times."""
    return sum(3 * 10**4 + 2500 * bond**2 + 35 * bond**3 for bond in bonds[1:])


def row_work(bonds: Sequence[int], n_layers: int) -> int:
    """Bonds grow through the layers, so the average one costs about half as much as the last."""
    return n_layers * _layer_work(bonds) // 2


class Forecast(NamedTuple):
    """What compression would take at small angles, judged without laying out any layer."""

    bonds: list[int]
    row_work: int
    call_work: int

    @classmethod
    def of(cls, layout: MPSLayout, tolerance: float) -> "Forecast":
        spread = np.log10(tolerance) ** 2 / 300  # fits layers of phases with angles near 0.01
        bonds = [min(1 << bits, 2 + int(spread * bits**2)) for bits in layout.bond_bits]
        n_layers = max(1, max(layout.bond_bits) // _BITS_IN_A_LAYER)
        return cls(bonds, row_work(bonds, n_layers), _WORK_TO_CALL_A_SITE * n_layers * len(bonds))

    def work(self, n_rows: int) -> int:
        """With a trial."""
        return 2 * self.call_work + (n_rows + 1) * self.row_work


def layers_of(layout: MPSLayout, n_columns: int) -> list[Layer]:
    site = {q: position for position, q in enumerate(layout.order)}

    def span(piece: Fused) -> tuple[list[int], np.ndarray | int]:
        qubits = sorted(piece.qubits, key=site.__getitem__)
        sites = [site[q] for q in qubits]
        if len(sites) == 1:
            return sites, 0
        bits = MPSLayout([piece], qubits, leftward=True).bond_bits[1:-1]
        if max(bits) > MAX_BOND_BITS:
            raise TooLargeError(
                f"One rotation about a product of {max(bits) + 1} Paulis is too wide to truncate. "
                f"Keep such products to {MAX_BOND_BITS + 1} qubits."
            )
        return sites, np.repeat(bits, np.diff(sites)).astype(int)

    pieces = (piece for item in layout.fused for piece in _pieces(item, site))
    layers = in_layers(pieces, span, len(site), _BITS_IN_A_LAYER)
    return [Layer(layer, layout.order, n_columns) for layer in layers]


def _pieces(item: Fused, site: dict[int, int]) -> Iterator[Fused]:
    """A block, or a layer of phases cut into groups of terms that share their wires.

    The groups commute, so they come in rounds that each cover the line once. Taken along the line,
    each would have to wait for the one before.
    """
    if isinstance(item, Block):
        yield item
        return
    groups: dict[tuple[int, ...], dict[tuple[tuple[int, ...], int], float]] = defaultdict(dict)
    for (qubits, column), scale in item.terms.items():
        if sites := sorted(site[q] for q in qubits):
            groups[tuple(sites[1:] or sites)][qubits, column] = scale
    pieces = [PhaseLayer(terms) for terms in groups.values()]
    spans = [sorted(site[q] for q in piece.qubits) for piece in pieces]
    rounds: dict[int, list[PhaseLayer]] = defaultdict(list)
    ends: dict[int, int] = {}
    for sites, piece in sorted(zip(spans, pieces, strict=True), key=lambda pair: pair[0]):
        free = next(k for k in count() if ends.get(k, 0) <= sites[0])
        rounds[free].append(piece)
        ends[free] = sites[-1]
    for members in reversed(rounds.values()):  # the longest first, so that a refusal comes early
        yield from members
