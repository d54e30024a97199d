"""Checks of what a backend claims in its capabilities."""

import numpy as np

from qfs.backends import Backend, RemoteBackend
from qfs.circuits import (
    ALL_GATES,
    AnyBatch,
    Batch,
    Circuit,
    Expectations,
    Measurement,
    PairBatch,
    Pairs,
    Probabilities,
    Result,
    Slot,
    States,
    Tally,
    Weighted,
    gate,
    require_universal,
)
from qfs.circuits.outcomes import from_distribution
from qfs.core import registry
from qfs.testing.judging import Margin, NotApplicable, about, ideal, require
from qfs.testing.tester import Probe, Probes, Tester

_EXACT = {"states", "probabilities", "expectations", "weighted", "tally"}
_SAMPLED = {"samples", "weighted", "tally"}


def _against_its_own(tester: Tester, subject: str, batch: AnyBatch, span: float = 1.0) -> Probe:
    """Compare with the ideal values or, which is sharper, with a noisy backend's own exact ones."""
    if not (tester.claims.noisy and tester.claims.exact):
        return tester.means(subject, batch, span)
    wanted, plain = batch.measurement, batch.rows(0, len(batch))
    assert isinstance(wanted, Probabilities | Weighted | Tally)
    whole = Batch(plain.circuit, plain.values, Probabilities(wanted.qubits))
    margin = Margin(tester.tolerance, batch.shots)

    def judge(got: Result, own: Result) -> None:
        margin.expect_values(got.values, from_distribution(own.values, wanted), span)

    return Probe(subject, [batch, whole], judge)


def _said_to_be_local(backend: Backend) -> bool:
    prefix = backend.name.partition(":")[0]
    vendor = registry.lookup("backend", prefix) if prefix in registry.names("backend") else backend
    return bool(vendor.is_local(backend.device))


def capabilities(tester: Tester) -> None:
    """The capabilities name known things and do not contradict each other."""
    claims, cls = tester.backend.capabilities, type(tester.backend)
    unknown = (
        (claims.exact - _EXACT) | (claims.sampled - _SAMPLED) | (claims.gates - ALL_GATES.keys())
    )
    faults = {
        f"Unknown names: {sorted(unknown)}.": unknown,
        "It offers no measurement.": not (claims.exact or claims.sampled),
        "With shots it must give samples.": claims.sampled and "samples" not in claims.sampled,
        "A noisy backend has no state vectors.": claims.noisy and "states" in claims.exact,
        "It claims pairs but has no run_pairs.": claims.pairs
        and cls.run_pairs is Backend.run_pairs,
        "It claims gradients but has no differentiable.": claims.gradients
        and cls.differentiable is Backend.differentiable,
        "It claims max_batches but has no submit_together.": claims.max_batches > 1
        and issubclass(cls, RemoteBackend)
        and cls.submit_together is RemoteBackend.submit_together,
        "min_shots is above max_shots or default_shots.": claims.min_shots
        > min(claims.default_shots, claims.max_shots or claims.default_shots),
        "It is remote or paid, but is_local says otherwise, so a saved model could select it.": (
            claims.journaled and _said_to_be_local(tester.backend)
        ),
    }
    found = [fault for fault, present in faults.items() if present]
    require(not found, " ".join(found))
    if tester.width(2) == 2:
        require_universal(claims.gates)


def states(tester: Tester) -> Probes:
    """State vectors are right, relative phases included, up to one global phase for each row."""
    if "states" not in tester.claims.exact:
        raise NotApplicable("it claims no state vectors")
    circuit, values = tester.entangled()
    expected = ideal(circuit, values, States())

    def judge(got: Result) -> None:
        phases = np.exp(1j * np.angle(np.vecdot(got.values, expected)))
        Margin(tester.tolerance).expect_values(got.values * phases[:, None], expected)

    yield Probe("the amplitudes", [Batch(circuit, values, States())], judge)


def chosen_outcomes(tester: Tester) -> Probes:
    """Probabilities of chosen outcomes come in the order in which they were asked for."""
    if not tester.claims.exact:
        raise NotApplicable("it claims no exact values")
    circuit, values = tester.entangled()
    n = circuit.n_qubits
    mixed = Probabilities(tuple(range(n)), ((1,) * n, (0,) * n, (1,) + (0,) * (n - 1)))
    for wanted in (mixed, Probabilities.of_zeros(range(n))):
        yield _against_its_own(tester, f"{wanted.outcomes}", Batch(circuit, values, wanted))


def expectations(tester: Tester) -> Probes:
    """The first letter of a Pauli string belongs to qubit 0."""
    for n_rows in (4, 1):
        circuit, values = tester.entangled(n_rows)
        paulis = [p[: circuit.n_qubits] for p in ("XII", "YII", "ZII", "IIY", "XYZ", "III")]
        for wanted in (Expectations(tuple(paulis)), Expectations(tuple(paulis[:1]))):
            batch = tester.at_best(Batch(circuit, values, wanted))
            yield tester.means(f"the means of {wanted.paulis}", batch, span=2)


def weighted(tester: Tester) -> Probes:
    """A weighted measurement is the mean of the product of one weight for each bit.

    A tally, which a backend may offer too, is the chance of at most so many ones.
    """
    if not {"weighted", "tally"} & {*tester.claims.exact, *tester.claims.sampled}:
        raise NotApplicable("it claims no weighted measurement")
    circuit, values = tester.entangled()
    n = circuit.n_qubits
    terms = np.array([[[1, -1], [1, 1], [0.5, 1]], [[-0.2, 1], [1, 0], [1, 0.9]]])[:, :n]
    subjects: dict[str, Measurement]
    subjects = {"two terms": Weighted.of(range(n), terms), "the ones": Tally.of_ones(range(n))}
    for subject, wanted in subjects.items():
        batch = Batch(circuit, values, wanted)
        if batch.measurement.kind in tester.claims.exact:
            yield _against_its_own(tester, subject, batch, span=2)
        if batch.measurement.kind in tester.claims.sampled:
            yield _against_its_own(tester, subject, tester.sampled(batch), span=2)


def pairs(tester: Tester) -> Probes:
    """A batch of pairs gives what the same circuits give one by one."""
    circuit, values = tester.entangled()
    zeros = Probabilities.of_zeros(range(circuit.n_qubits))
    # Rows close together keep the overlaps large, where a mistake shows.
    rows = values[0] + 0.25 * values
    # Halves that are not each other's inverse are compiled as one circuit.
    other = circuit.with_ops([*circuit.inverse().ops, gate("rx", 0, 0.5)])
    for pairing, second in [
        (Pairs("rectangle", 2, 4), circuit.inverse()),
        (Pairs("triangle", 4, 4), circuit.inverse()),
        (Pairs("rectangle", 1, 4), other),
    ]:
        batch = PairBatch(circuit, second, rows[: pairing.n_left], rows, pairing, zeros)
        if tester.claims.exact:
            yield tester.means(f"a {pairing.shape}", batch)
            if tester.claims.noisy and type(tester.backend).compile is Backend.compile:
                yield _against_its_own(tester, f"a {pairing.shape}", batch)
        if tester.claims.sampled:
            yield tester.means(f"a {pairing.shape}", tester.sampled(batch))


def gradients(tester: Tester) -> None:
    """Its derivatives by the weights are those of the parameter-shift rule."""
    if not tester.claims.gradients or not tester.executor.takes_shortcuts:
        raise NotApplicable("it claims no ideal, free gradients")
    plain, values = tester.entangled()
    n, margin = plain.n_qubits, Margin(tester.tolerance)
    ops = plain.substituted(lambda s: s if s.index < n else Slot(s.index - n, is_weight=True))
    rows, weights, wanted = values[:, :n], values[0, n:], Expectations(("Z" * n, "Z".ljust(n, "I")))

    def means(weights: np.ndarray) -> np.ndarray:
        return ideal(plain, np.hstack([rows, np.broadcast_to(weights, rows.shape)]), wanted)

    function = tester.backend.differentiable(Circuit(n, ops, n, n), rows, wanted)
    chosen, by_values = np.array([3, 0, 1]), np.array([[1.0, -2], [0.5, 3], [-1, 0.25]])
    expected = means(weights)[chosen]
    with about("The values"):
        margin.expect_values(function.values(weights[None], chosen)[0], expected)
        got, pull_back = function.linearised(weights, chosen)
        margin.expect_values(got, expected)
    slopes = [(means(weights + s) - means(weights - s))[chosen] / 2 for s in np.pi / 2 * np.eye(n)]
    with about("The gradient"):
        margin.expect_values(pull_back(by_values)[None], np.sum(by_values * slopes, (1, 2))[None])
    if tester.claims.all_gradients:
        wanted = Expectations(("X" * n, "Y".ljust(n, "I")))
        function = tester.backend.differentiable(Circuit(n, ops, n, n), rows, wanted)
        own = values[:, n:]
        slopes = [(means(own + s) - means(own - s))[chosen] / 2 for s in np.pi / 2 * np.eye(n)]
        with about("With weights for each row"):
            got, pull_back = function.linearised(own[chosen], chosen)
            margin.expect_values(got, means(own)[chosen])
            margin.expect_values(pull_back(by_values), np.sum(by_values * slopes, 2).T)
