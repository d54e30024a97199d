"""Fuses a lowered circuit's gates into blocks and layers of phases, for every method to share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import pi

import numpy as np
from scipy.linalg import hadamard

from qfs.circuits import GATES, Angle, Circuit, Op, Slot
from qfs.circuits.angles import Call
from qfs.native.bases import about_z

CONSTANT = -1  # in place of a column: the angle is its scale alone


@dataclass(frozen=True)
class Block:
    """Gates on the same ``qubits`` that mix each basis state x with ``x ^ flip`` and no other."""

    qubits: tuple[int, ...]
    flip: int
    gates: list[Op]

    @property
    def is_fixed(self) -> bool:
        return all(isinstance(angle, float | int) for op in self.gates for angle in op.angles)


@dataclass(frozen=True)
class PhaseLayer:
    """The product of exp(i scale values[column] Z...Z) over ``terms[qubits, column] = scale``."""

    terms: dict[tuple[tuple[int, ...], int], float]

    @cached_property
    def qubits(self) -> tuple[int, ...]:
        return tuple(sorted({q for qubits, _ in self.terms for q in qubits}))


Fused = Block | PhaseLayer


def column_and_scale(angle: Angle, factor: float) -> tuple[int, float]:
    if isinstance(angle, Slot):
        return angle.index, factor
    if isinstance(angle, Call) and angle.function == "neg":
        return column_and_scale(angle.arguments[0], -factor)
    assert isinstance(angle, float | int), "the circuit must be lowered"
    return CONSTANT, factor * angle


def set_bits(mask: int) -> tuple[int, ...]:
    found = []
    while mask:
        found.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return tuple(found)


def amplitude_work(fused: Sequence[Fused]) -> int:
    """Complex multiplications for each amplitude of a state vector, roughly."""
    return 8 + sum(3 if isinstance(item, Block) else 10 for item in fused)


def fuse(circuit: Circuit) -> tuple[Fused, ...]:
    """Of its :func:`fusions`, the one that a state vector takes fastest."""
    return min(fusions(circuit), key=amplitude_work)


@lru_cache(maxsize=64)
def fusions(circuit: Circuit) -> tuple[tuple[Fused, ...], ...]:
    """The same unitary, global phase included: as written, and in other bases if any show."""
    written = list(_simplified(circuit.gates))
    spellings = written, about_z(written, circuit.n_qubits)
    return tuple(_fused(ops, circuit.n_qubits) for ops in spellings if ops is not None)


def _fused(ops: Sequence[Op], n_qubits: int) -> tuple[Fused, ...]:
    """Each gate sinks to the earliest level that it can reach.

    Even levels hold blocks, and odd levels diagonal gates and CX, so the order in which a circuit
    lists its gates matters little.
    """
    blocks: dict[int, list[Block]] = defaultdict(list)
    runs: dict[int, list[Op]] = defaultdict(list)
    levels = [0] * n_qubits
    latest: list[Block | None] = [None] * n_qubits
    for op in ops:
        flip, block = _flip(op.name), latest[op.qubits[0]]
        if (
            block is not None
            and block.qubits == op.qubits
            and flip in (0, block.flip)
            and all(latest[q] is block for q in op.qubits[1:])
        ):
            block.gates.append(op)
            continue
        level = max(levels[q] for q in op.qubits)
        if op.name == "cx" or (not flip and (len(op.qubits) > 1 or level % 2)):
            level, block = level | 1, None
            runs[level].append(op)
        else:
            level, block = level + level % 2, _block(op)
            blocks[level].append(block)
        for q in op.qubits:
            levels[q], latest[q] = level, block
    fused: list[Fused] = []
    for level in range(max(levels, default=0) + 1):
        fused += _from_run(runs[level]) if level % 2 else blocks[level]
    return tuple(fused)


@lru_cache(maxsize=8)
def unfused(circuit: Circuit) -> tuple[Fused, ...]:
    """The same unitary, with a block for each gate."""
    return tuple(map(_block, _simplified(circuit.gates)))


@cache
def _flip(name: str) -> int:
    """The bits that the gate can change, always all together. 0 for a diagonal gate."""
    rows, columns = np.nonzero(GATES[name].matrix(*[1.0] * GATES[name].n_angles))
    (flip,) = set((rows ^ columns).tolist()) - {0} or {0}
    return int(flip)


def _block(op: Op) -> Block:
    return Block(op.qubits, _flip(op.name) or 1, [op])


def _simplified(ops: Sequence[Op]) -> Iterator[Op]:
    """Only gates with at most one angle and one flip."""
    for op in _multiplexers_about_z(ops):
        if op.name == "u":
            theta, phi, lam = op.angles
            for name, angle in (("p", lam), ("ry", theta), ("p", phi)):
                yield Op(name, op.qubits, (angle,))
        elif op.name == "ecr":
            yield Op("rx", op.qubits[1:], (pi / 2,))
            yield Op("crx", op.qubits, (-pi,))
            yield Op("x", op.qubits[:1])
        elif op.name != "id":
            yield op


def _multiplexers_about_z(ops: Sequence[Op]) -> Iterator[Op]:
    """SX turns RY into RZ and commutes with CX, so a long RY-CX run on one target is diagonal."""
    start = 0
    while start < len(ops):
        stop, target = start, ops[start].qubits[-1]
        while stop < len(ops) and ops[stop].name in ("ry", "cx") and ops[stop].qubits[-1] == target:
            stop += 1
        run = ops[start : max(stop, start + 1)]
        if len(run) >= 8:
            yield Op("sx", (target,))
            yield from (op._replace(name="rz") if op.name == "ry" else op for op in run)
            yield Op("sxdg", (target,))
        else:
            yield from run
        start += len(run)


def _from_run(ops: list[Op]) -> Iterator[Fused]:
    """Each stretch whose CX gates undo each other is diagonal. Other CX gates stay as they are."""
    position = {q: k for k, q in enumerate({q for op in ops for q in op.qubits})}
    parities = [1 << k for k in range(len(position))]
    numbers = {tuple(parities): 0}
    arrangements = [0]  # before each gate, and after the last: which parity every qubit holds
    for op in ops:
        if op.name == "cx":
            parities[position[op.qubits[1]]] ^= parities[position[op.qubits[0]]]
            arrangements.append(numbers.setdefault(tuple(parities), len(numbers)))
        else:
            arrangements.append(arrangements[-1])
    last_seen = {arrangement: at for at, arrangement in enumerate(arrangements)}
    start = 0
    while start < len(ops):
        stop = max(last_seen[arrangements[start]], start + 1)
        yield _block(ops[start]) if stop == start + 1 else phase_layer(ops[start:stop])
        start = stop


@cache
def _z_expansion(name: str) -> list[tuple[tuple[int, ...], float]]:
    """A diagonal gate's phase, for an angle of 1, as weights of Z on some of its qubits."""
    known = GATES[name]
    phases = np.angle(np.diag(known.matrix(*[1.0] * known.n_angles)))
    weights = hadamard(len(phases)) @ phases / len(phases)
    if known.n_angles:
        weights = weights.round(12)  # quarters and halves
    return [
        (tuple(known.n_qubits - 1 - bit for bit in set_bits(subset)), float(weight))
        for subset, weight in enumerate(weights)
        if weight
    ]


def phase_layer(ops: list[Op]) -> PhaseLayer:
    parities = {q: 1 << q for op in ops for q in op.qubits}
    terms: dict[tuple[int, int], float] = defaultdict(float)
    for op in ops:
        if op.name == "cx":
            parities[op.qubits[1]] ^= parities[op.qubits[0]]
            continue
        for places, weight in _z_expansion(op.name):
            mask = 0
            for place in places:
                mask ^= parities[op.qubits[place]]
            column, scale = column_and_scale(op.angles[0] if op.angles else 1.0, weight)
            terms[mask, column] += scale
    return PhaseLayer({(set_bits(mask), column): s for (mask, column), s in terms.items() if s})
