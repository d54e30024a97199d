"""Sends recorded jobs in their turn, and waits until they have ended."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from qfs.backends.remote import TryLater
from qfs.circuits import Batch
from qfs.core.deadlines import within
from qfs.core.errors import BackendError
from qfs.core.progress import track
from qfs.execution.journal import JobRecord
from qfs.execution.remote.tracking import Tracker

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 30.0
PATIENCE = 900.0  # seconds for which a service may stay out of reach
_UNFINISHED_POLLS = 8  # queues run roughly in order, so a round stops after so many


@dataclass
class Wait:
    """``batches(tag)`` builds a job. The ``timeout`` runs from now."""

    tracker: Tracker
    batches: Callable[[str], Sequence[Batch]]
    timeout: float | None
    began: float = field(default_factory=time.monotonic)
    _leader: str | None = None

    @property
    def deadline(self) -> float:
        return self.began + (self.timeout or float("inf"))

    def until_ended(self, demands: Mapping[str, int]) -> None:
        """``demands`` holds each job's tag with the gates of its largest circuit.

        Services have limits that they do not state. So the most demanding job goes first, and
        unless all are alike, the others wait until the service has accepted it.
        """
        tags = sorted(demands, key=demands.__getitem__, reverse=True)
        self._leader = tags[0] if demands[tags[0]] > demands[tags[-1]] else None
        pause, last_contact, n_open = FIRST_PAUSE, time.monotonic(), len(tags)
        name, deadline = self.tracker.backend.name, self.deadline
        with track(f"Jobs on {name}", len(tags)) as advance:
            while True:
                with self.tracker.journal.open() as journal:
                    jobs = sorted(journal.jobs(tags), key=lambda job: -demands[job.tag])
                _raise_failures(jobs)
                waiting = [job for job in jobs if job.is_open]
                advance(n_open - len(waiting))
                if not (n_open := len(waiting)):
                    return
                if time.monotonic() >= deadline:
                    raise BackendError(
                        f"The timeout of {self.timeout:g} s ended the wait for "
                        f"{_listed([job.label for job in waiting])} on {name!r}. "
                        "Jobs that were sent keep running."
                    )
                try:
                    moved = self._step(waiting)
                    last_contact = time.monotonic()
                except TryLater:
                    moved = False
                    if time.monotonic() - last_contact > PATIENCE:
                        raise
                pause = FIRST_PAUSE if moved else min(1.5 * pause, LONGEST_PAUSE)
                time.sleep(0 if moved else max(0, min(pause, deadline - time.monotonic())))

    def _in_time(self, call: Callable[[], bool]) -> bool:
        return bool(within(self.deadline - time.monotonic(), call))

    def _step(self, waiting: list[JobRecord]) -> bool:
        """Fetch what has finished, and send what may be sent. True if any job moved on."""
        moved, unfinished = False, 0
        for job in waiting:
            if job.state == "queued" and unfinished < _UNFINISHED_POLLS:
                ended = self._in_time(partial(self.tracker.poll, job))
                moved, unfinished = moved or ended, unfinished + (not ended)
        if moved:
            return True  # a failure must be seen before more is sent
        if (first := waiting[0]).tag == self._leader:
            if first.state != "queued":
                waiting = [first]
            elif self._in_time(partial(self.tracker.is_accepted, first)):
                self._leader = None
            else:
                return False
        for job in waiting:
            if job.state != "queued":
                build = partial(self.batches, job.tag)
                if not self._in_time(partial(self.tracker.send, job.tag, build)):
                    break
                moved = True
        return moved


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _raise_failures(jobs: Sequence[JobRecord]) -> None:
    if failures := [f"{job.label}: {job.reason}" for job in jobs if job.reason]:
        raise BackendError(
            f"{len(failures)} job(s) on {jobs[0].backend!r} did not give all results "
            f"({_listed(failures)})."
        )
