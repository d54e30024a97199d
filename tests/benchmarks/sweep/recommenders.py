"""The recommenders beside SciPy's truncated SVD, from Python and as a command."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds

from qfs import recommend
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import RNG
from tests.benchmarks.sweep._timing import python, qfs_command, seconds
from tests.recommend.cases import TASTES, long_tail, low_rank, sparse_rows

SCRIPT = """
import sys, pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds
rows = pd.read_csv(sys.argv[1])
users, items = (pd.factorize(rows[name])[0] for name in ("user", "item"))
left, values, right = svds(sparse.csr_array((rows["rating"].astype(float), (users, items))), 4)
print((left[0] * values @ right).argsort()[-10:])
"""


def by_scipy(matrix):
    left, values, right = svds(sparse.csr_array(matrix, dtype=float), TASTES)
    return (left[0] * values @ right).argsort()[-10:]


def time_fit_and_answer():
    """From a sparse matrix, so building the store of ratings is counted."""
    models = {
        "`SVDRecommender`": recommend.SVDRecommender(rank=TASTES),
        "`InspiredRecommender`": recommend.InspiredRecommender(rank=TASTES, n_samples=200),
    }
    for size in 1000, 20_000:
        floor = seconds(by_scipy, lambda: [sparse_rows(size, RNG)])
        for name, model in models.items():
            ours = seconds(lambda A: model.fit(A).recommend(0), lambda: [sparse_rows(size, RNG)])
            yield Line(f"{name}, {size:,} users", ours, "SciPy's `svds`", floor, 5)


def time_emulation():
    """Phase estimation lets a little of every singular value through, so it needs them all."""
    model = recommend.EmulatedRecommender(rank=TASTES)
    for size in 200, 2000:
        ours = seconds(lambda A: model.fit(A).recommend(0), lambda: [sparse_rows(size, RNG)])
        floor = seconds(np.linalg.eigh, lambda: [np.corrcoef(RNG.random((size, size)))])
        yield Line(f"`EmulatedRecommender`, {size:,} users", ours, "`eigh` of that size", floor, 2)


def time_circuit():
    model = recommend.QuantumRecommender(rank=2, phase_bits=4)

    def draw():
        return [low_rank((8, 8), [1, 0.8], 0.1, RNG.integers(2**31))]

    ours = seconds(lambda matrix: model.fit(matrix).distribution(0), draw)
    state, n_gates = (
        np.ones(2**model.registers_.n_qubits, complex),
        model.registers_.two_qubit_gates,
    )
    floor = n_gates * seconds(lambda: state * 1j, budget=0.01)
    work = "`QuantumRecommender`, 8 x 8 ratings, 4 phase bits"
    yield Line(work, ours, "NumPy's pass over its state for each CX", floor, 20)


def time_command():
    for n_users in 200, 20_000:
        columns = dict(zip(("user", "item", "rating"), long_tail(n_users, RNG), strict=True))
        (rows := pd.DataFrame(columns).drop_duplicates(["user", "item"])).to_csv(
            "r.csv", index=False
        )
        ours = qfs_command("recommend", "r.csv", "--user", 0, "--rank", TASTES)
        work = f"`qfs recommend`, {len(rows):,} ratings"
        yield Line(work, ours, "A script with `svds`", python("-c", SCRIPT, "r.csv"), 3)
