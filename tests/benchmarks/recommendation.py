"""Accuracy of the recommenders, and their cost as the matrix grows.

python tests/benchmarks/recommendation.py [accuracy] [hits] [growth] [loading]
"""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from timing import best_time

from qfs.recommend import (
    EmulatedRecommender,
    InspiredRecommender,
    PopularityRecommender,
    QuantumRecommender,
    SVDRecommender,
    TreeStore,
    hit_rate,
    leave_one_out,
)
from qfs.recommend.sampling import Sketch

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))
from tests.recommend import cases  # noqa: E402
from tests.recommend.cases import TASTES, long_tail, sparse_rows  # noqa: E402


def accuracy():
    for threshold, (listed, _) in cases.LISTED.items():
        for bits in range(3, 7):
            model = QuantumRecommender(threshold, bits).fit(cases.WORKED)
            distance = cases.total_variation(model.distribution(4), listed)
            print(
                f"5 x 4, threshold {threshold}, {bits} phase bits: total variation {distance:.4f}, "
                f"{model.registers_.n_qubits} qubits, {model.registers_.two_qubit_gates:,} CX"
            )
    worst = []
    for seed in range(30):
        matrix = cases.low_rank((8, 8), [1, 0.8], 0.1, seed)
        model = EmulatedRecommender(rank=2, phase_bits=4).fit(matrix)
        worst += [
            cases.total_variation(model.distribution(user), cases.squares(row))
            for user, row in enumerate(cases.projected(matrix, 2))
        ]
    print(f"8 x 8, 4 phase bits, 240 rows: median {np.median(worst):.4f}, worst {max(worst):.4f}")

    matrix = cases.low_rank((2000, 1000), [1, 0.8, 0.6], 0.1)
    store, exact = TreeStore.from_matrix(matrix), cases.projected(matrix, 3)
    for n_samples in (50, 100, 200, 400):
        errors = []
        for seed in range(10):
            sketch = Sketch.draw(store, n_samples, 0.3, None, np.random.default_rng(seed))
            rows = sketch.sampled.scales[:, None] * matrix[sketch.sampled.rows]
            right = rows.T @ sketch.vectors / sketch.values
            errors.append(np.linalg.norm(matrix @ right @ right.T - exact) / store.norm)
        print(
            f"ModFKV, {n_samples} samples: median {np.median(errors):.3f}, worst {max(errors):.3f}"
        )


def hits():
    ratings = pd.read_csv(ROOT.parent / "shared/data/ratings/movielens_top200.csv")
    training, held_out = leave_one_out(ratings)
    for model in (
        PopularityRecommender(),
        SVDRecommender(rank=10),
        EmulatedRecommender(rank=10, phase_bits=8),
        *(InspiredRecommender(rank=10, n_samples=500, random_state=seed) for seed in range(5)),
    ):
        started = time.perf_counter()
        rate = hit_rate(model.fit(training), held_out)
        print(f"{model}: hit rate {rate:.3f} in {time.perf_counter() - started:.2f} s")


def dense_rows(size, rng):
    """Each user has rated half of their taste's items."""
    shape = size // TASTES, size // TASTES
    return sparse.block_diag([sparse.coo_array(rng.random(shape) < 0.5) for _ in range(TASTES)])


def growth():
    for family, sizes in ((sparse_rows, (1000, 10_000, 100_000)), (dense_rows, (80, 800, 8000))):
        for size in sizes:
            store = TreeStore.from_matrix(family(size, np.random.default_rng(0)))
            print(f"{family.__name__}, {size:,} users and items, {store.n_ratings:,} ratings")
            for model in (InspiredRecommender(n_samples=200), SVDRecommender()):
                model.set_params(rank=TASTES)
                picks = []

                def once(user, model=model, store=store, picks=picks):
                    store.reads = 0
                    items = model.set_params(random_state=user).fit(store).recommend(user)
                    picks.append((store.reads, items))

                seconds = best_time(once, repeats=3)
                taste = (
                    (lambda j: j % TASTES)
                    if family is sparse_rows
                    else (lambda j, n=size: j * TASTES // n)
                )
                right = [
                    taste(j) == taste(user) for user, (_, items) in enumerate(picks) for j in items
                ]
                print(
                    f"  {model.method:9} fit and one answer: {1000 * seconds:6.1f} ms, "
                    f"{np.mean([reads for reads, _ in picks]):10,.0f} reads, "
                    f"{np.mean(right):.0%} of the user's taste"
                )


def loading():
    for n_users in (2000, 20_000):
        columns = long_tail(n_users, np.random.default_rng(0))
        columns = (
            columns[0],
            np.random.default_rng(1).permutation(len(columns[0])) % 49_999,
            columns[2],
        )
        built = best_time(lambda _, columns=columns: TreeStore.from_ratings(*columns), 1)
        tracemalloc.start()
        store = TreeStore.from_ratings(*columns)
        held, peak = (size / store.n_ratings for size in tracemalloc.get_traced_memory())
        tracemalloc.stop()
        update = best_time(lambda k, store=store: store.set(k, 7 + k, 4.0), 100)
        print(
            f"{store.n_ratings:,} ratings: {built:.2f} s from arrays, "
            f"{held:.0f} bytes a rating ({peak:.0f} at the peak), {1e6 * update:.0f} us an update"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, hits, growth, loading)}
    for name in sys.argv[1:] or parts:
        parts[name]()
