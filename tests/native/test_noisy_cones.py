"""Noisy means of wide circuits, against Kraus operators, closed forms and Aer."""

import numpy as np
import pytest
from scipy.stats import chisquare

import qfs
from qfs.circuits import (
    Batch,
    Circuit,
    Expectations,
    Probabilities,
    Samples,
    Weighted,
    features,
    gate,
)
from qfs.native.density import backend as noisy
from qfs.native.density import cones
from qfs.native.density.cones import LightCones
from qfs.native.density.steps import noisy_steps
from tests.kraus import NOISE
from tests.mitigation.devices import near_pi
from tests.native.test_noisy import OddDevice, textbook
from tests.random_circuits import random_circuit


def cones_of(backend, batch):
    channels = backend.channels(batch.circuit)
    steps = noisy_steps(batch.circuit, channels)
    return LightCones(batch.circuit, steps, channels.readout, batch.measurement, batch.shots)


def by_cones(backend, *arguments, **settings):
    batch = Batch(*arguments, **settings).lowered()
    return cones_of(backend, batch).run(batch)


def random_terms(n_qubits, seed):
    """Terms on no qubit, on one, two and three, and on all."""
    rng, terms = np.random.default_rng(seed), []
    for size in (0, 1, 1, 2, 2, 3, n_qubits):
        term = np.full((n_qubits, 2), 1.1)
        term[rng.choice(n_qubits, size, replace=False)] = rng.uniform(-1, 2, (size, 2))
        terms.append(term)
    return np.array(terms)


@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_any_terms_under_any_channel_match_kraus_operators(monkeypatch, seed, sideways):
    monkeypatch.setattr(cones, "_cheaper", lambda first, other: other() if sideways else first)
    circuit, values = random_circuit(seed, 5, n_gates=3 + 4 * seed), near_pi(3, 3)
    weights, qubits = random_terms(5, seed), (3, 0, 4, 1, 2)
    found = by_cones(OddDevice(), circuit, values, Weighted.of(qubits, weights))
    read = np.array([textbook(circuit, row) for row in values]).reshape(-1, *[2] * 5)
    expected = np.einsum("rabcde,kd,ka,ke,kb,kc->rk", read, *weights.transpose(1, 0, 2))
    np.testing.assert_allclose(found.values, expected, atol=1e-12, rtol=0)


def test_samples_follow_the_joint_distribution():
    circuit, values = random_circuit(3, 5, n_gates=25), near_pi(2, 3)
    found = by_cones(OddDevice(), circuit, values, Samples((4, 3, 2, 1, 0)), shots=20_000, seed=0)
    for row, bits in zip(values, found.values, strict=True):
        counts = np.bincount(bits @ 2 ** np.arange(5), minlength=32)
        assert chisquare(counts, 20_000 * textbook(circuit, row)).pvalue > 1e-3


@pytest.mark.parametrize("one_outcome", [False, True])
def test_shots_have_the_mean_and_the_scatter_of_real_ones(one_outcome):
    circuit, row = random_circuit(1, 5, n_gates=20), near_pi(1, 3)
    weights = np.eye(2)[[[0, 1, 0, 0, 1]]] if one_outcome else random_terms(5, 0)[1:]
    wanted, read = Weighted.of(range(5), weights), textbook(circuit, row[0]).reshape([2] * 5)
    mean, square = (
        np.einsum("abcde,ka,kb,kc,kd,ke->k", read, *each.transpose(1, 0, 2))
        for each in (weights, weights**2)
    )
    found = by_cones(OddDevice(), circuit, np.repeat(row, 4000, 0), wanted, shots=500, seed=0)
    variance = (square - mean**2) / 500
    assert (np.abs(found.values.mean(axis=0) - mean) < 4 * np.sqrt(variance / 4000)).all()
    np.testing.assert_allclose(found.values.var(axis=0), variance, rtol=0.1)
    np.testing.assert_allclose(found.variances.mean(axis=0), variance, rtol=0.03)


@pytest.mark.parametrize("noise", [NOISE, "profile:iqm_garnet", "profile:ibm_heron"])
@pytest.mark.parametrize(("n_qubits", "entanglement"), [(8, "circular"), (9, "linear")])
def test_cones_equal_density_matrices_with_idle_decay_and_routing(
    monkeypatch, noise, n_qubits, entanglement
):
    X = np.random.default_rng(n_qubits).uniform(2.5, 3.5, (2, n_qubits))
    kernel = qfs.ProjectedKernel(qfs.ZZFeatureMap(reps=2, entanglement=entanglement))

    def means():
        executor = qfs.Executor({"noise": noise})
        return executor.perform(kernel.embedding(X, executor)).values

    with monkeypatch.context() as patch:
        patch.setattr(LightCones, "dense_work", np.inf)
        found = means()
    monkeypatch.setattr(noisy, "_ALWAYS_DENSE", 12)
    np.testing.assert_allclose(found, means(), atol=1e-12, rtol=0)
    assert np.abs(found).max() > 0.5


def test_a_hundred_rotations_with_damping_and_readout_match_their_closed_form():
    X = np.random.default_rng(0).uniform(0, 0.2, (3, 100))
    circuit = Circuit(100, [gate("ry", q, x) for q, x in enumerate(features(100))])
    paulis = (*("I" * q + "Z" + "I" * (99 - q) for q in range(100)), "Z" * 100)
    noise = {"depolarizing_1q": 0.002, "amplitude_damping": 0.1, "readout": [0.001, 0.04]}
    executor = qfs.Executor({"noise": noise})
    (found,) = executor.run([Batch(circuit, X, Expectations(paulis))])
    one = 0.9 * (1 - 0.998 * np.cos(X)) / 2
    read = one * 0.96 + (1 - one) * 0.001
    np.testing.assert_allclose(found.values[:, :100], 1 - 2 * read, atol=1e-12)
    np.testing.assert_allclose(found.values[:, 100], (1 - 2 * read).prod(axis=1), atol=1e-12)
    (zeros,) = executor.run([Batch(circuit, X, Probabilities.of_zeros(range(100)))])
    np.testing.assert_allclose(zeros.values[:, 0], (1 - read).prod(axis=1), atol=1e-12)
    assert found.values.min() > 0.2


def heavy_hex_rounds():
    """The couplers of a 156-qubit chip, in three rounds."""
    import rustworkx
    from qiskit_ibm_runtime.fake_provider import FakeFez

    graph = rustworkx.PyGraph()
    graph.extend_from_edge_list(sorted({tuple(sorted(pair)) for pair in FakeFez().coupling_map}))
    colors = rustworkx.graph_bipartite_edge_color(graph)
    return [graph.edge_list()[k] for k in sorted(colors, key=colors.get)]


def aers_mean(ops, qubit, depolarizing, damping):
    """<Z> from Aer's density matrix of the gates that can reach the qubit."""
    from qiskit import QuantumCircuit
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import amplitude_damping_error, depolarizing_error

    reached, cone = [qubit], []
    for op in reversed(ops):
        if set(op.qubits) & set(reached):
            cone.append(op)
            reached += [q for q in op.qubits if q not in reached]
    circuit = QuantumCircuit(len(reached))
    for name, qubits, angles in reversed(cone):
        wires = [reached.index(q) for q in qubits]
        getattr(circuit, name)(*angles, *wires)
        if len(wires) == 2:
            circuit.append(depolarizing_error(depolarizing, 2), wires)
        for wire in wires:
            circuit.append(amplitude_damping_error(damping), [wire])
    circuit.save_probabilities([0])
    result = AerSimulator(method="density_matrix").run(circuit).result()
    return result.data()["probabilities"] @ [1, -1]


@pytest.mark.parametrize("lattice", [False, True])
def test_means_on_a_long_line_and_on_a_lattice_equal_aers_light_cones(lattice):
    line = [(q, q + 1) for first in (0, 1) for q in range(first, 99, 2)]
    n, edges, reps = (156, heavy_hex_rounds(), 1) if lattice else (100, line, 2)
    x, ops = features(n), []
    for _ in range(reps):
        ops += [gate("ry", q, x[q]) for q in range(n)]
        for a, b in edges:
            ops += [gate("cx", (a, b)), gate("rz", b, x[a] * x[b]), gate("cx", (a, b))]
    circuit = Circuit(n, [*ops, *(gate("rx", q, 0.4) for q in range(n))])
    X = np.random.default_rng(0).uniform(0.2, 0.7, (2, n))
    paulis = tuple("I" * q + "Z" + "I" * (n - 1 - q) for q in range(n))
    executor = qfs.Executor({"noise": {"depolarizing_2q": 0.02, "amplitude_damping": 0.01}})
    (found,) = executor.run([Batch(circuit, X, Expectations(paulis))])
    for qubit in (0, 43, 76, n - 1):
        expected = aers_mean(circuit.bound(X[1]).gates, qubit, 0.02, 0.01)
        assert abs(expected) > 0.1
        assert found.values[1, qubit] == pytest.approx(expected, abs=1e-10)


def test_the_work_is_linear_in_the_length_of_a_line():
    def work(n):
        circuit, values = qfs.ZZFeatureMap(reps=2, entanglement="linear").encode(np.ones((1, n)))
        backend = qfs.Executor({"noise": NOISE}).backend
        signs = np.where(np.eye(n)[..., None], [1, -1], [1, 1])
        circuit, values = circuit.lowered(values)
        batch = Batch(backend.compile(circuit).circuit, values, Weighted.of(range(n), signs))
        return cones_of(backend, batch).work

    assert work(120) < 3.2 * work(40)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_variational_model_runs_on_forty_noisy_qubits():
    X = np.random.default_rng(0).uniform(0, 0.3, (8, 40))
    model = qfs.VQR(qfs.AngleFeatureMap(), bandwidth=None, max_iter=1, random_state=0)
    ideal = model.fit(X, X[:, 0]).predict(X)
    faint = model.set_params(backend={"noise": {"depolarizing_2q": 1e-9}}).predict(X)
    np.testing.assert_allclose(faint, ideal, atol=1e-6)


@pytest.mark.parametrize("entanglement", ["linear", "circular"])
def test_a_staircase_and_its_inverse_bring_every_qubit_back(entanglement):
    X = np.random.default_rng(0).uniform(0, 3, (2, 30))
    half, values = qfs.ZZFeatureMap(reps=1, entanglement=entanglement).encode(X)
    circuit = half.with_ops([*half.ops, *half.inverse().ops, gate("ry", 7, 0.5)])
    paulis = (*("I" * q + "Z" + "I" * (29 - q) for q in range(30)), "Z" * 30)
    executor = qfs.Executor({"noise": {"readout": [0.01, 0.01]}})
    (found,) = executor.run([Batch(circuit, values, Expectations(paulis))])
    expected = 0.98 * np.cos(0.5 * np.eye(30)[7])
    np.testing.assert_allclose(found.values[1], [*expected, expected.prod()], atol=1e-12)


def test_cones_that_are_too_wide_are_refused_with_the_cure():
    kernel = qfs.ProjectedKernel(qfs.ZZFeatureMap(reps=2, entanglement="full"))
    with pytest.raises(qfs.TooLargeError, match="light cones .* linear entanglement"):
        kernel(np.ones((2, 24)), backend={"noise": NOISE})
