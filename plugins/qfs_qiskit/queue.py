"""A ``BackendV2`` whose provider retrieves jobs, so that a later process can take them up."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from qiskit.exceptions import QiskitError

from qfs.backends import Answer, Capabilities, JobFailed, Rejected, RemoteBackend, TryLater
from qfs.backends.counts import from_counted, is_usable
from qfs.circuits import Batch, Samples
from qfs.core.errors import UnsupportedError
from qfs_qiskit.foreign import QiskitDevice, counts_of
from qfs_qiskit.objects import is_a, job_reader

_OUT_OF_REACH = (
    *("builtins.ConnectionError", "builtins.TimeoutError"),
    *("requests.ConnectionError", "requests.Timeout", "httpx.TransportError"),
)


class QiskitQueue(QiskitDevice, RemoteBackend):
    """A handle is the job's id and its rows, shots and bits, which counts alone do not tell."""

    run = RemoteBackend.run

    @cached_property
    def capabilities(self) -> Capabilities:
        return replace(super().capabilities, remote=True)

    @cached_property
    def _jobs(self) -> dict[str, Any]:
        return {}

    def submit(self, batch: Batch, tag: str) -> str:
        assert isinstance(batch.measurement, Samples)
        try:
            circuits = self.circuits(batch)
        except QiskitError as error:
            raise Rejected(f"The provider's passes refused a circuit ({error}).") from None
        job = self.start(circuits, batch)
        if callable(persist := getattr(job, "persist", None)):  # AQT restores only such a job
            with suppress(Exception):  # it is paid for, and this process can still fetch it
                persist()
        handle = f"{job.job_id()}@{len(batch)}x{batch.shots}x{len(batch.measurement.qubits)}"
        self._jobs[handle] = job
        return handle

    def _job(self, handle: str) -> Any:
        if handle not in self._jobs:
            read = job_reader(self.source)
            assert read is not None
            self._jobs[handle] = read(handle.rpartition("@")[0])
        return self._jobs[handle]

    def fetch(self, handle: str) -> Answer | None:
        with _patiently():
            job = self._job(handle)
            if (status := _status(job)) == "CANCELLED":
                raise JobFailed("it was cancelled")
            if status == "ERROR":
                raise JobFailed(_why_it_failed(job))
            if status != "DONE":
                return None
            result = job.result()
        del self._jobs[handle]
        n_rows, shots, n_bits = map(int, re.findall(r"\d+", handle.rpartition("@")[2]))
        rows, failed, short = [], {}, {}
        for row in range(n_rows):
            counts: Any = {}
            with suppress(QiskitError):  # raised for an experiment that failed
                counts = counts_of(result, row)
            if not is_usable(total := sum(counts.values()), shots):
                failed[0, row], counts = f"{total} of {shots} shots came back", {"0": shots}
            elif total < shots:
                short[0, row] = total
            rows.append(counts)
        samples = from_counted(rows, Samples(tuple(range(n_bits))), shots, None)
        return Answer([samples], failed, short)

    def cancel(self, handle: str) -> bool:
        with _patiently():
            job = self._job(handle)
            if _status(job) == "DONE":
                return False
            try:
                job.cancel()
            except NotImplementedError:
                raise UnsupportedError(f"The provider of {self.name!r} cancels no jobs.") from None
            return _status(job) == "CANCELLED"


def _status(job: Any) -> str:
    """The name of a ``JobStatus``. Some providers give just that."""
    status = job.status()
    return status if isinstance(status, str) else status.name


def _why_it_failed(job: Any) -> str:
    try:
        return str(job.result().status or "it failed")
    except Exception as error:
        return f"{type(error).__name__}: {error}"


@contextmanager
def _patiently() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_a(error, *_OUT_OF_REACH):
            raise TryLater(f"The provider is out of reach ({error}).") from None
        raise
