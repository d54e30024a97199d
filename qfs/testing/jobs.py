"""Lets checks handle a remote backend's jobs one by one, within the budget and the journal."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import cloudpickle

from qfs.backends import Backend, RemoteBackend, TryLater, provider_of
from qfs.circuits import Batch
from qfs.execution import BackendSettings, Executor, PlannedRun
from qfs.execution.journal import JobRecord, Journal
from qfs.execution.remote.runner import RemoteRunner
from qfs.execution.remote.tracking import Tracker
from qfs.execution.remote.waiting import Wait
from qfs.testing.elsewhere import in_another_process
from qfs.testing.judging import NotApplicable

T = TypeVar("T")
_PAUSES = (0.1, 1, 5, 15, 60)


def patiently(method: Callable[..., T], *arguments: Any) -> T:
    """Call the backend, and again while its service is busy."""
    for pause in _PAUSES:
        with suppress(TryLater):
            return method(*arguments)
        time.sleep(pause)
    return method(*arguments)


class _AllQueued(Exception):
    """Ends the runner's wait."""


class _Sender(Tracker):
    """Sends a run's jobs as any tracker does, and fetches none."""

    def __init__(self, backend: Backend, journal: Journal) -> None:
        super().__init__(backend, journal)
        self.builders: dict[str, Callable[[], Any]] = {}

    def send(self, tag: str, build: Callable[[], Any]) -> bool:
        self.builders[tag] = build
        return super().send(tag, build)

    def poll(self, job: JobRecord, failure: str = "failed") -> bool:
        with self.journal.open() as journal:
            states = {each.state for each in journal.jobs() if each.work == job.work}
        if states == {"queued"}:
            raise _AllQueued
        return False


class Queue:
    """Made before any job is sent, so that what it keeps for another process knows of none."""

    def __init__(self, executor: Executor, settings: BackendSettings) -> None:
        self.executor, self.tracker = executor, Tracker(executor.backend, Journal())
        self.backend: RemoteBackend = self.tracker.queue
        self._builders: dict[str, Callable[[], Any]] = {}
        self.works: set[str] = set()  # the names of the suite's runs
        self._opener: bytes | None = None
        opener: Callable[[], Backend] = partial(_same, self.backend)
        if isinstance(settings.name, str):
            provider, device = provider_of(settings.name)
            opener = partial(provider.create, device, settings.noise, settings.options)
        with suppress(Exception):  # a client that cannot be copied says so in many ways
            self._opener = cloudpickle.dumps(opener)

    def judge(self, run: PlannedRun, judge: Callable[..., None]) -> None:
        """Charge, record and queue the run's jobs, and hand their records to the judge."""
        guard, sender = self.executor.guard, _Sender(self.backend, self.tracker.journal)
        assert guard is not None
        with suppress(_AllQueued):
            RemoteRunner(sender, guard, self.executor.settings).submit_and_wait(run)
        guard.finished(run)
        self.executor.usage.add(run.cost, run.cost)
        self._builders |= sender.builders
        jobs = [self.now(tag) for tag in sender.builders]
        try:
            judge(*jobs)
        except NotApplicable:
            for job in jobs:  # so that none stays open in the journal
                self.finish(job)
            raise

    def now(self, tag: str) -> JobRecord:
        with self.tracker.journal.open() as journal:
            return journal.jobs([tag])[0]

    def oldest(self) -> JobRecord:
        """The first job that the suite saw to its results, long since pushed down any list."""
        with self.tracker.journal.open() as journal:
            return next(
                job for job in journal.jobs() if job.state == "done" and job.work in self.works
            )

    def batches(self, tag: str) -> list[Batch]:
        return list(self._builders[tag]())

    def finish(self, job: JobRecord) -> None:
        """Wait until its results are in the journal."""
        Wait(self.tracker, self.batches, self.executor.settings.timeout).until_ended({job.tag: 0})

    def require_copy(self) -> None:
        if self._opener is None:
            raise NotApplicable("the object cannot be copied; check it by its registered name")

    def elsewhere(self, call: Callable[[Any], T]) -> T:
        """The call's answer in a new process, which opens the backend for itself."""
        assert self._opener is not None
        return in_another_process(self._opener, call, self.executor.settings.timeout)


def _same(backend: Backend) -> Backend:
    return backend
