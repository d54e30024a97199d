import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from qfs.evaluation.units import independent_units
from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data, split_arrays


def test_units_give_the_folds_that_the_rows_themselves_give():
    rows = np.random.default_rng(0).integers(-4, 5, (300, 4)) / 2
    expected = np.unique(rows, axis=0, return_inverse=True)[1]
    assert expected.max() < 299
    np.testing.assert_array_equal(independent_units(rows), expected)


@pytest.mark.parametrize(("values", "columns", "rows"), [(2, 3, 40), (2, 9, 600), (20, 2, 800)])
def test_repeats_of_few_possible_patterns_are_the_data(values, columns, rows):
    table = np.random.default_rng(0).integers(values, size=(rows, columns))
    assert len(set(independent_units(table))) == rows
    assert len(set(independent_units(table, groups=np.arange(rows) % 7))) == 7


@pytest.mark.parametrize("copies", [2, 5, 20])
@pytest.mark.parametrize("kind", ["measurements", "bits"])
def test_copies_stay_together_however_many(kind, copies):
    table = np.random.default_rng(0).normal(size=(100, 16))
    table = np.tile(table[:, :2] if kind == "measurements" else table > 0, (copies, 1))
    units = independent_units(table).reshape(copies, 100)
    assert (units == units[0]).all()


def test_one_very_common_row_is_the_data_while_copies_of_others_are_not():
    table = np.random.default_rng(0).normal(size=(300, 3))
    table[:90], table[-1] = 0, table[-2]
    units = independent_units(table)
    assert len(set(units)) == 299 and units[-1] == units[-2]


def n_units(table, groups=None):
    return len(set(independent_units(table, groups)))


def coded_tables():
    rng = np.random.default_rng(0)
    city, cause = rng.integers(40, size=800), rng.random((1000, 1)) < 0.5
    return {
        "three of four values": (rng.integers(4, size=(800, 3)), 800),
        "nested": (np.c_[city % 3 == 1, city, city // 8, city % 7, 39 - city], 800),
        "correlated": (1 * (cause ^ (rng.random((1000, 8)) < 0.2)), 1000),
        "hour and day": (rng.integers([24, 7], size=(2000, 2)), 2000),
        "a survey, twice": (np.tile(rng.integers(5, size=(200, 8)), (2, 1)), 200),
        "named rows, twice": (np.tile(np.c_[:100, rng.integers(2, size=100)], (2, 1)), 100),
    }


@pytest.mark.parametrize("name", coded_tables())
def test_every_form_of_a_table_has_the_same_units(name):
    codes, expected = coded_tables()[name]
    words = pd.DataFrame(codes).astype(str)
    one_hot, short = (pd.get_dummies(words, drop_first=drop) for drop in (False, True))
    forms = codes, scale(codes), words, one_hot, short, scale(one_hot.to_numpy(float))
    assert [n_units(form) for form in forms] == [expected] * len(forms)


def test_uneven_doses_are_codes():
    rng = np.random.default_rng(0)
    dose = rng.choice([0.1, 0.25, 1, 10], 400)
    assert n_units(dose[:, None]) == n_units(np.c_[np.log(dose), rng.integers(3, size=400)]) == 400


@pytest.mark.parametrize(("rows", "columns"), [(24, 4), (24, 1), (5, 2)])
def test_measured_rows_are_copies_however_few(rows, columns):
    table = np.random.default_rng(0).normal(size=(rows, columns))
    assert n_units(table.repeat(25, axis=0)) == rows


def test_rounded_measurements_are_copies_too():
    assert n_units(load_iris().data[::6].repeat(25, axis=0)) == 25


@pytest.mark.parametrize("digits", [1, 16])
def test_oversampled_rows_are_copies(digits):
    table = np.random.default_rng(0).normal(size=(504, 4)).round(digits)
    assert n_units(table.repeat([1] * 500 + [125] * 4, axis=0)) == 504


def test_a_very_common_row_of_zeros_is_the_data_after_scaling_too():
    table = np.random.default_rng(0).exponential(size=(300, 3))
    table[:90] = 0
    assert n_units(scale(table)) == 300


def test_a_copy_joins_two_groups_but_chance_does_not_chain_them_all():
    rng, groups = np.random.default_rng(0), np.arange(600) // 15
    measured = rng.normal(size=(600, 2))
    measured[0] = measured[-1]
    assert n_units(measured, groups) == 39
    for table in (measured.round(1), rng.integers(5, size=(600, 5))):
        np.testing.assert_array_equal(independent_units(table, groups), groups)


@pytest.mark.parametrize("shared", [False, True])
def test_rows_are_said_to_be_on_both_sides_only_if_they_are(tmp_path, shared):
    pattern, path = np.arange(600) % 24, tmp_path / "table.csv"
    group = np.arange(600) // 30 if shared else pattern
    columns = {"a": pattern // 4, "b": pattern % 4, "g": group, "y": pattern % 5 > 2}
    pd.DataFrame(columns).to_csv(path, index=False)
    notes = " ".join(Data.load(DataConfig(path=path, group="g")).split(0).notes)
    assert ("equal a training row" in notes) == shared and "both sides" not in notes


def test_a_split_far_from_the_asked_size_is_stated():
    X, y = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200.0)
    assert not split_arrays(X, y, "regression", 0, groups=y // 10).notes
    (note,) = split_arrays(X, y, "regression", 0, groups=y < 10).notes
    assert "of the table and not 25%" in note
