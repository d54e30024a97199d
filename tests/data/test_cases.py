"""Tables that were once refused or misread, and public tables as they are published."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from qfs.core.errors import InputError
from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data


def split_of(path, **settings):
    return Data.load(DataConfig(path=path, **settings)).split(0)


@pytest.mark.parametrize(
    ("name", "rows", "features", "target"),
    [
        ("comment_becomes_header.arff", 40, ["height", "weight"], "class"),
        ("two_sections.csv", 80, ["height", "weight"], "class"),
        ("table.csv.gz", 40, ["height", "weight"], "class"),
        ("constant_last_column.csv", 40, ["height", "weight"], "class"),
        ("recoded_target_kept.csv", 40, ["age", "fare"], "survived"),
    ],
)
def test_a_table_needs_no_settings(shared_data, name, rows, features, target):
    split = split_of(shared_data / "cases" / name)
    assert (split.n_rows, split.feature_names, split.encoding.target) == (rows, features, target)


def test_spaces_and_then_a_tab_separate_four_columns(shared_data):
    path = shared_data / "cases" / "spaces_then_tab.data"
    expected = pd.read_csv(path, sep=r"\s+", header=None)
    table = Data.load(DataConfig(path=path, target=0)).table
    assert table.frame.to_numpy().tolist() == expected.to_numpy().tolist()


def test_a_gap_among_words_is_a_value_of_its_own(shared_data):
    split = split_of(shared_data / "cases" / "mostly_empty_text.csv")
    totals = np.vstack([split.X_train, split.X_test]).sum(axis=0)
    counts = dict(zip(split.feature_names[1:], totals[1:], strict=True))
    assert counts == {"deck = (empty)": 150, "deck = A": 21, "deck = B": 13, "deck = C": 16}


def test_a_trend_over_dates_can_be_learned(shared_data):
    split = split_of(shared_data / "cases" / "dates_become_50_columns.csv")
    assert split.feature_names == ["date", "temp"]
    line = LinearRegression().fit(split.X_train, split.y_train)
    assert line.score(split.X_test, split.y_test) > 0.98


@pytest.mark.parametrize(
    ("name", "encoding", "classes"),
    [
        ("korean_euckr.csv", "euc-kr", ["사고", "정상"]),
        ("russian_cp1251.csv", "cp1251", ["болен", "здоров"]),
    ],
)
def test_text_is_never_garbled(shared_data, name, encoding, classes):
    with pytest.raises(InputError, match="line 1: .*--encoding"):
        split_of(shared_data / "cases" / name)
    assert split_of(shared_data / "cases" / name, encoding=encoding).classes == classes


@pytest.mark.parametrize(
    ("name", "target", "rows", "features"),
    [
        ("SeoulBikeData.csv", "Rented Bike Count", 8760, 13),
        ("auto-mpg.data", 0, 398, 7),
        ("bank.csv", None, 11162, 16),
        ("concrete.csv", None, 1030, 8),
        ("german.csv", None, 1000, 20),
        ("ionosphere.csv", None, 351, 34),
        ("mammography.csv", None, 11183, 6),
        ("oil-spill.csv", None, 937, 49),
        ("parkinsons.data", "status", 195, 22),
        ("vehicle.arff", None, 846, 18),
    ],
)
def test_a_public_table_needs_at_most_its_target(shared_data, name, target, rows, features):
    split = split_of(shared_data / "tables" / name, target=target)
    assert (split.n_rows, split.n_features) == (rows, features)
    assert np.isfinite(split.X_train).all()


def test_seouls_dates_are_365_days_in_a_row(shared_data):
    split = split_of(shared_data / "tables" / "SeoulBikeData.csv", target="Rented Bike Count")
    first = np.datetime64("2017-12-01").astype(int)
    assert split.X_test[:, 0].tolist() == (first + (split.test_lines - 2) // 24).tolist()
