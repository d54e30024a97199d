"""Long lines of good qubits on a chip, which a search that never looks ahead does not find."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

Line = tuple[int, ...]
Neighbors = Mapping[int, Set[int]]

_BEAMS_TO_A_QUBIT, _STEPS_FROM_A_QUBIT = 3, 4
_FEWEST_BEAMS, _MOST_BEAMS, _WORK = 8, 400, 8_000_000
_MOST_SOLVES, _MOST_BRANCHES, _GAP = 30, 200, 0.05


class _Beam(NamedTuple):
    error: float
    line: Line
    room: int  # a bit for each qubit that the line may still reach


def good_line(
    near: Neighbors, length: int, first: Mapping[int, float], step: Callable[[int, int, int], float]
) -> Line | None:
    """A beam search from every qubit, which drops a line once it has walled itself in.

    ``first`` holds the error of beginning at each qubit, and ``step(k, a, b)`` gives that of
    following qubit ``a`` in place ``k`` with ``b``. It is infinite where that cannot be done.
    """
    qubits = sorted(near)
    bit = {q: 1 << k for k, q in enumerate(qubits)}
    links = [sum(bit[other] for other in near[q]) for q in qubits]
    onward = {a: sorted(near[a], key=lambda b: (step(0, a, b), b)) for a in qubits}
    width = min(max(_WORK // (length * min(len(qubits), 3 * length)), _FEWEST_BEAMS), _MOST_BEAMS)

    def reached(qubit: int, free: int, doors: int) -> int:
        """What is left of ``free`` from this qubit on: all, if it leads to all of the ``doors``."""
        seen, new = 0, bit[qubit]
        while new:
            beyond = 0
            while new:
                beyond |= links[(lowest := new & -new).bit_length() - 1]
                new ^= lowest
            seen |= (new := beyond & free & ~seen)
            if not doors & ~seen or seen.bit_count() >= 3 * length:  # so much room is enough
                return free
        return seen

    def grown(beams: Sequence[_Beam], k: int) -> Iterator[_Beam]:
        for error, line, room in beams:
            ways = [*islice((q for q in onward[line[-1]] if room & bit[q]), _STEPS_FROM_A_QUBIT)]
            for q in ways:
                left = room ^ bit[q]
                if len(ways) > 1:
                    left = reached(q, left, links[bit[line[-1]].bit_length() - 1] & left)
                total = error + step(k, line[-1], q)
                if left.bit_count() >= length - k - 2 and total < np.inf:
                    yield _Beam(total, (*line, q), left)

    everywhere = sum(bit.values())
    starts = sorted(qubits, key=first.__getitem__)[:_MOST_BEAMS]
    rooms = {q: everywhere ^ bit[q] for q in starts}
    beams = [_Beam(first[q], (q,), reached(q, room, doors=room)) for q, room in rooms.items()]
    for k in range(length - 1):
        if not (beams := _most_promising(sorted(grown(beams, k)), length)[:width]):
            return None
    return min(beams).line


def _most_promising(beams: Sequence[_Beam], length: int) -> list[_Beam]:
    """A line with little room left must take the poor qubits too, so that counts against it."""
    if not beams:
        return []
    missing = length - len(beams[0].line)
    crowding = missing**2 * fmean(beam.error / len(beam.line) for beam in beams)
    distinct: dict[tuple[int, int], _Beam] = {}
    for beam in beams:
        distinct.setdefault((beam.line[-1], beam.room), beam)
    kept, ends = [], Counter[int]()
    for beam in sorted(
        distinct.values(), key=lambda b: b.error + crowding / (b.room.bit_count() or 1)
    ):
        ends[beam.line[-1]] += 1
        if ends[beam.line[-1]] <= _BEAMS_TO_A_QUBIT:
            kept.append(beam)
    return kept


def tight_line(
    qubits: Mapping[int, float], couplers: Mapping[tuple[int, int], float], length: int
) -> Line | None:
    """A line that takes nearly all that the chip allows, by integer programming.

    The unknowns say which couplers and qubits are used, and which qubits are the ends. The solver
    may answer with a shorter line and some rings. Those rings are then ruled out.
    """
    from scipy import optimize, sparse

    pairs, number = list(couplers), {q: k for k, q in enumerate(qubits)}
    m, n = len(pairs), len(qubits)
    ends = np.array([[number[a], number[b]] for a, b in pairs])
    touches = sparse.csr_array((np.ones(2 * m), (ends.ravel(), np.arange(2 * m) // 2)), (n, m))
    each, total = sparse.eye_array(n), np.ones((1, n))
    counted = sparse.block_array(
        [[touches, -2 * each, each], [None, total, None], [None, None, total]]
    )
    counts = np.r_[np.zeros(n), length, 2]
    rules = [(counted, counts, counts), (sparse.hstack([0 * touches, each, -each]), 0, 1)]
    errors = np.r_[[*couplers.values()], [*qubits.values()], np.zeros(n)]
    options = {"node_limit": _MOST_BRANCHES, "mip_rel_gap": _GAP}
    for _ in range(_MOST_SOLVES):
        used = optimize.milp(
            errors, constraints=rules, integrality=1, bounds=(0, 1), options=options
        ).x
        if used is None:
            return None
        graph = sparse.csr_array((used[:m].round(), tuple(ends.T)), (n, n))
        graph.eliminate_zeros()
        start = used[m + n :].argmax()
        line = sparse.csgraph.depth_first_order(graph, start, directed=False)[0]
        if len(line) == length:
            return tuple(np.array([*qubits])[line].tolist())
        parts = sparse.csgraph.connected_components(graph, directed=False)[1]
        for part in {*parts[used[m : m + n] > 0.5]} - {parts[start]}:
            ring = parts == part
            inside = ring[ends].all(axis=1)
            ring[ring.argmax()] = False
            rules.append((np.r_[inside, -1.0 * ring, np.zeros(n)], -np.inf, 0))
    return None
