"""Compiles fused gates into the tables that ``evolution`` runs.

A program is a list of stages. A stage picks up to eight qubits, so that the amplitudes which
differ only in those (a tile) fit the first-level cache, and applies to each tile every gate that
can be applied there. A state thus crosses the slower caches once a stage, not once a gate.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple, cast

import numpy as np

from qfs.circuits import GATES, Circuit, Op
from qfs.native.fusion import (
    Block,
    Fused,
    PhaseLayer,
    amplitude_work,
    column_and_scale,
    fuse,
    phase_layer,
    set_bits,
)
from qfs.native.jit.lanes import lane_count

TILE_BITS = 8
PHASES, COMPLEX, REAL = range(3)  # the kinds of step
_MOST_IN_A_STAGE = 128
_LOOK_AHEAD = 256


class Program(NamedTuple):
    """Masks are over a state's index, except where they are said to be over a tile's.

    Attributes
    ----------
    stages : (first step, end of steps, tile mask, lane mask, mask of the other qubits in use)
        A lane mask that passes ``n_qubits`` puts several rows side by side.
    steps : (kind, first, end, x, y, tile mask of its qubits and of idle ones)
        The product of those ``factors`` mixes the amplitudes whose qubits read x and y. A step of
        phases applies those ``terms`` instead, through the ``merges`` from x to y.
    factors : (matrix, turn)
        A + B z + C conj(z), with A, B and C from ``matrices`` and z the turn.
    terms : (tile mask, mask, turn)
        The turn where an index has even parity under the mask, and else its conjugate.
    merges : (entry, bit, lower span, upper span)
        Joins the parts of a table of phases at ``entry`` and ``entry + bit``. Each part repeats
        with its span, a power of two, and only one period of it is stored.
    columns, scales
        Turn k is exp(i scales[k] values[columns[k]]).
    slots : int
        The most coefficients that a stage needs.
    work : int
        Complex multiplications for one row, roughly.
    """

    n_qubits: int
    stages: np.ndarray
    steps: np.ndarray
    factors: np.ndarray
    terms: np.ndarray
    merges: np.ndarray
    matrices: np.ndarray
    columns: np.ndarray
    scales: np.ndarray
    slots: int
    work: int

    @property
    def rows_together(self) -> int:
        """How many rows it takes to fill the lanes."""
        return max(1, lane_count(self.matrices.dtype) >> max(0, self.n_qubits - TILE_BITS))


@lru_cache(maxsize=64)
def program_of(circuit: Circuit, dtype: type = complex) -> Program:
    return compile_program(fuse(circuit), range(circuit.n_qubits), dtype)


def compile_program(
    fused: Sequence[Fused], qubits: Sequence[int], dtype: type = complex
) -> Program:
    """The program on ``qubits``, of which the first is the most significant.

    Idle qubits go before them where a state would be shorter than one vector of real numbers.
    """
    low = lane_count(dtype) - 1
    n = max(len(qubits), low.bit_length() - 1)
    bit_of = {q: 1 << position for position, q in enumerate(reversed(qubits))}
    tables = _Tables()
    stages, used, slots = [], 0, 0
    # Memory is read in whole vectors, so the lowest bits go to the lanes, or else to the tile.
    always = low >> 1 if n < TILE_BITS + low.bit_length() else 0
    for needed, members in _stages(_with_real_blocks(fused), bit_of, low, always):
        tile = _filled(needed, min(n, TILE_BITS), 0 if needed & low else low)
        lanes = _filled(0, low.bit_length(), tile)
        place = {1 << bit: 1 << position for position, bit in enumerate(set_bits(tile))}
        local = {q: place.get(bit, 0) for q, bit in bit_of.items()}
        first = len(tables.steps)
        # Where a qubit that no gate has flipped reads 1, amplitudes are still 0 and are skipped.
        taken, idle = 0, sum(inner for bit, inner in place.items() if not bit & used)
        for item in members:
            if isinstance(item, Block):
                idle &= ~sum(local[q] for q in item.qubits)
                used |= sum(bit_of[q] for q in item.qubits)
                taken += tables.add_block(item, local, idle)
            else:
                taken += tables.add_phases(item, local, bit_of)
        stages.append((first, len(tables.steps), tile, lanes, used & ~tile & ~lanes))
        slots = max(slots, taken)
    return Program(
        n,
        np.array(stages, dtype=np.int64).reshape(-1, 5),
        np.array(tables.steps, dtype=np.int64).reshape(-1, 6),
        np.array(tables.factors, dtype=np.int64).reshape(-1, 2),
        np.array(tables.terms, dtype=np.int64).reshape(-1, 3),
        np.array(tables.merges, dtype=np.int64).reshape(-1, 4),
        np.array([_submatrices(*key) for key in tables.matrices], dtype=dtype).reshape(-1, 12),
        np.array([column for column, _ in tables.turns], dtype=np.int64),
        np.array([scale for _, scale in tables.turns], dtype=float),
        slots,
        state_work(fused, n) + 100 * len(tables.turns),
    )


def state_work(fused: Sequence[Fused], n_qubits: int) -> int:
    """Complex multiplications for one state vector, roughly."""
    return amplitude_work(fused) << n_qubits


def _filled(mask: int, count: int, avoid: int) -> int:
    """With the lowest free bits added until ``count`` are set: those share cache lines."""
    while mask.bit_count() < count:
        taken = mask | avoid
        mask |= ~taken & (taken + 1)
    return mask


def _with_real_blocks(fused: Sequence[Fused]) -> list[Fused]:
    """A real block takes half the work, so its last phases move to a layer that follows it."""
    items, following = list(fused), dict[int, int]()
    moved: dict[int, list[Op]] = defaultdict(list)
    for at, item in reversed(list(enumerate(fused))):
        layer = following.get(item.qubits[0], at) if len(item.qubits) == 1 else at
        if isinstance(item, Block) and isinstance(fused[layer], PhaseLayer):
            real = list(takewhile(lambda op: _is_real(op.name, 0, 1), item.gates))
            rest = item.gates[len(real) :]
            if real and rest and all(GATES[op.name].diagonal for op in rest):
                items[at] = replace(item, gates=real)
                moved[layer] += rest
        following |= dict.fromkeys(item.qubits, at)
    for at, ops in moved.items():
        terms = Counter(cast(PhaseLayer, fused[at]).terms)
        terms.update(phase_layer(ops).terms)
        items[at] = PhaseLayer(dict(terms))
    return items


def _stages(
    fused: Sequence[Fused], bit_of: dict[int, int], low: int, always: int
) -> Iterator[tuple[int, list[Fused]]]:
    """The qubits that each stage needs in its tile, and its gates. Phases need none."""
    waiting: deque[tuple[int, Fused]] = deque()
    masked = ((sum(bit_of[q] for q in item.qubits), item) for item in fused)
    # Low qubits come first, so that the first stages fill their lanes with amplitudes, not zeros.
    for is_single, run in groupby(masked, lambda pair: pair[0].bit_count() == 1):
        waiting += sorted(run, key=lambda pair: pair[0] if is_single else 0)
    everything = sum(bit_of.values())
    while waiting:
        tile, blocked = always, 0
        members: list[Fused] = []
        skipped: list[tuple[int, Fused]] = []
        while waiting and len(members) < _MOST_IN_A_STAGE and len(skipped) < _LOOK_AHEAD:
            mask, item = waiting.popleft()
            wider = tile | mask if isinstance(item, Block) else tile
            wider |= low >> 1 if wider & low else 0
            if mask & blocked or wider.bit_count() > TILE_BITS:
                blocked |= mask
                skipped.append((mask, item))
                if blocked == everything:
                    break
            else:
                tile = wider
                members.append(item)
        waiting.extendleft(reversed(skipped))
        yield tile, members


def _frequency(name: str) -> float:
    return 1.0 if name in ("p", "cp") else 0.5


@cache
def _submatrices(name: str, x: int, y: int) -> tuple[complex, ...] | None:
    """A, B and C of the gate between the basis states x and y; None if it does nothing there."""
    known, between = GATES[name], np.ix_([x, y], [x, y])
    if known.n_angles:
        quarters = np.arange(4) * np.pi / 2
        samples = np.array([known.matrix(angle)[between] for angle in quarters / _frequency(name)])
        parts = (np.fft.fft(samples, axis=0) / 4)[[0, 1, 3]].round(12)  # halves and ones
    else:
        parts = np.array([known.matrix()[between], np.zeros((2, 2)), np.zeros((2, 2))])
    idle = np.array_equal(parts[0], np.eye(2)) and not parts[1:].any()
    return None if idle else tuple(parts.ravel().tolist())


@cache
def _is_real(name: str, x: int, y: int) -> bool:
    parts = np.reshape(_submatrices(name, x, y) or [0] * 12, (3, 4))
    return not parts[0].imag.any() and np.array_equal(parts[1], parts[2].conj())


def _merges(masks: Iterable[int]) -> list[tuple[int, int, int, int]]:
    """The butterflies of a Walsh-Hadamard transform, without those on which no term bears."""
    spans = dict.fromkeys([0, *masks], 1)
    merges = []
    for bit in (1 << k for k in range(TILE_BITS)):
        for upper in [entry for entry in spans if entry & bit]:
            merges.append((upper - bit, bit, spans.get(upper - bit, 1), spans.pop(upper)))
            spans[upper - bit] = 2 * bit
    return merges


class _Tables:
    """Each ``add`` returns the number of coefficient slots that its steps take."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, int, int, int, int, int]] = []
        self.merges: list[tuple[int, int, int, int]] = []
        self.factors: list[tuple[int, int]] = []
        self.terms: list[tuple[int, int, int]] = []
        self.matrices: dict[tuple[str, int, int], int] = {}
        self.turns: dict[tuple[int, float], int] = {}

    def _turn(self, key: tuple[int, float]) -> int:
        return self.turns.setdefault(key, len(self.turns))

    def add_block(self, block: Block, local: dict[int, int], idle: int) -> int:
        patterns = [0]
        for q in reversed(block.qubits):
            patterns += [pattern | local[q] for pattern in patterns]
        before = len(self.steps)
        for x in range(len(patterns)):
            if x > (y := x ^ block.flip):
                continue
            first = len(self.factors)
            for name, _, angles in block.gates:
                if _submatrices(name, x, y) is not None:
                    matrix = self.matrices.setdefault((name, x, y), len(self.matrices))
                    turn = column_and_scale(angles[0] if angles else 0.0, _frequency(name))
                    self.factors.append((matrix, self._turn(turn)))
            if len(self.factors) > first:
                kind = REAL if all(_is_real(op.name, x, y) for op in block.gates) else COMPLEX
                place = patterns[x], patterns[y], patterns[-1] | idle
                self.steps.append((kind, first, len(self.factors), *place))
        return 4 * (len(self.steps) - before)

    def add_phases(self, phases: PhaseLayer, local: dict[int, int], bit_of: dict[int, int]) -> int:
        first, count = len(self.terms), len(phases.terms)
        for (qubits, column), scale in phases.terms.items():
            masks = sum(local[q] for q in qubits), sum(bit_of[q] for q in qubits)
            self.terms.append((*masks, self._turn((column, scale))))
        start = len(self.merges)
        self.merges += _merges(term[0] for term in self.terms[first:])
        self.steps.append((PHASES, first, len(self.terms), start, len(self.merges), 0))
        return 2 * count
