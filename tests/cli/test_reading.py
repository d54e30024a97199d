import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=40, freq="9D")
ROWS = pd.DataFrame(
    {
        "día": DAYS.strftime("%d/%m/%Y"),
        "x": RNG.normal(size=40).round(3) / 100,
        "época": np.where(DAYS.month < 7, "frío", "cálido"),
    }
)


@pytest.fixture
def windows_table(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False, encoding="cp1252")


@pytest.mark.parametrize("name", ["run", "compare", "plan", "advantage"])
def test_each_experiment_takes_the_tables_encoding(command, windows_table, name):
    assert "line 1" in (refusal := command.refusal(name, "rows.csv"))
    assert "--encoding cp1252" in refusal
    refusal = command.refusal(name, "rows.csv", "--encoding", "cp1252", "--target", "none")
    assert "'día', 'x', 'época'" in refusal


def test_a_saved_model_reads_dates_as_in_training_and_text_as_stated(
    command, windows_table, blank_reports, tmp_path
):
    command("run", "rows.csv", "--test", "rows.csv", "--encoding", "cp1252", "--set", "data.drop=x")
    (tmp_path / "new.csv").write_text("día\n10/02/2024\n02/10/2024\n", "cp1252")
    arguments = "predict", "qfs-out/model.qfs", "new.csv"
    assert "--encoding cp1252" in command.refusal(*arguments)
    assert command(*arguments, "--encoding", "cp1252").stdout.split()[1:] == ["frío", "cálido"]
    swapped = command(*arguments, "--encoding", "cp1252", "--set", "data.date_order=mdy")
    assert swapped.stdout.split()[1:] == ["cálido", "frío"]


def test_ratings_take_an_encoding_and_their_dates_say_which_is_last(command, tmp_path):
    rows = "Zoë,thé,1,20/01/2024\nAl,thé,5,02/02/2024\nAl,thé,1,25/01/2024\nAl,café,3,13/01/2024\n"
    (tmp_path / "r.csv").write_text("user,item,rating,date\n" + rows + "Bo,x,1,1/1/24\n", "cp1252")
    arguments = "recommend", "r.csv", "--user", "Bo", "--method", "popularity"
    assert "--encoding cp1252" in command.refusal(*arguments)
    result = command(*arguments, "--encoding", "cp1252")
    assert "thé" in result.stdout
    assert "Their times decide which is last" in result.stderr
