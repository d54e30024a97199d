"""Clients, cluster objects, scheduler files, TLS, and clusters whose workers are yet to come."""

import copy
import json
import logging
import pickle
import signal
import threading
import time
import traceback
import zipfile
from contextlib import contextmanager

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster, Security
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import cross_val_score

import qfs
from qfs.core import progress
from qfs.execution.runners import scheduler

X, Y = make_moons(24, noise=0.1, random_state=0)
KERNEL = qfs.FidelityKernel("angle")
EXPECTED = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=2)


def local_cluster(n_workers=1, protocol="tcp", **options):
    """Its workers are threads of this process, and are reached over loopback."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=False,
        protocol=protocol,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        **options,
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as running:
        yield running


@pytest.fixture(scope="module")
def client(cluster):
    with Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("qfs.execution.runners.workers.WATCH_SECONDS", 0.05)
    monkeypatch.setattr("qfs.execution.runners.workers.QUIET_SECONDS", 0.1)
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 3.0)
    yield
    scheduler.disconnect()


def assert_runs_on(cluster, given, **settings):
    before = cluster.scheduler.n_tasks
    matrix = KERNEL(X, backend={"scheduler": given, **settings})
    np.testing.assert_allclose(matrix, EXPECTED, atol=1e-12)
    assert cluster.scheduler.n_tasks > before


def once_waiting(act):
    @contextmanager
    def display(description, total):
        if description.startswith("Waiting for"):
            act()
        yield lambda amount: None

    return progress.displayed_by(display)


def test_a_users_client_and_cluster_are_used_and_left_open(cluster, client):
    for given in client, cluster:
        assert_runs_on(cluster, given)
    scheduler.disconnect()
    assert client.submit(abs, -1).result() == 1


@pytest.mark.parametrize("kind", ["client", "cluster"])
def test_they_are_shared_by_clones_and_never_written(kind, request, cluster, tmp_path):
    given = request.getfixturevalue(kind)
    model = qfs.QSVC(bandwidth=1.0, backend={"scheduler": given, "timeout": 60})
    assert clone(model).get_params()["backend"]["scheduler"] is given
    changed = clone(clone(model).set_params(backend__shots=100))
    before = cluster.scheduler.n_tasks
    assert cross_val_score(changed, X, Y, cv=2, error_score="raise").mean() > 0.6
    assert cluster.scheduler.n_tasks > before

    expected = model.fit(X, Y).decision_function(X)
    model.save(path := tmp_path / "model.qfs")
    with zipfile.ZipFile(path) as archive:
        assert not any(b"127.0.0.1" in archive.read(name) for name in archive.namelist())
    pickled = pickle.loads(pickle.dumps(model))
    assert pickled.backend["scheduler"] == cluster.scheduler_address
    for twin in qfs.load(path), pickled, copy.deepcopy(model):
        np.testing.assert_allclose(twin.decision_function(X), expected, atol=1e-9)
    assert model.backend["scheduler"] is given


def test_a_model_outlives_its_client(cluster):
    with Client(cluster, set_as_default=False) as client:
        model = qfs.QSVC(bandwidth=1.0, backend={"scheduler": client}).fit(X, Y)
        expected = model.predict(X)
    with pytest.raises(qfs.BackendError, match="client.*closed.*backend__scheduler=None"):
        model.predict(X + 0.1)
    for twin in pickle.loads(pickle.dumps(model)), model.set_params(backend__scheduler=None):
        np.testing.assert_array_equal(twin.predict(X), expected)


def test_a_scheduler_file_is_read_once_it_is_whole(cluster, tmp_path):
    (path := tmp_path / "contact").write_text('{"address": "tcp:')
    whole = json.dumps({"address": cluster.scheduler_address})
    with once_waiting(lambda: path.write_text(whole)):
        assert_runs_on(cluster, path)
    assert_runs_on(cluster, str(path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (json.dumps([1]), "holds no address"), ("\xff", "holds no address")],
)
def test_a_wrong_scheduler_file_is_explained(tmp_path, content, cause):
    path = tmp_path / "scheduler.json"
    if content:
        path.write_text(content, encoding="latin-1")
    with pytest.raises(qfs.InputError, match=f"{cause}.*--scheduler-file"):
        KERNEL(X, backend={"scheduler": path, "timeout": 0.1})


def test_another_object_is_refused():
    with pytest.raises(qfs.InputError, match="Dask Client or cluster, not int"):
        KERNEL(X, backend={"scheduler": 8786})


def tls_config(security, folder):
    files = {"ca": security.tls_ca_file, "cert": security.tls_client_cert}
    for name, text in (files | {"key": security.tls_client_key}).items():
        (folder / name).write_text(text)
    keys = {"ca-file": "ca", "client.cert": "cert", "client.key": "key"}
    return dask.config.set({f"distributed.comm.tls.{k}": str(folder / v) for k, v in keys.items()})


def test_tls_takes_certificates_from_an_object_or_from_dasks_configuration(tmp_path):
    security = Security.temporary()
    with local_cluster(protocol="tls", security=security) as cluster:
        address = cluster.scheduler_address
        refusal = "No TLS connection.*distributed.comm.tls"
        with pytest.raises(qfs.BackendError, match=refusal) as refused:
            assert_runs_on(cluster, address)
        frames = (frame for frame, _ in traceback.walk_tb(refused.value.__cause__.__traceback__))
        selves = [frame.f_locals.get("self") for frame in frames]
        assert {each.status for each in selves if isinstance(each, Client)} == {"closed"}
        with (
            tls_config(Security.temporary(), tmp_path),
            pytest.raises(qfs.BackendError, match=refusal),
        ):
            assert_runs_on(cluster, address)
        with tls_config(security, tmp_path):
            assert_runs_on(cluster, address)
        scheduler.disconnect()
        assert_runs_on(cluster, cluster)
        with Client(address, security=security, set_as_default=False) as client:
            assert_runs_on(cluster, client)
            assert b"PRIVATE KEY" not in pickle.dumps(qfs.QSVC(backend={"scheduler": client}))
        scheduler.disconnect()


def test_an_adaptive_cluster_grows_from_no_workers():
    with local_cluster(0) as cluster:
        cluster.adapt(minimum=0, maximum=2, interval="50ms")
        assert_runs_on(cluster, cluster)
        scheduler.disconnect()


def test_the_wait_in_a_queue_is_shown_and_has_no_limit(monkeypatch, caplog):
    monkeypatch.setattr(scheduler, "LOCAL_SECONDS", 0.01)
    with local_cluster(0) as cluster:
        with once_waiting(threading.Timer(0.7, cluster.scale, [1]).start):
            assert_runs_on(cluster, cluster.scheduler_address)
        scheduler.disconnect()
    assert "has had no worker" in caplog.text


@pytest.mark.parametrize("settings", [{}, {"shots": 10}])
def test_ctrl_c_ends_the_wait_and_takes_the_work_back(settings, ctrl_c):
    interrupt = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    with local_cluster(0) as cluster, Client(cluster, set_as_default=False) as client:
        with once_waiting(interrupt.start), pytest.raises(KeyboardInterrupt) as kept:
            KERNEL(X, backend={"scheduler": client, **settings})
        deadline = time.monotonic() + 20
        while cluster.scheduler.tasks and time.monotonic() < deadline:
            time.sleep(0.02)
        assert kept.traceback and not cluster.scheduler.tasks
        assert client.status == "running"


def test_a_cluster_that_closes_ends_the_wait():
    with local_cluster(0) as cluster, Client(cluster, set_as_default=False) as client:
        with once_waiting(cluster.close), pytest.raises(qfs.BackendError, match="dropped the work"):
            KERNEL(X, backend={"scheduler": client})
        with pytest.raises(qfs.BackendError, match="cluster.*closed"):
            KERNEL(X, backend={"scheduler": cluster})
