import io
from pathlib import Path

import pandas as pd
import pytest

import qfs
from qfs.cli.predict import predict

MODEL = "qfs-out/model.qfs"


@pytest.fixture
def trained(command, fruit, blank_reports):
    command("run", "fruit.csv", "--set", "model.bandwidth=0.8")


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.usefixtures("trained")
class TestAModelFromRun:
    def test_columns_are_matched_by_name(self, command, fruit):
        shuffled = fruit[["weight", "length"]].rename(columns=str.upper).assign(remark="ripe")
        shuffled.to_csv("new.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
        found = printed(command("predict", MODEL, "new.csv"))
        assert found.to_dict("list") == {"prediction": fruit["kind"].tolist()}

    def test_a_gap_is_filled_and_keeps_its_row(self, command):
        Path("new.csv").write_text("length,weight\n7.2,\n2.9,150\n")
        result = command("predict", MODEL, "new.csv")
        assert result.stdout.split() == ["prediction", "pear", "apple"]
        assert "Filled 1 missing" in result.stderr

    def test_an_empty_row_and_a_wild_value_are_pointed_out(self, command):
        Path("new.csv").write_text("length,weight\n7.2,190\n,\n2.9,150000\n")
        notes = command("predict", MODEL, "new.csv").stderr
        assert "Line 3 of new.csv starts no row" in notes
        assert "'weight' is far outside" in notes

    def test_rows_stream_in_blocks(self, command, fruit, monkeypatch, batches):
        monkeypatch.setattr("qfs.experiments.predict.BLOCK_ROWS", 16)
        found = printed(command("predict", MODEL, "fruit.csv", "--probabilities", "--shots", "900"))
        assert found["prediction"].tolist() == fruit["kind"].tolist()
        assert (found["P(apple)"] + found["P(pear)"]).tolist() == pytest.approx([1] * 40)
        assert [len(batch) / len(qfs.load(MODEL).support_) for batch in batches] == [16, 16, 8]

    def test_labels_probabilities_and_decisions_come_from_one_measurement(self, command, batches):
        flags = "--probabilities", "--decisions", "--shots", "1"
        found = printed(command("predict", MODEL, "fruit.csv", *flags))
        is_pear = found["prediction"] == "pear"
        assert is_pear.equals(found["decision"] > 0) and is_pear.equals(found["P(pear)"] > 0.5)
        assert len(batches) == 1

    def test_another_backend_gives_the_same(self, command):
        there = command("predict", MODEL, "fruit.csv", "--backend", "reference")
        assert there.stdout == command("predict", MODEL, "fruit.csv").stdout

    def test_mistakes_are_named(self, command, fruit):
        fruit[["length", "kind"]].to_csv("short.csv", index=False)
        assert "lacks the column 'weight'" in command.refusal("predict", MODEL, "short.csv")
        assert "cannot change" in command.refusal("predict", MODEL, "fruit.csv", "--set", "seed=1")
        assert "not a qfs model" in command.refusal("predict", "fruit.csv", MODEL)
        Path(MODEL).write_bytes(Path(MODEL).read_bytes()[:-40])
        assert "cut short" in command.refusal("predict", MODEL, "fruit.csv")


def test_a_model_from_python_predicts_and_its_labels_stay_text(command, fruit):
    labels = fruit["kind"].replace({"apple": "=1+1"})
    qfs.QSVC(bandwidth=0.8).fit(fruit[["weight", "length"]], labels).save("mine.qfs")
    found = printed(command("predict", "mine.qfs", "fruit.csv"))
    assert found["prediction"].tolist() == labels.replace({"=1+1": "'=1+1"}).tolist()
    Path("gap.csv").write_text("length,weight\n2.9,150\n7.2,\n")
    assert "line 3" in command.refusal("predict", "mine.qfs", "gap.csv")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_labels_escapes_reach_a_pipe_but_no_terminal(is_terminal, command, fruit, monkeypatch):
    class Output(io.StringIO):
        def isatty(self):
            return is_terminal

    label = "\x1b]0;title\x07ap\x9b2Jple\u202e"
    labels = fruit["kind"].replace({"apple": label})
    qfs.QSVC(bandwidth=0.8).fit(fruit[["weight", "length"]], labels).save("mine.qfs")
    monkeypatch.setattr("sys.stdout", output := Output())
    predict(Path("mine.qfs"), Path("fruit.csv"), probabilities=True)
    shown = " ]0;title ap 2Jple " if is_terminal else label
    header, first, *_ = output.getvalue().split("\n")
    assert (header, first.split(",")[0]) == (f"prediction,P({shown}),P(pear)", shown)
