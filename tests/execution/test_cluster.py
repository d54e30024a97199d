import os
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
from qfs.execution import chunks
from qfs.execution.runners import scheduler
from qfs.native.reference import ReferenceBackend
from tests.dask_cluster import running_cluster

X = np.random.default_rng(0).uniform(2.5, 3.8, (70, 3))
MANY = np.random.default_rng(1).uniform(2.5, 3.8, (150, 6))
SAMPLED = {"shots": 200, "seed": 3}
KERNEL = qfs.FidelityKernel()
NOISE = {"depolarizing_2q": 0.02, "readout": [0.02, 0.05]}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(2) as running:
        yield running


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    monkeypatch.setattr(chunks, "SAMPLED_TILE", 16)


@pytest.mark.parametrize("pairs", [Pairs("triangle", 7, 7), Pairs("rectangle", 7, 4)])
@pytest.mark.parametrize("side", [1, 3, 4, 9])
def test_tiles_hold_each_pair_once(pairs, side):
    placed = np.full((len(pairs), 2), -1)
    for tile in pairs.tiles(side):
        row, column = pairs.within(tile).indices()
        pairs.put(
            tile, np.column_stack([row + tile.rows.start, column + tile.columns.start]), placed
        )
    np.testing.assert_array_equal(placed.T, pairs.indices())
    assert sum(len(pairs.within(tile)) for tile in pairs.tiles(side)) == len(pairs)


@pytest.mark.parametrize("Y", [None, X[:20] + 0.1])
def test_sampled_tiles_land_in_their_places(Y):
    measured = KERNEL(X, Y, backend={"shots": 10**8, "seed": 0})
    np.testing.assert_allclose(measured, KERNEL(X, Y, backend="reference"), atol=5e-4)


@pytest.mark.parametrize(
    ("kernel", "backend"),
    [
        (KERNEL, {}),
        (KERNEL, SAMPLED),
        (KERNEL, {"noise": NOISE}),
        (KERNEL, {"noise": NOISE, "shots": 200, "seed": 3, "mitigation": ["readout", "zne"]}),
        (KERNEL, {"name": "qiskit:aer"}),
        (KERNEL, {"name": "qiskit:aer", "shots": 50, "seed": 3}),
        (KERNEL.model_copy(update={"bit_flips": 1}), {"noise": NOISE, "shots": 200, "seed": 3}),
        (qfs.ProjectedKernel(), {}),
        (qfs.ProjectedKernel(), SAMPLED),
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


def test_the_file_that_dask_writes_names_the_scheduler(cluster, batches):
    matrix = KERNEL(X, backend={"scheduler": f"{cluster.folder}/scheduler.json"})
    assert not batches
    np.testing.assert_allclose(matrix, KERNEL(X), atol=1e-12)


def test_a_scheduler_does_not_change_a_variational_model(cluster):
    rows, y = make_moons(30, random_state=0)
    alone, spread = (
        qfs.VQC(bandwidth=1, max_iter=3, backend=backend).fit(rows, y).decision_function(rows)
        for backend in (None, {"scheduler": cluster.address})
    )
    np.testing.assert_allclose(spread, alone, atol=1e-9)


def test_tiles_report_their_largest_truncation_once(cluster):
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=3, entanglement="linear"))
    rows, backend = np.tile(X[:12], 2), {"options": {"max_bond": 2}}
    spread = kernel.evaluate(rows, backend=backend | {"scheduler": cluster.address})
    assert len(spread.notes) == 1
    assert np.abs(spread.values - kernel(rows)).max() <= spread.info["truncation_error"]


def test_an_error_on_a_worker_keeps_its_cause(cluster):
    backend = {"name": "reference", "scheduler": cluster.address, "shots": 5}
    with pytest.raises(qfs.TooLargeError, match="fewer"):
        KERNEL(np.ones((2, 45)), backend=backend)


def test_a_backend_that_the_workers_lack_is_explained(cluster, plugin):
    plugin(qfs_backends=lambda: {"mine": ReferenceBackend})
    with pytest.raises(qfs.PluginError, match="worker cannot open.*Backend object"):
        KERNEL(X[:3], backend={"name": "mine", "scheduler": cluster.address})
    matrix = KERNEL(X[:3], backend={"name": ReferenceBackend(), "scheduler": cluster.address})
    np.testing.assert_allclose(matrix, KERNEL(X[:3]), atol=1e-12)


def killed_midway(*victims):
    @contextmanager
    def display(description, total):
        steps = []

        def advance(amount):
            steps.append(amount)
            if total / 3 <= sum(steps) < total:
                for victim in victims:
                    victim.kill()
                    victim.wait()

        yield advance

    return progress.displayed_by(display)


@pytest.mark.parametrize("backend", [{}, SAMPLED])
def test_a_worker_killed_halfway_changes_nothing(cluster, backend):
    victim = cluster.with_workers(2)[0]
    with killed_midway(victim):
        matrix = KERNEL(MANY, backend=backend | {"scheduler": cluster.address})
    assert victim.poll() is not None
    np.testing.assert_allclose(matrix, KERNEL(MANY, backend=backend), atol=1e-12)


def test_a_timeout_ends_the_wait_after_the_loss_of_every_worker(cluster, monkeypatch):
    workers = cluster.with_workers(1)
    monkeypatch.setattr("qfs.execution.runners.workers.WATCH_SECONDS", 0.1)
    with killed_midway(*workers), pytest.raises(qfs.BackendError, match="no running worker"):
        KERNEL(MANY, backend=SAMPLED | {"scheduler": cluster.address, "timeout": 0.5})


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(qfs.BackendError, match=f"{address}.*dask scheduler"):
            KERNEL(X, backend={"scheduler": address})
    with pytest.raises(qfs.InputError, match="'local' or an address"):
        KERNEL(X, backend={"scheduler": "lokal"})


PLAIN_SCRIPT = """
import os, signal, time
import numpy as np, psutil, qfs

X = np.linspace(0, 3, 40).reshape(20, 2)
signal.signal(signal.SIGINT, lambda *_: None)
for _ in range(2):
    K = qfs.FidelityKernel("angle")(X, backend={"scheduler": "local"})
    assert np.allclose(K, np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=2))
    os.killpg(0, signal.SIGINT)  # Ctrl-C at a prompt
    time.sleep(0.5)
from qfs.execution.runners.scheduler import client_for
assert len(client_for("local").nthreads()) == 1
children = psutil.Process().children(recursive=True)
sockets = [s for process in [psutil.Process(), *children] for s in process.net_connections()]
assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
print(*client_for("local").run(os.getpid).values())
"""


def test_a_local_cluster_stays_on_loopback_outlives_ctrl_c_and_ends_with_the_script(tmp_path):
    (script := tmp_path / "plain.py").write_text(PLAIN_SCRIPT)
    done = subprocess.run(
        [sys.executable, script],
        env=os.environ | {"NUMBA_NUM_THREADS": "1"},  # as in one of joblib's workers
        start_new_session=True,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not psutil.pid_exists(int(done.stdout))
