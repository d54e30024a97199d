import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from sklearn.datasets import make_moons

import qfs
from qfs.circuits import Pairs
from qfs.core import progress
from qfs.execution import jobs, scheduler
from tests.dask_cluster import running_cluster

X = np.random.default_rng(0).uniform(2.5, 3.8, (70, 3))
KERNEL = qfs.FidelityKernel()
NOISE = {"depolarizing_2q": 0.02, "readout": [0.02, 0.05]}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(2) as running:
        yield running


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    monkeypatch.setattr(jobs, "SAMPLED_TILE", 16)


@pytest.mark.parametrize("pairs", [Pairs("triangle", 7, 7), Pairs("rectangle", 7, 4)])
@pytest.mark.parametrize("side", [1, 3, 4, 9])
def test_tiles_hold_each_pair_once(pairs, side):
    i, j = pairs.indices()
    seen = []
    for tile in pairs.tiles(side):
        positions, (row, column) = pairs.positions(tile), pairs.within(tile).indices()
        np.testing.assert_array_equal(i[positions], row + tile.rows.start)
        np.testing.assert_array_equal(j[positions], column + tile.columns.start)
        seen += list(positions)
    assert sorted(seen) == list(range(len(pairs)))


@pytest.mark.parametrize("Y", [None, X[:20] + 0.1])
def test_sampled_tiles_land_in_their_places(Y):
    measured = KERNEL(X, Y, backend={"shots": 10**8, "seed": 0})
    np.testing.assert_allclose(measured, KERNEL(X, Y, backend="reference"), atol=5e-4)


@pytest.mark.parametrize(
    ("kernel", "backend"),
    [
        (KERNEL, {}),
        (KERNEL, {"shots": 200, "seed": 3}),
        (KERNEL, {"noise": NOISE}),
        (KERNEL, {"noise": NOISE, "shots": 200, "seed": 3, "mitigation": ["readout", "zne"]}),
        (KERNEL, {"name": "qiskit:aer"}),
        (KERNEL, {"name": "qiskit:aer", "shots": 50, "seed": 3}),
        (qfs.ProjectedKernel(), {}),
        (qfs.ProjectedKernel(), {"shots": 200, "seed": 3}),
    ],
)
def test_the_workers_give_the_single_process_matrix(cluster, batches, kernel, backend):
    spread = qfs.Executor(backend | {"scheduler": cluster.address})
    matrices = kernel(X, backend=spread), kernel(X[:5], X[5:40], backend=spread)
    assert not batches  # nothing ran in this process
    alone = qfs.Executor(backend)
    np.testing.assert_allclose(matrices[0], kernel(X, backend=alone), atol=1e-12)
    np.testing.assert_allclose(matrices[1], kernel(X[:5], X[5:40], backend=alone), atol=1e-12)
    assert (spread.usage.circuits, spread.usage.shots) == (alone.usage.circuits, alone.usage.shots)


def test_a_model_fits_on_the_workers_and_is_saved_without_their_address(cluster, tmp_path):
    rows, y = make_moons(80, noise=0.1, random_state=0)
    model = qfs.QSVC(n_landmarks=20, backend={"scheduler": cluster.address}).fit(rows, y)
    expected = qfs.QSVC(n_landmarks=20).fit(rows, y).decision_function(rows)
    np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-4)
    model.save(tmp_path / "model.qfs")
    assert cluster.address.encode() not in (tmp_path / "model.qfs").read_bytes()


def test_an_error_on_a_worker_keeps_its_cause(cluster):
    backend = {"name": "reference", "scheduler": cluster.address, "shots": 5}
    with pytest.raises(qfs.TooLargeError, match="fewer"):
        KERNEL(np.ones((2, 45)), backend=backend)


@pytest.mark.parametrize("backend", [{}, {"shots": 200, "seed": 3}])
def test_a_worker_killed_halfway_changes_nothing(cluster, backend):
    rows = np.random.default_rng(1).uniform(2.5, 3.8, (300, 6))
    victim = cluster.add_worker()
    scheduler.worker_threads(scheduler.client_for(cluster.address), at_least=3)

    @contextmanager
    def kill_halfway(description, total):
        steps = []

        def advance(amount):
            steps.append(amount)
            if total / 3 <= sum(steps) < total:
                victim.kill()

        yield advance

    with progress.displayed_by(kill_halfway):
        matrix = KERNEL(rows, backend=backend | {"scheduler": cluster.address})
    assert victim.wait(10) != 0
    np.testing.assert_allclose(matrix, KERNEL(rows, backend=backend), atol=1e-12)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(qfs.BackendError, match=f"{address}.*dask scheduler"):
            KERNEL(X, backend={"scheduler": address})
    with pytest.raises(qfs.InputError, match="'local' or an address"):
        KERNEL(X, backend={"scheduler": "lokal"})


def test_a_local_cluster_serves_a_plain_script_and_ends_with_it(tmp_path):
    script = tmp_path / "plain.py"
    script.write_text(
        "import os, numpy as np, qfs\n"
        "from qfs.execution.scheduler import client_for\n"
        "X = np.linspace(0, 3, 40).reshape(20, 2)\n"
        "K = qfs.FidelityKernel('angle')(X, backend={'scheduler': 'local'})\n"
        "assert np.allclose(K, np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=2))\n"
        "print(*client_for('local').run(os.getpid).values())\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")
    workers = [int(pid) for pid in done.stdout.split()]
    assert workers and not any(map(psutil.pid_exists, workers))
