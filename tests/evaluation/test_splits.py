"""The rows that a seed chooses decide what users have paid for. These are the rows of 0.1.0."""

import numpy as np

from qfs.evaluation.folds import cross_validate, make_folds, sample_rows
from qfs.evaluation.splits import choose_test_rows
from qfs.evaluation.units import independent_units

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
