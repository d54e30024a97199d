"""Matrices with known answers, and the measures by which samplers are judged."""

import numpy as np
from scipy import sparse
from scipy.stats import chisquare

TASTES = 4

# Nader et al. (2020): five users, four titles.
WORKED = np.array(
    [[0.8, 0.8, 0.9, 0], [0.95, 0.2, 0.1, 0], [0.3, 0, 0, 0], [0, 0, 0.9, 0.4], [0, 0.9, 0.9, 0]]
)
# For its last user, by threshold: the sampling distribution and the best unrated title.
LISTED = {
    1.5: ([0.1740, 0.3048, 0.5169, 0.0042], 0),
    0.75: ([0.0046, 0.2803, 0.7004, 0.0146], 3),
}


def low_rank(shape, values, noise, seed=0):
    """These singular values, plus noise with that share of their Frobenius norm."""
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.normal(size=(side, len(values))))[0] for side in shape)
    extra = rng.normal(size=shape)
    return (left * values) @ right.T + extra * noise * np.linalg.norm(values) / np.linalg.norm(
        extra
    )


def projected(matrix, rank):
    right = np.linalg.svd(matrix, full_matrices=False)[2][:rank]
    return matrix @ right.T @ right


def squares(vector):
    return np.square(vector) / np.sum(np.square(vector))


def total_variation(first, second):
    return np.abs(np.subtract(first, second)).sum() / 2


def assert_follows(draws, distribution):
    """A chi-squared test, with the rare outcomes pooled."""
    counts = np.bincount(draws, minlength=len(distribution))
    expected = np.asarray(distribution) * len(draws)
    assert not counts[expected == 0].any()
    groups = np.where(expected < 5, expected.argmax(), np.arange(len(expected)))
    counts, expected = np.bincount(groups, counts), np.bincount(groups, expected)
    assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


def long_tail(size, rng, each=50):
    """Each user draws items from their taste's own ranking, by Zipf's law."""
    users = np.repeat(np.arange(size), each)
    popularity = 1 / np.arange(1, size // TASTES + 1)
    places = rng.choice(len(popularity), len(users), p=popularity / popularity.sum())
    return users, places * TASTES + users % TASTES, rng.integers(3, 6, len(users))


def sparse_rows(size, rng):
    users, items, ratings = long_tail(size, rng)
    once = np.unique(users * size + items, return_index=True)[1]
    return sparse.coo_array((ratings[once], (users[once], items[once])), shape=(size, size))
