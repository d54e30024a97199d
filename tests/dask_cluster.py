"""A real Dask scheduler and one-thread workers on loopback, each a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from qfs.execution.runners import scheduler

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes, self.address = folder, [], None

    def start(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *ON_LOOPBACK, *arguments]
        environment = os.environ | ONE_THREAD | {"DASK_LOGGING__DISTRIBUTED": "critical"}
        self.processes.append(subprocess.Popen(command, env=environment, cwd=self.folder))
        return self.processes[-1]

    def start_scheduler(self):
        contact = Path(self.folder, "scheduler.json")
        process = self.start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        while self.address is None:
            assert process.poll() is None, "the scheduler did not start"
            time.sleep(0.05)
            with suppress(FileNotFoundError, json.JSONDecodeError):
                self.address = json.loads(contact.read_text())["address"]

    def with_workers(self, at_least):
        """The living workers, once enough have joined."""
        workers = [process for process in self.processes[1:] if process.poll() is None]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        while len(workers) < at_least:
            workers.append(self.start("worker", self.address, *options))
        scheduler.client_for(self.address).wait_for_workers(len(workers), timeout=120)
        return workers


@contextmanager
def running_cluster(n_workers):
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(folder)
        try:
            cluster.start_scheduler()
            cluster.with_workers(n_workers)
            yield cluster
        finally:
            scheduler.disconnect()
            for process in cluster.processes:
                process.kill()
                process.wait()
