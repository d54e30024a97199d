"""Checks that circuits mean to the backend what they mean to the core."""

import numpy as np

from qfs.circuits import GATES, Circuit, Expectations, Op, Probabilities, Slot, features, gate
from qfs.testing.tester import Mismatch, NotApplicable, Tester, ideal

_ONE_ROW = np.empty((1, 0))


def bit_order(tester: Tester) -> None:
    """Qubit 0 is the first, most significant bit, and measured qubits come in the order given."""
    n = tester.width(3, least=2)
    # No qubit is idle here, so that only one thing can be wrong.
    circuit = Circuit(n, [gate("x", 0), *[gate("z", q) for q in range(1, n)]])
    tester.expect_outcomes("X on qubit 0", circuit, _ONE_ROW)
    for qubits in ([*range(1, n), 0], [n - 1, 0], [0]):
        tester.expect_outcomes(f"X on qubit 0, measuring {qubits}", circuit, _ONE_ROW, qubits)


def idle_qubits(tester: Tester) -> None:
    """A qubit that no gate touches keeps its place and reads 0."""
    n = tester.width(4, least=2)
    for flipped in ([*range(0, n, 2)], [n - 1], []):
        circuit = Circuit(n, [gate("x", q) for q in flipped])
        tester.expect_outcomes(f"X on {flipped} of {n} qubits", circuit, _ONE_ROW)
    tester.expect_outcomes("An idle qubit alone", Circuit(n, [gate("x", 1)]), _ONE_ROW, [0])
    turned, angles = Circuit(n, [gate("ry", 1, Slot(0))]), np.array([[np.pi], [1.0]])
    tester.expect_outcomes("A slot beside idle qubits", turned, angles)
    paulis = Expectations(tuple("I" * q + "Z" + "I" * (n - 1 - q) for q in range(n)))
    tester.expect_means(turned, angles, paulis)


def wide_registers(tester: Tester) -> None:
    """Outcomes keep their order when they no longer fit in one byte."""
    if tester.claims.noisy:
        raise NotApplicable("noise blurs the outcomes of so many qubits")
    n = tester.width(9, least=9)
    circuit = Circuit(n, [gate("x", q) for q in (0, 1, 4)])
    tester.expect_outcomes("X on qubits 0, 1 and 4 of 9", circuit, _ONE_ROW)


def _probed(ops: list[Op], n: int) -> Circuit:
    """The ops between a preparation and a change of basis, which read the columns from 3 on."""
    slots = iter(features(3 + 4 * n)[3:])
    before, after = (
        [gate(name, q, next(slots)) for q in range(n) for name in names]
        for names in (("ry", "rz"), ("rz", "ry"))
    )
    return Circuit(n, [*before, *ops, *after])


def _telling_rows(op: Op, n: int) -> np.ndarray:
    """Rows in which leaving the gate out, inverting it or mirroring it shows even under noise."""
    rows = np.random.default_rng(0).uniform(-np.pi, np.pi, (200, 3 + 4 * n))
    outcomes = Probabilities(tuple(range(n)))
    right = ideal(_probed([op], n), rows, outcomes)
    mistakes = [[], op.inverse(), [op._replace(qubits=op.qubits[::-1])]]
    gaps = [abs(ideal(_probed(ops, n), rows, outcomes) - right).sum(axis=1) for ops in mistakes]
    return rows[[int(np.argmax(gap.round(6))) for gap in gaps]]


def gates(tester: Tester) -> None:
    """Each gate has the core's matrix: a rotation is exp(-i angle P / 2), a control comes first."""
    wrong: dict[str, Mismatch] = {}
    for name in sorted(tester.claims.gates & GATES.keys()):
        n = GATES[name].n_qubits
        if tester.width(n) < n:
            continue
        op = gate(name, np.roll(range(n), 1), *features(GATES[name].n_angles))
        try:
            tester.expect_outcomes(name, _probed([op], n), _telling_rows(op, n))
        except Mismatch as mismatch:
            wrong[name] = mismatch
    if wrong:
        raise Mismatch(
            f"Wrong: {', '.join(wrong)}. Each gate is tried between ry and rz, so mend those "
            f"first. {next(iter(wrong.values()))}"
        )


def angle_signs(tester: Tester) -> None:
    """Rotations turn the way that exp(-i angle P / 2) does, with fixed angles and with slots."""
    quarter = np.pi / 2
    for name, before, after in [("rx", [], ["s", "h"]), ("ry", [], ["h"]), ("rz", ["h"], ["sx"])]:
        for angle, values in [(quarter, _ONE_ROW), (Slot(0), np.array([[quarter], [-quarter]]))]:
            ops = [*(gate(g, 0) for g in before), gate(name, 0, angle)]
            circuit = Circuit(1, [*ops, *(gate(g, 0) for g in after)])
            tester.expect_outcomes(f"{name}(pi / 2)", circuit, values)


def parameter_order(tester: Tester) -> None:
    """Slot k reads column k, although names such as p10 and p2 sort differently as text."""
    n = tester.width(3)
    x = features(12)
    # Alone, each column flips one qubit; that qubit differs between neighbours in either order.
    circuit = Circuit(n, [gate("ry", (k + k // 6) % n, x[k]) for k in range(12)])
    tester.expect_outcomes("pi in one of 12 columns", circuit, np.pi * np.eye(12))
    shared = Circuit(n, [gate("ry", 0, x[0]), gate("ry", n - 1, x[1]), gate("ry", 0, x[0])])
    tester.expect_outcomes("A slot used twice", shared, np.array([[np.pi / 2, 0], [0, np.pi]]))


def batch_sizes(tester: Tester) -> None:
    """There is one result for each row, in order, for any number of rows."""
    turn = Circuit(1, [gate("ry", 0, Slot(0))])
    for n_rows in (0, 1, 2, 23):
        angles = np.random.default_rng(n_rows).permutation(np.linspace(0.5, 3, n_rows))
        tester.expect_outcomes(f"{n_rows} rows", turn, angles.reshape(n_rows, 1))
    tester.expect_outcomes("3 rows without a slot", Circuit(1, [gate("x", 0)]), np.empty((3, 0)))


def barriers(tester: Tester) -> None:
    """A barrier changes no outcome, and neither does folding a gate between barriers."""
    n = tester.width(3, least=2)
    folded = [gate("barrier"), gate("cx", (0, 1))] * 3
    circuit = Circuit(n, [gate("ry", 0, Slot(0)), *folded, gate("barrier")])
    tester.expect_outcomes("CX folded three times", circuit, np.array([[np.pi], [1.0]]))
