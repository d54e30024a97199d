"""Connects to a Dask scheduler, or starts one on this machine."""

import atexit
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from qfs.core.dask_objects import Borrowed
from qfs.core.errors import BackendError, InputError, PluginError
from qfs.core.isolation import undisturbed
from qfs.core.progress import track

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
LOCAL_SECONDS = 120.0
_LARGEST_FILE = 2**24

_clients: dict[str, Client] = {}
_lock = threading.Lock()
_opened = ExitStack()
atexit.register(_opened.close)


def client_for(scheduler: str | Borrowed, timeout: float | None = None) -> Client:
    """The user's own client, or one for each scheduler, shared by every model in this process."""
    if isinstance(scheduler, Borrowed):
        name = _address_of(scheduler)
        if scheduler.is_client:
            return scheduler.source
    else:
        name = _address_in(Path(scheduler), timeout) if _is_file(scheduler) else scheduler
    with _lock:
        if name not in _clients or _clients[name].status != "running":
            source = scheduler.source if isinstance(scheduler, Borrowed) else name
            _clients[name] = _start_local() if name == "local" else _connect(name, source)
        return _clients[name]


def disconnect() -> None:
    """Close the clients that qfs opened, and stop the workers of ``scheduler: local``."""
    with _lock:
        _clients.clear()
        _opened.close()


def is_adaptive(client: Client) -> bool:
    # Dask has no public way to ask, and some clusters have no such attribute.
    return getattr(client.cluster, "_adaptive", None) is not None


def _address_of(given: Borrowed) -> str:
    kind = "client" if given.is_client else "cluster"
    if given.source.asynchronous:
        raise InputError(f"qfs waits for its results. Make the Dask {kind} without `asynchronous`.")
    if given.address is None:
        raise BackendError(
            f"The Dask {kind} in `scheduler` has been closed. Give a running one, or go on "
            "without, as in model.set_params(backend__scheduler=None)."
        )
    return given.address


def _is_file(text: str) -> bool:
    if text == "local" or "://" in text:
        return False
    return text.lower().endswith(".json") or Path(text).name != text or Path(text).is_file()


def _address_in(file: Path, timeout: float | None) -> str:
    """A scheduler that is just starting has not yet written its file, or only half of it."""
    file, seconds = file.expanduser(), timeout or CONNECT_SECONDS
    if (address := _read_address(file)) is not None:
        return address
    deadline = time.monotonic() + seconds
    with track(f"Waiting for {file}", 1):
        while time.monotonic() < deadline:
            time.sleep(0.1)
            if (address := _read_address(file)) is not None:
                return address
    raise InputError(
        f"After {seconds:g} seconds, the scheduler file {file} "
        f"{'holds no address' if file.exists() else 'does not exist'}. "
        "`dask scheduler --scheduler-file FILE` writes one. To wait longer for it, set `timeout`."
    )


def _read_address(file: Path) -> str | None:
    try:
        with file.open("rb") as stream:
            address = json.loads(stream.read(_LARGEST_FILE))["address"]
    except (FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
        return None
    except OSError as error:
        raise InputError(f"Cannot read the scheduler file {file}: {error.strerror}.") from None
    return address if isinstance(address, str) and "://" in address else None


class _Client(Client):
    """Left to the garbage collector, one that failed to connect can deadlock the next one."""

    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except BaseException:
            _close(self)
            raise


def _connect(address: str, source: Any) -> Client:
    """``source`` is the address, or a cluster, which brings its own certificates."""
    try:
        client = _Client(source, timeout=CONNECT_SECONDS, set_as_default=False)
    except (TypeError, OSError) as error:
        if address.startswith("tls://"):
            raise BackendError(
                f"No TLS connection to a Dask scheduler at {address}: {str(error).rstrip('.')}. "
                "Check that it runs, and name the certificates under distributed.comm.tls in "
                "Dask's configuration, or give `scheduler` a Client that has them as `security`."
            ) from error
        raise BackendError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or set "
            "`scheduler` to 'local'."
        ) from error
    except ValueError as error:
        raise InputError(
            "`scheduler` is 'local' or an address such as tcp://host:8786, a scheduler file, or a "
            f"Dask Client or cluster, not {address!r}."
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
    client = _connect(cluster.scheduler_address, cluster.scheduler_address)
    try:
        client.wait_for_workers(n_workers, timeout=LOCAL_SECONDS)
    except TimeoutError:
        raise BackendError(
            f"The workers of `scheduler: local` did not start in {LOCAL_SECONDS:g} seconds. "
            "Leave out `scheduler`."
        ) from None
    return client
