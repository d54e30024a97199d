"""A device's couplers as a map's entanglement."""

import json

import numpy as np
import pytest

import qfs
from qfs.experiments.config.loading import load_config
from tests.mitigation.devices import near_pi

GARNET = qfs.Device.of("profile:iqm_garnet")


def test_the_whole_chip_is_the_list_of_its_couplers():
    listed = [(a - 1, b - 1) for a, b in GARNET.couplers]  # its qubits count from 1
    assert qfs.ZZFeatureMap(2, GARNET).circuit(20) == qfs.ZZFeatureMap(2, listed).circuit(20)


@pytest.mark.parametrize(
    ("backend", "n", "rounds"),
    [
        ({"name": "qiskit:fake_fez"}, 30, 3),
        ({"name": "qiskit:fake_fez"}, 156, 3),
        ({"noise": "qiskit:fake_sherbrooke"}, 100, 3),
        ({"noise": GARNET}, 12, 4),
    ],
)
def test_it_compiles_without_swaps_onto_those_qubits(backend, n, rounds):
    machine = qfs.Executor(backend).backend
    feature_map = qfs.ZZFeatureMap(1, machine.description)
    circuit = feature_map.circuit(n)
    compiled = machine.compile(circuit).circuit
    assert list(compiled.layout) == sorted(feature_map.entanglement.qubits[:n])
    working = {frozenset(on) for on in machine.chip.couplers if set(on) <= set(compiled.layout)}
    assert compiled.two_qubit_gates == 2 * circuit.two_qubit_gates == 2 * len(working) > n
    assert compiled.two_qubit_depth == 2 * rounds


def test_a_saved_model_keeps_the_couplers(tmp_path):
    X, y = near_pi(8, 6), [0, 1] * 4
    model = qfs.QSVC(qfs.FidelityKernel(qfs.IQPFeatureMap(1, GARNET)), bandwidth=None).fit(X, y)
    model.save(tmp_path / "model.qfs")
    loaded = qfs.load(tmp_path / "model.qfs")
    assert loaded.kernel == model.kernel
    np.testing.assert_allclose(loaded.decision_function(X + 0.1), model.decision_function(X + 0.1))


@pytest.mark.parametrize("source", ["profile:iqm_garnet", "chip.json"])
def test_a_config_names_a_profile_or_a_file_beside_it(tmp_path, source):
    GARNET.save(tmp_path / "chip.json")
    model = {"type": "qsvc", "kernel": {"feature_map": {"type": "zz", "entanglement": source}}}
    (tmp_path / "run.json").write_text(json.dumps({"data": {"dataset": "iris"}, "model": model}))
    shared = json.loads(json.dumps(load_config(tmp_path / "run.json").shareable()))
    built = qfs.FeatureMap.from_config(shared["model"]["kernel"]["feature_map"])
    assert built == qfs.ZZFeatureMap(entanglement=GARNET)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: qfs.ZZFeatureMap(1, GARNET).circuit(21), "20 working qubits, but 21"),
        (lambda: qfs.PauliFeatureMap(["ZZZ"], 1, GARNET).circuit(5), "joins two qubits"),
        (lambda: qfs.ZZFeatureMap(1, "chip.json"), r"qfs.Device.of\('chip.json'\)"),
        (lambda: qfs.ZZFeatureMap(1, "qiskit:ibm_fez"), "not opened by its name"),
        (lambda: qfs.ZZFeatureMap(1, "profile:garnet"), "iqm_garnet"),
    ],
)
def test_mistakes_are_named(build, cause):
    with pytest.raises(qfs.InputError, match=cause):
        build()
