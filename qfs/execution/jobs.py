"""Packs chunks into as few of the device's own jobs as its limits allow, and prices those."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest
from math import prod

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.circuits import Batch, Circuit, Op, Samples, Slot, gate
from qfs.circuits.gates import BARRIER
from qfs.circuits.hardware.ranges import most_added_pulses
from qfs.circuits.measurements import n_values
from qfs.execution.alike import Alike, examples
from qfs.execution.chunks import Chunk
from qfs.execution.cost import Cost

# One job's measured bits, a byte each, and its angles. Clients hold a few copies of both.
MAX_BITS, MAX_ANGLES = 2**26, 2**22


@dataclass(frozen=True, eq=False)
class Piece:
    """Some rows of a chunk, or with ``rows=None`` all of them."""

    chunk: Chunk
    rows: list[int] | None = None

    def __len__(self) -> int:
        return len(self.chunk if self.rows is None else self.rows)

    @property
    def circuit(self) -> Circuit:
        return self.chunk.source.circuit


@dataclass(frozen=True, eq=False)
class Program:
    """Pieces that run side by side as one wide circuit. A shorter one repeats its last row."""

    pieces: tuple[Piece, ...]

    def __len__(self) -> int:
        return max(map(len, self.pieces))

    @property
    def shots(self) -> int:
        return self.pieces[0].chunk.source.shots or 0

    @property
    def shape(self) -> list[int]:
        """Of the device's answer."""
        first = self.pieces[0]
        if not isinstance(first.chunk.request, Samples):
            return [len(self), n_values(first.chunk.request, first.circuit.n_qubits)]
        return [len(self), self.shots, sum(piece.circuit.n_qubits for piece in self.pieces)]

    @property
    def n_angles(self) -> int:
        return len(self) * sum(piece.circuit.n_columns for piece in self.pieces)

    def n_gates(self, device: Capabilities) -> int:
        """The most that any of its rows takes, as ``max_gates`` counts them."""
        return sum(_n_gates(piece.circuit, device.quarter_turns) for piece in self.pieces)

    def _measured(self) -> tuple[list[list[int]], list[int]]:
        """The qubits of the wide circuit that each piece wants, and all in physical order."""
        each, physical, offset = [], dict[int, int](), 0
        for piece in self.pieces:
            assert isinstance(request := piece.chunk.request, Samples)
            layout = piece.circuit.physical_qubits
            each.append([offset + q for q in request.qubits])
            physical |= {offset + q: place for q, place in enumerate(layout)}
            offset += piece.circuit.n_qubits
        return each, sorted(physical, key=physical.__getitem__)

    def columns(self) -> Sequence[list[int] | None]:
        """Where each piece's bits are in the device's samples."""
        if not isinstance(self.pieces[0].chunk.request, Samples):
            return [None]
        each, ordered = self._measured()
        return [[ordered.index(q) for q in qubits] for qubits in each]

    def batch(self, n_rows: int | None = None) -> Batch:
        """What the device gets, or its first rows."""
        rows = np.arange(n_rows or len(self))
        batches = []
        for piece in self.pieces:
            chunk, chosen = piece.chunk, np.minimum(rows, len(piece) - 1)
            chosen = chosen if piece.rows is None else np.array(piece.rows)[chosen]
            batch = replace(chunk, stop=chunk.start + int(chosen[-1]) + 1).batch()
            assert isinstance(batch, Batch)
            batches.append(replace(batch, values=batch.values[chosen]))
        if not isinstance(batches[0].measurement, Samples):
            return batches[0]
        return replace(
            batches[0],
            circuit=_side_by_side(tuple(batch.circuit for batch in batches)),
            values=np.hstack([batch.values for batch in batches]),
            measurement=Samples(tuple(self._measured()[1])),
        )


@dataclass(frozen=True, eq=False)
class Job:
    """One job as the device counts them: programs of equal shots."""

    programs: tuple[Program, ...]

    @property
    def circuits(self) -> int:
        return sum(map(len, self.programs))

    @property
    def shots(self) -> int:
        """For each circuit."""
        return self.programs[0].shots

    @property
    def twirls(self) -> int:
        """The twirled copies that it stands for, which count as a device would run them."""
        return self.programs[0].pieces[0].circuit.twirls

    def cost(self, backend: Backend) -> Cost:
        return total_cost([self], backend)


def packed(pieces: Sequence[Piece], device: Capabilities, side_by_side: bool) -> Sequence[Job]:
    if side_by_side:
        programs = Alike.joined([_sharing_the_chip(pieces, device)])
    else:
        programs = Alike.joined([pieces]).map(lambda piece: Program((piece,)))
    if device.max_batches == 1:
        return programs.map(lambda program: Job((program,)))
    limits = device.max_batches, device.max_rows, device.max_executions, MAX_BITS, MAX_ANGLES
    room = np.array([limit or np.inf for limit in limits])
    jobs: list[list[Program]] = []
    with_room: dict[int, list[tuple[list[Program], np.ndarray]]] = {}
    for program in programs:
        rows, bits = len(program), prod(program.shape)
        size = np.array([1, rows, rows * program.shots, bits, program.n_angles])
        candidates = with_room.setdefault(program.shots, [])
        for job, left in candidates:
            if (size <= left).all():
                job.append(program)
                left -= size
                break
        else:
            jobs.append([program])
            if (size < room).all():
                candidates.append((jobs[-1], room - size))
                del candidates[:-16]  # keeps the search linear
    return [Job(tuple(job)) for job in jobs]


def total_cost(jobs: Sequence[Job], backend: Backend) -> Cost:
    """Each size of job is priced once, since there may be a job for each circuit."""
    sizes: Counter[tuple[int, int, int]] = Counter()
    for job, count in examples(jobs):
        sizes[job.circuits, job.shots, job.twirls] += count
    costs = (
        Cost.of_job(backend, circuits, (shots + copy) // twirls) * count
        for (circuits, shots, twirls), count in sizes.items()
        for copy in range(twirls)
    )
    return sum(costs, Cost())


@lru_cache(maxsize=256)
def _n_gates(circuit: Circuit, quarter_turns: bool) -> int:
    added = most_added_pulses(circuit) if quarter_turns else 0
    return added + sum(op.name != "rz" for op in circuit.gates)


def _sharing_the_chip(pieces: Iterable[Piece], device: Capabilities) -> list[Program]:
    """Only circuits of like depth share a program: a shallow one would wait, and decay."""
    programs: list[list[Piece]] = []
    groups: dict[tuple, list[tuple[list[Piece], set[int]]]] = {}
    for piece in pieces:
        circuit, chunk = piece.circuit, piece.chunk
        if circuit.layout is None:
            programs.append([piece])
            continue
        barriers = len(circuit.ops) - len(circuit.gates)
        kind = (
            chunk.source.shots,
            chunk.start,
            circuit.two_qubit_gates,
            barriers,
            circuit.n_columns > 0,
        )
        for program, taken in groups.setdefault(kind, []):
            if taken.isdisjoint(circuit.layout) and (
                not device.max_gates
                or Program((*program, piece)).n_gates(device) <= device.max_gates
            ):
                program.append(piece)
                taken.update(circuit.layout)
                break
        else:
            programs.append([piece])
            groups[kind].append((programs[-1], set(circuit.layout)))
    return [Program(tuple(program)) for program in programs]


@lru_cache(maxsize=16)
def _side_by_side(circuits: tuple[Circuit, ...]) -> Circuit:
    """A barrier spans every qubit, so the circuits are joined stretch by stretch between them."""
    if len(circuits) == 1:
        return circuits[0]
    stretches: list[list[list[Op]]] = []
    layout: list[int] = []
    n_columns = 0
    for circuit in circuits:
        stretches.append([[]])
        for name, qubits, angles in circuit.ops:
            if name == BARRIER:
                stretches[-1].append([])
                continue
            angles = tuple(Slot(a.index + n_columns) if isinstance(a, Slot) else a for a in angles)
            stretches[-1][-1].append(Op(name, tuple(q + len(layout) for q in qubits), angles))
        layout += circuit.layout or ()
        n_columns += circuit.n_columns
    ops: list[Op] = []
    for together in zip_longest(*stretches, fillvalue=[]):
        ops += [*(op for stretch in together for op in stretch), gate(BARRIER)]
    decoupling = next(filter(None, (circuit.decoupling for circuit in circuits)), None)
    return Circuit(len(layout), ops[:-1], n_columns, layout=layout, decoupling=decoupling)
