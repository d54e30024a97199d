"""The fidelity kernel with a tolerance, against closed forms and Qiskit's own probabilities."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector

import qfs
from qfs.backends import Capabilities
from qfs.core import memory
from qfs.native.backend import NativeBackend
from tests.execution.devices import Queue, on
from tests.plugins.simulators import on_main_simulators

X = np.random.default_rng(0).uniform(0, 1.5, (4, 3))
ZZ = qfs.ZZFeatureMap(reps=2, entanglement="linear")
ANGLES = qfs.AngleFeatureMap()
READOUT = (0.04, 0.1)
NOISE = {"depolarizing_2q": 0.01, "amplitude_damping": 0.002, "readout": READOUT}


def by_qiskit(A, B):
    """The chance of each number of ones after U(a) and the inverse of U(b)."""
    n = A.shape[1]
    circuit = zz_feature_map(n, reps=2, entanglement="linear")
    ones = [index.bit_count() for index in range(2**n)]
    inverses = [circuit.assign_parameters(b).inverse() for b in B]
    states = [Statevector(circuit.assign_parameters(a)) for a in A]
    return np.array(
        [[np.bincount(ones, s.evolve(back).probabilities()) for back in inverses] for s in states]
    )


def poisson_binomial(A, B, e0=0.0, e1=0.0):
    """The same for the angle map, whose qubits are read independently."""
    turned = np.sin((A[:, None] - B) / 2) ** 2
    chances = turned * (1 - e1) + (1 - turned) * e0
    return np.apply_along_axis(lambda p: reduce(np.convolve, np.c_[1 - p, p]), 2, chances)


def mirrored(matrix):
    return np.triu(matrix) + np.triu(matrix, 1).T


@on_main_simulators
def test_every_simulator_counts_ones_as_qiskit_does(backend):
    kernel, expected = qfs.FidelityKernel(ZZ, bit_flips=1), by_qiskit(X, X)
    exact = kernel.evaluate(X, X, backend)
    np.testing.assert_allclose(exact.histograms.shares, expected, atol=1e-9)
    within_one = expected[..., :2].sum(axis=2)
    assert np.abs(within_one - within_one.T).max() > 0.01  # so the triangle that is kept matters
    np.testing.assert_allclose(exact.values, within_one, atol=1e-9)
    sampled = kernel.evaluate(X, backend=backend | {"shots": 2000, "seed": 1})
    np.testing.assert_allclose(sampled.values, mirrored(within_one), atol=0.045)
    variances = sampled.values * (1 - sampled.values) / 1999
    np.testing.assert_allclose(sampled.variances, variances, atol=1e-12)


def test_matrix_product_states_count_ones_as_qiskit_does():
    rows = np.random.default_rng(1).normal(np.pi, 0.3, (2, 12))
    expected, kernel = by_qiskit(rows[:1], rows), qfs.FidelityKernel(ZZ, bit_flips=3)
    whole = kernel.evaluate(rows[:1], rows, {"options": {"max_bond": 16}})
    np.testing.assert_allclose(whole.histograms.shares, expected, atol=1e-10)
    cut = kernel.evaluate(rows[:1], rows, {"options": {"max_bond": 2}})
    error = np.abs(cut.values - whole.values).max()
    assert 1e-6 < error <= cut.info["truncation_error"]


@pytest.mark.parametrize("spread", [0.2, 3.0])
def test_a_hundred_ideal_qubits_give_the_poisson_binomial(spread):
    rows = np.random.default_rng(2).normal(0, spread, (3, 100))
    result = qfs.FidelityKernel(ANGLES, bit_flips=4).evaluate(rows)
    np.testing.assert_allclose(result.histograms.shares, poisson_binomial(rows, rows), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "n"),
    [("native", 1), ("native", 6), ("native", 100), ("qiskit:aer", 3), ("braket:local_dm", 3)]
    + [("pennylane:default.mixed", 3)],
)
def test_readout_error_gives_the_poisson_binomial_and_is_undone(name, n):
    rows = np.random.default_rng(n).normal(0, 0.3, (3, n))
    kernel = qfs.FidelityKernel(ANGLES, bit_flips="auto")
    backend = {"name": name, "noise": {"readout": READOUT}}
    result, expected = (
        kernel.evaluate(rows, backend=backend),
        poisson_binomial(rows, rows, *READOUT),
    )
    expected = np.stack([mirrored(each) for each in expected.T], axis=2)
    np.testing.assert_allclose(result.histograms.shares, expected, atol=1e-8)
    assert result.bit_flips == {1: 0, 3: 1, 6: 1, 100: 7}[n]  # of 0.95 in Binomial(n, 0.04)
    corrected = kernel.evaluate(rows, backend=backend | {"mitigation": ["readout"]})
    np.testing.assert_allclose(corrected.histograms.shares, poisson_binomial(rows, rows), atol=1e-7)
    assert corrected.bit_flips == 0
    np.testing.assert_allclose(corrected.raw, result.histograms.matrix(0).values, atol=1e-8)


def test_the_noisy_route_for_pairs_agrees_with_aer():
    rows, kernel = (
        np.random.default_rng(3).normal(2, 0.3, (12, 3)),
        qfs.FidelityKernel(ZZ, bit_flips=1),
    )
    own, aer = (kernel(rows, backend={"name": n, "noise": NOISE}) for n in ("native", "qiskit:aer"))
    np.testing.assert_allclose(own, aer, atol=1e-9)
    assert own.diagonal().max() < 0.99


def offering(exact):
    """A plugin that knows few measurements, and runs no more than 300 shots at a time."""

    class Plugin(qfs.Backend):
        capabilities = Capabilities(exact=exact, max_shots=300)

        def run(self, batch):
            assert batch.measurement.kind in {*exact, "samples"}
            return NativeBackend().run(batch)

    return Plugin()


@pytest.mark.parametrize("kind", ["states", "probabilities", "weighted", "samples"])
def test_a_plugin_needs_no_measurement_of_its_own(kind):
    sampled = kind == "samples"
    backend = {"name": offering(exact=set() if sampled else {kind})}
    backend |= {"shots": 2000, "seed": 0} if sampled else {}
    result = qfs.FidelityKernel(ANGLES, bit_flips=1).evaluate(X, backend=backend)
    expected = poisson_binomial(X, X)
    np.testing.assert_allclose(result.histograms.shares, expected, atol=0.04 if sampled else 1e-12)
    if sampled:  # the turns are pooled
        assert np.allclose(result.variances, result.values * (1 - result.values) / 1999)


@pytest.mark.parametrize("name", ["native", "qiskit:aer"])
def test_corrected_shots_scatter_as_their_standard_errors_say(name):
    """Aer gives each shot's bits. The built-in engine draws only the numbers of ones."""
    a, b = np.zeros((1, 5)), np.full((1, 5), 1.0)
    readout = {"type": "readout", "shots": 10**6}
    backend = {"name": name, "noise": {"readout": READOUT}, "shots": 200, "seed": 0}
    kernel = qfs.FidelityKernel(ANGLES, bit_flips=1)
    result = kernel.evaluate(a.repeat(300, axis=0), b, backend | {"mitigation": [readout]})
    errors = result.values - poisson_binomial(a, b)[..., :2].sum()
    assert abs(errors.mean()) < 3 * errors.std() / np.sqrt(300)
    assert errors.std() == pytest.approx(result.standard_errors.mean(), rel=0.12)


def test_standard_errors_hold_the_calibrations_own():
    a, b = np.zeros((1, 6)), np.full((1, 6), 0.8)
    backend = {"noise": {"readout": READOUT}, "mitigation": [{"type": "readout", "shots": 200}]}
    kernel = qfs.FidelityKernel(ANGLES, bit_flips=1)
    results = [kernel.evaluate(a, b, backend | {"seed": seed}) for seed in range(80)]
    stated = np.mean([result.standard_errors for result in results])
    assert np.std([result.values for result in results]) == pytest.approx(stated, rel=0.25)


@pytest.mark.parametrize("mitigation", [["readout", "zne"], ["readout", "zne", "twirl"]])
def test_mitigation_brings_the_entries_nearer_the_ideal(mitigation):
    kernel, ideal = qfs.FidelityKernel(ZZ, bit_flips=1), mirrored(by_qiskit(X, X)[..., :2].sum(2))
    result = kernel.evaluate(X, backend={"noise": NOISE, "mitigation": mitigation})
    assert np.abs(result.values - ideal).max() < np.abs(result.raw - ideal).max() / 4
    assert result.values.max() <= 1


def test_copies_share_the_pairs_and_the_diagonal():
    backend = {"noise": "profile:ibm_heron", "shots": 4000, "seed": 0, "copies": 3}
    result = qfs.FidelityKernel(ANGLES, bit_flips=1).evaluate(X, backend=backend)
    assert len(result.info["copies"]) == 3
    np.testing.assert_allclose(result.values, poisson_binomial(X, X)[..., :2].sum(2), atol=0.04)


def test_histograms_give_every_tolerance():
    backend = {"noise": NOISE}
    result = qfs.FidelityKernel(ZZ, bit_flips=2).evaluate(X, backend=backend)
    for bit_flips in (0, 1, "auto"):
        direct = qfs.FidelityKernel(ZZ, bit_flips=bit_flips)(X, backend=backend)
        np.testing.assert_allclose(result.histograms.matrix(bit_flips).values, direct, atol=1e-12)
    assert (result.histograms.matrix(0).values.diagonal() == 1).all()
    assert result.histograms.mean_diagonal[0] < 0.9
    alone = qfs.FidelityKernel(ZZ, bit_flips=2)(X[:1], backend=backend)
    np.testing.assert_allclose(alone, result.values[:1, :1], atol=1e-12)


def test_auto_chooses_from_the_training_side_alone():
    """Damping flips bits only where a row turns its qubits."""
    calm, turned = np.zeros((3, 8)), np.full((3, 8), np.pi)
    kernel, backend = (
        qfs.FidelityKernel(ANGLES, bit_flips="auto"),
        {"noise": {"amplitude_damping": 0.05}},
    )
    assert kernel.evaluate(turned, calm, backend).bit_flips == 0
    assert kernel.evaluate(calm, turned, backend).bit_flips == 2
    assert kernel.evaluate(turned, backend=backend).bit_flips == 2


def test_auto_without_noise_or_shots_is_the_plain_kernel(batches):
    K = qfs.FidelityKernel(ZZ, bit_flips="auto")(X)
    assert [batch.measurement.kind for batch in batches] == ["states"]
    np.testing.assert_allclose(K, by_qiskit(X, X)[..., 0], atol=1e-12)


def test_auto_tells_when_noise_has_left_little():
    backend = {"noise": {"readout": [0.4, 0.4]}}
    result = qfs.FidelityKernel(ANGLES, bit_flips="auto").evaluate(X, backend=backend)
    assert result.bit_flips == 1  # of three qubits
    assert "most random outcomes" in result.notes[0]


@pytest.mark.parametrize("mitigation", [[], ["readout"]])
def test_a_paid_device_is_asked_once_for_all_tolerances(mitigation):
    class Verbatim(Queue):
        capabilities = replace(Queue().capabilities, keeps_folds=True)

    device = Verbatim()
    backend = on(device, mitigation=mitigation)
    plain, n_plain = qfs.FidelityKernel(ZZ)(X, backend=backend), len(device.jobs)
    tolerant = qfs.FidelityKernel(ZZ, bit_flips=1).evaluate(X, backend=backend)
    added = list(device.jobs.values())[n_plain:]
    assert sorted(len(job.values) for job in added) == [1, 1] * len(mitigation) + [len(X)]
    np.testing.assert_allclose(tolerant.histograms.matrix(0).values, plain, atol=1e-12)
    for bit_flips in (2, "auto"):
        again = qfs.FidelityKernel(ZZ, bit_flips=bit_flips)(X, backend=backend)
        np.testing.assert_array_equal(again, tolerant.histograms.matrix(bit_flips).values)
    assert len(device.jobs) == 2 * n_plain


def test_tiles_on_disk_hold_the_same_matrix(tmp_path):
    kernel, backend = qfs.FidelityKernel(ZZ, bit_flips=1), {"noise": NOISE}
    written = qfs.write_gram(tmp_path / "one", kernel, X, backend=backend, tile=3)
    np.testing.assert_allclose(written, kernel(X, backend=backend), atol=1e-12)
    with pytest.raises(qfs.InputError, match="each tile would get another"):
        qfs.write_gram(tmp_path / "two", kernel.set_params(bit_flips="auto"), X, backend=backend)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bit_flips": -1}, "bit_flips: .*greater than or equal to 0 or 'auto'"),
        ({"bit_flips": 1.5}, "bit_flips: .*integer"),
        ({"bit_flips": "best"}, "bit_flips: .*'auto', not 'best'"),
        ({"bit_flips": True}, "bit_flips: Give a number"),
        ({"bit_flips": 3}, "every outcome of 3 qubits"),
        ({"bit_flips": 1, "test": "swap"}, "swap test measures a single qubit"),
        ({"bit_flips": "auto", "test": "hadamard"}, "hadamard test measures a single qubit"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.FidelityKernel(ZZ, **settings)(X)


def test_what_has_no_meaning_is_refused_before_anything_runs(batches):
    kernel = qfs.FidelityKernel(ZZ, bit_flips="auto")
    with pytest.raises(qfs.UnsupportedError, match="Depolarizing.* `bit_flips`"):
        kernel(X, backend={"noise": NOISE, "mitigation": ["readout", "depolarizing"]})
    with pytest.raises(qfs.InputError, match="each pair of rows would get another"):
        kernel(X[0], X[1], {"shots": 10})
    assert not batches
    histograms = qfs.FidelityKernel(ZZ, bit_flips=1).evaluate(X[:2], X).histograms
    with pytest.raises(qfs.InputError, match="no training row against itself"):
        histograms.matrix("auto")
    with pytest.raises(qfs.InputError, match="bit_flips"):
        histograms.matrix(-1)


def test_histograms_beyond_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2**30)
    with pytest.raises(qfs.TooLargeError, match="histograms of 1,999,000 pairs on 100 qubits"):
        qfs.FidelityKernel(ANGLES, bit_flips=5)(np.zeros((2000, 100)))
