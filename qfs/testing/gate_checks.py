"""Checks that gates and angles mean to the backend what they mean to the core."""

from collections.abc import Iterable, Iterator

import numpy as np

from qfs.circuits import ALL_GATES, Circuit, Op, Probabilities, Slot, features, gate
from qfs.testing.judging import ideal
from qfs.testing.tester import NO_VALUES, Probes, Tester

_ANGLES = 3  # the first columns of a row belong to the gate that is tried
_LARGEST_ANGLE = 100.0


def _claimed(tester: Tester, with_angles: bool = False) -> Iterator[tuple[Op, int]]:
    """Each gate that the backend takes, with slots for angles, and its width."""
    for name in sorted(tester.claims.gates & ALL_GATES.keys()):
        n, n_angles = ALL_GATES[name].n_qubits, ALL_GATES[name].n_angles
        if tester.width(n) == n and (n_angles or not with_angles):
            yield gate(name, np.roll(range(n), 1), *features(n_angles)), n


def _probed(ops: list[Op], n: int) -> Circuit:
    """The ops between a preparation and a change of basis, from which barriers keep them apart."""
    slots = iter(features(_ANGLES + 4 * n)[_ANGLES:])
    before, after = (
        [gate(name, q, next(slots)) for q in range(n) for name in names]
        for names in (("ry", "rz"), ("rz", "ry"))
    )
    return Circuit(n, [*before, gate("barrier"), *ops, gate("barrier"), *after])


def _candidates(n: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-np.pi, np.pi, (200, _ANGLES + 4 * n))


def _telling(
    circuit: Circuit, rows: np.ndarray, mistakes: Iterable[tuple[Circuit, np.ndarray]]
) -> np.ndarray:
    """For each mistake, the row in which it shows most, so that it shows under noise too."""
    outcomes = Probabilities(tuple(range(circuit.n_qubits)))
    right = ideal(circuit, rows, outcomes)
    gaps = [abs(ideal(*mistake, outcomes) - right).sum(axis=1) for mistake in mistakes]
    return rows[[int(np.argmax(gap.round(6))) for gap in gaps]]


def _with_angles(rows: np.ndarray, angles: np.ndarray | float) -> np.ndarray:
    changed = rows.copy()
    changed[:, :_ANGLES] = angles
    return changed


def gates(tester: Tester) -> Probes:
    """Each gate has the core's matrix. It is tried between ry and rz, so mend those first."""
    for op, n in _claimed(tester):
        mirrored, rows = op._replace(qubits=op.qubits[::-1]), _candidates(n)
        for tried, other in dict.fromkeys([(op, mirrored), (mirrored, op)]):
            mistakes = [[], tried.inverse(), [other], [tried._replace(angles=op.angles[::-1])]]
            circuit = _probed([tried], n)
            values = _telling(circuit, rows, [(_probed(ops, n), rows) for ops in mistakes])
            yield from tester.outcomes(op.name, circuit, np.unique(values, axis=0))


def angle_signs(tester: Tester) -> Probes:
    """Rotations turn the way that exp(-i angle P / 2) does, with fixed angles and with slots."""
    quarter = np.pi / 2
    for name, before, after in [("rx", [], ["s", "h"]), ("ry", [], ["h"]), ("rz", ["h"], ["sx"])]:
        for angle, values in [(quarter, NO_VALUES), (Slot(0), np.array([[quarter], [-quarter]]))]:
            ops = [*(gate(g, 0) for g in before), gate(name, 0, angle)]
            circuit = Circuit(1, [*ops, *(gate(g, 0) for g in after)])
            yield from tester.outcomes(f"{name}(pi / 2)", circuit, values)


def angle_scale(tester: Tester) -> Probes:
    """A rotation turns by its angle and no more. Repeating it lifts a small error above noise."""
    for op, n in _claimed(tester, with_angles=True):
        repeats, rows = 16 // n**2 or 1, _candidates(n)
        circuit, angles = _probed([op, gate("barrier")] * repeats, n), rows[:, :_ANGLES]
        wrong = [angles * 1.03, angles * 0.97, angles * 1.1, angles + 0.1, angles.round(1)]
        values = _telling(circuit, rows, [(circuit, _with_angles(rows, each)) for each in wrong])
        yield from tester.outcomes(f"{op.name} {repeats} times", circuit, np.unique(values, axis=0))


def large_angles(tester: Tester) -> Probes:
    """Angles up to 100 radians are right. A controlled rotation repeats only after 4 pi."""
    for op, n in _claimed(tester, with_angles=True):
        circuit, rows = _probed([op], n), _candidates(n)
        rows[:, :_ANGLES] *= _LARGEST_ANGLE / np.pi
        angles, turn = rows[:, :_ANGLES], 2 * np.pi
        wrong = [np.minimum(angles, turn), np.maximum(angles, -turn), abs(angles), angles * 1.01]
        wrong += [angles % turn, angles % np.pi, angles % (np.pi / 2)]
        values = _telling(circuit, rows, [(circuit, _with_angles(rows, each)) for each in wrong])
        yield from tester.outcomes(op.name, circuit, np.unique(values, axis=0))
        yield from tester.outcomes(f"{op.name} with constants", circuit.bound(values[0]))


def special_angles(tester: Tester) -> Probes:
    """Zero, tiny angles and multiples of pi / 2 are right, which converters like to treat apart."""
    specials = [0.0, -1e-7, 3e-5, *(np.pi / 2 * np.array([1, -1, 2, -2, 3, 4]))]
    for op, n in _claimed(tester, with_angles=True):
        circuit, values = _probed([op], n), []
        for angle in specials:
            rows = _with_angles(_candidates(n)[:30], angle)
            # A quarter turn that lost its sign is half a turn off, and a half turn is left out.
            wrong = _with_angles(rows, angle + np.pi)
            values.append(_telling(circuit, rows, [(circuit, wrong)])[0])
        yield from tester.outcomes(op.name, circuit, np.array(values), shots=tester.shots // 4 + 1)


def long_circuits(tester: Tester) -> Probes:
    """A long circuit runs whole and in order, also where a gate follows its like."""
    rng, noisy = np.random.default_rng(0), tester.claims.noisy
    # Noise would drown so many two-qubit gates.
    n, length = (1, 40) if noisy else (tester.width(4), 300)
    length = min(length, (tester.claims.max_gates or 10**6) // 20 + 1)
    names = [op.name for op, width in _claimed(tester) if width <= n]
    ops: list[Op] = []
    slots = iter(features(_ANGLES * length))
    for name in rng.choice(names, length).tolist():
        qubits = rng.permutation(n)[: ALL_GATES[name].n_qubits].tolist()
        if ops and rng.random() < 0.3:
            name, qubits = ops[-1].name, ops[-1].qubits[:: rng.choice([1, -1])]
        ops.append(gate(name, qubits, *(next(slots) for _ in range(ALL_GATES[name].n_angles))))
    if noisy:  # a compiler would merge them all
        ops = [each for op in ops for each in (op, gate("barrier"))]
    circuit = Circuit(n, ops)
    rows = rng.uniform(-np.pi, np.pi, (20, circuit.n_columns))
    halved = circuit.with_ops(ops[: len(ops) // 2]), rows
    values = _telling(circuit, rows, [halved, (circuit.with_ops(ops[:-4]), rows)])
    yield from tester.outcomes(f"{length} gates", circuit, values)
