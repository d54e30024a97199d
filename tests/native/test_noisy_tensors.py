"""Noisy pair circuits as tensor networks, against density matrices, closed forms and Aer."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

import qfs
from qfs.backends.noisy import NOISY_GATES
from qfs.circuits import (
    Batch,
    Circuit,
    PairBatch,
    Pairs,
    Probabilities,
    Samples,
    Tally,
    Weighted,
    features,
    gate,
)
from qfs.native.density import backend as noisy
from qfs.native.density import tensor_pairs, tiling
from qfs.native.density.methods import PairMethods
from qfs.native.density.steps import noisy_steps
from qfs.native.density.tensors import PauliMPS, diagonal_operator
from qfs.native.mps.compression import compressed
from tests.kraus import NOISE, PAULIS, mapping_channel, read_distribution, tensor_products
from tests.mitigation.devices import near_pi

ZZ = qfs.ZZFeatureMap(reps=2, entanglement="linear")
KERNEL = qfs.FidelityKernel(ZZ)
MILD = {"depolarizing_2q": 0.001, "amplitude_damping": 0.0002, "readout": [0.002, 0.01]}


@pytest.fixture
def by_tensors(monkeypatch):
    """Calls a function with tensors as the only method, cut as coarsely as asked."""

    def call(function, tolerance=tensor_pairs.TOLERANCE):
        with monkeypatch.context() as patch:
            patch.setattr(noisy, "_ALWAYS_DENSE", 0)
            patch.setattr(PairMethods, "_dense_work", np.inf)
            patch.setattr(tensor_pairs, "TOLERANCE", tolerance)
            return function()

    return call


@pytest.fixture
def densely(monkeypatch):
    def call(function):
        with monkeypatch.context() as patch:
            patch.setattr(noisy, "_ALWAYS_DENSE", 12)
            return function()

    return call


def local_circuit(seed, n_qubits, n_gates, reach=2):
    """Random gates between near places of a line, on which the qubits stand in random order."""
    rng, x = np.random.default_rng(seed), features(3)
    line = rng.permutation(n_qubits).tolist()
    ops = [gate("ry", q, x[q % 3] + rng.uniform(0, 3)) for q in range(n_qubits)]
    for name in rng.choice(["cx", "cz", "rzz", "rxx", "crz", "swap"], n_gates):
        distance = rng.integers(1, reach + 1)
        first = rng.integers(n_qubits - distance)
        a, b = rng.permutation([line[first], line[first + distance]]).tolist()
        angles = [x[rng.integers(3)] - 1] * (name in ("rzz", "rxx", "crz"))
        ops += [gate(str(name), (a, b), *angles), gate("rx", a, x[rng.integers(3)])]
    return Circuit(n_qubits, ops, 3)


def inversion(circuit, left, right, shape, measurement=None, shots=None):
    measurement = measurement or Probabilities.of_zeros(range(circuit.n_qubits))
    pairs = Pairs(shape, len(left), len(right))
    return PairBatch(circuit, circuit.inverse(), left, right, pairs, measurement, shots, seed=0)


def run(batch, **backend):
    return qfs.Executor(backend).run([batch])[0]


def poisson_binomial(ones):
    return reduce(np.convolve, np.column_stack([1 - ones, ones]))


@pytest.mark.parametrize(
    ("n_qubits", "noise"),
    [
        (2, NOISE),
        (5, NOISE),
        (6, "profile:iqm_garnet"),
        (7, {"amplitude_damping": 0.02, "readout": [0.0, 0.1]}),
        (8, "profile:ibm_heron"),
        (10, MILD),
    ],
)
def test_random_circuits_equal_density_matrices_within_the_bound(
    by_tensors, densely, n_qubits, noise
):
    circuit = local_circuit(n_qubits, n_qubits, n_qubits, reach=min(2, n_qubits - 1))
    X = near_pi(3, 3, spread=0.1)
    batch = inversion(circuit, X, X[1:], "rectangle")
    exact = densely(lambda: run(batch, noise=noise))
    assert exact.values.max() > 0.1 and exact.info["truncation_error"] == 0
    for tolerance in (1e-4, 0.2):
        found = by_tensors(lambda: run(batch, noise=noise), tolerance)
        error = np.abs(found.values - exact.values).max()
        assert error <= found.info["truncation_error"] < 2 * tolerance
    assert error > 1e-9 or n_qubits == 2  # something was cut


@pytest.mark.parametrize("shape", ["triangle", "rectangle", "diagonal"])
def test_histograms_equal_kraus_operators(by_tensors, shape):
    circuit, X = local_circuit(0, 4, 3), near_pi(2, 3)
    circuit = qfs.circuits.translate(circuit, NOISY_GATES)
    batch = inversion(circuit, X, X[::-1], shape, Tally.of_ones((3, 0, 2)))
    found = by_tensors(lambda: run(batch, noise=NOISE))
    ones = np.indices([2] * 4)[[3, 0, 2]].sum(axis=0).ravel()
    for values, row in zip(found.values, batch.rows(0, len(batch)).values, strict=True):
        read = read_distribution(batch.circuit, row, mapping_channel(NOISE), [NOISE["readout"]] * 4)
        np.testing.assert_allclose(values, np.bincount(ones, read).cumsum(), atol=1e-10)


def test_tensors_equal_aers_simulation_of_a_device_with_idle_decay(by_tensors):
    X = near_pi(2, 6, spread=0.2)
    for kernel in (KERNEL, qfs.FidelityKernel(ZZ, bit_flips=1)):
        found = by_tensors(
            lambda k=kernel: k.evaluate(X, backend={"noise": "qiskit:fake_guadalupe"})
        )
        expected = kernel(X, backend="qiskit:fake_guadalupe")
        assert np.abs(found.values - expected).max() <= found.info["truncation_error"] + 1e-10
        assert expected.min() > 0.2


def test_the_bound_counts_damping_that_lengthens_what_was_lost():
    # The first layer leaves two mixed qubits, whose correlation is cut. Damping then purifies all
    # the others, which lengthens the vector, and with it the error, by sqrt(2) for each.
    mixing = [gate("h", q) for q in range(2, 6)]
    weak = [gate("h", 0), gate("h", 1), gate("rzz", (0, 1), 0.01)]
    ladder = [gate("cz", (q, q + 1)) for _ in range(3) for q in (2, 4, 3)]
    circuit = Circuit(6, [*mixing, *weak, *ladder, *(gate("z", q) for q in range(2, 6))])
    channels = qfs.backends.NoiseModel().channels(circuit)
    for q in range(2, 6):
        channels.gates["h", (q,)] = np.diag([1.0, 0, 0, 0])
        channels.gates["z", (q,)] = qfs.backends.noise.damping(0, 0)
    mps = PauliMPS(circuit, noisy_steps(circuit, channels), range(6))
    start, row = diagonal_operator(np.tile([1.0, 0.0], (6, 1))), np.empty((1, 0))
    found = mps.truncated(row, start, 0.9, np.inf)
    vector = reduce(lambda a, b: np.tensordot(a, b, 1), [t[0] for t in found.tensors]).ravel()
    state = np.exp(0.005j * np.array([-1, 1, 1, -1])) / 2
    exact = np.einsum("a,pab,b->p", state.conj(), tensor_products(PAULIS, 2), state).real / 2
    error = np.linalg.norm(vector - reduce(np.kron, [exact, *start[2:]]))
    assert 0.005 < error <= found.errors[0]


def test_a_damped_cluster_state_of_a_hundred_qubits_matches_its_closed_form():
    # Dephasing commutes with CZ, so each qubit's reading is that of a lone Ramsey experiment.
    x, fade, (e0, e1) = features(100), 0.002, (0.001, 0.03)
    ops = [gate(name, q, *[x[q]] * (name == "rz")) for name in ("h", "rz") for q in range(100)]
    circuit = Circuit(100, [*ops, *(gate("cz", (q, q + 1)) for q in range(99))])
    X = np.random.default_rng(0).normal(0, 0.05, (3, 100))
    noise = {"phase_damping": fade, "readout": [e0, e1]}
    gates = np.r_[5, np.full(98, 7), 5]  # from the first H to just before the last
    i, j = np.triu_indices(3, 1)
    one = (1 - (1 - fade) ** (gates / 2) * np.cos(X[i] - X[j])) / 2
    read = one * (1 - e1) + (1 - one) * e0
    found = run(inversion(circuit, X, X, "triangle"), noise=noise)
    error = np.abs(found.values[:, 0] - (1 - read).prod(axis=1)).max()
    assert error <= found.info["truncation_error"] < 1e-4 and found.values.min() > 0.4
    tally = Tally.of_ones(range(100))
    found = run(inversion(circuit, X, X, "triangle", tally), noise=noise)
    error = np.abs(found.values - [poisson_binomial(row).cumsum() for row in read]).max()
    assert error <= found.info["truncation_error"] + 1e-12 < 1e-6


@pytest.mark.parametrize("n_qubits", [20, 100])
def test_readout_error_on_a_chain_of_zz_matches_an_ising_transfer_matrix(n_qubits):
    X, (e0, e1) = near_pi(2, n_qubits, spread=0.5), (0.003, 0.06)
    X[1] = X[0] + np.random.default_rng(1).normal(0, 0.03, n_qubits)
    fields, bonds = X[0] - X[1], np.subtract(*((np.pi - X[:, 1:]) * (np.pi - X[:, :-1])))
    signs = np.array([1, -1])
    zero = (1 - e0 + e1 * np.outer(signs, signs)) / 4  # between the spins of the ket and the bra
    spins = np.ones((2, 2))
    for q, field in enumerate(fields):
        spins = spins * zero * np.exp(1j * field * np.subtract.outer(signs, signs))
        if q < len(bonds):
            coupling = np.exp(1j * bonds[q] * np.outer(signs, signs))
            spins = coupling @ spins @ coupling.conj()
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="linear"))
    found = kernel.evaluate(X, backend={"noise": {"readout": [e0, e1]}})
    assert spins.sum().real > 0.4
    assert abs(found.values[0, 1] - spins.sum()) <= found.info["truncation_error"] < 1e-4


def test_twenty_chains_side_by_side_give_the_product_of_aers_density_matrices():
    X = near_pi(2, 100, spread=0.2)
    X[1] = X[0] + np.random.default_rng(1).normal(0, 0.01, 100)
    edges = [(q, q + 1) for q in range(99) if q % 5 != 4]
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement=edges))
    found = kernel.evaluate(X[:1], X[1:], backend={"noise": MILD})
    circuit, values = ZZ.encode(X.reshape(40, 5))
    parts = run(inversion(circuit, *np.split(values, 2), "diagonal"), name="qiskit:aer", noise=MILD)
    assert parts.values.prod() > 0.1
    assert abs(found.values[0, 0] - parts.values.prod()) <= found.info["truncation_error"] < 1e-4


def test_entries_keep_their_relative_accuracy_where_noise_has_left_little():
    result = KERNEL.evaluate(near_pi(2, 60, spread=0.01), backend={"noise": NOISE})
    assert result.values[0, 1] < 1e-7
    assert result.info["truncation_error"] < 1e-3 * result.values[0, 1]


def test_tiles_turns_and_neighbors_in_the_table_change_no_entry(monkeypatch):
    X, backend = near_pi(7, 16, spread=0.1), {"noise": MILD}
    whole = KERNEL(X, X, backend=backend)
    np.testing.assert_allclose(KERNEL(X[3:4], X, backend=backend), whole[3:4], atol=1e-12)
    monkeypatch.setattr(tensor_pairs, "_BYTES_FOR_A_SLICE", 3 * 10**5)  # two rows
    monkeypatch.setattr(tiling, "BYTES_OF_TENSORS", 1)
    circuit, values = ZZ.encode(X)
    for shape in ("triangle", "rectangle", "diagonal"):
        batch = inversion(circuit, values, values, shape)
        found = run(batch, **backend).values[:, 0]
        np.testing.assert_allclose(found, whole[batch.pairs.indices()], atol=1e-12)


@pytest.mark.parametrize("mitigation", ["zne", "depolarizing"])
def test_the_bound_grows_with_what_a_mitigation_amplifies(by_tensors, mitigation):
    X = near_pi(3, 5, spread=0.2)
    backend = {"noise": NOISE | {"phase_damping": 0.0}, "mitigation": ["readout", mitigation]}
    plain = by_tensors(lambda: KERNEL.evaluate(X, backend={"noise": backend["noise"]}), 0.01)
    found = by_tensors(lambda: KERNEL.evaluate(X, backend=backend), 0.01)
    bound = found.info["truncation_error"]
    assert 1e-7 < np.abs(found.values - KERNEL(X, backend=backend)).max() <= bound
    assert bound > 2 * plain.info["truncation_error"]
    (note,) = (note for note in found.notes if note.startswith("Truncating"))
    assert bound <= float(note.split("up to ")[1].split()[0].rstrip(".")) <= 2 * bound


def test_the_ones_of_single_circuits_are_counted_as_their_samples_have_them():
    circuit, values = ZZ.encode(near_pi(1, 30, spread=0.3))
    qubits, noise = tuple(range(30)), NOISE
    exact = run(Batch(circuit, values, Tally.of_ones(qubits)), noise=noise).values[0]
    bits = run(Batch(circuit, values, Samples(qubits)), noise=noise, shots=2000, seed=0).values[0]
    drawn = np.bincount(bits.sum(axis=1), minlength=31).cumsum() / 2000
    assert np.abs(drawn - exact).max() < 0.04 and exact[1] < 0.9


@pytest.mark.filterwarnings("error::qfs.core.errors.QfsWarning")
@pytest.mark.parametrize("noise", [MILD, "profile:ibm_heron"])
def test_a_model_states_a_small_bound_and_its_device_without_a_warning(noise):
    y = np.arange(12) % 2
    X = np.random.default_rng(0).normal(size=(12, 20)) + 2 * y[:, None]
    model = qfs.QSVC(kernel=KERNEL, n_qubits=20, bandwidth=0.05, backend={"noise": noise}).fit(X, y)
    assert model.score(X, y) == 1
    assert 0 < model.gram_.info["truncation_error"] < 2e-4
    stated = [float(note.split()[-4]) for note in model.notes_ if "truncated tensors" in note]
    assert model.gram_.info["truncation_error"] <= stated[0] <= 1e-3
    assert any("leaves out crosstalk" in note for note in model.notes_) == (noise != MILD)


def test_a_large_bound_is_a_warning(by_tensors):
    model = qfs.QSVC(kernel=KERNEL, bandwidth=None, backend={"noise": MILD})
    with pytest.warns(qfs.QfsWarning, match="Truncating the noisy tensors may have moved"):
        by_tensors(lambda: model.fit(near_pi(4, 5, spread=0.2), [0, 1] * 2), 0.1)


def test_max_bond_is_refused_under_noise():
    with pytest.raises(qfs.UnsupportedError, match="`max_bond` is for ideal simulations"):
        KERNEL(near_pi(2, 20), backend={"noise": MILD, "options": {"max_bond": 8}})


@pytest.mark.parametrize(
    ("settings", "bit_flips", "cause"),
    [
        ({"entanglement": [(a, b) for b in range(30) for a in range(b)[-9:]]}, 0, "layers of two"),
        ({"entanglement": "linear", "reps": 12}, 0, "12 layers"),
        ({"entanglement": "circular"}, 2, "Leave out `bit_flips`"),
    ],
)
def test_what_fits_no_method_is_refused_with_its_cause_and_cure(settings, bit_flips, cause):
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(**settings), bit_flips=bit_flips)
    with pytest.raises(qfs.TooLargeError, match=f"on 30 qubits.*{cause}.*fewer repetitions"):
        kernel(near_pi(50, 30, spread=1), backend={"noise": MILD})


@pytest.mark.parametrize(("kind", "n"), [(qfs.FidelityKernel, 100), (qfs.ProjectedKernel, 40)])
@pytest.mark.parametrize(
    ("backend", "cause"),
    [({"noise": "profile:ibm_heron"}, "9 or more others"), ("qiskit:fake_fez", "0 qubits")],
)
def test_all_pairs_of_many_qubits_are_refused_uncompiled(monkeypatch, kind, n, backend, cause):
    executor = qfs.Executor(backend)
    monkeypatch.setattr(type(executor.backend), "compile", None)
    with pytest.raises(qfs.TooLargeError, match=cause):
        kind(qfs.ZZFeatureMap(reps=1, entanglement="full"))(near_pi(2, n), backend=executor)


def test_all_pairs_at_small_angles_are_not_refused():
    """A row's circuit and its inverse give all zeros, which only the readout can lose."""
    X = near_pi(1, 25, spread=0.01)
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="full"))
    assert kernel(X, X, backend={"noise": {"readout": [0.01, 0.02]}}) == pytest.approx(
        0.99**25, abs=1e-4
    )


def test_an_easy_first_row_does_not_put_off_a_refusal(monkeypatch):
    monkeypatch.setattr(tensor_pairs, "over_pairs", None)  # which does the whole table's work
    X = np.vstack([np.full(30, np.pi), near_pi(50, 30, spread=1)])
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=8, entanglement="linear"))
    with pytest.raises(qfs.TooLargeError, match="8 layers"):
        kernel(X, backend={"noise": {"readout": [0.01, 0.02]}})


def test_the_estimate_of_the_work_is_linear_in_the_qubits():
    backend, efforts = qfs.Executor({"noise": MILD}).backend, []
    for n in (50, 100):
        circuit, values = ZZ.encode(near_pi(100, n))
        zeros = Weighted.of(range(n), [[[1, 0]] * n])
        batch = inversion(
            qfs.circuits.translate(circuit, NOISY_GATES), values, values, "triangle", zeros
        )
        efforts.append(backend.effort(batch.lowered()))
    assert 1.8 < efforts[1] / efforts[0] < 2.2


@pytest.mark.parametrize("tolerance", [1e-2, 1e-5, 1e-9])
def test_a_compression_loses_no_more_than_it_states_and_was_allowed(tolerance):
    rng, bonds = np.random.default_rng(0), [1, 4, 16, 16, 4, 1]
    tensors = [rng.normal(size=(3, a, 4, b)) * 0.2 ** np.arange(b) for a, b in pairwise(bonds)]

    def vectors(tensors):
        return np.einsum("raib,rbjc,rckd,rdle,remf->rijklm", *tensors, optimize=True).reshape(3, -1)

    cut, kept, lost = compressed(tensors, 16, tolerance)
    errors = np.linalg.norm(kept[:, None] * vectors(cut) - vectors(tensors), axis=1)
    assert (errors <= lost + 1e-14).all() and (lost <= 1.01 * tolerance * kept).all()
    assert cut[2].shape[3] < 16
