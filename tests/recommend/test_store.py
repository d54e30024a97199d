import tracemalloc
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from qfs import InputError, TooLargeError
from qfs.recommend import TreeStore
from tests.recommend.cases import WORKED, assert_follows, squares

updates = st.tuples(st.integers(0, 7), st.integers(0, 11), st.sampled_from([0, -2.5, 1, 3, 1e9]))


@given(st.lists(updates, max_size=60))
def test_roots_and_entries_after_any_updates(changes):
    store, expected = TreeStore.from_matrix(WORKED), np.pad(WORKED, ((0, 3), (0, 8)))
    for row, column, rating in changes:
        row, column = min(row, store.shape[0]), min(column, store.shape[1])
        store.set(row, column, rating)
        expected[row, column] = rating
    rows, columns = map(np.arange, store.shape)
    expected = expected[np.ix_(rows, columns)]
    np.testing.assert_array_equal(store.entries(rows, columns), expected)
    np.testing.assert_array_equal(store.to_matrix().toarray(), expected)
    np.testing.assert_allclose(store.row_norms(rows), np.linalg.norm(expected, axis=1), rtol=1e-13)
    assert store.norm == pytest.approx(np.linalg.norm(expected), rel=1e-13)


def test_samples_follow_the_squares_after_updates():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(13, 21)) * (rng.random((13, 21)) < 0.6)
    matrix[3] = 0
    store = TreeStore.from_matrix(sparse.csr_array(matrix[:9, :10]))
    matrix[5, 2] = 0
    for (row, column), rating in np.ndenumerate(matrix):
        store.set(row, column, rating)
    assert_follows(store.sample_rows(20_000, rng), squares(np.linalg.norm(matrix, axis=1)))
    columns, entries = store.sample_entries(np.full(20_000, 5), rng)
    assert_follows(columns, squares(matrix[5]))
    np.testing.assert_array_equal(entries, matrix[5, columns])


def test_a_frame_keeps_its_ids_its_zeros_and_the_last_of_repeats():
    frame = pd.DataFrame({"Rating": [1, 2, 5, 0], "movieId": [30, 4, 30, 7], "user_id": [*"baba"]})
    store = TreeStore.of(frame)
    assert (list(store.users), list(store.items)) == (["a", "b"], [4, 7, 30])
    assert store.to_matrix().toarray().tolist() == [[2, 0, 0], [0, 0, 5]]
    assert store.is_rated(0, np.arange(3)).tolist() == [True, True, False]
    assert "1 rating(s) repeat" in store.notes[0]


def test_memory_follows_the_ratings_and_not_the_shape():
    rng, count = np.random.default_rng(0), 50_000
    places = rng.integers(5000, size=count), rng.choice(10**9, count, replace=False)
    matrix = sparse.coo_array((np.ones(count), places), shape=(5000, 10**9))
    tracemalloc.start()
    store = TreeStore.from_matrix(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert store.norm == pytest.approx(count**0.5)
    assert peak < 200 * count


@pytest.mark.parametrize(
    ("ratings", "cause"),
    [
        ([[1, np.nan]], "item 1 by user 0 is nan"),
        ([[1e200]], "size between"),
        ([[0, 0]], "no ratings"),
        (np.empty((0, 3)), "no ratings"),
        ([1, 2], "row for each user"),
        ([["a"]], "matrix of numbers"),
        (sparse.csr_array([[1j]]), "real numbers"),
        (sparse.coo_array(([4, 5], ([0, 0], [1, 1]))), "entry twice"),
        (pd.DataFrame(WORKED), "columns user, item and rating"),
        (pd.DataFrame({"user": [1, None], "item": 1, "rating": 1}), "Rating 1 has no user"),
    ],
)
def test_bad_ratings(ratings, cause):
    with pytest.raises(InputError, match=cause):
        TreeStore.of(ratings)


def test_a_shape_past_the_limit_is_refused():
    with pytest.raises(TooLargeError):
        TreeStore.from_matrix(sparse.coo_array(([1], ([0], [0])), shape=(1, 2**40)))


@pytest.mark.parametrize(
    "change", [(5, 4, np.inf), (5, 4, "3"), ("ann", 4, 1), (5, 9, 1), (-1, 0, 1)]
)
def test_a_refused_update_changes_nothing(change):
    store = TreeStore.from_matrix(WORKED)
    with pytest.raises(InputError):
        store.set(*change)
    np.testing.assert_array_equal(store.to_matrix().toarray(), WORKED)


def test_a_data_frame_s_latest_rating_counts():
    frame = pd.DataFrame({"user": 1, "item": 1, "rating": [5, 2], "date": ["2024-05", "2023-12"]})
    assert TreeStore.of(frame).norm == 5


def test_masked_entries_are_unrated():
    assert TreeStore.of(np.ma.masked_equal([[3, 99], [99, 4]], 99)).norm == 5


def test_ids_as_pandas_and_databases_give_them():
    key = uuid.UUID(int=7)
    store = TreeStore.from_ratings([1.0, 2.0], [key, key], [3, 1])
    store.set(np.float64(3), key, 4)
    assert repr(store.users.names) == "[1, 2, 3]" and store.shape == (3, 1)
    with pytest.raises(InputError, match="user 2, but no '2'"):
        store.set("2", key, 4)
