"""Contracts a noisy circuit along its line of qubits, instead of in time order.

A staircase of gates up a line, followed by one down it, keeps every qubit open in any time order.
Yet few of the wires between its steps cross any one cut through the line. Those wires take the
place of the open qubits here. What lies beyond a cut is then no longer a plain trace, so a mean is
the product of one sweep from each end.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from qfs.native.density.program import Close, Instruction, Open, Read
from qfs.native.density.steps import NoisyStep, Transfer
from qfs.native.density.sweeps import Cones, Sweep
from qfs.native.mps.layout import banded_order

Wire = tuple[int, int]  # the step that it leaves, and its qubit

# Two qubits in the state 0 become the two ends of one wire. The transpose joins two ends.
_BEND = np.outer(np.eye(4).ravel(), np.eye(16)[0])


class Line:
    """The steps in the light cone of some qubits, grouped by their place on the line."""

    def __init__(self, cones: Cones, qubits: Sequence[int]) -> None:
        steps = [cones.steps[number] for number in cones.steps_in(qubits)]
        self.circuit = cones.circuit
        self.steps: list[NoisyStep] = steps + [Transfer((q,), np.eye(4)) for q in qubits]
        every = sorted({q for step in self.steps for q in step.qubits})
        order = banded_order([step.qubits for step in self.steps], every)
        places = {q: place for place, q in enumerate(order)}
        self.groups: list[list[int]] = [[] for _ in order]
        self.entering: dict[Wire, Wire] = {}  # for a step and its qubit, the wire that comes in
        self.last: dict[int, int] = {}
        self.last_place: dict[int, int] = {}
        for number, step in enumerate(self.steps):
            place = max(places[q] for q in step.qubits)
            if len(step.qubits) == 1:  # beside the step before it, it cuts no more wires
                place = self.last_place.get(step.qubits[0], place)
            self.groups[place].append(number)
            for q in step.qubits:
                if q in self.last:
                    self.entering[number, q] = self.last[q], q
                self.last[q], self.last_place[q] = number, place

    def product(self, ends: Sequence[Close]) -> Sweep:
        """One mean, of a weight for each qubit."""
        walk = _Walk(self, {end.qubits[0]: end.weights for end in ends})
        instructions = (each for group in self.groups for each in walk.through(group))
        return Sweep.of(self.circuit, chain(instructions, [Read(())]))


class _Walk:
    """Takes steps in any order. Each open end of a wire is a numbered qubit of the register."""

    def __init__(
        self, line: Line, weights: dict[int, tuple[float, float]], kept: Sequence[int] = ()
    ) -> None:
        self.line, self.weights, self.kept = line, weights, set(kept)
        self.cut: dict[Wire, int] = {}
        self.finished: dict[int, int] = {}  # the kept qubits that have had their last step
        self.numbers = count()

    def through(self, group: Sequence[int]) -> Iterator[Instruction]:
        for number in group:
            step, ends = self.line.steps[number], []
            for q in step.qubits:
                wire = self.line.entering.get((number, q))
                if wire in self.cut:
                    ends.append(self.cut.pop(wire))
                    continue
                ends.append(next(self.numbers))
                yield Open((ends[-1],))
                if wire is not None:  # the step before it is still to come
                    self.cut[wire] = next(self.numbers)
                    yield Open((self.cut[wire],))
                    yield Transfer((self.cut[wire], ends[-1]), _BEND)
            yield replace(step, qubits=tuple(ends))
            for q, end in zip(step.qubits, ends, strict=True):
                yield from self._leaving(number, q, end)

    def _leaving(self, number: int, q: int, end: int) -> Iterator[Instruction]:
        if (number, q) in self.cut:  # the step after it has been taken
            other = self.cut.pop((number, q))
            yield from (Transfer((other, end), _BEND.T), Close((end,)), Close((other,)))
        elif number != self.line.last[q]:
            self.cut[number, q] = end
        elif q in self.kept:
            self.finished[q] = end
        else:
            yield Close((end,), self.weights.get(q, (1.0, 0.0)))

    def crossing(self) -> tuple[int, ...]:
        return tuple(self.cut[wire] for wire in sorted(self.cut))


class TwoSweeps:
    """The means of all strings of I and Z on each of the ``supports``, by the support."""

    def __init__(self, cones: Cones, supports: Sequence[tuple[int, ...]]) -> None:
        self._supports = supports
        self._line = line = Line(cones, sorted({q for support in supports for q in support}))
        self._places = [max(line.last_place[q] for q in support) for support in supports]
        self._left = Sweep.of(line.circuit, self._from_the_left())
        self._right = Sweep.of(line.circuit, self._from_the_right())
        self.work = self._left.work + self._right.work
        self.n_numbers = self._left.n_numbers + self._right.n_numbers

    def _from_the_left(self) -> Iterator[Instruction]:
        read_at: dict[int, list[tuple[int, ...]]] = defaultdict(list)
        needed_until: dict[int, int] = {}
        for place, support in sorted(zip(self._places, self._supports, strict=True)):
            read_at[place].append(support)
            needed_until |= dict.fromkeys(support, place)
        walk = _Walk(self._line, {}, list(needed_until))
        for place, group in enumerate(self._line.groups):
            yield from walk.through(group)
            for support in read_at[place]:
                yield Read(tuple(walk.finished[q] for q in support), walk.crossing(), support)
            for q in [q for q in walk.finished if needed_until[q] <= place]:
                yield Close((walk.finished.pop(q),))

    def _from_the_right(self) -> Iterator[Instruction]:
        walk, wanted = _Walk(self._line, {}), set(self._places)
        for place in range(len(self._line.groups) - 1, min(wanted) - 1, -1):
            if place in wanted:
                yield Read((), walk.crossing(), place)
            yield from walk.through(self._line.groups[place])

    def means(self, values: np.ndarray) -> dict[Hashable, np.ndarray]:
        left, right = self._left.means(values), self._right.means(values)
        return {
            support: np.vecdot(
                left[support].reshape(len(values), 2 ** len(support), -1), right[place][:, None]
            )
            for support, place in zip(self._supports, self._places, strict=True)
        }
