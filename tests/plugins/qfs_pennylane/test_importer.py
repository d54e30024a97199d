import math
from functools import partial, reduce

import numpy as np
import pennylane as qml
import pytest

import qfs
from qfs import FeatureMap, InputError
from tests.random_circuits import random_circuit
from tests.unitaries import assert_equal_up_to_phase, map_state, map_unitary

ROW = np.array([0.3, 0.9, 0.5])


def matrix(function, *arguments, wires=range(3)):
    return qml.matrix(qml.tape.make_qscript(function)(*arguments), wire_order=wires)


def templates(x):
    qml.AngleEmbedding(x, wires=range(3), rotation="Y")
    qml.IQPEmbedding(x, wires=range(3), n_repeats=2)
    qml.adjoint(qml.AngleEmbedding)(np.sin(x) * 2, wires=[2, 0, 1])
    qml.QFT(wires=range(3))


def gates(x):
    qml.Rot(x[0], qml.math.cos(x[1]), x[2] ** 2, wires=2)
    qml.CRot(*x, wires=[1, 0])
    qml.U2(x[0], np.arctan(x[1]), wires=1)
    qml.MultiRZ(np.dot(x, x), wires=[0, 1, 2])
    qml.PauliRot(np.tanh(x[1]), "XY", wires=[2, 0])
    qml.IsingXY(1 / x[0], wires=[0, 2])
    qml.SingleExcitation(np.prod(x), wires=[1, 2])
    qml.CH([2, 1])
    qml.CCZ([0, 1, 2])
    qml.QubitUnitary(qml.matrix(qml.CRX(0.4, [0, 1])), wires=[2, 0])


def modified(x):
    qml.ctrl(qml.U3(*x, wires=0), control=[2, 1], control_values=[0, 1])
    qml.ctrl(qml.GlobalPhase(x[1]), control=0)
    qml.ctrl(qml.Rot(*x, wires=1), control=0)
    qml.ctrl(qml.ECR([1, 0]), control=2)
    qml.pow(qml.X(1), 0.25)
    qml.pow(qml.RX(x[2], 0), 3)
    qml.adjoint(qml.ISWAP([0, 2]))
    qml.prod(qml.RX(x[0], 1), qml.S(1))


def functions(x):
    for name in ("abs", "fabs", "sinh", "cosh", "expm1", "log1p", "deg2rad"):
        qml.RX(getattr(np, name)(x[0] - x[1]), 0)
        qml.RY(np.log2(x[..., 2]) + np.log10(x[..., 1]) / np.linalg.norm(x), 0)
    qml.IsingXX(+x[0], [1, 2])


@pytest.mark.parametrize("function", [templates, gates, modified, functions])
def test_import_has_pennylane_s_matrix(function):
    found = FeatureMap.from_circuit(function, features=3)
    assert_equal_up_to_phase(map_unitary(found, ROW), matrix(function, ROW))


def test_a_qnode_keeps_its_wire_order_and_shaped_weights():
    wires = ["b", "idle", "a"]

    @qml.qnode(qml.device("default.qubit", wires=wires))
    def node(theta, x):
        qml.AngleEmbedding(x, wires=["a", "b"])
        qml.StronglyEntanglingLayers(theta, wires=["a", "b"])
        return qml.state()

    theta = np.random.default_rng(0).normal(size=(2, 2, 3))
    found = FeatureMap.from_circuit(node, features=2, weights=theta)
    assert_equal_up_to_phase(map_state(found, ROW[:2]), node(theta, ROW[:2]))


def test_a_partial_of_a_qnode_keeps_its_wires():
    @qml.qnode(qml.device("default.qubit", wires=["b", "idle", "a"]))
    def node(scale, x, axis):
        qml.AngleEmbedding(scale * x, wires=["a", "b"], rotation=axis)
        return qml.state()

    fixed = partial(node, 2.0, axis="Y")
    assert_equal_up_to_phase(map_state(FeatureMap.from_circuit(fixed), ROW[:2]), fixed(ROW[:2]))
    with pytest.raises(InputError, match=r"calls a QNode.*qnode\.func"):
        FeatureMap.from_circuit(lambda x: fixed(x), features=2)


def test_a_function_may_take_a_table():
    def columns(x):
        qml.AngleEmbedding(x[:, :2], wires=[2, 0])
        qml.CRY(x[:, 0] * x[:, 2], [0, 1])

    found = FeatureMap.from_circuit(columns)
    assert_equal_up_to_phase(map_unitary(found, ROW), matrix(columns, ROW[None]).reshape(8, 8))


@pytest.mark.parametrize("row", [[1, 0, 1], [0, 1, 1], [0, 0, 0]])
def test_columns_may_be_bits(row):
    def mixed(x):
        qml.ctrl(qml.BasisEmbedding, control=1)(x[:2], wires=[2, 0])
        qml.RY(x[2] - x[0] / 3, 1)

    for function in (mixed, lambda x: qml.BasisEmbedding(x, wires=[2, 0, 1])):
        found = FeatureMap.from_circuit(function)
        assert_equal_up_to_phase(map_unitary(found, row), matrix(function, np.array(row)))


def test_column_10_turns_qubit_10():
    found = FeatureMap.from_circuit(lambda x: [qml.RY(x[k], k) for k in reversed(range(12))])
    assert abs(map_state(found, np.pi * np.eye(12)[10])[0b000000000010]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("function", "weight"),
    [
        (lambda z, a: (qml.RY(z[0], 0), qml.RZ(a, 0)), "a"),
        (lambda z, a: (qml.RY(a[0], 0), qml.RZ(z, 0)), "z"),
    ],
)
def test_exchanging_names_changes_nothing(function, weight):
    found = FeatureMap.from_circuit(function, weights={weight: np.pi / 2})
    assert_equal_up_to_phase(map_state(found, [0.6]), [np.cos(0.3), 1j * np.sin(0.3)])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: qml.AmplitudeEmbedding(x, 0, normalize=True), "AmplitudeFeatureMap"),
        (lambda x: qml.RX(x[0] if x[1] > 0 else 0, 0), "cannot be followed"),
        (lambda x: qml.RX(x[0] if x[1] else 1, 0), "branches on its inputs"),
        (lambda x: qml.RX(x[0] if x[1] == 2 else -x[0], 0), "branches on its inputs"),
        (lambda x: qml.RX(x[0] + np.random.default_rng().random(), 0), "random numbers"),
        (lambda x: (qml.RX(x[0], 0), qml.measure(0)), "mid-circuit"),
        (lambda x: (qml.RX(x[0], 0), qml.BitFlip(0.1, 0)), "noise"),
        (lambda x: qml.pow(qml.RX(x[0], 0), 0.5), "Multiply the angle"),
        (lambda x: qml.RX(x[:, 0] - x[:, 0].mean(), 0), "mixes the rows"),
        (lambda x: qml.RX(math.sin(x[0]), 0), "in place of math.sin"),
        (lambda x: qml.RX(x[0] % 2, 0), "do not have that operation"),
        (lambda x: qml.BasisEmbedding(x > 0, [0, 1]), "cannot be compared"),
        (lambda x: (qml.BasisEmbedding(x[:1], 0), qml.RX(int(x[1]), 0)), "branches"),
        (lambda x: qml.RX(x, 0), "array as its angle"),
        (lambda x: qml.evolve(qml.X(0), x[0]), "Use qml.PauliRot"),
        (lambda a, b: qml.RX(a * b, 0), "not clear how to call"),
    ],
)
def test_refusals(function, cause):
    with pytest.raises(InputError, match=cause):
        FeatureMap.from_circuit(function, features=2)


def test_a_row_of_one_column_may_be_an_angle():
    found = FeatureMap.from_circuit(lambda x: qml.RY(x, 0), features=1)
    assert_equal_up_to_phase(map_state(found, [0.6]), [np.cos(0.3), np.sin(0.3)])


def test_an_angle_may_sum_hundreds_of_features():
    found = FeatureMap.from_circuit(lambda x: qml.RY(np.sum(x), 0), features=1000)
    assert_equal_up_to_phase(map_state(found, np.full(1000, 0.002)), [np.cos(1), np.sin(1)])


def test_a_width_that_the_function_leaves_open_is_asked_for():
    with pytest.raises(InputError, match="features=4"):
        FeatureMap.from_circuit(lambda x: [qml.RY(value, k) for k, value in enumerate(x)])


def doubled_in_place(x, theta):
    x *= 2
    theta /= 2
    qml.AngleEmbedding(theta * x, range(len(theta)), rotation="Y")


@pytest.mark.parametrize("width", [1, 2, 3, 5, 9])
def test_a_row_times_a_vector_has_the_vector_s_length(width):
    scale, row = np.linspace(0.5, 2, width), np.linspace(0.1, 0.9, width)
    state = reduce(np.kron, [[np.cos(t / 2), np.sin(t / 2)] for t in scale * row])
    for found in (
        FeatureMap.from_circuit(lambda x: qml.AngleEmbedding(scale * x, range(width), "Y")),
        FeatureMap.from_circuit(doubled_in_place, weights={"theta": scale}),
    ):
        assert found.input.width == width
        assert_equal_up_to_phase(map_state(found, row), state)


def test_a_vector_too_long_to_find_is_not_taken_for_one_column():
    with pytest.raises(InputError, match="features=4"):
        FeatureMap.from_circuit(lambda x: qml.RY(np.sum(np.ones(100) * x), 0))


def test_a_bare_ansatz_is_asked_for_its_weights():
    with pytest.raises(InputError, match=r"Ansatz.from_circuit\(function, weights=\{'weights'"):
        qfs.VQC(ansatz=lambda weights: qml.RY(weights[0], 0)).fit(np.eye(2), [0, 1])


def test_export_has_our_matrix():
    feature_map = FeatureMap.from_circuit(random_circuit(0, n_gates=120))
    exported = feature_map.export("pennylane")
    assert_equal_up_to_phase(matrix(exported, ROW), map_unitary(feature_map, ROW))


def test_an_exported_function_takes_a_table_and_free_weights():
    feature_map = qfs.ReuploadingFeatureMap()
    exported = feature_map.export("pennylane", 3, free_weights=True)

    @qml.qnode(qml.device("default.qubit"))
    def node(x, weights):
        exported(x, weights)
        return qml.state()

    table = np.stack([ROW, -ROW])
    for row, state in zip(table, node(table, feature_map.weight_values(3)), strict=True):
        assert_equal_up_to_phase(state, map_state(feature_map, row))
