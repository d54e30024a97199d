"""Chooses where jobs run: in this process, on a cluster, or on a remote device."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from qfs.backends import Backend
from qfs.circuits import Result
from qfs.core import registry
from qfs.core.errors import UnsupportedError
from qfs.execution.jobs import Job, answer_locally
from qfs.execution.settings import BackendSettings


class Runner(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        """Each job with its reduced result, in any order."""


class LocalRunner:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        for job in jobs:
            batch = job.batch()
            answer = answer_locally(batch, self.backend)
            registry.notify("qfs_observe_batch", backend=self.backend, batch=batch, result=answer)
            yield job, job.reduce(answer)


def choose_runner(backend: Backend, settings: BackendSettings) -> Runner:
    if backend.capabilities.remote or backend.capabilities.paid or settings.budget is not None:
        raise UnsupportedError(f"{backend.name!r} would need a budget, which qfs cannot keep yet.")
    if settings.scheduler is not None:
        from qfs.execution.cluster import ClusterRunner

        return ClusterRunner(backend, settings)
    return LocalRunner(backend)
