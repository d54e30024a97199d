"""Saved models, Gram matrices on disk, and the journal of a paid device."""

import shutil
import sqlite3
from contextlib import closing
from itertools import count
from math import comb

import joblib
import numpy as np
from sklearn.svm import SVC

import qfs
from qfs.circuits import Result
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import KERNEL, angles, drawing, labeled
from tests.benchmarks.sweep._timing import once, seconds


def time_saving():
    for n_rows in 100, 4000:
        X, y = labeled(n_rows, 8)
        model, peer = qfs.QSVC(bandwidth=1.0).fit(X, y), SVC().fit(X, y)
        ours = seconds(lambda: (model.save("model.qfs"), qfs.load("model.qfs")))
        theirs = seconds(lambda: joblib.load(*joblib.dump(peer, "svc.joblib", compress=True)))
        work = f"Saving and loading a model of {n_rows:,} rows"
        yield Line(work, ours, "`SVC` through joblib, compressed", theirs, 5)


def time_tiles():
    def tiled(X):
        qfs.write_gram("gram", KERNEL, X, tile=len(X) // 3)
        shutil.rmtree("gram")

    for n_rows in 600, 6000:
        ours = seconds(tiled, drawing(n_rows, 8))
        theirs = seconds(lambda X: np.save("gram.npy", KERNEL(X)), drawing(n_rows, 8))
        work = f"`write_gram`, {n_rows:,} rows in 3 x 3 tiles"
        yield Line(work, ours, "The matrix and `np.save`", theirs, 2)


class Coin(qfs.Backend):
    """Answers at once with random bits, so that only qfs's own work is timed."""

    capabilities = qfs.Capabilities(max_rows=100)

    def run(self, batch):
        shape = len(batch), batch.shots, len(batch.measurement.qubits)
        return Result(np.random.default_rng().integers(2, size=shape, dtype=np.uint8))


class QueuedCoin(qfs.RemoteBackend):
    capabilities = qfs.Capabilities(max_rows=100, remote=True, paid=True)
    handles, results = count(), {}

    def submit(self, batch, tag):
        self.results[handle := str(next(self.handles))] = Coin.run(self, batch)
        return handle

    def fetch(self, handle):
        return self.results[handle]


def stored_by_hand(X, backend):
    """The least that survives a crash: a commit before each job, and one with its bits."""
    KERNEL(X, backend=backend)
    with closing(sqlite3.connect("plain.sqlite", isolation_level=None)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS jobs (content BLOB)")
        for _ in range(0, comb(len(X), 2), 100):
            for size in 100, 100 * backend["shots"] * X.shape[1] // 8:
                db.execute("INSERT INTO jobs VALUES (randomblob(?))", [size])


def time_journal():
    free = {"name": Coin(), "shots": 1000}
    paid = {"name": QueuedCoin(), "shots": 1000, "budget": {"shots": 10**9}}
    KERNEL(angles(3, 4), backend=paid)
    for n_rows in 20, 150:
        X, draw = angles(n_rows, 4), drawing(n_rows, 4)
        first, again = (once(lambda: KERNEL(X, backend=paid))[0] for _ in range(2))
        stored = seconds(lambda X: stored_by_hand(X, free), draw)
        work = f"A paid matrix of {n_rows} rows, in jobs of 100 circuits"
        yield Line(work, first, "Free samples, and two commits for a job", stored, 5)
        floor = seconds(lambda X: KERNEL(X, backend=free), draw)
        yield Line(f"Finding {n_rows} paid rows in the journal", again, "Free samples", floor, 3)
