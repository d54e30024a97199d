"""Groups jobs into as few of the device's own jobs as its limits allow, and prices those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest
from math import prod
from typing import Any

import numpy as np

from qfs.backends import Backend
from qfs.circuits import Batch, Circuit, Op, Samples, Slot, gate
from qfs.circuits.gates import BARRIER
from qfs.circuits.measurements import n_values
from qfs.execution.jobs import Job

# One job's measured bits, a byte each, and its angles. Clients hold a few copies of both.
MAX_BITS, MAX_ANGLES = 2**26, 2**22


@dataclass(frozen=True)
class Cost:
    """What a device counts and charges: QPU seconds and US dollars, None where unknown."""

    circuits: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: float | None = 0.0
    usd: float | None = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        amounts: list[Any] = [None if None in pair else sum(pair) for pair in pairs]
        return Cost(*amounts)

    def __sub__(self, other: "Cost") -> "Cost":
        """What remains, which is never less than nothing."""
        amounts: list[Any] = [a and max(0, a) for a in vars(self + other * -1).values()]
        return Cost(*amounts)

    def __mul__(self, times: int) -> "Cost":
        amounts: list[Any] = [amount and amount * times for amount in vars(self).values()]
        return Cost(*amounts)


@dataclass(frozen=True, eq=False)
class Piece:
    """Some rows of a job, or with ``rows=None`` all of them."""

    job: Job
    rows: list[int] | None = None
    key: str = ""

    def __len__(self) -> int:
        return len(self.job if self.rows is None else self.rows)

    @property
    def circuit(self) -> Circuit:
        return self.job.source.circuit


@dataclass(frozen=True, eq=False)
class Program:
    """Pieces that run side by side as one wide circuit. A shorter one repeats its last row."""

    pieces: list[Piece]

    def __len__(self) -> int:
        return max(map(len, self.pieces))

    @property
    def shots(self) -> int:
        return self.pieces[0].job.source.shots or 0

    @property
    def shape(self) -> list[int]:
        """Of the device's answer."""
        first = self.pieces[0]
        if not isinstance(first.job.request, Samples):
            return [len(self), n_values(first.job.request, first.circuit.n_qubits)]
        return [len(self), self.shots, sum(piece.circuit.n_qubits for piece in self.pieces)]

    @property
    def n_angles(self) -> int:
        return len(self) * sum(piece.circuit.n_columns for piece in self.pieces)

    def _measured(self) -> tuple[list[list[int]], list[int]]:
        """The qubits of the wide circuit that each piece wants, and all in physical order."""
        each, physical, offset = [], dict[int, int](), 0
        for piece in self.pieces:
            assert isinstance(request := piece.job.request, Samples)
            layout = piece.circuit.physical_qubits
            each.append([offset + q for q in request.qubits])
            physical |= {offset + q: place for q, place in enumerate(layout)}
            offset += piece.circuit.n_qubits
        return each, sorted(physical, key=physical.__getitem__)

    def columns(self) -> Sequence[list[int] | None]:
        """Where each piece's bits are in the device's samples."""
        if not isinstance(self.pieces[0].job.request, Samples):
            return [None]
        each, ordered = self._measured()
        return [[ordered.index(q) for q in qubits] for qubits in each]

    def batch(self, n_rows: int | None = None) -> Batch:
        """What the device gets, or its first rows."""
        rows = np.arange(n_rows or len(self))
        batches = []
        for piece in self.pieces:
            job, chosen = piece.job, np.minimum(rows, len(piece) - 1)
            chosen = chosen if piece.rows is None else np.array(piece.rows)[chosen]
            batch = replace(job, stop=job.start + int(chosen[-1]) + 1).batch()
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
class Shipment:
    """One job as the device counts them: programs of equal shots."""

    programs: list[Program]

    @property
    def circuits(self) -> int:
        return sum(map(len, self.programs))

    @property
    def executions(self) -> int:
        return self.circuits * self.programs[0].shots

    def cost(self, backend: Backend) -> Cost:
        price = backend.price(self.circuits, self.programs[0].shots)
        return Cost(self.circuits, self.executions, 1, price.seconds, price.usd)


def shipments(pieces: Iterable[Piece], backend: Backend, packed: bool) -> list[Shipment]:
    programs = _packed(pieces) if packed else [Program([piece]) for piece in pieces]
    most = getattr(backend, "max_batches", 1)
    if most == 1:
        return [Shipment([program]) for program in programs]
    device = backend.capabilities
    limits = (most, device.max_rows, device.max_executions, MAX_BITS, MAX_ANGLES)
    room = np.array([limit or np.inf for limit in limits])
    made: list[Shipment] = []
    with_room: dict[int, list[tuple[Shipment, np.ndarray]]] = {}
    for program in programs:
        rows, bits = len(program), prod(program.shape)
        size = np.array([1, rows, rows * program.shots, bits, program.n_angles])
        candidates = with_room.setdefault(program.shots, [])
        for shipment, left in candidates:
            if (size <= left).all():
                shipment.programs.append(program)
                left -= size
                break
        else:
            made.append(Shipment([program]))
            if (size < room).all():
                candidates.append((made[-1], room - size))
                del candidates[:-16]  # keeps the search linear
    return made


def cost_of(jobs: Iterable[Job], backend: Backend, packed: bool) -> Cost:
    return total_cost(shipments(map(Piece, jobs), backend, packed), backend)


def total_cost(parcels: Iterable[Shipment], backend: Backend) -> Cost:
    return sum((shipment.cost(backend) for shipment in parcels), Cost())


def _packed(pieces: Iterable[Piece]) -> list[Program]:
    """Only circuits of like depth share a program: a shallow one would wait, and decay."""
    programs: list[Program] = []
    groups: dict[tuple, list[tuple[Program, set[int]]]] = {}
    for piece in pieces:
        circuit, job = piece.circuit, piece.job
        if circuit.layout is None:
            programs.append(Program([piece]))
            continue
        barriers = len(circuit.ops) - len(circuit.gates)
        kind = job.source.shots, job.start, circuit.two_qubit_gates, barriers, circuit.n_columns > 0
        for program, taken in groups.setdefault(kind, []):
            if taken.isdisjoint(circuit.layout):
                program.pieces.append(piece)
                taken.update(circuit.layout)
                break
        else:
            programs.append(Program([piece]))
            groups[kind].append((programs[-1], set(circuit.layout)))
    return programs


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
    return Circuit(len(layout), ops[:-1], n_columns, layout=layout)
