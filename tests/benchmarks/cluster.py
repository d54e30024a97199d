"""One Dask worker against two, and what a job costs beside its work.

Usage: python -m tests.benchmarks.cluster
"""

import time

import numpy as np

import qfs
from qfs.execution.runners import scheduler
from qfs.native.statevector.overlaps import squared_overlaps
from tests.benchmarks.timing import best_time
from tests.dask_cluster import running_cluster

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(entanglement="linear"))
CASES = {
    "qiskit:aer, 1,024 shots, 300 rows x 4 qubits": (300, 4, {"name": "qiskit:aer", "shots": 1024}),
    "lightning.qubit, exact, 1,000 rows x 14 qubits": (
        1000,
        14,
        {"name": "pennylane:lightning.qubit"},
    ),
}


def gram_seconds(n_rows, n_qubits, backend, clusters):
    """The best time on each cluster. They take turns, so a slow spell of the machine hits both."""
    rng, times = np.random.default_rng(0), []
    for cluster in clusters * 5:
        rows, started = rng.uniform(2.5, 3.8, (n_rows, n_qubits)), time.perf_counter()
        KERNEL(rows, backend=backend | {"scheduler": cluster.address})
        times.append(time.perf_counter() - started)
    return np.reshape(times, (-1, len(clusters))).min(axis=0)


def tile_seconds(n_qubits):

    states = np.random.default_rng(0).normal(size=(2048, 2 ** (n_qubits + 1))).view(complex)
    side = (np.asarray, states)
    squared_overlaps(n_qubits, side, side)
    started = time.perf_counter()
    squared_overlaps(n_qubits, side, side)
    return time.perf_counter() - started


with running_cluster(1) as cluster, running_cluster(2) as doubled:
    client = scheduler.client_for(cluster.address)
    for name, case in CASES.items():
        one, two = gram_seconds(*case, [cluster, doubled])
        print(f"{name}: {one:.2f} s on one worker, {two:.2f} s on two, {one / two:.2f}x")

    executor = qfs.Executor({"name": "native", "shots": 1, "scheduler": cluster.address})
    [chunk] = executor.plan(KERNEL.phases("fit", np.eye(2), None, executor)).runs[0].chunks
    seconds = best_time(lambda _: list(executor.cluster.run([chunk] * 500)), repeats=1)
    print(f"a job with next to no work: {seconds / 500 * 1e3:.1f} ms")
    tile = client.submit(np.ones, (2048, 2048))
    tile.result()
    started = time.perf_counter()
    tile.result()
    print(f"fetching a 2,048 x 2,048 tile (32 MiB): {(time.perf_counter() - started) * 1e3:.0f} ms")
    for n_qubits in (8, 12):
        seconds = client.submit(tile_seconds, n_qubits).result()
        print(f"computing that tile from {n_qubits}-qubit states: {seconds * 1e3:.0f} ms")
