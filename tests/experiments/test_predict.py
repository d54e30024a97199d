"""A file to predict may have one row, and must then be read as the training file was."""

import pytest

from qfs import QSVC
from qfs.core.errors import InputError
from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data
from qfs.experiments.predict import read_rows

GERMAN = "x;z;y\n" + "1,5;2,5;a\n2,5;0,5;b\n" * 6
AMERICAN = GERMAN.replace(",", ".").replace(";", ",")
CHILDREN = "n,y\n" + "1,a\n" * 6 + "none,b\n" * 4 + "2+,a\n" * 2
PERCENT = "x,y\n" + "10%,a\n30%,b\n" * 6
SEX = "sex,y\n" + "male,a\nmale,b\nfemale,b\n" * 4


@pytest.fixture
def rows(tmp_path):
    def rows(training, new):
        train = tmp_path / "train.csv"
        train.write_text(training)
        (tmp_path / "new.csv").write_text(new)
        encoding = Data.load(DataConfig(path=train, test=train)).split(0).encoding
        model = QSVC()
        model.extra_ = {"encoding": encoding.model_dump()}
        return read_rows(model, tmp_path / "new.csv")[0].tolist()

    return rows


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (GERMAN, "x;z\n1,125;2.500\n", [[1.125, 2500]]),
        (GERMAN, "x,z\n1.125,2.500\n", [[1.125, 2.5]]),
        (AMERICAN, "x,z\n-,unknown\n", [[2, 1.5]]),
        (
            "900,902,904,y\n" + "0.5,1.5,2.5,a\n1.5,0.5,3.5,b\n" * 6,
            "900,902,904\n0.5,1.5,2.5\n1.5,0.5,3.5\n",
            [[0.5, 1.5, 2.5], [1.5, 0.5, 3.5]],
        ),
        (CHILDREN, "n\nnone\n1.0\n", [[0, 1, 0], [1, 0, 0]]),
        ("r,x,y\n" + "EU,1,a\nEU,1,b\nNA,2,b\n" * 4, "r,x\nNA,2\n", [[1, 2]]),
        ("red,big,a\nred,big,b\nblue,tiny,b\n" * 4, "blue,tiny\nred,big\n", [[1, 1], [0, 0]]),
        (PERCENT, "x\n0.2\n", [[0.2]]),
    ],
    ids=range(8),
)
def test_a_short_file_is_read_like_the_training_file(rows, training, new, expected):
    assert rows(training, new) == expected


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (AMERICAN, "x;z\n1,125;2,500\n", "could mean 1.125 or 1125"),
        (PERCENT, "x\n20\n", "is in bare numbers"),
        (PERCENT.replace("%", ""), "x\n20%\n", "is in %"),
        (SEX, "sex\nM\nF\n", "holds 'M', 'F', and the training rows held 'male', 'female'"),
    ],
    ids=range(4),
)
def test_a_column_written_another_way_is_refused(rows, training, new, message):
    with pytest.raises(InputError, match=message):
        rows(training, new)
