"""Compiles a circuit into a device's own gates."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Set
from math import pi

from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.gates import ONE_QUBIT_GATES
from qfs.circuits.hardware.frames import with_frames
from qfs.circuits.hardware.rounds import in_rounds
from qfs.circuits.hardware.runs import merged
from qfs.circuits.hardware.turns import reduced
from qfs.circuits.translation import can_build, translate_ops

ROTATION_ENTANGLERS = frozenset({"rxx", "ryy", "rzz", "ms"})
_SYMMETRIC = frozenset({"cz", "cp", "rxx", "ryy", "rzz", "swap", "iswap"})


def to_native(
    circuit: Circuit, gates: Set[str], couplers: Container[tuple[int, int]] | None = None
) -> Circuit:
    """The circuit in few of the given gates, equal up to a global phase.

    Commuting gates are ordered into few rounds. Each run of one-qubit gates becomes one gate, or
    as few as the set allows, whatever its angles depend on. A two-qubit gate with a free angle is
    used wherever that saves one. Slots, barriers and the layout stay, and nothing passes a barrier.

    Parameters
    ----------
    circuit : Circuit
        Routed already, if the device needs that.
    gates : set of str
        Any universal set. Include ``rz`` if the device applies it as a change of phase.
    couplers : container of (int, int), default=None
        The ordered pairs of physical qubits that take a gate. One that lies against its coupler
        is turned around.

    Returns
    -------
    Circuit

    Examples
    --------
    >>> from qfs.circuits import Circuit, features, gate, to_native
    >>> x = features(2)
    >>> circuit = Circuit(1, [gate("h", 0), gate("rx", 0, x[0]), gate("ry", 0, x[1])])
    >>> [op.name for op in to_native(circuit, {"prx", "rz", "cz"}).ops]
    ['prx', 'rz']
    """
    gates = frozenset(gates)
    ops = _with_native_entanglers(in_rounds(circuit).ops, gates)
    if couplers is not None:
        ops = _along_couplers(ops, gates, couplers, circuit)
    return circuit.with_ops(in_few_pulses(ops, gates))


def in_few_pulses(ops: Iterable[Op], gates: frozenset[str]) -> Iterator[Op]:
    """Merges the one-qubit gates of ops whose two-qubit gates are native already."""
    return translate_ops(with_frames(_with_runs_merged(ops, gates), gates), gates, fewest=True)


def is_hardware_set(gates: Set[str]) -> bool:
    """Whether the set is universal and as bare as a machine's own. A simulator's has ``h``."""
    return "h" not in gates and all(can_build(frozenset(gates), name) for name in ("u", "cx"))


def _with_native_entanglers(ops: Iterable[Op], gates: frozenset[str]) -> Iterable[Op]:
    if "ms" in gates:  # frames give it its phases
        gates = gates - {"ms"} | {"rxx"}
    if not gates & ROTATION_ENTANGLERS:
        ops = (part for op in ops for part in _quarter_turn_as_cz(op))
    return translate_ops(ops, gates, fewest=True, kept=ONE_QUBIT_GATES)


def _quarter_turn_as_cz(op: Op) -> list[Op]:
    """Any other two-qubit rotation takes two fixed gates."""
    angle = op.angles[-1] if op.name in ROTATION_ENTANGLERS else None
    if not isinstance(angle, float) or abs(reduced(angle)) != pi / 2:
        return [op]
    parts = list(translate_ops([op], ONE_QUBIT_GATES | {"rzz"}))
    at = [part.name for part in parts].index("rzz")
    parts[at : at + 1] = [Op("cz", op.qubits), *(Op("rz", (q,), (angle,)) for q in op.qubits)]
    return parts


def _along_couplers(
    ops: Iterable[Op], gates: frozenset[str], couplers: Container[tuple[int, int]], circuit: Circuit
) -> Iterator[Op]:
    layout = circuit.physical_qubits
    for op in ops:
        pair = tuple(layout[q] for q in op.qubits)
        if len(pair) != 2 or pair in couplers or pair[::-1] not in couplers:
            yield op
            continue
        parts = translate_ops([op], _SYMMETRIC, fewest=True, kept=ONE_QUBIT_GATES)
        turned = [part._replace(qubits=part.qubits[::-1]) for part in parts]
        yield from _with_native_entanglers(turned, gates)


def _with_runs_merged(ops: Iterable[Op], gates: frozenset[str]) -> Iterator[Op]:
    runs: defaultdict[int, list[Op]] = defaultdict(list)
    for op in ops:
        if len(op.qubits) == 1:
            runs[op.qubits[0]].append(op)
            continue
        for q in op.qubits or sorted(runs):
            if q in runs:
                yield from merged(runs.pop(q), gates)
        yield op
    for q in sorted(runs):
        yield from merged(runs[q], gates)
