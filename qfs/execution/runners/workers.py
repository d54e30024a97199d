"""Keeps count of a cluster's workers, and shows the wait while it has none."""

import logging
import time
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any

from qfs.core.errors import BackendError
from qfs.core.progress import track

WATCH_SECONDS = 1.0
QUIET_SECONDS = 10.0  # an adaptive cluster on one machine starts its workers sooner than this
LONGEST_SILENCE = 900.0

logger = logging.getLogger("qfs")


def count_threads(client: Any) -> int:
    return sum(client.nthreads().values())


class WorkerWatch(ExitStack):
    """A batch queue may take hours to grant a worker, so only ``timeout`` ends the wait."""

    def __init__(self, client: Any, address: str, timeout: float | None) -> None:
        super().__init__()
        self.client, self.address, self.timeout = client, address, timeout
        self.threads = 0
        self._idle_since: float | None = None
        self._next_notice = QUIET_SECONDS
        self._looked = time.monotonic()

    def next_of(self, queue: SimpleQueue[Any]) -> Any:
        while True:
            if time.monotonic() - self._looked >= WATCH_SECONDS:
                self._look()
                self._looked = time.monotonic()
            with suppress(Empty):
                return queue.get(timeout=WATCH_SECONDS)

    def _look(self) -> None:
        try:
            self.threads = count_threads(self.client)
        except OSError:
            return  # the scheduler is busy. If it is lost, Dask cancels the futures
        if self.threads:
            self.close()
            self._idle_since, self._next_notice = None, QUIET_SECONDS
            return
        if self._idle_since is None:
            self._idle_since = time.monotonic()
            self.enter_context(track(f"Waiting for a worker at {self.address}", 1))
        waited = time.monotonic() - self._idle_since
        if self.timeout is not None and waited >= self.timeout:
            raise BackendError(
                f"The scheduler at {self.address} has had no running worker for {self.timeout:g} "
                f"seconds. Start one with `dask worker {self.address}`, raise `timeout`, or leave "
                "out `scheduler`."
            )
        if waited >= self._next_notice:
            self._next_notice = waited + min(5 * waited, LONGEST_SILENCE)
            logger.warning(
                "The Dask scheduler at %s has had no worker for %.0f seconds. The work begins when "
                "one joins. Ctrl-C or the backend's `timeout` ends the wait.",
                self.address,
                waited,
            )
