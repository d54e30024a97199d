"""Chooses where jobs run: in this process, on a cluster, or on a remote device."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from qfs.backends import Backend
from qfs.circuits import Result
from qfs.execution.jobs import Job, answer_locally
from qfs.execution.metering import BudgetedSimulator
from qfs.execution.remote import RemoteRunner
from qfs.execution.settings import BackendSettings
from qfs.execution.work import is_journaled


class Runner(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        """Each job with its reduced result, in any order."""


class LocalRunner:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        for job in jobs:
            yield job, job.reduce(answer_locally(job.batch(), self.backend))


def choose_runner(backend: Backend, settings: BackendSettings, cluster: Runner | None) -> Runner:
    if is_journaled(backend):  # never on a cluster's workers: there is one journal and budget
        return RemoteRunner(backend, settings)
    runner = cluster or LocalRunner(backend)
    return runner if settings.budget is None else BudgetedSimulator(backend, settings, runner)
