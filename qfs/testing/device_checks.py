"""Checks of a device's description, its compiler and its noise."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from statistics import median

import numpy as np

from qfs.backends import Backend, NoiseModel, Placement
from qfs.backends.device import BROKEN
from qfs.circuits import (
    ALL_GATES,
    Batch,
    Circuit,
    Op,
    Probabilities,
    Result,
    Slot,
    States,
    features,
    gate,
    translate,
)
from qfs.circuits.outcomes import bits_of
from qfs.execution import Executor
from qfs.testing.judging import Margin, NotApplicable, about, ideal, interval, require
from qfs.testing.stated_noise import own_channels, predicted
from qfs.testing.tester import Probe, Probes, Tester

_WIDEST_PLACEMENT = 14
_FOLDS = 60
_FAINTEST_NOISE = 1e-7  # SDKs drop the terms of a channel that weigh less


def description(tester: Tester) -> None:
    """The description is in seconds and error rates, and the capabilities keep within it."""
    device, claims = tester.backend.description, tester.claims
    if device is None:
        raise NotApplicable("it describes no device")
    for kind, error in device.median_errors.items():
        require((error or 0) < BROKEN, f"The median {kind} error is {error}. Is that a fidelity?")
    qubits, couplers = device.qubits.values(), device.couplers.values()
    durations = [[part.duration for part in parts] for parts in (qubits, couplers)]
    for times in (*durations, [qubit.readout_duration for qubit in qubits]):
        seconds = median([each for each in times if each] or [0])
        require(seconds < 0.1, f"A gate or a readout takes {seconds:g} s. Give times in seconds.")
    require(
        (claims.max_qubits or np.inf) <= device.n_qubits,
        f"It has {device.n_qubits} qubits, but max_qubits is {claims.max_qubits}.",
    )
    if not claims.journaled:  # a simulator may do more than the machine that it imitates
        return
    limits = device.limits
    most = {"max_rows": limits.max_circuits} | limits.model_dump(exclude={"max_circuits"})
    for name, limit in most.items():
        claim = vars(claims)[name]
        if limit is not None:
            kept = claim >= limit if name.startswith("min") else (claim or np.inf) <= limit
            require(kept, f"The device's limit is {limit:,}, but {name} is {claim}.")


def _tangles(tester: Tester) -> Iterator[Circuit]:
    """Circuits that a chip cannot hold without swaps, or only on qubits of its own choice."""
    rng = np.random.default_rng(0)
    for n in range(2, tester.width(6, least=2) + 1):
        every = list(combinations(range(n), 2))
        for pairs in (every, rng.permuted(rng.permutation(every)[:n], axis=1).tolist()):
            x = iter(features(2 * n + len(pairs)))
            ops = [gate("ry", q, next(x)) for q in range(n)]
            for pair in pairs:
                ops += [gate("cx", pair), gate("rz", pair[1], next(x))]
            yield Circuit(n, [*ops, *(gate("rx", q, next(x)) for q in range(n))])


def _moved(ops: Sequence[Op], places: Sequence[int] | dict[int, int]) -> list[Op]:
    return [op._replace(qubits=tuple(places[q] for q in op.qubits)) for op in ops]


def _check_placement(tester: Tester, circuit: Circuit, placement: Placement) -> None:
    placed = translate(placement.circuit, frozenset(tester.claims.gates))
    layout, n = placed.physical_qubits, circuit.n_qubits
    require(len(set(layout)) == len(layout) == placed.n_qubits, f"The layout {layout} is unfit.")
    for name, places in [("start", placement.start), ("end", placement.end)]:
        inside = set(places) & set(range(placed.n_qubits))
        require(len(inside) == len(places) == n, f"`{name}` is {places}, not {n} of its qubits.")
    if (device := tester.backend.description) and placed.layout:
        for qubits in [*((q,) for q in placement.end), *(op.qubits for op in placed.gates)]:
            physical = tuple(layout[q] for q in qubits)
            part = device.part(physical)
            require(
                part and part.works, f"It uses {physical}, where the device has no working part."
            )
    used = {*placement.start, *placement.end, *(q for op in placed.ops for q in op.qubits)}
    if len(used) > _WIDEST_PLACEMENT:
        return
    # With each qubit's own qubit put first at the end, the two states are to be the same.
    order = {q: k for k, q in enumerate(dict.fromkeys([*placement.end, *sorted(used)]))}
    values = np.random.default_rng(0).uniform(-3, 3, (2, circuit.n_columns))
    for name, before in [("end", []), ("start", [gate("u", q, 1 + q, 2, 3) for q in range(n)])]:
        ops = _moved([*_moved(before, placement.start), *placed.ops], order)
        got, expected = (
            ideal(Circuit(len(order), each, circuit.n_features), values, States())
            for each in (ops, [*before, *circuit.ops])
        )
        require(
            np.allclose(abs(np.vecdot(got, expected)), 1, atol=1e-8, rtol=0),
            f"The compiled circuit makes another state. Check `{name}`, and that no gate is lost.",
        )


def compiling(tester: Tester) -> None:
    """`compile` keeps to the couplers, and a circuit's meaning from `start` to `end`."""
    if type(tester.backend).compile is Backend.compile:
        raise NotApplicable("it compiles nothing")
    for circuit in _tangles(tester):
        with about(f"{circuit.two_qubit_gates} CX on {circuit.n_qubits} qubits"):
            _check_placement(tester, circuit, tester.backend.compile(circuit))
    if tester.claims.keeps_folds:
        folded = tester.backend.compile(Circuit(2, [gate("cx", (0, 1)), gate("barrier")] * 3))
        require(
            folded.circuit.two_qubit_gates >= 3,
            "It cancels gates across barriers. Keep them, or claim keeps_folds=False.",
        )


def routing(tester: Tester) -> Probes:
    """Each qubit is read where it ends up, also when its gates join qubits that lie apart."""
    n = tester.width(4, least=3)
    for subject, width, pairs in [
        ("a triangle of CX", 3, [(0, 1), (1, 2), (2, 0)]),
        ("a star of CX", n, [(n - 1, q) for q in range(n - 1)]),
        ("one CX from end to end", n, [(0, n - 1)]),
    ]:
        ops = [gate("ry", q, Slot(q)) for q in range(width)] + [gate("cx", pair) for pair in pairs]
        rows = np.pi * bits_of(2 ** np.arange(width), width)
        yield from tester.outcomes(subject, Circuit(width, ops), rows, shots=tester.shots // 2 + 1)


def folds(tester: Tester) -> Probes:
    """Gates that undo each other are run all the same, which `zne` needs to add noise."""
    if not (tester.claims.noisy and tester.claims.keeps_folds):
        raise NotApplicable("it does not claim to be noisy and to keep folds")
    n, plus = tester.width(2, least=2), [gate("h", 0), gate("h", 1)]
    count = min(_FOLDS, (tester.claims.max_gates or 10**6) // 40 * 2)
    # As in a compiled circuit that is folded, the machine's own gate meets its inverse directly.
    device, apart = tester.backend.description, gate("barrier")
    own = [
        g for g in (device.gates if device else tester.claims.gates) if ALL_GATES[g].n_qubits == 2
    ]
    name = min(own, key=lambda g: (g not in ("cz", "ecr"), ALL_GATES[g].n_angles, g))
    there = gate(name, (0, 1), *[np.pi / 2] * ALL_GATES[name].n_angles)
    links, nudge = [[there, apart], [*there.inverse(), apart]], [gate("ry", 1, Slot(0)), apart]
    # The same gates twice. No compiler can cancel them in the second order.
    orders = [
        nudge * count + (links[0] + links[1]) * (count // 2),
        (nudge + links[0] + nudge + links[1]) * (count // 2),
    ]
    values, zeros = np.full((4, 1), 1e-3), Probabilities.of_zeros(range(n))
    batches = [
        tester.at_best(Batch(Circuit(n, plus + ops + plus), values, zeros)) for ops in orders
    ]

    def judge(*results: Result) -> None:
        errors = np.array([1 - result.values.mean() for result in results])
        low, high = interval(errors, batches[0].shots and batches[0].shots * len(values))
        require(
            low[1] <= 2 * high[0] + 0.01,
            f"They spoil {errors[0]:.0%} of the shots, but {errors[1]:.0%} with other gates in "
            "between. Turn the service's optimizer off, or claim keeps_folds=False.",
        )

    yield Probe(f"{count} {name} in a row", batches, judge)


def _for_noise(tester: Tester) -> Batch:
    """Besides random rows, all zeros and all ones, which show each kind of readout error."""
    circuit, values = tester.entangled()
    n, plain = circuit.n_qubits, np.zeros((2, circuit.n_columns))
    plain[1, n:] = np.pi
    return Batch(circuit, np.vstack([plain, values]), Probabilities(tuple(range(n))))


def _expect(tester: Tester, shots: int | None, expected: np.ndarray, got: Result) -> None:
    Margin(tester.tolerance, shots).expect_distributions(got.values, expected)


def noisy_samples(tester: Tester) -> Probes:
    """Shots follow the backend's own exact probabilities: both include readout error."""
    if not (tester.claims.noisy and tester.claims.exact and tester.claims.sampled):
        raise NotApplicable("it is not noisy with both exact values and shots")
    sampled = tester.sampled(exact := _for_noise(tester), 10 * tester.shots)
    yield Probe(
        "shots", [sampled, exact], lambda got, own: _expect(tester, sampled.shots, own.values, got)
    )


def noise_model(tester: Tester) -> Probes:
    """The `noise` mapping means the same channels as on the backend 'native'."""
    noise = tester.backend.noise
    if not isinstance(noise, NoiseModel):
        raise NotApplicable("no `noise` mapping was given")
    batch = tester.at_best(exact := _for_noise(tester))
    expected = Executor({"name": "native", "noise": noise}).run([exact])[0].values
    yield Probe("the mapping", [batch], partial(_expect, tester, batch.shots, expected))


def noise_channels(tester: Tester) -> Probes:
    """A simulator has the very noise that `channels` states, from which 'native' imitates it."""
    if not (tester.claims.noisy and tester.claims.exact):
        raise NotApplicable("it has no exact noisy values")
    (chunk, *_) = tester.planned([_for_noise(tester)]).chunks
    source, expected = chunk.source.rows(0, len(chunk.source)), []
    assert isinstance(source.measurement, Probabilities)
    if (channels := own_channels(tester.backend, source.circuit)) is None:
        raise NotApplicable("it states no channels")
    for row in source.values:
        expected.append(predicted(source.circuit.bound(row), channels, source.measurement.qubits))
    margin = Margin(max(tester.tolerance, _FAINTEST_NOISE))
    yield Probe(
        "its channels",
        [_for_noise(tester)],
        lambda got: margin.expect_distributions(got.values, np.array(expected)),
    )
