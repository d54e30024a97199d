"""Orders a noisy circuit's steps so that few qubits are open at a time.

Noise keeps the trace, so a measurement depends only on the steps in its light cone. Within the
cone, a qubit joins the density matrix just before its first step and leaves it after its last. A
shallow circuit on a line then needs a handful of open qubits, however long the line is.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import inf

import numpy as np

from qfs.circuits import Circuit
from qfs.native.density.evolution import performed
from qfs.native.density.program import (
    Close,
    DensityProgram,
    Draw,
    Instruction,
    Open,
    Read,
    tabulated,
)
from qfs.native.density.steps import NoisyStep, Transfer

MAX_OPEN_QUBITS = 12
_PRODUCTS_FOR_A_COEFFICIENT = 4  # in a step's matrix, whose other entries are zeros


@dataclass(frozen=True)
class Sweep:
    """Instructions that begin with no open qubit.

    ``work`` counts the multiplications for one row. It is infinite if the sweep is too wide.
    """

    circuit: Circuit
    instructions: Sequence[Instruction]
    work: float

    @classmethod
    def of(cls, circuit: Circuit, instructions: Iterable[Instruction]) -> "Sweep":
        taken: list[Instruction] = []
        work, n_open = 0.0, 0
        for instruction in instructions:
            taken.append(instruction)
            n_open += isinstance(instruction, Open) - isinstance(instruction, Close)
            if n_open > MAX_OPEN_QUBITS:
                return cls(circuit, (), inf)
            if isinstance(instruction, NoisyStep):
                work += step_work(instruction, n_open)
        return cls(circuit, taken, work)

    @cached_property
    def _program(self) -> DensityProgram:
        return tabulated(self.circuit, self.instructions)

    @cached_property
    def n_numbers(self) -> int:
        """How many are read or drawn for each row."""
        reads = [each for each in self.instructions if isinstance(each, Read)]
        n_draws = sum(isinstance(each, Draw) for each in self.instructions)
        return n_draws + sum(2 ** len(read.qubits) * 4 ** len(read.whole) for read in reads)

    def means(self, values: np.ndarray) -> dict[Hashable, np.ndarray]:
        """What each :class:`Read` gives for the rows, by its name."""
        return self._outputs(values, np.empty((len(values), self.n_numbers)))

    def bits(self, values: np.ndarray, rng: np.random.Generator) -> dict[Hashable, np.ndarray]:
        """What each :class:`Draw` gives in one shot of each row."""
        return self._outputs(values, rng.random((len(values), self.n_numbers)))

    def _outputs(self, values: np.ndarray, out: np.ndarray) -> dict[Hashable, np.ndarray]:
        performed(self._program, values, out)
        return {name: out[:, columns] for name, columns in self._program.outputs.items()}


def step_work(step: NoisyStep, n_open: int) -> int:
    return 4**n_open * (_PRODUCTS_FOR_A_COEFFICIENT if isinstance(step, Transfer) else 1)


class Cones:
    """The light cones of a circuit's qubits."""

    def __init__(self, circuit: Circuit, steps: Sequence[NoisyStep]) -> None:
        self.circuit, self.steps = circuit, steps
        self.before: list[list[int]] = []  # for each step, those that it directly follows
        self.sources: list[int] = []  # for each step, a bit for each qubit in its cone
        self.last: dict[int, int] = {}
        for number, step in enumerate(steps):
            self.sources.append(self.sources_of(step.qubits))
            self.before.append(self.last_steps(step.qubits))
            self.last.update(dict.fromkeys(step.qubits, number))

    def last_steps(self, qubits: Sequence[int]) -> list[int]:
        return [self.last[q] for q in qubits if q in self.last]

    def sources_of(self, qubits: Sequence[int]) -> int:
        sources = 0
        for q in qubits:
            sources |= self.sources[self.last[q]] if q in self.last else 1 << q
        return sources

    def steps_in(self, qubits: Sequence[int]) -> list[int]:
        found, stack = set(), self.last_steps(qubits)
        while stack:
            if (number := stack.pop()) not in found:
                found.add(number)
                stack += self.before[number]
        return sorted(found)

    def sweep(self, ends: Sequence[Read | Close]) -> Sweep:
        """One pass through the cones of all ``ends``. Other qubits are traced out."""
        return Sweep.of(self.circuit, _Ordering(self, ends).instructions())

    def product(self, ends: Sequence[Close]) -> Sweep:
        """One mean, of a weight for each qubit."""
        return Sweep.of(self.circuit, chain(_Ordering(self, ends).instructions(), [Read(())]))

    def marginals(self, supports: Sequence[tuple[int, ...]]) -> Sweep:
        """The means of all strings of I and Z on each of the ``supports``, by the support.

        On a line, one pass shares work among the cones. On a lattice it would be too wide.
        """
        reads = [Read(support, name=support) for support in supports]
        together, work = self.sweep(reads), 0.0
        apart: list[Instruction] = []
        for read in reads:
            own = self.sweep([read])
            if (work := work + own.work) >= together.work:
                return together
            apart += own.instructions
        return Sweep(self.circuit, apart, work)


class _Ordering:
    """Takes next the end that opens the fewest qubits, and of its causes the largest first."""

    def __init__(self, cones: Cones, ends: Sequence[Read | Close]) -> None:
        self.cones, self.ends = cones, ends
        self.readers = Counter(q for end in ends for q in end.qubits)
        self.waiting: dict[int, deque[int]] = defaultdict(deque)  # each qubit's steps to come
        for number in cones.steps_in(list(self.readers)):
            for q in cones.steps[number].qubits:
                self.waiting[q].append(number)
        self.done: set[int] = set()
        self.opened = 0  # a bit for each qubit, which stays when it is closed

    def instructions(self) -> Iterator[Instruction]:
        left = {k: self.cones.sources_of(end.qubits) for k, end in enumerate(self.ends)}
        while left:
            k = min(left, key=lambda k: (self._n_new(left[k]), not left[k] & self.opened))
            del left[k]
            end = self.ends[k]
            yield from self._with_causes(self.cones.last_steps(end.qubits))
            yield from self._opening(end.qubits)
            yield end
            if isinstance(end, Read):
                self.readers.subtract(end.qubits)
                yield from self._closing(end.qubits)

    def _n_new(self, sources: int) -> int:
        return (sources & ~self.opened).bit_count()

    def _with_causes(self, numbers: list[int]) -> Iterator[Instruction]:
        def largest_last(numbers: list[int]) -> list[int]:
            to_do = [number for number in numbers if number not in self.done]
            return sorted(to_do, key=lambda number: self._n_new(self.cones.sources[number]))

        stack = largest_last(numbers)
        while stack:
            if stack[-1] in self.done:
                stack.pop()
            elif causes := largest_last(self.cones.before[stack[-1]]):
                stack += causes
            else:
                yield from self._with_free_steps(stack.pop())

    def _with_free_steps(self, number: int) -> Iterator[Instruction]:
        """The step, and then all that need no new qubit, since they may let one go."""
        ready = [number]
        yield from self._opening(self.cones.steps[number].qubits)
        while ready:
            step = self.cones.steps[number := ready.pop()]
            self.done.add(number)
            yield step
            for q in step.qubits:
                self.waiting[q].popleft()
            yield from self._closing(step.qubits)
            following = {self.waiting[q][0] for q in step.qubits if self.waiting[q]}
            ready += [each for each in sorted(following) if self._is_free(each)]

    def _is_free(self, number: int) -> bool:
        qubits = self.cones.steps[number].qubits
        return all(self.opened >> q & 1 and self.waiting[q][0] == number for q in qubits)

    def _opening(self, qubits: Sequence[int]) -> Iterator[Open]:
        for q in qubits:
            if not self.opened >> q & 1:
                self.opened |= 1 << q
                yield Open((q,))

    def _closing(self, qubits: Sequence[int]) -> Iterator[Close]:
        return (Close((q,)) for q in qubits if not self.waiting[q] and not self.readers[q])
