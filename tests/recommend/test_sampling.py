import numpy as np
import pytest

from qfs import InputError
from qfs.recommend import InspiredRecommender, TreeStore
from qfs.recommend.sampling import ScaledRows, Sketch
from tests.recommend.cases import assert_follows, low_rank, projected, squares, total_variation

MATRIX = np.random.default_rng(0).normal(size=(5, 12)) + 0.5
SCALES = np.array([1.0, 0.5, 2.0, 1.5])
S = SCALES[:, None] * MATRIX[:4]
X = MATRIX[4]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def rows():
    return ScaledRows(TreeStore.from_matrix(MATRIX), np.arange(4), SCALES)


def test_moments_of_a_single_draw(rows, rng):
    columns, entries = rows.store.sample_entries(np.full(200_000, 4), rng)
    z = rows.store.row_norms(np.array([4])) ** 2 * S[0, columns] / entries
    for power, expected in ((1, X @ S[0]), (2, (X @ X) * (S[0] @ S[0]))):
        assert abs(np.mean(z**power) - expected) < 4 * np.std(z**power) / np.sqrt(len(z))


def test_medians_of_means_keep_their_bound(rows, rng):
    found = np.array([rows.inner_products(4, 0.2, 0.1, rng) for _ in range(100)])
    errors = (found - S @ X) / (np.linalg.norm(S, axis=1) * np.linalg.norm(X))
    assert (np.abs(errors) > 0.2).mean(axis=0).max() <= 0.1
    assert np.abs(errors.mean(axis=0)).max() < 0.02


def test_the_median_ignores_a_rare_huge_draw(rng):
    """About one mean in ten is outside the bound here."""
    rows = ScaledRows(TreeStore.from_matrix([[0, 1], [1, 0.015]]), np.arange(1), np.ones(1))
    found = [rows.inner_products(1, 0.1, 0.01, rng)[0] for _ in range(60)]
    np.testing.assert_allclose(found, 0.015, atol=0.1)


def test_rejection_sampling_has_the_stated_law_and_cost(rows, rng):
    weights = np.array([1.0, -2.0, 0.3, 0.7])
    assert_follows(rows.sample(weights, 20_000, rng), squares(weights @ S))
    tries = 4 * np.sum((weights[:, None] * S) ** 2) / np.sum((weights @ S) ** 2)
    assert 100_000 / len(rows.try_samples(weights, 100_000, rng)) == pytest.approx(tries, rel=0.03)


def test_rows_that_cancel_do_not_loop_for_ever(rng):
    rows = ScaledRows(TreeStore.from_matrix([[1, 2], [1, 2]]), np.arange(2), np.ones(2))
    with pytest.raises(InputError, match="nearly cancel"):
        rows.sample(np.array([1.0, -1.0]), 100, rng)


def test_modfkv_on_2000_by_1000(rng):
    matrix = low_rank((2000, 1000), [1, 0.8, 0.6], noise=0.1)
    top = np.linalg.eigh(matrix.T @ matrix)[1][:, -3:]
    store, exact, errors = TreeStore.from_matrix(matrix), matrix @ top @ top.T, []
    for _ in range(10):
        sketch = Sketch.draw(store, 200, 0.3, None, rng)
        sampled = sketch.sampled.scales[:, None] * matrix[sketch.sampled.rows]
        assert np.linalg.norm(sampled) == pytest.approx(np.linalg.norm(matrix))
        assert np.linalg.norm(sketch.core) == pytest.approx(np.linalg.norm(matrix))
        right = sampled.T @ sketch.vectors / sketch.values
        errors.append(np.linalg.norm(matrix @ right @ right.T - exact) / np.linalg.norm(matrix))
    assert np.median(errors) <= 0.15
    assert store.reads < 10 * 205**2


def test_a_sketch_keeps_the_sizes_of_unequal_rows(rng):
    matrix = np.diag([30.0, 10.0])
    sketch = Sketch.draw(TreeStore.from_matrix(matrix), 5000, None, 2, rng)
    np.testing.assert_allclose(sketch.values, [30, 10], rtol=0.1)
    sampled, row = sketch.sampled.scales[:, None] * matrix, np.array([2.0, -3.0])
    np.testing.assert_allclose(sketch.weights(sampled @ row) @ sampled, row, rtol=0.15)


def test_samples_are_near_the_exact_projection():
    matrix = low_rank((300, 40), [1, 0.7], noise=0.1)
    model = InspiredRecommender(0.3, 2000, precision=0.05, random_state=0).fit(matrix)
    user = int(np.linalg.norm(matrix, axis=1).argmax())
    shares = np.bincount(model.sample(user, 20_000), minlength=40) / 20_000
    assert total_variation(shares, squares(projected(matrix, 2)[user])) < 0.06


def test_reads_stop_growing_with_the_matrix():
    store = TreeStore.from_matrix(np.ones((100, 10_000)) - np.eye(100, 10_000))
    model = InspiredRecommender(rank=1, n_samples=10, random_state=0).fit(store)
    model.add_rating(0, 1, 2.0).recommend(0)
    assert store.reads < store.n_ratings / 15
