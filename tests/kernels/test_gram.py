import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfs
from qfs.kernels.gram import is_negative

INDEFINITE = np.array([[1, 0.9, 0], [0.9, 1, 0.9], [0, 0.9, 1]])


@pytest.mark.parametrize(
    ("method", "spectrum"),
    [
        ("clip", [0, 1, 2.272792]),
        ("flip", [0.272792, 1, 2.272792]),
        ("shift", [0, 1.272792, 2.545584]),
    ],
)
def test_repairs_of_the_worked_example(method, spectrum):
    repair = qfs.repair_psd(INDEFINITE, method)
    np.testing.assert_allclose(repair.negative_eigenvalues, [-0.272792], atol=1e-6)
    np.testing.assert_allclose(np.linalg.eigvalsh(repair.matrix), spectrum, atol=1e-6)
    projected = INDEFINITE if method == "shift" else repair.matrix
    np.testing.assert_allclose(repair.project(INDEFINITE), projected, atol=1e-12)


def test_clipping_lifts_the_diagonal():
    np.testing.assert_allclose(
        qfs.repair_psd(INDEFINITE).matrix[0], [1.0682, 0.8036, 0.0682], atol=1e-4
    )


@given(st.integers(0, 1000), st.sampled_from(["clip", "flip", "shift"]))
def test_a_measured_matrix_is_repaired(seed, method):
    X = np.random.default_rng(seed).uniform(0, 6, (30, 2))
    measured = qfs.FidelityKernel()(X, backend={"shots": 50, "seed": seed})
    K = qfs.repair_psd(measured, method).matrix
    assert np.linalg.eigvalsh(measured).min() < -0.01
    assert np.isrealobj(K) and np.array_equal(K, K.T) and np.linalg.eigvalsh(K).min() > -1e-10


def test_a_test_block_is_never_decomposed():
    with pytest.raises(ValueError, match="square training matrix"):
        qfs.repair_psd(np.ones((2, 3)))


@pytest.mark.parametrize("positives", [5, 2])
def test_alignment_closed_forms(positives):
    y = np.where(np.arange(10) < positives, 1, -1)
    assert qfs.alignment(np.outer(y, y), y) == pytest.approx(1)
    assert qfs.alignment(np.eye(10), y) == pytest.approx(1 / 3)


def test_alignment_ignores_coding_scale_and_offset():
    K = qfs.FidelityKernel()(np.random.default_rng(0).uniform(0, 6, (12, 2)))
    y = np.arange(12) % 3 == 0
    expected = qfs.alignment(K, y.astype(int))
    assert qfs.alignment(K, np.where(y, 1, -1)) == pytest.approx(expected)
    assert qfs.alignment(K, np.where(y, "no", "yes")) == pytest.approx(expected)
    assert qfs.alignment(3 * K + 7, y) == pytest.approx(expected)
    with pytest.raises(ValueError, match="one class"):
        qfs.alignment(K, np.ones(12))
    with pytest.raises(ValueError, match="constant"):
        qfs.alignment(np.full((12, 12), 0.3), y)


def test_concentration_of_haar_states():
    states = np.random.default_rng(0).normal(size=(400, 8, 2)) @ [1, 1j]
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    found = qfs.concentration(abs(states @ states.conj().T) ** 2)
    assert found.mean == pytest.approx(1 / 8, rel=0.02)
    assert found.variance == pytest.approx(7 / (64 * 9), rel=0.05)
    assert found.shots_to_resolve == pytest.approx(9, rel=0.05)


def test_concentration_of_the_angle_and_zz_maps():
    X = np.random.default_rng(0).uniform(0, 2 * np.pi, (400, 6))
    angle = qfs.concentration(qfs.FidelityKernel("angle")(X[:, :3]))
    assert angle.mean == pytest.approx(2**-3, rel=0.03)
    assert angle.variance == pytest.approx((3 / 8) ** 3 - 4**-3, rel=0.06)
    for n in (2, 4, 6):
        assert 1.05 < qfs.concentration(qfs.FidelityKernel("zz")(X[:, :n])).mean * 2**n < 1.9


def test_small_entries_read_zero_as_often_as_the_binomial_says():
    x, y = [[0.0]], [[2 * np.arccos(0.1)]]  # K = 0.01
    K = qfs.FidelityKernel("angle")(x * 60, y * 60, {"shots": 50, "seed": 0})
    assert np.mean(K == 0) == pytest.approx(0.99**50, abs=0.03)


def test_rounding_is_not_negative_but_a_faint_matrix_can_be():
    rank_one = np.linalg.eigvalsh(np.ones((300, 300)))
    assert rank_one.min() < 0 and not is_negative(rank_one).any()
    assert is_negative(np.linalg.eigvalsh(1e-13 * INDEFINITE)).tolist() == [True, False, False]
