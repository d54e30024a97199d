import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from qfs import InputError, TooLargeError
from qfs.recommend import (
    METHODS,
    EmulatedRecommender,
    InspiredRecommender,
    PopularityRecommender,
    QuantumRecommender,
    SVDRecommender,
    TreeStore,
    hit_rate,
    leave_one_out,
    load,
)
from tests.recommend.cases import LISTED, WORKED, assert_follows, projected, squares

low_rank_methods = pytest.mark.parametrize("method", ["svd", "inspired", "emulation", "quantum"])


def made(method, **settings):
    quick = {"quantum": {"phase_bits": 3}, "inspired": {"n_samples": 5000}}.get(method, {})
    return METHODS[method](**{"random_state": 0} | quick | settings)


@pytest.mark.parametrize("method", ["svd", "inspired", "emulation"])
@pytest.mark.parametrize(("rank", "threshold"), [(1, 1.5), (2, 0.75)])
def test_best_unrated_title_of_the_worked_example(method, rank, threshold):
    best = LISTED[threshold][1]
    for settings in ({"rank": rank}, {"threshold": threshold}):
        assert made(method, **settings).fit(WORKED).recommend(4, 5) == [best, 3 - best]


def test_the_references_sample_their_own_laws():
    assert_follows(
        made("svd", rank=2).fit(WORKED).sample(4, 9000), squares(projected(WORKED, 2)[4])
    )
    assert_follows(made("popularity").fit(WORKED).sample(4, 9000), np.array([3, 3, 4, 1]) / 11)


@pytest.mark.parametrize("shape", [(600, 520), (520, 600)])
def test_a_large_matrix_gets_only_its_top_vectors(shape):
    matrix = sparse.random_array(shape, density=0.02, rng=0).toarray()
    scores = np.where(matrix[7], -np.inf, projected(matrix, 3)[7])
    assert SVDRecommender(rank=3).fit(matrix).recommend(7) == np.argsort(-scores)[:10].tolist()


@low_rank_methods
def test_new_ratings_count_and_are_saved(method, tmp_path):
    store = TreeStore.from_ratings([*"aabbc"], ["tea", "jam", "tea", "jam", "tea"], [5, 4, 4, 5, 3])
    model = made(method, rank=1, random_state=None).fit(store)
    assert model.recommend("c") == ["jam"]
    model.add_rating("a", "bun", 5).add_rating("b", "bun", 5).add_rating("d", "jam", 4)
    model.add_rating("c", "jam", 0)
    assert model.recommend("c") == ["bun"]
    assert set(model.recommend("d")) == {"tea", "bun"}
    model.save(tmp_path / "saved.qfs")
    loaded = load(tmp_path / "saved.qfs")
    assert list(loaded.rankings("abcd")) == list(model.rankings("abcd"))
    assert pickle.loads(pickle.dumps(model)).recommend("d") == model.recommend("d")
    np.testing.assert_array_equal(loaded.sample("d", 50), model.sample("d", 50))


def test_a_saved_file_holds_no_budget_and_selects_no_device(tmp_path):
    backend = {"name": "qiskit:ibm_torino", "budget": {"usd": 5}}
    QuantumRecommender(1.5, 3, backend).fit(WORKED).save(tmp_path / "saved.qfs")
    assert b"budget" not in (tmp_path / "saved.qfs").read_bytes()
    with pytest.warns(UserWarning, match="may not select"):
        assert load(tmp_path / "saved.qfs").recommend(4, 1) == [0]


@low_rank_methods
def test_a_seed_repeats_a_sequence_of_different_samples(method):
    first, second = (made(method, rank=1).fit(WORKED) for _ in range(2))
    draws = first.sample(4, 50)
    np.testing.assert_array_equal(second.sample(4, 50), draws)
    assert (first.sample(4, 50) != draws).any()


@low_rank_methods
def test_clear_answers(method):
    with pytest.raises(NotFittedError):
        made(method).recommend(0)
    for settings, cause in [
        ({"threshold": 2.3}, "above every singular value: the largest is about 2.0"),
        ({"threshold": 1, "rank": 1}, "Keep one"),
        ({"rank": 5}, "at most 4"),
        ({"threshold": -1}, "threshold: Input should be greater"),
    ]:
        with pytest.raises(InputError, match=cause):
            made(method, **settings).fit(WORKED)
    model = made(method, rank=1).fit(np.vstack([WORKED, np.zeros(4)]))
    for user, n, cause in [
        (6, 1, "Unknown user 6"),
        (-1, 1, "Unknown user -1"),
        (5, 1, "no ratings"),
        (4, -1, "whole number"),
    ]:
        for ask in (model.sample, model.recommend):
            with pytest.raises(InputError, match=cause):
                ask(user, n)
    assert list(model.rankings([5, 4], 1)) == [[], [0]]
    assert len(model.sample(4, 0)) == 0


@low_rank_methods
def test_a_user_outside_the_kept_vectors(method):
    model = made(method, rank=1).fit([[9, 9, 0], [9, 9, 0], [0, 0, 1]])
    for ask in (model.sample, model.recommend):
        with pytest.raises(InputError, match="Next to nothing"):
            ask(2, 1)


def test_a_full_decomposition_has_a_limit():
    with pytest.raises(TooLargeError, match="inspired"):
        EmulatedRecommender().fit(sparse.eye_array(10_000))


def test_a_lone_rating_is_never_left_out():
    training, held_out = leave_one_out(WORKED)
    assert held_out.keys() == {0, 1, 3, 4}
    expected = WORKED.copy()
    expected[list(held_out), list(held_out.values())] = 0
    np.testing.assert_array_equal(training.to_matrix().toarray(), expected)


@pytest.mark.parametrize(
    ("model", "least", "most"),
    [
        (PopularityRecommender(), 109 / 568, 109 / 568),
        (SVDRecommender(rank=10), 280 / 568, 280 / 568),
        (InspiredRecommender(rank=10, n_samples=500, random_state=0), 0.40, 0.55),
        (EmulatedRecommender(rank=10, phase_bits=8), 0.45, 0.55),
    ],
    ids=lambda value: getattr(value, "method", ""),
)
def test_hit_rates_on_movielens(shared_data, model, least, most):
    training, held_out = leave_one_out(pd.read_csv(shared_data / "ratings/movielens_top200.csv"))
    assert least <= hit_rate(model.fit(training), held_out) <= most


def test_a_summary_has_the_circuits_size_only_where_there_is_a_circuit():
    ratings = [[1, 1, 0], [1, 1, 1], [0, 1, 0]]
    assert PopularityRecommender().fit(ratings).summary()["rank"] is None
    svd = SVDRecommender(rank=2).fit(ratings)
    assert svd.summary() == {"method": "svd", "label": "truncated SVD", "rank": 2}
    quantum = QuantumRecommender(rank=1, phase_bits=3).fit(ratings)
    summary = quantum.summary()
    assert (summary["phase_bits"], summary["qubits"]) == (3, quantum.circuit_.n_qubits)
    assert summary["two_qubit_gates"] == sum(len(op.qubits) == 2 for op in quantum.circuit_.ops)
