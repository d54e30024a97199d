from collections import Counter

import numpy as np
import pandas as pd
import pytest

from qfs.core.errors import InputError
from qfs.data import read_table
from qfs.data.encoding import Encoding
from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "x": RNG.normal(size=80).round(4),
        "colour": RNG.choice(["red", "green", "blue"], 80),
        "label": ["yes"] * 20 + ["no"] * 60,
    }
)


@pytest.fixture
def save(tmp_path):
    def save(frame, name="rows.csv", **options):
        frame.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save


def split_of(path, seed=0, **settings):
    return Data.load(DataConfig(path=path, **settings)).split(seed)


@pytest.mark.parametrize(
    ("name", "target", "features", "counts"),
    [
        ("winequality-red.csv", None, 11, {3: 10, 4: 53, 5: 681, 6: 638, 7: 199, 8: 18}),
        ("data_banknote_authentication.txt", None, 4, {0: 762, 1: 610}),
        ("sonar.csv", None, 60, {"M": 111, "R": 97}),
        ("breast-cancer-wisconsin.data", None, 9, {2: 458, 4: 241}),
        ("wdbc_data.csv", "diagnosis", 30, {"B": 357, "M": 212}),
        ("penguins.csv", 0, 7, {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}),
        ("dataset_graph7.csv", None, 14, {-1: 64, 1: 64}),
    ],
)
def test_public_tables_give_their_published_rows_and_labels(
    shared_data, name, target, features, counts
):
    split = split_of(shared_data / "tables" / name, target=target)
    assert split.n_features == features
    assert Counter([*split.y_train, *split.y_test]) == counts
    assert np.isfinite(split.X_train).all()


def test_no_wine_is_both_a_training_and_a_test_row(shared_data):
    split = split_of(shared_data / "tables" / "winequality-red.csv")
    assert not set(map(tuple, split.X_train)) & set(map(tuple, split.X_test))


@pytest.mark.parametrize(("number", "rows", "overlap"), [(1, 440, 7), (2, 400, 1), (3, 400, 1)])
def test_a_test_file_gives_only_the_training_columns(shared_data, number, rows, overlap):
    train, test = (shared_data / f"havlicek/set{number}_{part}.csv" for part in ("train", "test"))
    split = split_of(train, test=test)
    expected = np.genfromtxt(test, delimiter=",", skip_header=1, usecols=(1, 2, 3))[:rows]
    np.testing.assert_array_equal(np.column_stack([split.X_test, split.y_test]), expected)
    assert split.X_train.shape == (40, 2)
    assert f"Test rows that are also training rows: {overlap} of {rows}." in split.notes


def test_the_split_is_stratified_and_follows_the_seed(save):
    path = save(ROWS)
    first, again, other = split_of(path), split_of(path), split_of(path, seed=1)
    assert Counter(first.y_test) == {"yes": 5, "no": 15}
    assert first.test_lines.tolist() == again.test_lines.tolist() != other.test_lines.tolist()


def test_groups_and_identical_rows_stay_together(save):
    rows = ROWS.assign(patient=np.arange(80) // 4)
    rows.loc[79, ["x", "colour"]] = rows.loc[0, ["x", "colour"]]
    for seed in range(8):
        split = split_of(save(rows), seed, group="patient")
        tested = rows["patient"][split.test_lines - 2].value_counts()
        assert set(tested) == {4}
        assert (0 in tested) == (19 in tested)
        assert (split.encoding.target, split.n_features) == ("label", 2)


def test_columns_that_only_tell_rows_apart_are_left_out(save):
    extras = {
        "n": range(1, 81),
        "PatientID": RNG.permutation(500)[:80],
        "name": [f"person {i}" for i in range(80)],
        "blank": np.nan,
        "acid": RNG.permutation(500)[:80],
    }
    path = save(pd.concat([pd.DataFrame(extras), ROWS], axis=1))
    split = split_of(path)
    assert [column.name for column in split.encoding.columns] == ["acid", "x", "colour"]
    assert any("'n' (row numbers), 'PatientID' (an id)" in note for note in split.notes)
    assert split_of(path, features=["n", "x"]).feature_names == ["n", "x"]
    assert split_of(path, drop=["colour", 4]).feature_names == ["x"]


def test_gaps_and_categories_are_learned_from_training_rows_only(save):
    train = pd.DataFrame({"x": [1, 2, 9, None], "c": [*"aab", None], "y": [0, 1, 0, 1]})
    test = pd.DataFrame({"Y": [0, 1, 1], "c": ["b", "new", None], "X": [500, 700, None]})
    split = split_of(save(train), test=save(test, "test.csv"))
    assert split.feature_names == ["x", "c = a", "c = (empty)", "c = b"]
    assert split.X_train.tolist() == [[1, 1, 0, 0], [2, 1, 0, 0], [9, 0, 0, 1], [2, 0, 1, 0]]
    assert split.X_test.tolist() == [[500, 0, 0, 1], [700, 0, 0, 0], [2, 0, 1, 0]]


def test_a_held_out_row_does_not_move_the_median(save):
    split = split_of(save(ROWS))
    assert split.encoding.columns[0].fill == np.median(split.X_train[:, 0]) != ROWS["x"].median()


def test_a_tick_box_keeps_its_meaning(save):
    split = split_of(save(ROWS.assign(colour=["x", None, None, None] * 20)))
    assert np.concatenate([split.X_train, split.X_test])[:, 1].sum() == 20


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (np.arange(80) % 3, "classification"),
        (np.arange(80) % 2 + 0.5, "classification"),
        (np.arange(80) % 40, "regression"),
        (np.arange(80) % 5 / 4, "regression"),
    ],
)
def test_the_task_follows_the_target(save, target, task):
    split = split_of(save(ROWS.assign(label=target)))
    assert split.task == task
    assert 18 <= len(split.y_test) <= 22


def test_rows_without_a_label_are_left_out(save):
    split = split_of(save(ROWS.assign(label=ROWS["label"].mask(ROWS.index == 3))))
    assert split.n_rows == 79
    assert any("no 'label', on line 5" in note for note in split.notes)


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("answer", ROWS["label"], True),
        ("label_code", (ROWS["label"] == "yes") * 1, True),
        ("Test Result", ROWS["label"].mask(ROWS.index == 0, "no"), True),
        ("shape", ROWS["label"].map({"yes": "round", "no": "long"}), True),
        ("shape", ROWS["label"].map({"yes": "round", "no": "long"}).mask(ROWS.index == 3), True),
        ("ticked", ROWS["label"].map({"yes": "x"}), True),
        ("earlier", ROWS["label"].mask(ROWS.index == 0, "no"), False),
    ],
)
def test_a_copy_of_the_target_is_left_out_and_a_likeness_pointed_out(save, name, values, left_out):
    split = split_of(save(ROWS.assign(**{name: values})), target="label")
    assert split.n_features == 3 - left_out
    said = "(gives the target away)" if left_out else "all but equals the target"
    assert any(f"{name!r} {said}" in note for note in split.notes)


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("Sample", np.delete(np.arange(101, 184), [5, 6, 40]), False),
        ("Order number", RNG.permutation(900)[:80], False),
        ("Floor number", np.arange(80) % 30, True),
        ("year", np.arange(1940, 2020), True),
        ("area", np.arange(80) * 7 + 30, True),
    ],
)
def test_numbering_that_starts_anywhere_is_no_feature(save, name, values, kept):
    split = split_of(save(pd.concat([pd.DataFrame({name: values}), ROWS], axis=1)))
    assert (name in split.feature_names) == kept


def test_an_id_in_the_last_column_is_not_the_target(save):
    split = split_of(save(ROWS.assign(id=range(80))))
    assert (split.encoding.target, split.n_features) == ("label", 2)


def test_notes_go_into_reports_and_so_name_no_folder(save, tmp_path):
    gappy = ROWS.mask(np.eye(80, 3, dtype=bool))
    test = save(gappy, "test.csv", header=False)
    notes = " ".join(split_of(save(gappy), test=test).notes)
    assert "test.csv" in notes
    assert tmp_path.name not in notes


def test_labels_keep_their_leading_zeros(save):
    plain = ROWS.assign(label=[1, 2] * 40)
    split = split_of(save(ROWS.assign(label=["01", "02"] * 40)), test=save(plain, "test.csv"))
    assert split.y_train.tolist() == split.y_test.tolist() == ["01", "02"] * 40


def test_a_label_that_counts_as_missing_is_named(save):
    split = split_of(save(ROWS.assign(label=["null", "a", "b", "b"] * 20)))
    assert any("'null' counts as missing" in note for note in split.notes)


def test_test_labels_are_matched_to_the_training_labels(save):
    shouting = save(ROWS.assign(label=ROWS["label"].str.upper()), "test.csv")
    assert split_of(save(ROWS), test=shouting).y_test.tolist() == ROWS["label"].tolist()
    with pytest.raises(InputError, match="same way in both files"):
        split_of(save(ROWS), test=save(ROWS.assign(label=[0, 1] * 40), "test.csv"))


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (ROWS.assign(label="yes"), {}, "holds only 'yes'"),
        (ROWS.assign(label=[f"n{i}x" for i in range(80)]), {}, "too many to be classes"),
        (ROWS, {"task": "regression"}, "regression needs numbers"),
        (ROWS, {"target": "lable"}, "Did you mean 'label'"),
        (ROWS, {"target": "label", "features": ["label"]}, "is the target"),
        (ROWS, {"target": "label", "group": "label"}, "cannot be split"),
        (ROWS[["label"]], {"header": True}, "no column to learn from"),
    ],
)
def test_a_table_that_cannot_be_learned_is_refused(save, rows, settings, message):
    with pytest.raises(InputError, match=message):
        split_of(save(rows), **settings)


class TestSavedEncoding:
    @pytest.fixture
    def encoding(self, save):
        return Encoding.model_validate_json(split_of(save(ROWS)).encoding.model_dump_json())

    def test_columns_are_matched_by_name_or_else_by_place(self, encoding, save):
        expected = encoding.transform(read_table(save(ROWS)))
        assert expected[:, 0].tolist() == ROWS["x"].tolist()
        shuffled = ROWS[["colour", "x"]].rename(columns=str.upper).assign(extra=1)
        for rows, header in ((shuffled, True), (ROWS, False), (ROWS[["x", "colour"]], False)):
            table = read_table(save(rows, header=header))
            np.testing.assert_array_equal(encoding.transform(table), expected)

    @pytest.mark.parametrize(
        ("rows", "header", "message"),
        [
            (ROWS[["x"]], True, "lacks the column 'colour'"),
            (ROWS[["x"]], False, "cannot be matched"),
            (ROWS.head(3).assign(x=[1, "tall", 2]), True, "line 3, column 'x': 'tall'"),
        ],
    )
    def test_a_table_that_does_not_fit_is_refused(self, encoding, save, rows, header, message):
        with pytest.raises(InputError, match=message):
            encoding.transform(read_table(save(rows, header=header)))


def test_named_data_sets_need_no_file():
    cancer = Data.load(DataConfig(dataset="breast_cancer")).split(0)
    assert (cancer.n_rows, cancer.n_features, cancer.classes) == (569, 30, ["benign", "malignant"])
    assert Data.load(DataConfig(dataset="diabetes")).task == "regression"
    assert Data.load(DataConfig(dataset="moons", options={"n_samples": 30})).split(0).n_rows == 30
    with pytest.raises(InputError, match="takes n_samples"):
        Data.load(DataConfig(dataset="moons", options={"rows": 30}))
    with pytest.raises(InputError, match="Choose one of"):
        Data.load(DataConfig(dataset="cancer"))


def test_a_last_column_that_never_changes_is_neither_target_nor_feature(save):
    split = split_of(save(ROWS.assign(remarks="checked")))
    assert (split.encoding.target, split.n_features) == ("label", 2)
    assert "'remarks' is the same in every row" in split.notes[0]
