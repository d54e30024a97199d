"""Checks that qubits, columns and rows keep their places."""

from functools import partial

import numpy as np

from qfs.circuits import Batch, Circuit, Expectations, Result, Samples, Slot, features, gate
from qfs.circuits.outcomes import bits_of
from qfs.testing.judging import NotApplicable, about, require
from qfs.testing.tester import NO_VALUES, Probe, Probes, Tester

_MANY_ROWS = 1030  # past 1,000 and past 1,024, where plugins like to cut
_SHOTS_FOR_A_SURE_OUTCOME = 40


def answers(tester: Tester) -> Probes:
    """An answer has the stated shape, holds bits or real numbers, and leaves the batch alone."""
    circuit = Circuit(tester.width(2), [gate("ry", 0, Slot(0))])
    values = np.array([[0.5], [1.5], [2.5]])

    def judge(batch: Batch, result: Result) -> None:
        is_real = batch.measurement.kind == "states" or np.isrealobj(result.values)
        require(is_real, "The values are complex. Return their real part.")
        require(np.array_equal(batch.values, values), "It changed batch.values. Work on a copy.")

    for measurement, takes_shots in tester.routes(range(circuit.n_qubits)):
        batch = Batch(circuit, values.copy(), measurement)
        sent = tester.sampled(batch, _SHOTS_FOR_A_SURE_OUTCOME) if takes_shots else batch
        yield Probe("3 rows", [sent], partial(judge, batch))


def bit_order(tester: Tester) -> Probes:
    """Qubit 0 is the first, most significant bit, and measured qubits come in the order given."""
    n = tester.width(3, least=2)
    # No qubit is idle here, so that only one thing can be wrong.
    flips = [Circuit(n, [gate("x" if q == k else "z", q) for q in range(n)]) for k in (0, 1)]
    yield from tester.outcomes("X on qubit 0", flips[0])
    yield from tester.outcomes("X on qubit 1", flips[1])
    for qubits in ([*range(1, n), 0], [n - 1, 0], [0], [1]):
        yield from tester.outcomes(f"X on qubit 0, measuring {qubits}", flips[0], qubits=qubits)


def idle_qubits(tester: Tester) -> Probes:
    """A qubit that no gate touches keeps its place and reads 0."""
    n = tester.width(4, least=2)
    for flipped in ([*range(0, n, 2)], [n - 1], []):
        circuit = Circuit(n, [gate("x", q) for q in flipped])
        yield from tester.outcomes(f"X on {flipped} of {n} qubits", circuit)
    yield from tester.outcomes("an idle qubit alone", Circuit(n, [gate("x", 1)]), qubits=[0])
    turned, angles = Circuit(n, [gate("ry", 1, Slot(0))]), np.array([[np.pi], [1.0]])
    yield from tester.outcomes("a slot beside idle qubits", turned, angles)
    paulis = Expectations(tuple("I" * q + "Z" + "I" * (n - 1 - q) for q in range(n)))
    yield tester.means("Z on each qubit", tester.at_best(Batch(turned, angles, paulis)), span=2)


def wide_registers(tester: Tester) -> Probes:
    """Outcomes keep their order past one byte, and past the qubit whose number has two digits."""
    if tester.claims.noisy and tester.claims.exact:
        raise NotApplicable("exact noise on so many qubits takes too long")
    n = tester.width(11, least=9)
    flipped = [0, 1, 4, n - 1]
    circuit = Circuit(n, [gate("x", q) for q in flipped])
    subject = f"X on {flipped} of {n} qubits"
    if not tester.claims.noisy:
        yield from tester.outcomes(subject, circuit)
        return
    # Noise would blur the whole outcome, so each qubit is judged alone.
    each = [tester.sampled(Batch(circuit, NO_VALUES, Samples((q,)))) for q in range(n)]
    margins = [tester.margin(batch) for batch in each]

    def judge(result: Result) -> None:
        for q, ones in enumerate(result.values[0].mean(axis=0)):
            expected = np.eye(2)[[int(q in flipped)]]
            with about(f"Qubit {q}"):
                margins[q].expect_distributions(np.array([[1 - ones, ones]]), expected)

    yield Probe(subject, [tester.sampled(Batch(circuit, NO_VALUES, Samples((*range(n),))))], judge)


def parameter_order(tester: Tester) -> Probes:
    """Slot k reads column k, although names such as p10 and p2 sort differently as text."""
    n = tester.width(3)
    x = features(12)
    # Alone, each column flips one qubit; that qubit differs between neighbours in either order.
    turns = [gate("ry", (k + k // 6) % n, x[k]) for k in range(12)]
    circuit = Circuit(n, [op for turn in turns for op in (turn, gate("barrier"))])
    shots = _SHOTS_FOR_A_SURE_OUTCOME * 5
    yield from tester.outcomes("pi in one of 12 columns", circuit, np.pi * np.eye(12), shots=shots)
    ops = [gate("ry", 0, x[0]), gate("ry", n - 1, x[1]), gate("barrier"), gate("ry", 0, x[0])]
    rows = np.array([[np.pi / 2, 0], [0, np.pi]])
    yield from tester.outcomes("a slot used twice", Circuit(n, ops), rows)


def batch_sizes(tester: Tester) -> Probes:
    """There is one result for each row, in order, for any number of rows."""
    turn = Circuit(1, [gate("ry", 0, Slot(0))])
    for angles in ([], [2.5], [3, 0.5], [2, 0.1, 3, 0.1, 1, 3, 0.5]):
        yield from tester.outcomes(f"{len(angles)} rows", turn, np.reshape(angles, (-1, 1)))
    flip = Circuit(1, [gate("x", 0)])
    yield from tester.outcomes("3 rows without a slot", flip, np.empty((3, 0)))


def large_batches(tester: Tester) -> Probes:
    """Results keep the order of the rows in a batch of over 1,000, however it is cut up."""
    n = tester.width(2)
    # The core cuts a batch to the backend's limit, so more rows would only repeat the same call.
    n_rows = min(_MANY_ROWS, 2 * (tester.claims.max_rows or _MANY_ROWS) + 1)
    circuit = Circuit(n, [gate("ry", q, Slot(q)) for q in range(n)])
    rng = np.random.default_rng(0)
    # Each row has a nearly sure outcome, other than its neighbours', and angles of its own.
    spelled = np.cumsum(rng.integers(1, 2**n, n_rows)) % 2**n
    angles = np.pi * bits_of(spelled, n) + rng.uniform(-0.1, 0.1, (n_rows, n))
    yield from tester.outcomes(f"{n_rows:,} rows", circuit, angles, shots=_SHOTS_FOR_A_SURE_OUTCOME)


def barriers(tester: Tester) -> Probes:
    """A barrier changes no outcome, and neither does folding a gate between barriers."""
    n = tester.width(3, least=2)
    folded = [gate("barrier"), gate("cx", (0, 1))] * 3
    circuit = Circuit(n, [gate("ry", 0, Slot(0)), *folded, gate("barrier")])
    yield from tester.outcomes("CX folded three times", circuit, np.array([[np.pi], [1.0]]))


def similar_circuits(tester: Tester) -> Probes:
    """Circuits that differ in one detail get their own answers, whatever the plugin remembers."""
    n = tester.width(2, least=2)
    rows, apart = np.array([[np.pi, 0.0], [0.0, 0.5]]), gate("barrier")
    a, b = features(2)
    for angle in (0.3, 2.9, 2.9001, -0.3):
        alone = Circuit(1, [gate("ry", 0, angle)])
        yield from tester.outcomes(f"the constant {angle}", alone)
        beside = Circuit(1, [gate("rx", 0, a), apart, gate("rx", 0, angle)])
        yield from tester.outcomes(f"the constant {angle} beside a slot", beside, rows[:1, :1] / 2)
    for q, slot in [(0, a), (1, a), (0, b)]:
        ops = [gate("ry", 0, a), gate("ry", 1, b), apart, gate("ry", q, slot)]
        yield from tester.outcomes(f"slot {slot.index} on qubit {q}", Circuit(n, ops), rows)
    for subject, values, shots in [("other values", rows[::-1], None), ("other shots", rows, 333)]:
        yield from tester.outcomes(subject, Circuit(n, ops), values, shots=shots)
