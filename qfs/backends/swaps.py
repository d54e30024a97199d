"""Brings the qubits of each gate together with swaps, taking commuting gates in any order."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from qfs.circuits import Op
from qfs.circuits.hardware.rounds import Layer

_LOOKAHEAD, _DISCOUNT = 6, 0.5


class Router:
    """Routes a circuit's layers on a connected patch, in which qubit ``q`` begins at place ``q``.

    Parameters
    ----------
    layers : sequence of Layer
        Of gates on one or two qubits.
    distances : ndarray of shape (n_qubits, n_qubits)
        In couplers, between the places.
    as_network : bool
        The places form a line, along which even and odd neighbors swap in turn. All pairs of n
        qubits then meet within n rounds. Otherwise each swap is the one that helps most.

    Attributes
    ----------
    ops : list of Op
    position : ndarray
        Where each qubit ends.
    """

    def __init__(self, layers: Sequence[Layer], distances: np.ndarray, as_network: bool) -> None:
        self.distances, self.links = distances, np.argwhere(np.triu(distances == 1))
        self.held = np.arange(len(distances))
        self.position = self.held.copy()
        self.ops: list[Op] = []
        for k, (before, terms) in enumerate(layers):
            self._emit(before)
            self.gates: defaultdict[frozenset[int], list[Op]] = defaultdict(list)
            for term in terms:
                self.gates[frozenset(term.axes)] += term.ops
            # The pairs that have yet to meet, and for each qubit those beside it with a gate due.
            self.apart = self._meetings(layers[k : k + 1]) > 0
            self.due: defaultdict[int, set[int]] = defaultdict(set)
            self._meet()
            if as_network:
                self._swap_in_rounds()
            elif self.apart.any():
                self._swap_greedily(self._meetings(layers[k + 1 : k + 1 + _LOOKAHEAD]))
            self._emit([op for ops in self.gates.values() for op in ops])

    def _meetings(self, layers: Sequence[Layer]) -> np.ndarray:
        weights = np.zeros(self.distances.shape)
        for k, layer in enumerate(layers):
            for a, b in (term.axes for term in layer.terms):
                weights[a, b] += _DISCOUNT**k
        return weights + weights.T

    def _emit(self, ops: Sequence[Op]) -> None:
        place = self.position.item
        self.ops += [Op(name, tuple(map(place, qubits)), angles) for name, qubits, angles in ops]

    def _meet(self) -> None:
        pairs = self.held[self.links]
        for a, b in pairs[self.apart[tuple(pairs.T)]].tolist():
            self.apart[a, b] = self.apart[b, a] = False
            self.due[a].add(b)
            self.due[b].add(a)

    def _joins_rzz(self, a: int, b: int) -> bool:
        return b in self.due[a] and [op.name for op in self.gates[frozenset((a, b))]] == ["rzz"]

    def _swap(self, here: int, there: int) -> None:
        """Gates wait until a swap would part their qubits, since an rzz and a swap take 3 cx."""
        a, b = self.held[[here, there]].tolist()
        joined = self.gates[frozenset((a, b))].pop() if self._joins_rzz(a, b) else None
        for q in (a, b):
            for other in sorted(self.due.pop(q, ())):
                self.due[other].discard(q)
                self._emit(self.gates.pop(frozenset((q, other))))
        if joined:
            cx = Op("cx", (a, b))
            self._emit([cx, Op("rz", (b,), joined.angles), Op("cx", (b, a)), cx])
        else:
            self._emit([Op("swap", (a, b))])
        self.held[[here, there]], self.position[[a, b]] = (b, a), (there, here)

    def _swap_in_rounds(self) -> None:
        for first in cycle((1, 0)):
            for place in range(first, len(self.held) - 1, 2):
                if self.apart[self.held[place : place + 2]].any():
                    self._swap(place, place + 1)
            self._meet()
            if not self.apart.any():
                return

    def _swap_greedily(self, coming: np.ndarray) -> None:
        while self.apart.any():
            gains = self._gains(self.apart)
            if gains.max() > 0:
                costs = [
                    1 if self._joins_rzz(*pair) else 3 for pair in self.held[self.links].tolist()
                ]
                worth = (gains + _DISCOUNT * self._gains(coming)) / costs
                self._swap(*self.links[np.where(gains > 0, worth, -np.inf).argmax()])
                self._meet()
            else:
                self._join_the_nearest()

    def _gains(self, weights: np.ndarray) -> np.ndarray:
        """For each link, how much nearer a swap on it brings the weighted pairs."""
        here, there = self.links.T
        placed = weights[np.ix_(self.held, self.held)].astype(float)
        moved = (placed[here] - placed[there]) * (self.distances[here] - self.distances[there])
        return moved.sum(axis=1) + 2 * placed[here, there]

    def _join_the_nearest(self) -> None:
        ways = np.where(self.apart, self.distances[np.ix_(self.position, self.position)], np.inf)
        a, b = np.unravel_index(ways.argmin(), ways.shape)
        while self.apart[a, b]:
            from_a, from_b = self.distances[self.position[[a, b]]]
            self._swap(self.position[a], int(np.where(from_a == 1, from_b, np.inf).argmin()))
            self._meet()
