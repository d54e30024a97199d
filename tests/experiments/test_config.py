import json

import numpy as np
import pytest
import yaml

import qfs
from qfs.core.errors import InputError, TooLargeError
from qfs.experiments.config.loading import load_config, parse_change
from qfs.experiments.config.yaml_files import format_yaml, parse_yaml
from qfs.experiments.run import Experiment

CLEAN = """\
data:
  path: tables/wine.csv
  target: Qualité
model:
  C: 0.001
  kernel: {feature_map: {reps: 3}}
backend: {name: native, shots: 100}
"""


@pytest.fixture
def load(tmp_path):
    def load(content, *arguments, name="config.yaml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(tmp_path / name, *arguments)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("100", '"100"'),
        CLEAN.replace("  ", "\xa0\xa0"),
        json.dumps(yaml.safe_load(CLEAN)),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(load, tmp_path, content):
    config = load(content)
    model = config.estimator("classification")
    assert (config.data.path, config.data.target) == (tmp_path / "tables" / "wine.csv", "Qualité")
    assert (model.C, model.backend.shots) == (0.001, 100)
    assert model.kernel == {"feature_map": {"reps": 3}}


def test_column_names_stay_as_written(load):
    assert load("data: {path: a.csv, drop: [no, 010, 2024-01-02]}").data.drop == [
        "no",
        "010",
        "2024-01-02",
    ]
    escaped = json.dumps({"data": {"path": "a.csv", "target": "🍐"}}, indent="\t")
    assert load(escaped, name="config.JSON").data.target == "🍐"


@pytest.mark.parametrize("compact", [False, True])
def test_a_written_config_reads_back_as_it_was(compact):
    names = ["1e3", "no", "010", "0x1F", "2024-01-02", "=", "null", "a: b", "🍐"]
    config = {"seed": 1, "data": {"drop": names}, "model": {"C": 1e-9, "bandwidth": None}}
    read = parse_yaml(format_yaml(config, compact), "the config")
    assert read == config and list(read) == list(config)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no settings"),
        (CLEAN + "sead: 1", "Did you mean 'seed'"),
        (CLEAN.replace("target", "traget"), "Did you mean 'target'"),
        (CLEAN.replace("  C:", "  type: qsvm\n  C:"), "Did you mean 'qsv"),
        (CLEAN + "model: qsvc", "sets 'model' twice, on lines 4 and 8"),
        (CLEAN + "backends: [native]", "both backend and backends"),
        (CLEAN.replace("C: 0.001", "backend: native"), "at the top level"),
        (CLEAN.replace("  path", "\tpath"), "line 2.*Indent with spaces"),
        (CLEAN + "[seed]: 1", "line 8, has a list or mapping as a key"),
        (CLEAN + "seed: !!python/name:os.getpid", "not YAML"),
    ],
)
def test_a_wrong_config_is_refused_with_its_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    "content",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(35)),
        "data: &loop [*loop]",
        "data: " + "[" * 500 + "]" * 500,
        "#" * (2**20 + 1),
    ],
    ids=["aliases", "cycle", "nesting", "size"],
)
def test_a_config_past_the_limits_is_refused(load, content):
    with pytest.raises(TooLargeError):
        load(content)


def test_a_change_reaches_every_backend_or_one(load):
    changes = map(parse_change, ["backend.shots=50", "backends.1.mitigation=[readout]"])
    config = load("data: a.csv\nbackends: [native, reference]", list(changes))
    found = [(each.name, each.shots, len(each.mitigation)) for each in config.all_backends]
    assert found == [("native", 50, 0), ("reference", 50, 1)]


def test_another_device_keeps_only_the_settings_that_suit_any(load):
    text = "data: a.csv\nbackend: {name: 'acme:q1', shots: 9, budget: {usd: 5}, options: {a: 1}}"
    own, other = load(text, [], ["acme:q1", "native"]).all_backends
    assert (own.shots, own.budget.usd, own.options) == (9, 5, {"a": 1})
    assert (other.shots, other.budget, other.options) == (9, None, {})


def test_the_shareable_config_repeats_the_run_without_private_settings(load):
    private = "shots: 100, budget: {usd: 7}, scheduler: local, options: {token: hunter2}"
    shared = load(CLEAN.replace("shots: 100", private)).shareable()
    assert shared["backend"] == {"name": "native", "shots": 100}
    assert shared["data"] == {"path": "wine.csv", "target": "Qualité"}
    assert load(yaml.safe_dump(shared)).shareable() == shared


def test_a_qasm_file_is_found_beside_the_config(load, tmp_path):
    (tmp_path / "map.qasm").write_text("input float a; qubit q; ry(2 * a) q;")
    config = load("data: a.csv\nmodel: {kernel: {feature_map: {type: qasm, path: map.qasm}}}")
    kernel = config.estimator("classification").kernel
    assert kernel([[0.2]], [[0.9]])[0, 0] == pytest.approx(np.cos(0.7) ** 2)


@pytest.mark.parametrize(
    ("name", "options", "task"),
    [
        ("havlicek", {"n_samples": 20, "gap": 0.2}, "classification"),
        ("discrete_log", {"n_samples": 30, "p": 101, "g": 2}, "classification"),
        ("cosets", {"n_samples": 20, "n_qubits": 3}, "classification"),
        ("engineered", {"n_samples": 20, "n_features": 2, "kernel": "projected"}, "classification"),
        ("qnn_regression", {"n_samples": 20, "n_features": 2}, "regression"),
    ],
)
def test_a_config_reaches_the_generators(load, name, options, task):
    config = load(json.dumps({"data": {"dataset": name, "options": options}, "seed": 5}))
    data = Experiment.prepare(config).data
    X, y = getattr(qfs.datasets, f"make_{name}")(**options, random_state=5)
    assert data.task == task
    np.testing.assert_array_equal(data.table.frame[data.features], X)
    np.testing.assert_array_equal(data.labels, y)
