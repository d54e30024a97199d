"""Matrix product states with bonds cut to a chosen dimension, and a bound on what that loses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from qfs.core.errors import TooLargeError
from qfs.native.fusion import Block, Fused, PhaseLayer
from qfs.native.mps.compression import Applied, compressed, in_layers
from qfs.native.mps.layout import MPSLayout
from qfs.native.mps.states import MAX_BOND_BITS, MPS, Pattern, Site, mirrored

_BITS_IN_A_LAYER = 2


class TruncatedMPS(MPS):
    """Applies the circuit in thin layers, and after each keeps the largest Schmidt values.

    A sweep that discards the weight w turns the state by the angle arcsin(sqrt(w)). Gates keep
    angles as they are, so the sum over the sweeps bounds the angle to the true state.
    """

    def __init__(self, layout: MPSLayout, n_columns: int, max_bond: int) -> None:
        self.order, self._max_bond, self._n_columns = layout.order, max_bond, n_columns
        self._layers = [MPSLayout(layer, self.order) for layer in _layers(layout.fused, self.order)]
        growth = max(max(layer.bond_bits) for layer in self._layers)
        if growth > MAX_BOND_BITS:
            raise TooLargeError(
                f"One rotation about a product of {growth + 1} Paulis is too wide to truncate. "
                f"Keep such products to {MAX_BOND_BITS + 1} qubits."
            )
        self.bonds = [max_bond << growth] * (len(self.order) + 1)  # before a sweep
        self.work = len(self._layers) * len(self.order) * (10**5 + 20 * self.bonds[0] ** 3)

    @cached_property
    def _operators(self) -> list[dict[int, Site]]:
        return [
            {
                position: Site(layer, position, self._n_columns, False)
                for position, factors in enumerate(layer.factors)
                if factors or layer.bond_bits[position]
            }
            for layer in self._layers
        ]

    @cached_property
    def patterns(self) -> list[Pattern]:
        shapes = [tensor.shape[1:] for tensor in self.canonical(np.empty((0, self._n_columns)))[0]]
        full = {shape: _full(shape) for shape in set(shapes)}
        return [full[shape] for shape in shapes]

    def entries(self, values: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        tensors, angles = self.canonical(values)
        return [tensor.reshape(len(values), -1).T for tensor in tensors], angles

    def canonical(self, values: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        columns, angles = np.ascontiguousarray(values.T), np.zeros(len(values))
        zero = np.tile(np.eye(2, 1, dtype=complex), (len(values), 1, 1, 1))
        tensors = [zero] * len(self.order)
        for operators in self._operators:
            dense = {position: _operator(site, columns) for position, site in operators.items()}
            tensors = list(Applied(dense, tensors))
            last = operators is self._operators[-1]
            if last or max(tensor.shape[3] for tensor in tensors) > self._max_bond:
                backwards, kept, lost = compressed(mirrored(tensors), self._max_bond)
                tensors = mirrored(backwards)
                angles += np.arctan2(lost, kept)
        return tensors, angles


def _full(shape: tuple[int, int, int]) -> Pattern:
    left, physical, right = np.indices(shape).reshape(3, -1)
    return Pattern(shape, left, physical, right, np.arange(len(left)))


def _operator(site: Site, columns: np.ndarray) -> np.ndarray:
    operator = site.pattern.dense(site.entries(columns))
    rows, left, _, right = operator.shape
    return operator.reshape(rows, left, 2, 2, right).swapaxes(3, 4)


def _pieces(fused: Sequence[Fused], site: dict[int, int]) -> Iterator[Fused]:
    """Blocks, and layers of phases cut into groups of terms that share their wires."""
    for item in fused:
        if isinstance(item, Block):
            yield item
            continue
        groups: dict[tuple[int, ...], dict[tuple[tuple[int, ...], int], float]] = defaultdict(dict)
        for (qubits, column), scale in item.terms.items():
            if sites := sorted(site[q] for q in qubits):
                groups[tuple(sites[:-1] or sites)][qubits, column] = scale
        yield from (PhaseLayer(groups[key]) for key in sorted(groups))


def _layers(fused: Sequence[Fused], order: tuple[int, ...]) -> list[list[Fused]]:
    site = {q: position for position, q in enumerate(order)}

    def span(piece: Fused) -> tuple[list[int], np.ndarray]:
        qubits = sorted(piece.qubits, key=site.__getitem__)
        sites = [site[q] for q in qubits]
        bits = MPSLayout([piece], qubits).bond_bits[1:-1]
        return sites, np.repeat(bits, np.diff(sites)).astype(int)

    return in_layers(_pieces(fused, site), span, len(order), _BITS_IN_A_LAYER)
