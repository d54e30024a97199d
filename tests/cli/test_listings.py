import json
from contextlib import nullcontext
from pathlib import Path

import jsonschema
import pytest
import yaml

import qfs
from qfs import InputError, Provider
from qfs.experiments.config.schema import Config


def listed(command, text):
    return {device["name"]: device for device in command.json("backends", text)["backends"]}


def test_backends_say_what_they_can_do(command):
    devices = listed(command, "braket:local") | listed(command, "manila")
    abilities = {name: (d["states"], d["takes_noise"], d["qubits"]) for name, d in devices.items()}
    assert abilities["braket:local"][:2] == (True, False)
    assert abilities["braket:local_dm"][:2] == (False, True)
    assert abilities["qiskit:fake_manila"] == (False, False, 5)
    assert "native simulator yes" in " ".join(command("backends", "native").stdout.split())
    assert "No backend's name" in command.refusal("backends", "nonesuch")


def test_a_missing_sdk_shows_its_cause_and_cure(command, plugin):
    plugin(qfs_backends=lambda: {"acme": qfs.Lazy("acme_sdk:Device", "Run `pip install acme`.")})
    shown = command("backends", "acme:q1").stdout
    assert "No module named 'acme_sdk'" in shown and "pip install acme" in shown


def test_a_remote_device_is_listed_without_being_opened(command, plugin):
    class Cloud(Provider):
        devices = staticmethod(lambda: ["q1"])
        is_local = staticmethod(lambda device: False)
        create = staticmethod(lambda *arguments: pytest.fail("opened"))

    plugin(qfs_backends=lambda: {"acme": Cloud})
    assert listed(command, "acme")["acme:q1"]["kind"] == "remote"


def test_the_schema_accepts_real_configs_and_refuses_misspelt_ones(command):
    validator = jsonschema.Draft202012Validator(json.loads(command("schema").stdout))
    validator.check_schema(validator.schema)
    examples = list((Path(__file__).parents[2] / "examples").glob("*.yaml"))
    assert len(examples) >= 2
    for path in examples:
        validator.validate(yaml.safe_load(path.read_text()))
    for text, is_valid in {
        "data: wine.csv": True,
        "model: {C: 2, kernel: {feature_map: {reps: 1}}}": True,
        "model: {kernel: {type: projected, feature_map: {type: qasm, path: a.qasm}}}": True,
        "backend: {name: native, shots: 10, mitigation: [readout, {type: zne}]}": True,
        "model: {type: vqc, ansatz: {depth: 3}, loss: {alpha: 1}, feature_map: {reps: 1}}": True,
        "model: {type: vqr, observable: {neighbours: false}, optimizer: {trials: 3}}": True,
        "model: {type: vqc, observable: {rank: 3}}": False,
        "model: {kernel: {type: fidelity, feature_map: {reps: 1}}}": False,
        "model: {type: qsvc, c: 2}": False,
        "model: {kernel: {feature_map: {type: zz, rep: 1}}}": False,
        "backend: {shots: many}": False,
    }.items():
        config = {"data": {"dataset": "iris"}} | yaml.safe_load(text)
        assert validator.is_valid(config) == is_valid, text
        if text.startswith("model") and "qasm" not in text:
            with nullcontext() if is_valid else pytest.raises(InputError):
                Config(**config).estimator("classification")
