import numpy as np
import pytest
from sklearn.base import clone

import qfs
from qfs import FeatureMap, InputError
from qfs.circuits import Circuit, features, gate
from tests.unitaries import assert_equal_up_to_phase, map_state

TEXT = """input array[float, 2] x; input float scale;  // größe
qubit[2] q; ry(scale * x[0]) q[0]; ry(x[1] ** 2) q[1]; cx q[0], q[1];"""
X = np.random.default_rng(0).uniform(0, 1.5, (12, 2))


def imported(source=TEXT):
    return FeatureMap.from_circuit(source, weights={"scale": 2})


@pytest.mark.parametrize(
    "backend", ["native", "qiskit:aer", "pennylane:default.qubit", "braket:local"]
)
def test_kernel_matches_its_closed_form(backend):
    angles = np.column_stack([2 * X[:, 0], X[:, 1] ** 2])
    expected = np.prod(np.cos((angles[:, None] - angles) / 2) ** 2, axis=-1)
    found = qfs.FidelityKernel(imported())(X, backend=backend)
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_a_saved_model_needs_no_circuit_file(tmp_path):
    file = tmp_path / "map.qasm"
    file.write_text(TEXT)
    model = qfs.QSVC(kernel=qfs.FidelityKernel(imported(str(file)))).fit(X, X[:, 0] > 0.8)
    model.save(tmp_path / "model.qfs")
    file.unlink()
    loaded = qfs.load(tmp_path / "model.qfs")
    assert loaded.kernel.feature_map == imported()
    np.testing.assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_in_common_encodings(tmp_path, encoding):
    (tmp_path / "map.txt").write_text(TEXT, encoding, newline="\r\n")
    assert imported(tmp_path / "map.txt").circuit() == imported().circuit()


def test_the_text_setting_never_opens_a_file(tmp_path):
    (tmp_path / "map.qasm").write_text(TEXT)
    with pytest.raises(InputError, match="Line 1"):
        FeatureMap.from_config({"type": "qasm", "text": str(tmp_path / "map.qasm")})


def test_column_10_turns_qubit_10():
    order = sorted(range(12), key=str)
    text = "qubit[12] q;" + "".join(f"input float x{k}; ry(x{k}) q[{k}];" for k in order)
    state = map_state(FeatureMap.from_circuit(text), np.pi * np.eye(12)[10])
    assert abs(state[0b000000000010]) == pytest.approx(1)


def test_exchanging_names_changes_nothing():
    text = "input float a; input float z; qubit q; ry({}) q; rz({}) q;"
    for feature, weight in ("za", "az"):
        found = FeatureMap.from_circuit(text.format(feature, weight), feature, [np.pi / 2])
        assert_equal_up_to_phase(map_state(found, [0.6]), [np.cos(0.3), 1j * np.sin(0.3)])


def test_a_neutral_circuit_is_taken_as_it_is():
    circuit = Circuit(2, [gate("rzz", (0, 1), np.sin(features(12)[10]))], 12)
    assert clone(FeatureMap.from_circuit(circuit)).circuit() == circuit


@pytest.mark.parametrize(
    "feature_map",
    [qfs.ZZFeatureMap(), qfs.IQPFeatureMap(), qfs.ReuploadingFeatureMap(), imported()],
    ids=lambda feature_map: type(feature_map).__name__,
)
def test_an_exported_map_gives_the_same_states(feature_map):
    expected = map_state(feature_map, X[0])
    fixed = FeatureMap.from_circuit(feature_map.to_qasm(2))
    assert_equal_up_to_phase(map_state(fixed, X[0]), expected)
    text = feature_map.to_qasm(2, free_weights=True)
    free = FeatureMap.from_circuit(text, "x", feature_map.weight_values(2))
    assert_equal_up_to_phase(map_state(free, X[0]), expected)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: FeatureMap.from_circuit("qubit q; h q;"), "no parameters"),
        (lambda: FeatureMap.from_circuit(""), "no qubits"),
        (lambda: FeatureMap.from_circuit("absent.qasm"), "Cannot read absent.qasm"),
        (lambda: qfs.FidelityKernel("m.qasm"), r"FeatureMap.from_circuit\('m.qasm'\)"),
        (lambda: FeatureMap.from_circuit(42), "Cannot read a circuit from this int"),
        (lambda: qfs.FidelityKernel(imported())(np.ones((2, 3))), "takes 2 columns, but X has 3"),
        (lambda: qfs.ZZFeatureMap().to_qasm(), "n_features=4"),
        (lambda: qfs.ZZFeatureMap().to_qasm(row=[1, np.nan]), "finite number"),
        (lambda: qfs.ZZFeatureMap().export("qiskti", 2), "Did you mean 'qiskit'"),
        (lambda: qfs.AmplitudeFeatureMap().to_qasm(4), "one row at a time"),
    ],
)
def test_mistakes(action, cause):
    with pytest.raises(InputError, match=cause):
        action()
