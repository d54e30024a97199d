"""Brings every row's angles into the ranges that hardware takes."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from math import pi, tau
from typing import Any

import numpy as np

from qfs.circuits.angles import Slot
from qfs.circuits.batch import Batch
from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.hardware.frames import TURNS, has_phased_pulses, with_frames
from qfs.circuits.translation import translate_ops

# For each gate: the rotation whose half turn on both qubits is its own, and one that negates it.
_HALF_TURNS = {"rxx": ("rx", "rz"), "ryy": ("ry", "rz"), "rzz": ("rz", "rx")}


def for_hardware(batch: Batch, gates: Set[str], quarter_turns: bool = False) -> Batch:
    """A batch with the same outcomes in just these gates, with angles that hardware takes.

    It is the last step before a device, after mitigation, and merges no pulses. Without ``rz``
    among the gates, a Z rotation shifts the phases of the later pulses and costs nothing.

    The turn of ``prx`` lies in [0, pi], the phases of pulses in [0, 2 pi), and the angles of other
    rotations in [-pi, pi].

    Parameters
    ----------
    batch : Batch
        It must be measured in the Z basis, as samples are.
    gates : set of str
        The device's own.
    quarter_turns : bool, default=False
        The device takes ``rxx``, ``ryy``, ``rzz`` and ``ms`` only in [0, pi / 2]. One-qubit gates
        then make up the difference, in the rows that need it.

    Returns
    -------
    Batch

    Examples
    --------
    >>> from qfs.circuits import Batch, Circuit, Samples, for_hardware, gate
    >>> batch = Batch(Circuit(1, [gate("rz", 0, 1), gate("rx", 0, 2)]), [[]], Samples((0,)), 100)
    >>> [op.name for op in for_hardware(batch, {"prx", "cz"}).circuit.ops]
    ['prx']
    """
    gates = frozenset(gates)
    unphased = gates - {"ms"} | {"rxx"} if "ms" in gates else gates
    if is_phased := has_phased_pulses(gates):
        unphased = unphased - {"gpi", "gpi2"} | {"rz", *TURNS, *["rx"] * ("prx" in gates)}
    ops = _numeric(batch, unphased)
    if quarter_turns:
        ops = _numeric(_tabled(batch, _within_quarter_turns(ops)), unphased)
    if is_phased:
        ops = with_frames(ops, gates, measured=True)
    elif unphased != gates:
        ops = _numeric(_tabled(batch, ops), gates)
    return _tabled(batch, map(_wrapped, ops))


def most_added_pulses(circuit: Circuit) -> int:
    """How many gates other than rz ``quarter_turns`` may add to a row of a compiled circuit."""
    turns = (op.angles[-1] for op in circuit.gates if op.name in (*_HALF_TURNS, "ms"))
    return 2 * sum(not (isinstance(turn, float) and 0 <= turn <= pi / 2) for turn in turns)


def _numeric(batch: Batch, gates: frozenset[str]) -> list[Op]:
    """Ops in these gates, whose angles are numbers or arrays with an entry for each row."""
    ops = translate_ops(batch.circuit.ops, gates, fewest=True)
    circuit, values = batch.circuit.with_ops(ops).lowered(batch.values)
    return [op._replace(angles=tuple(op.angles_for(values.T))) for op in circuit.ops]


def _tabled(batch: Batch, ops: Iterable[Op]) -> Batch:
    columns: list[np.ndarray] = []

    def slot(angle: Any) -> Any:
        if np.ndim(angle) == 0:
            return float(angle)
        columns.append(angle)
        return Slot(len(columns) - 1)

    slotted = [op._replace(angles=tuple(map(slot, op.angles))) for op in ops]
    circuit = Circuit(batch.circuit.n_qubits, slotted, layout=batch.circuit.layout)
    return replace(batch, circuit=circuit, values=np.reshape(columns, (len(columns), len(batch))).T)


def _within_quarter_turns(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        if op.name not in _HALF_TURNS:
            yield op
            continue
        along, across = _HALF_TURNS[op.name]
        angle: Any = op.angles[0]
        half_turns = np.ceil(angle / pi - 0.5)
        rest = angle - half_turns * pi
        flip = _half_turn(across, op.qubits[:1], rest < 0)
        yield from [*flip, op._replace(angles=(np.minimum(abs(rest), pi / 2),)), *flip]
        yield from _half_turn(along, op.qubits, half_turns % 2 == 1)


def _half_turn(name: str, qubits: tuple[int, ...], where: Any) -> list[Op]:
    if np.all(where):
        return [Op(name[1], (q,)) for q in qubits]
    return [Op(name, (q,), (pi * where,)) for q in qubits if np.any(where)]


def _wrapped(op: Op) -> Op:
    angles: Any = op.angles
    match op.name:
        case "prx":
            turn = _signed(angles[0])
            angles = abs(turn), _phase(angles[1] + pi * (turn < 0))
        case "gpi" | "gpi2":
            angles = (_phase(angles[0]),)
        case "ms":
            turn = _signed(angles[2])
            angles = _phase(angles[0] + pi * (turn < 0)), _phase(angles[1]), abs(turn)
        case "crx" | "cry" | "crz":  # their period is two turns
            angles = (2 * _signed(angles[0] / 2),)
        case _:
            angles = tuple(map(_signed, angles))
    return op._replace(angles=angles)


def _signed(angle: Any) -> Any:
    return np.clip(angle - tau * np.round(angle / tau), -pi, pi)


def _phase(angle: Any) -> Any:
    return angle % tau % tau  # a tiny negative angle first rounds to a whole turn
