import numpy as np
import pennylane as qml
import pytest
from qiskit.circuit.library import pauli_feature_map, z_feature_map, zz_feature_map
from qiskit.quantum_info import Statevector
from scipy.linalg import expm
from scipy.stats import unitary_group
from sklearn.preprocessing import PolynomialFeatures

import qfs
from qfs.circuits import GATES, Batch, Circuit, Expectations, States, features, gate
from qfs.circuits.preparation import tree_angles

A, B = [[0.1, 0.2]], [[0.5, 0.7]]
ROWS = np.random.default_rng(0).uniform(-2, 5, (6, 4))


def states(feature_map, X):
    return qfs.Executor().run([Batch(*feature_map.encode(np.array(X)), States())])[0].values


def gram(vectors):
    return abs(np.array(vectors) @ np.array(vectors).conj().T) ** 2


@pytest.mark.parametrize(
    ("feature_map", "expected"),
    [
        (qfs.ZZFeatureMap(), 0.20300628),
        (qfs.ZZFeatureMap(reps=1), 0.43030783),
        (qfs.PauliFeatureMap(["Z", "ZZ"]), 0.20300628),
        (qfs.ZFeatureMap(reps=1), 0.65336031),
        (qfs.ZFeatureMap(), 0.56124298),
        (qfs.IQPFeatureMap(), 0.87747501),
        (qfs.IQPFeatureMap(reps=2), 0.86134334),
        (qfs.E1FeatureMap(), 0.65336031),
        (qfs.E2FeatureMap(), 0.35689494),
        (qfs.HamiltonianFeatureMap(initial_state=[(np.pi / 2, 0), (0, 0), (np.pi, 0)]), 0.47845192),
    ],
)
def test_pinned_values(feature_map, expected):
    assert qfs.FidelityKernel(feature_map)(A, B)[0, 0] == pytest.approx(expected, abs=1e-8)


def test_zz_on_three_columns():
    value = qfs.FidelityKernel(qfs.ZZFeatureMap())([[0.1, 0.2, 0.3]], [[0.5, 0.7, 1.1]])
    assert value[0, 0] == pytest.approx(0.07797017, abs=1e-8)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (qfs.ZFeatureMap(), z_feature_map(4)),
        *[
            (qfs.ZZFeatureMap(entanglement=pairs), zz_feature_map(4, entanglement=pairs))
            for pairs in ("full", "linear", "circular")
        ],
        (
            qfs.ZZFeatureMap(entanglement=[(0, 3), (2, 1)]),
            zz_feature_map(4, entanglement={1: [(0,), (1,), (2,), (3,)], 2: [(0, 3), (2, 1)]}),
        ),
        *[
            (qfs.PauliFeatureMap(p, 2, how), pauli_feature_map(4, paulis=p, entanglement=how))
            for p in (["Z", "XY"], ["ZYX"], ["Y", "XIZ"])
            for how in ("full", "linear", "circular")
        ],
    ],
)
def test_states_and_kernel_equal_qiskits(ours, theirs):
    expected = [Statevector(theirs.assign_parameters(x)).reverse_qargs().data for x in ROWS]
    np.testing.assert_allclose(abs(np.vecdot(states(ours, ROWS), expected)), 1, atol=1e-10)
    np.testing.assert_allclose(qfs.FidelityKernel(ours)(ROWS), gram(expected), atol=1e-10)


@pytest.mark.parametrize(
    ("ours", "embed", "n"),
    [
        (qfs.IQPFeatureMap(reps=2), lambda x: qml.IQPEmbedding(x, range(4), n_repeats=2), 4),
        (qfs.AngleFeatureMap("X"), lambda x: qml.AngleEmbedding(x, range(4), "X"), 4),
        (
            qfs.AmplitudeFeatureMap(),
            lambda x: qml.AmplitudeEmbedding(x, range(2), normalize=True),
            2,
        ),
    ],
)
def test_states_and_kernel_equal_pennylanes(ours, embed, n):
    @qml.qnode(qml.device("default.qubit", wires=n))
    def state(x):
        embed(x)
        return qml.state()

    expected = [state(x) for x in ROWS]
    np.testing.assert_allclose(abs(np.vecdot(states(ours, ROWS), expected)), 1, atol=1e-10)
    np.testing.assert_allclose(qfs.FidelityKernel(ours)(ROWS), gram(expected), atol=1e-10)


@pytest.mark.parametrize(
    ("feature_map", "rate"),
    [*[(qfs.AngleFeatureMap(axis), 0.5) for axis in "XYZ"], (qfs.ZFeatureMap(1), 1), ("e1", 1)],
)
def test_product_maps_match_their_closed_form(feature_map, rate):
    expected = np.prod(np.cos(rate * (ROWS[:2, None] - ROWS[None, 2:])) ** 2, axis=-1)
    np.testing.assert_allclose(
        qfs.FidelityKernel(feature_map)(ROWS[:2], ROWS[2:]), expected, atol=1e-12
    )


def test_e1_bloch_vector():
    bloch = qfs.ProjectedKernel("e1").embed(np.array([[0.4]]), qfs.Executor()).values[0]
    np.testing.assert_allclose(bloch, [0, -np.sin(0.8), np.cos(0.8)], atol=1e-12)


def test_heisenberg_bond_is_a_partial_swap():
    theta = 0.37
    bond = np.linalg.multi_dot([GATES[name].matrix(2 * theta) for name in ("rxx", "ryy", "rzz")])
    swap = np.eye(4)[[0, 2, 1, 3]]
    expected = np.exp(1j * theta) * (np.cos(2 * theta) * np.eye(4) - 1j * np.sin(2 * theta) * swap)
    np.testing.assert_allclose(bond, expected, atol=1e-12)
    np.testing.assert_allclose(bond, expm(-1j * theta * (2 * swap - np.eye(4))), atol=1e-12)
    one_feature = qfs.HamiltonianFeatureMap(initial_state=[(0, 0), (np.pi, 0)])
    value = qfs.FidelityKernel(one_feature)([[0.3]], [[1.4]])[0, 0]
    assert value == pytest.approx(np.cos(2 * 1.1 / 3) ** 2)


def test_e3_starts_every_row_from_the_same_haar_states():
    kernel = qfs.ProjectedKernel(qfs.HamiltonianFeatureMap(steps=1))
    ops = kernel.feature_map.circuit(999).ops
    heights = np.cos([op.angles[0] for op in ops if op.name == "ry"])
    assert abs(heights.mean()) < 0.06 and heights.var() == pytest.approx(1 / 3, abs=0.03)
    assert qfs.HamiltonianFeatureMap(seed=1).circuit(2) != qfs.HamiltonianFeatureMap().circuit(2)


@pytest.mark.parametrize("width", [1, 2, 5, 8, 13])
def test_amplitudes_are_the_signed_padded_row(width):
    X = np.random.default_rng(width).normal(size=(4, width))
    X[0, : width // 2] = 0
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    got = states(qfs.AmplitudeFeatureMap(), X)
    np.testing.assert_allclose(abs(np.vecdot(got[:, :width], unit)), 1, atol=1e-12)
    np.testing.assert_allclose(qfs.FidelityKernel("amplitude")(X), (unit @ unit.T) ** 2, atol=1e-12)


def test_tree_angles_of_empty_nodes_are_zero():
    assert tree_angles(np.array([-0.0, 0.0, 0.0, -1.0]))[1].tolist() == [0, -np.pi]


def test_a_zero_row_has_no_amplitudes():
    with pytest.raises(ValueError, match="Row 1 is all zeros"):
        qfs.FidelityKernel("amplitude")([[1, 2], [0, 0]])


def test_a_quadratic_fit_reproduces_any_model_on_amplitudes():
    X = np.random.default_rng(1).normal(size=(30, 4))
    turned = states(qfs.AmplitudeFeatureMap(), X) @ unitary_group.rvs(4, random_state=0)
    outputs = abs(turned) ** 2 @ [1, -1, 1, -1]
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    terms = PolynomialFeatures((2, 2), include_bias=False).fit_transform(unit)
    np.testing.assert_allclose(
        terms @ np.linalg.solve(terms[:10], outputs[:10]), outputs, atol=1e-8
    )


def test_covariant_kernel_is_one_within_a_coset():
    rng = np.random.default_rng(2)
    centre, u = rng.uniform(-1, 1, 8), rng.integers(2, size=(8, 4))
    z = u @ (np.eye(4, k=1) + np.eye(4, k=-1)) % 2
    X = np.empty((8, 8))
    X[:, 0::2] = centre[0::2] + u * np.pi / 2
    X[:, 1::2] = (-1.0) ** u * centre[1::2] + z * np.pi / 2
    np.testing.assert_allclose(qfs.FidelityKernel(qfs.CovariantFeatureMap())(X), 1, atol=1e-12)
    assert qfs.FidelityKernel(qfs.CovariantFeatureMap(theta=0.3))(X).min() < 0.5
    with pytest.raises(ValueError, match="two columns for each qubit"):
        qfs.FidelityKernel("covariant")(X[:, :3])


@pytest.mark.parametrize("layers", [1, 3])
def test_reuploading_has_frequencies_up_to_its_depth(layers):
    x = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    batch = Batch(*qfs.ReuploadingFeatureMap(layers).encode(x), Expectations(("Z",)))
    spectrum = abs(np.fft.rfft(qfs.Executor().run([batch])[0].values[:, 0]))
    assert spectrum[layers] > 1e-3 and spectrum[layers + 1 :].max() < 1e-12


def test_the_last_reuploading_block_cancels_in_a_fidelity():
    np.testing.assert_allclose(
        qfs.FidelityKernel(qfs.ReuploadingFeatureMap(1))(ROWS),
        qfs.FidelityKernel("angle")(ROWS),
        atol=1e-12,
    )


def test_column_ten_turns_qubit_ten():
    x = np.zeros((1, 12))
    x[0, 10] = np.pi
    assert abs(states(qfs.AngleFeatureMap(), x)[0, 0b000000000010]) == pytest.approx(1)


class Logarithms(qfs.FeatureMap):
    def circuit(self, n_features):
        return Circuit(n_features, [gate("ry", x.index, np.log(x)) for x in features(n_features)])


def test_a_new_map_is_a_short_class(batches):
    assert qfs.FidelityKernel(Logarithms())([[1.0]], [[np.e]])[0, 0] == pytest.approx(
        np.cos(0.5) ** 2
    )
    batches.clear()
    with pytest.raises(ValueError, match="Row 1 gives a gate an angle that is NaN"):
        qfs.FidelityKernel(Logarithms())([[1.0], [-1.0]])
    assert not batches


@pytest.mark.parametrize(
    ("feature_map", "width", "message"),
    [
        (qfs.ZZFeatureMap(entanglement=[[0, 5]]), 3, "out of 0 to 2"),
        (qfs.ZZFeatureMap(), 784, "306,936 groups.*linear"),
        (qfs.ZZFeatureMap(), 5000, "more than 1024 qubits"),
        (qfs.ZZFeatureMap(reps=10_000), 20, "the limit is 1,000,000"),
        (qfs.ReuploadingFeatureMap(weights=[1.0]), 2, "has 16 weights"),
    ],
)
def test_maps_that_cannot_be_built_are_refused(feature_map, width, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.FidelityKernel(feature_map)(np.ones((2, width)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [qfs.ZZFeatureMap, qfs.ZFeatureMap])
def test_a_number_that_qiskit_takes_for_qubits_gets_a_warning(kind):
    with pytest.warns(qfs.QfsWarning, match=r"\(4\) sets the repetitions.*reps=4") as caught:
        feature_map = kind(4)
    assert caught[0].filename == __file__
    assert feature_map == kind(reps=4) == kind().set_params(reps=4)
    assert qfs.ZZFeatureMap(4, "linear").reps == 4  # Qiskit's second argument is a number
    with pytest.warns(qfs.QfsWarning, match="leave the number out"), pytest.raises(TypeError):
        kind(4, reps=2)
    with pytest.raises(qfs.InputError, match="width follows from the data"):
        kind(feature_dimension=4)
