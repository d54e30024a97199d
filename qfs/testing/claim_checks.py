"""Checks of what a backend claims in its capabilities."""

import numpy as np

from qfs.backends import Backend, NoiseModel
from qfs.circuits import (
    GATES,
    Batch,
    Circuit,
    Expectations,
    PairBatch,
    Pairs,
    Probabilities,
    Slot,
    States,
    Weighted,
    features,
    gate,
    translate,
)
from qfs.circuits.outcomes import from_distribution
from qfs.core import registry
from qfs.execution import Executor
from qfs.testing.tester import Mismatch, NotApplicable, Tester, ideal, shot_slack

_EXACT = {"states", "probabilities", "expectations", "weighted"}
_SAMPLED = {"samples", "weighted"}


def _entangled(tester: Tester, n_rows: int = 4) -> tuple[Circuit, np.ndarray]:
    """A circuit with complex amplitudes and no symmetry between its qubits, and rows for it."""
    n = tester.width(3)
    x = features(2 * n)
    ops = [gate("ry", q, x[q]) for q in range(n)]
    ops += [gate("cx", (q, q + 1)) for q in range(n - 1)]
    ops += [gate("rx", q, x[n + q]) for q in range(n)]
    return Circuit(n, ops), np.random.default_rng(n_rows).uniform(-3, 3, (n_rows, 2 * n))


def _own_distribution(tester: Tester, circuit: Circuit, values: np.ndarray) -> np.ndarray:
    """The ideal outcomes, or a noisy backend's own exact ones."""
    outcomes = Probabilities(tuple(range(circuit.n_qubits)))
    if not tester.claims.noisy:
        return ideal(circuit, values, outcomes)
    if not tester.claims.exact:
        raise NotApplicable("it is noisy and has no exact values to compare with")
    return tester.measure(Batch(circuit, values, outcomes))


def _said_to_be_local(backend: Backend) -> bool:
    prefix = backend.name.partition(":")[0]
    vendor = registry.lookup("backend", prefix) if prefix in registry.names("backend") else backend
    return bool(vendor.is_local(backend.device))


def capabilities(tester: Tester) -> None:
    """The capabilities name known things and do not contradict each other."""
    claims, cls = tester.claims, type(tester.backend)
    unknown = (claims.exact - _EXACT) | (claims.sampled - _SAMPLED) | (claims.gates - GATES.keys())
    faults = {
        f"Unknown names: {sorted(unknown)}.": unknown,
        "It offers no measurement.": not (claims.exact or claims.sampled),
        "With shots it must give samples.": claims.sampled and "samples" not in claims.sampled,
        "A noisy backend has no state vectors.": claims.noisy and "states" in claims.exact,
        "It claims pairs but has no run_pairs.": claims.pairs
        and cls.run_pairs is Backend.run_pairs,
        "It claims gradients but has no differentiable.": claims.gradients
        and cls.differentiable is Backend.differentiable,
        "It is remote or paid, but is_local says otherwise, so a saved model could select it.": (
            claims.journaled and _said_to_be_local(tester.backend)
        ),
    }
    if found := [fault for fault, present in faults.items() if present]:
        raise Mismatch(" ".join(found))
    if tester.width(2) == 2:
        translate(Circuit(2, [gate("u", 0, 1, 2, 3), gate("cx", (0, 1))]), claims.gates)


def states(tester: Tester) -> None:
    """State vectors are right, relative phases included, up to one global phase for each row."""
    if "states" not in tester.claims.exact:
        raise NotApplicable("it claims no state vectors")
    circuit, values = _entangled(tester)
    got = tester.measure(Batch(circuit, values, States()))
    expected = ideal(circuit, values, States())
    phases = np.exp(1j * np.angle(np.vecdot(got, expected)))
    tester.expect_close("The amplitudes", got * phases[:, None], expected)


def chosen_outcomes(tester: Tester) -> None:
    """Probabilities of chosen outcomes come in the order in which they were asked for."""
    if not tester.claims.exact:
        raise NotApplicable("it claims no exact values")
    circuit, values = _entangled(tester)
    n, whole = circuit.n_qubits, _own_distribution(tester, circuit, values)
    mixed = Probabilities(tuple(range(n)), ((1,) * n, (0,) * n, (1,) + (0,) * (n - 1)))
    for wanted in (mixed, Probabilities.of_zeros(range(n))):
        got = tester.measure(Batch(circuit, values, wanted))
        expected = from_distribution(whole, wanted)
        tester.expect_close(f"The outcomes {wanted.outcomes}", got, expected)


def expectations(tester: Tester) -> None:
    """The first letter of a Pauli string belongs to qubit 0."""
    for n_rows in (4, 1):
        circuit, values = _entangled(tester, n_rows)
        paulis = [p[: circuit.n_qubits] for p in ("XII", "YII", "ZII", "IIY", "XYZ", "III")]
        for wanted in (Expectations(tuple(paulis)), Expectations(tuple(paulis[:1]))):
            tester.expect_means(circuit, values, wanted)


def weighted(tester: Tester) -> None:
    """A weighted measurement is the mean of the product of one weight for each bit."""
    if "weighted" not in tester.claims.exact | tester.claims.sampled:
        raise NotApplicable("it claims no weighted measurement")
    circuit, values = _entangled(tester)
    n = circuit.n_qubits
    terms = np.array([[[1, -1], [1, 1], [0.5, 1]], [[-0.2, 1], [1, 0], [1, 0.9]]])[:, :n]
    batch = Batch(circuit, values, wanted := Weighted.of(range(n), terms))
    expected = from_distribution(_own_distribution(tester, circuit, values), wanted)
    if "weighted" in tester.claims.exact:
        tester.expect_close("Exact", tester.measure(batch), expected)
    if "weighted" in tester.claims.sampled:
        got = tester.measure(batch, sampled=True)
        tester.expect_close("Sampled", got, expected, 2 * shot_slack(tester.shots))


def pairs(tester: Tester) -> None:
    """A batch of pairs gives what the same circuits give one by one."""
    circuit, values = _entangled(tester)
    n = circuit.n_qubits
    # Rows close together keep the overlaps large, where a mistake shows.
    rows = values[0] + 0.25 * values
    for pairing in (Pairs("rectangle", 2, 4), Pairs("triangle", 4, 4)):
        zeros = Probabilities.of_zeros(range(n))
        batch = PairBatch(circuit, circuit.inverse(), rows[: pairing.n_left], rows, pairing, zeros)
        plain = batch.rows(0, len(batch))
        expected, slack = ideal(plain.circuit, plain.values, zeros), tester.allowance
        if tester.claims.exact:
            if tester.claims.noisy and type(tester.backend).compile is Backend.compile:
                expected, slack = tester.measure(plain), 0.0
            tester.expect_close(f"An exact {pairing.shape}", tester.measure(batch), expected, slack)
        if tester.claims.sampled:
            got, slack = tester.measure(batch, sampled=True), slack + shot_slack(tester.shots)
            tester.expect_close(f"A sampled {pairing.shape}", got, expected, slack)


def gradients(tester: Tester) -> None:
    """Its derivatives by the weights are those of the parameter-shift rule."""
    if not tester.claims.gradients or tester.claims.noisy:
        raise NotApplicable("it claims no ideal gradients")
    plain, values = _entangled(tester)
    n = plain.n_qubits
    ops = plain.substituted(lambda s: s if s.index < n else Slot(s.index - n, is_weight=True))
    rows, weights, wanted = values[:, :n], values[0, n:], Expectations(("Z" * n, "Z".ljust(n, "I")))

    def means(weights: np.ndarray) -> np.ndarray:
        return ideal(plain, np.hstack([rows, np.tile(weights, (len(rows), 1))]), wanted)

    function = tester.backend.differentiable(Circuit(n, ops, n, n), rows, wanted)
    chosen, by_values = np.array([3, 0, 1]), np.array([[1.0, -2], [0.5, 3], [-1, 0.25]])
    expected = means(weights)[chosen]
    tester.expect_close("The values", function.values(weights[None], chosen)[0], expected)
    got, pull_back = function.linearised(weights, chosen)
    tester.expect_close("The linearised values", got, expected)
    slopes = [(means(weights + s) - means(weights - s))[chosen] / 2 for s in np.pi / 2 * np.eye(n)]
    expected = np.sum(by_values * slopes, axis=(1, 2))
    tester.expect_close("The gradient", pull_back(by_values)[None], expected[None])


def noisy_samples(tester: Tester) -> None:
    """Shots follow the backend's own exact probabilities: both include readout error."""
    if not (tester.claims.noisy and tester.claims.exact and tester.claims.sampled):
        raise NotApplicable("it is not noisy with both exact values and shots")
    circuit, values = _entangled(tester)
    values = np.vstack([np.zeros(circuit.n_columns), values])
    batch = Batch(circuit, values, Probabilities(tuple(range(circuit.n_qubits))))
    got = tester.measure(batch, sampled=True)
    tester.expect_probabilities("With shots", got, tester.measure(batch), True, 0.0)


def noise_model(tester: Tester) -> None:
    """The `noise` mapping means the same channels as on the backend 'native'."""
    noise = tester.backend.noise
    if not isinstance(noise, NoiseModel):
        raise NotApplicable("no `noise` mapping was given")
    circuit, values = _entangled(tester)
    batch = Batch(circuit, values, Probabilities(tuple(range(circuit.n_qubits))))
    expected = Executor({"name": "native", "noise": noise}).run([batch])[0].values
    sampled = not tester.claims.exact
    got = tester.measure(batch, sampled)
    tester.expect_probabilities("Under noise", got, expected, sampled, 0.0)
