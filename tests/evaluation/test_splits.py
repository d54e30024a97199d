"""The rows that a seed chooses decide what users have paid for. These are the rows of 0.1.0."""

import numpy as np
import pytest

from qfs.evaluation.folds import cross_validate, make_folds, sample_rows
from qfs.evaluation.splits import choose_test_rows, independent_units

X = (np.arange(24.0) * 7 % 20)[:, None]  # the last four rows repeat the first four
CLASSES = np.arange(24) % 4 // 3
QUANTITY = np.sin(X[:, 0])


def test_a_seed_holds_out_the_rows_that_it_always_did():
    def held_out(y, groups, task):
        units = independent_units(X, groups)
        return np.flatnonzero(choose_test_rows(y, units, 0.25, 3, task)).tolist()

    assert held_out(CLASSES, None, "classification") == [2, 12, 14, 18, 19, 22]
    assert held_out(QUANTITY, np.arange(24) // 2, "regression") == [12, 13, 18, 19]


def test_a_seed_gives_the_samples_and_folds_that_it_always_did():
    assert sample_rows(CLASSES, 4, 3, each_class=2).tolist() == [1, 4, 11, 15, 17, 23]
    assert sample_rows(QUANTITY, 4, 3, each_class=2).tolist() == [0, 4, 5, 12]
    assert make_folds(X, CLASSES, 3)[0][1].tolist() == [0, 5, 8, 19, 20]


def test_cross_validation_predicts_each_row_once_without_its_twin():
    def fit_and_predict(train, test):
        assert not np.isin(X[test], X[train]).any()
        return X[test]

    outputs, tested = cross_validate(fit_and_predict, make_folds(X, CLASSES, 0))
    assert sorted(tested) == list(range(24))
    np.testing.assert_array_equal(outputs, X[tested])


def test_units_give_the_folds_that_the_rows_themselves_give():
    rows = np.random.default_rng(0).integers(-4, 5, (300, 4)) / 2
    expected = np.unique(rows, axis=0, return_inverse=True)[1]
    assert expected.max() < 299
    np.testing.assert_array_equal(independent_units(rows), expected)


@pytest.mark.parametrize(("values", "columns", "rows"), [(2, 3, 40), (2, 9, 500), (20, 2, 800)])
def test_repeats_that_chance_explains_are_the_data(values, columns, rows):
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
