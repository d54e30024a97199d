import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qfs

pytestmark = pytest.mark.usefixtures("blank_reports")
EXAMPLES = Path(__file__).parents[2] / "examples"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_help_imports_nothing_heavy():
    called = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "qfs.cli", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in called.stderr.splitlines()}
    assert "compare" in called.stdout and "typer" in imported
    assert not imported & {"sklearn", "numba", "pandas", "matplotlib"}


def test_a_table_alone_gives_a_tested_and_saved_model(command, fruit):
    result = command("run", "fruit.csv")
    assert "Took the last column, 'kind'" in result.stderr
    lines = [line.split() for line in result.stdout.splitlines()]
    assert ["QSVC", "1.0000", "0.722", "to", "1.000", "1.0000"] in lines  # 10 / (10 + 1.96^2)
    assert ["Majority", "guess", "0.5000", "0.5000"] in lines
    assert ["apple", "5", "0"] in lines and ["pear", "0", "5"] in lines
    assert contents("qfs-out").keys() == {
        "model.qfs",
        "report.html",
        "results.json",
        "predictions.csv",
    }
    tested = pd.read_csv("qfs-out/predictions.csv")
    assert tested["true"].tolist() == fruit["kind"][tested["line"] - 2].tolist()


def test_the_example_config_learns_breast_cancer(command):
    found = command.json("run", EXAMPLES / "breast_cancer.yaml")
    assert (found["rows"], found["features"], found["backend"]) == (569, 30, "native")
    assert found["accuracy"] > 0.92 and found["baseline_accuracy"] > 0.92


@pytest.mark.parametrize(
    ("name", "flags", "rows", "features", "classes", "floor"),
    [
        ("winequality-red.csv", [], 1599, 11, [3, 4, 5, 6, 7, 8], 0.52),
        ("data_banknote_authentication.txt", [], 1372, 4, [0, 1], 0.97),
        ("sonar.csv", [], 208, 60, ["M", "R"], 0.7),
        ("breast-cancer-wisconsin.data", [], 699, 9, [2, 4], 0.92),
        ("wdbc_data.csv", ["--target", "diagnosis"], 569, 30, ["B", "M"], 0.92),
        ("penguins.csv", ["--target", "0"], 344, 7, ["Adelie", "Chinstrap", "Gentoo"], 0.95),
        ("dataset_graph7.csv", [], 128, 14, [-1, 1], 0.55),
    ],
)
def test_public_tables_run_unedited(
    command, shared_data, name, flags, rows, features, classes, floor
):
    path = shared_data / "tables" / name
    found = command.json("run", path, *flags, "--set", "model.bandwidth=0.8")
    assert (found["rows"], found["features"], found["classes"]) == (rows, features, classes)
    assert found["accuracy"] > floor
    assert len(command("predict", "qfs-out/model.qfs", path).stdout.splitlines()) == rows + 1


@pytest.mark.parametrize(("n", "rows"), [(1, 440), (2, 400), (3, 400)])
def test_havlicek_needs_no_settings(command, shared_data, n, rows):
    train, test = (shared_data / "havlicek" / f"set{n}_{part}.csv" for part in ("train", "test"))
    found = command.json("run", train, "--test", test)
    assert (found["test_rows"], found["features"], found["classes"]) == (rows, 2, [-1, 1])
    assert found["accuracy"] >= 0.97
    assert found["baseline_accuracy"] < 0.8 and found["winner"] == "quantum"


def test_a_continuous_target_gives_regression(command, fruit):
    found = command.json("run", "fruit.csv", "--target", "length")
    assert (found["model"], found["accuracy"], found["classes"]) == ("qsvr", None, None)
    assert found["r2"] > 0.9 and found["baseline_r2"] > 0.9


def test_flags_reach_the_model_and_a_seed_repeats(command, fruit):
    flags = ["--shots", "64", "--set", "model.C=10", "--set", "model.bandwidth=0.5"]
    models = []
    for seed in (1, 1, 2):
        qfs.kernels.cache.clear()
        found = command.json("run", "fruit.csv", *flags, "--seed", seed)
        models.append(qfs.load("qfs-out/model.qfs"))
        assert found["circuits"] == 30 * 29 // 2 + 10 * len(models[-1].support_)
        assert found["shots"] == 64 * found["circuits"]
    assert models[0].C == 10
    same = [np.array_equal(models[0].coefficients_, model.coefficients_) for model in models]
    assert same == [True, True, False]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "knd"], "Did you mean 'kind'"),
        (["--set", "model.c=1"], "c: unknown setting"),
        (["--set", "modle.C=1"], "Did you mean 'model'"),
        (["--set", "model.C"], "KEY=VALUE"),
        (["--set", "model.C=-1"], "greater than 0"),
        (["--set", "model.type=qsvr"], "regression needs numbers"),
        (["--shots", "many"], "whole number"),
        (["--shots", "0"], "greater than 0"),
        (["--seed", "-1"], "seed"),
        (["--scoring", "roc-auc"], "Did you mean 'roc_auc'"),
        (["--backend", "natvie"], "Did you mean 'native'"),
        (["--test", "nowhere.csv"], "Cannot read nowhere.csv"),
        (["--out", "fruit.csv"], "Cannot write to the folder"),
        (["--backend", "reference", "--set", "model.n_qubits=40"], "qubits"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(command, fruit, flags, message):
    assert message in command.refusal("run", "fruit.csv", "--set", "model.bandwidth=1", *flags)
    assert contents(".").keys() == {"fruit.csv"}


class TestEarlierResults:
    RUN = ("run", "fruit.csv", "--set", "model.bandwidth=1")

    @pytest.fixture
    def before(self, command, fruit):
        command(*self.RUN)
        return contents("qfs-out")

    def test_survive_a_full_disk(self, command, before, monkeypatch):
        def fail(run):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr("qfs.experiments.report.for_run.run_report", fail)
        assert "is full" in command.refusal(*self.RUN, "--seed", "1")
        assert contents("qfs-out") == before

    @pytest.mark.parametrize("failing_move", [2, 7])
    def test_survive_a_file_that_is_open(self, command, before, monkeypatch, failing_move):
        moves, replace = [], Path.replace

        def refuse_once(source, target):
            moves.extend([] if source.suffix == ".part" else [source])
            if len(moves) == failing_move:
                raise PermissionError(errno.EACCES, "Permission denied")
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", refuse_once)
        assert "Close the program" in command.refusal(*self.RUN, "--seed", "1")
        assert contents("qfs-out") == before

    def test_an_input_is_never_replaced(self, command, fruit):
        fruit.to_csv("predictions.csv", index=False)
        assert "would replace" in command.refusal("run", "predictions.csv", "--out", ".")
        assert pd.read_csv("predictions.csv").equals(fruit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "C=10"], "belongs under model, as model.C"),
        (["--set", "target=kind"], "belongs under data"),
        (["--set", "model.bandwidth=None"], "not 'None'. For no value write null"),
        (["--set", "model.class_weight={Pear: 2}"], "class_weight names ['Pear']"),
        (["--backend", "{shots: 1,500}"], "500: unknown setting"),
        (["--set", r'data.test="C:\Users\me.csv"'], "Write a path with /"),
        (["--set", "data=iris"], "data: {dataset: iris}"),
    ],
)
def test_a_slip_in_a_setting_is_answered_with_its_cure(command, fruit, arguments, message):
    assert message in command.refusal("run", "fruit.csv", *arguments)
