"""Linear algebra from length-squared samples, after Tang (2019)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, log

import numpy as np

from qfs.core.errors import InputError
from qfs.recommend.base import MAX_TRIES
from qfs.recommend.spectrum import n_kept
from qfs.recommend.store import TreeStore

_BLOCK_ENTRIES = 2**20
_MOST_TRIES_AT_ONCE = 2**20


@dataclass(frozen=True)
class ScaledRows:
    """The matrix S whose row ``s`` is ``scales[s]`` times the store's row ``rows[s]``."""

    store: TreeStore
    rows: np.ndarray
    scales: np.ndarray

    def blocks(self, columns: np.ndarray) -> Iterator[np.ndarray]:
        """These columns of S, a few at a time."""
        step = max(1, _BLOCK_ENTRIES // len(self.rows))
        for start in range(0, len(columns), step):
            block = self.store.entries(self.rows, columns[start : start + step])
            yield self.scales[:, None] * block

    def inner_products(
        self, row: int, precision: float, failure: float, rng: np.random.Generator
    ) -> np.ndarray:
        """S times a row x of the store, by medians of means.

        Entry ``s`` is within ``precision * |S_s| * |x|``, except with probability ``failure``.
        """
        n_means, n_draws = ceil(6 * log(1 / failure)), ceil(4.5 / precision**2)
        drawn, entries = self.store.sample_entries(np.full(n_means * n_draws, row), rng)
        columns, places = np.unique(drawn, return_inverse=True)
        shares = np.zeros((len(columns), n_means))
        np.add.at(shares, (places, np.arange(len(drawn)) // n_draws), 1 / (n_draws * entries))
        means = np.zeros((len(self.rows), n_means))
        for block in self.blocks(columns):
            means += block @ shares[: block.shape[1]]
            shares = shares[block.shape[1] :]
        return self.store.row_norms(np.array([row])) ** 2 * np.median(means, axis=1)

    def propose(self, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Columns ``j``, drawn in proportion to the sum over ``s`` of ``(weights[s] S_sj)**2``."""
        masses = (weights * self.scales * self.store.row_norms(self.rows)) ** 2
        rows = rng.choice(self.rows, count, p=masses / masses.sum())
        return self.store.sample_entries(rows, rng)[0]

    def combine(self, weights: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At these columns: the rows' weighted sum, and the sum of its terms' squares."""
        parts = [(weights @ block, weights**2 @ block**2) for block in self.blocks(columns)]
        sums, squares = np.concatenate(parts, axis=1)
        return sums, squares

    def try_samples(self, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Those of ``count`` proposals that are accepted. They follow the weighted sum, squared."""
        proposed = self.propose(weights, count, rng)
        columns, places = np.unique(proposed, return_inverse=True)
        sums, squares = self.combine(weights, columns)
        return proposed[rng.random(count) < (sums**2 / (len(self.rows) * squares))[places]]

    def sample(self, weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """``n`` draws by rejection, given up once the acceptances are too rare."""
        accepted, n_accepted, tries = [np.empty(0, dtype=int)], 0, 0
        while n_accepted < n:
            if tries >= MAX_TRIES * (n_accepted + 10):
                raise InputError(
                    f"Rejection sampling accepted {n_accepted:,} of {tries:,} tries, because the "
                    "sampled rows nearly cancel. Raise the threshold, or lower the rank."
                )
            count = min(max(4 * n, tries, 64), _MOST_TRIES_AT_ONCE)
            accepted.append(self.try_samples(weights, count, rng))
            n_accepted, tries = n_accepted + len(accepted[-1]), tries + count
        return np.concatenate(accepted)[:n]


@dataclass(frozen=True)
class Sketch:
    """ModFKV's description of the top right singular vectors, as ``S.T @ vectors / values``.

    ``core`` is the small matrix of sampled rows and columns, and ``vectors`` and ``values`` are
    its left singular vectors and its singular values, as far as they are kept.
    """

    sampled: ScaledRows
    core: np.ndarray
    vectors: np.ndarray
    values: np.ndarray

    @classmethod
    def draw(
        cls,
        store: TreeStore,
        n_samples: int,
        threshold: float | None,
        rank: int | None,
        rng: np.random.Generator,
    ) -> "Sketch":
        # A row or column that is drawn c times stands once, scaled by the root of c.
        drawn = store.sample_rows(n_samples, rng)
        rows, counts = np.unique(drawn, return_counts=True)
        length = store.norm / np.sqrt(n_samples)
        sampled = ScaledRows(store, rows, length * np.sqrt(counts) / store.row_norms(rows))
        drawn = store.sample_entries(rng.choice(drawn, n_samples), rng)[0]
        columns, counts = np.unique(drawn, return_counts=True)
        core = np.hstack(list(sampled.blocks(columns)))
        core *= length * np.sqrt(counts) / np.linalg.norm(core, axis=0)
        vectors, values, _ = np.linalg.svd(core, full_matrices=False)
        kept = n_kept(values, threshold, rank)
        return cls(sampled, core, vectors[:, :kept], values[:kept])

    def weights(self, inner_products: np.ndarray) -> np.ndarray:
        """The weights of S's rows in the projection of a row with these inner products."""
        return (inner_products @ self.vectors / self.values**2) @ self.vectors.T
