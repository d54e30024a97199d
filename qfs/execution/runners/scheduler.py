"""Connects to a Dask scheduler, or starts one on this machine."""

import atexit
import logging
import os
import random
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress

from qfs.core.errors import BackendError, InputError, PluginError
from qfs.core.isolation import undisturbed

# Dask would set up these loggers of other libraries. Once they exist, they are kept as they are.
for _name in ("bokeh", "tornado", "tornado.application"):
    logging.getLogger(_name)

try:
    with undisturbed():
        from dask.system import CPU_COUNT
        from distributed import Client, LocalCluster
        from distributed.utils import silence_logging_cmgr
except ImportError as error:
    raise PluginError(
        "`scheduler` needs Dask. In the project's folder, run `pip install '.[dask]'`."
    ) from error

# These draw on Dask's own thread with every message, which would advance the program's stream.
for _name in ("dask.sizeof", "distributed.comm.core", "distributed.utils_comm"):
    if getattr(sys.modules.get(_name), "random", None) is random:
        vars(sys.modules[_name])["random"] = random.Random()

CONNECT_SECONDS = 10.0
WORKER_SECONDS = 120.0

_clients: dict[str, Client] = {}
_lock = threading.Lock()
_opened = ExitStack()
atexit.register(_opened.close)


def client_for(scheduler: str) -> Client:
    """One client for each scheduler, shared by every model in this process."""
    with _lock:
        if scheduler not in _clients or _clients[scheduler].status != "running":
            _clients[scheduler] = _start_local() if scheduler == "local" else _connect(scheduler)
        return _clients[scheduler]


def disconnect() -> None:
    """Close every client, and stop the workers of ``scheduler: local``."""
    with _lock:
        _clients.clear()
        _opened.close()


def worker_threads(client: Client, at_least: int = 1) -> int:
    """The threads of all workers together, once there are enough workers."""
    try:
        client.wait_for_workers(at_least, timeout=WORKER_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise BackendError(
            f"The scheduler at {address} has had no running worker for {WORKER_SECONDS:g} seconds. "
            f"Start one with `dask worker {address}`, or leave out `scheduler`."
        ) from None
    return max(1, sum(client.nthreads().values()))


def _connect(address: str) -> Client:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"`scheduler` is 'local' or an address such as tcp://host:8786, not {address!r}."
        ) from error
    except OSError as error:
        raise BackendError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or set "
            "`scheduler` to 'local'."
        ) from error
    _opened.callback(_close, client)
    return client


def _close(client: Client) -> None:
    # A client that is still calling a lost scheduler would log a traceback.
    with silence_logging_cmgr(logging.CRITICAL):
        client.close()


def _start_local() -> Client:
    # With no dashboard address, Dask would still serve HTTP, on every interface.
    cluster = LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    with suppress(ValueError):  # the scheduler puts its scratch folder first, for uploaded files
        sys.path.remove(cluster.scheduler.local_directory)
    folder = _opened.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    # Under `n_jobs` each process starts a cluster, and joblib sets this to its share of the cores.
    n_workers = min(CPU_COUNT, int(os.environ.get("NUMBA_NUM_THREADS") or CPU_COUNT))
    # LocalCluster's own workers would run a script again that has no `__main__` guard.
    command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--nworkers", str(n_workers), "--nthreads", "1", "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--death-timeout", "30"]
    command += ["--local-directory", folder]
    environment = os.environ | {
        "DASK_LOGGING__DISTRIBUTED": "critical",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    # In a session of their own they outlive Ctrl-C at a prompt. They end when the scheduler does.
    workers = _opened.enter_context(
        subprocess.Popen(command, env=environment, start_new_session=True)
    )
    _opened.callback(cluster.close)
    _opened.callback(workers.wait)
    _opened.callback(workers.terminate)
    client = _connect(cluster.scheduler_address)
    worker_threads(client, n_workers)
    return client
