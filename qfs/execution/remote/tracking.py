"""Takes single jobs through their states, so that a crash at any line loses and repeats nothing."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from qfs.backends import Backend
from qfs.backends.asking import asking, without_credentials
from qfs.backends.price import Price
from qfs.backends.remote import Answer, JobFailed, Rejected, RemoteBackend, TryLater
from qfs.circuits import Batch
from qfs.core.errors import BackendError, QfsError, UnsupportedError
from qfs.execution.identity import stored_options
from qfs.execution.jobs import Job
from qfs.execution.journal import JobRecord, Journal
from qfs.execution.journal.file import logger
from qfs.execution.limits import check_jobs
from qfs.execution.remote.answers import examined, part_for


class Tracker:
    """Needs only the journal to find, fetch or cancel a job, so ``qfs jobs`` uses it too."""

    def __init__(self, backend: Backend, journal: Journal) -> None:
        self.backend, self.journal = backend, journal
        self._safe_to_repeat: set[str] = set()

    @property
    def queue(self) -> RemoteBackend:
        assert isinstance(self.backend, RemoteBackend)
        return self.backend

    @property
    def _has_no_queue(self) -> bool:
        """The device is paid, and answers at once from ``run``."""
        return not self.backend.capabilities.remote

    def time_margin(self, seconds: float) -> float:
        return 0 if self._has_no_queue else self.queue.time_margin(seconds)

    def check(self, jobs: Sequence[Job]) -> None:
        with asking(self.backend, "check a circuit"):
            check_jobs(jobs, self.backend)

    def _update(self, job: JobRecord, **cells: Any) -> bool:
        with self.journal.open(writing=True) as journal:
            return journal.update(job.tag, **cells)

    def send(self, tag: str, build: Callable[[], Sequence[Batch]]) -> bool:
        """See that the job is queued, once. False if it has to wait for its turn."""
        with self.journal.sending_to(self.backend.name) as alone:
            if not alone:
                return False
            with self.journal.open() as journal:
                jobs = journal.jobs([tag])
                most, seconds = self.backend.capabilities.rate_limit or (1, 0.0)
                recent = journal.sent_since(self.backend.name, time.time() - seconds)
            for job in jobs:
                if job.state == "sending" and self._recover(job):
                    break
                if job.state in ("reserved", "sending"):
                    if recent >= most:
                        return False
                    self._submit(job, build())
        return True

    def _recover(self, job: JobRecord) -> bool:
        """The job's sender died or lost its connection. True if the job had arrived."""
        if self._has_no_queue:  # its answer went with the process that was waiting for it
            with self.journal.open(writing=True) as journal:
                journal.forget(job.tag)
            return True
        if job.tag in self._safe_to_repeat:
            return False
        arrived = self._adopt(job, job.handle)
        if arrived is None and self.backend.capabilities.paid and not self.queue.idempotent:
            raise BackendError(
                f"The job {job.tag} was being sent when a run broke off, and "
                f"{self.backend.name!r} cannot tell whether it arrived. Look it up with the "
                f"provider. To send it again, first run `qfs jobs forget {job.tag}`."
            )
        return bool(arrived)

    def _submit(self, job: JobRecord, batches: Sequence[Batch]) -> None:
        with self.journal.open(writing=True) as journal:
            if not journal.update(job.tag, state="sending"):
                return
            (job,) = journal.jobs([job.tag])  # another run may have charged it anew
        if self._has_no_queue:
            with asking(self.backend, "run a job"):
                answer = Answer([self.backend.run(batch) for batch in batches])
            self._store(job, answer)
            self._update(job, was=["done"], sent=time.time())
            return
        try:
            with asking(self.backend, f"send the job {job.tag}"):
                handle = str(self.queue.submit_together(batches, job.tag, job.time_limit))
        except QfsError as error:
            if isinstance(error, TryLater) and self.queue.idempotent:
                self._safe_to_repeat.add(job.tag)
                raise
            # A client that retries can be refused after an earlier try was accepted.
            try:
                if self._adopt(job, None):
                    return
            except TryLater:
                raise  # the job stays "sending", to be looked for once the service is back
            except QfsError:
                raise error from None
            if isinstance(error, TryLater | Rejected):
                self._update(job, state="reserved")
            raise
        state = "queued" if self.queue.idempotent else "sending"
        self._update(job, state=state, handle=handle, sent=time.time())
        if state == "sending":
            self._adopt(job, handle)

    def _adopt(self, job: JobRecord, handle: str | None) -> bool | None:
        """Keep the oldest job with the tag and cancel the rest. None if there is no telling."""
        with asking(self.backend, f"look for the job {job.tag}"):
            found = self.queue.find_since(job.tag, job.created)
        handles = list(dict.fromkeys([*(found or []), *filter(None, [handle])]))
        if not handles:
            return None if found is None else False
        self._update(job, handle=handles[0])
        for duplicate in handles[1:]:
            with asking(self.backend, f"cancel the duplicate {duplicate}"):
                cancelled = False
                with suppress(UnsupportedError):
                    cancelled = self.queue.cancel(duplicate)
            if not cancelled:
                logger.warning(
                    "The duplicate job %s could not be cancelled, and counts.", duplicate
                )
                with self.journal.open(writing=True) as journal:
                    journal.charge_again(job.tag, duplicate)
        self._update(job, state="queued", sent=time.time())
        return True

    def locate(self, job: JobRecord) -> JobRecord:
        """The job, with its handle if it was left half sent and did arrive."""
        if job.state != "sending" or self._has_no_queue:
            return job
        with self.journal.sending_to(self.backend.name) as alone:
            if not alone:
                raise TryLater(f"Another process is sending to {self.backend.name!r}. Try again.")
            self._adopt(job, job.handle)
        with self.journal.open() as journal:
            return (journal.jobs([job.tag]) or [job])[0]

    def poll(self, job: JobRecord, failure: str = "failed") -> bool:
        """Fetch a queued job into the journal. False if it has not ended."""
        assert job.handle is not None
        try:
            with asking(self.backend, f"fetch the job {job.handle}"):
                answer = self.queue.fetch(job.handle)
        except JobFailed as error:
            self._update(job, state=failure, reason=str(error))
        else:
            if answer is None:
                return False
            self._store(job, answer if isinstance(answer, Answer) else Answer([answer]))
        self.settle(only=job.tag)
        return True

    def is_accepted(self, job: JobRecord) -> bool:
        assert job.handle is not None
        with asking(self.backend, f"ask after the job {job.handle}"):
            return self.queue.is_accepted(job.handle)

    def settle(self, only: str | None = None) -> None:
        """Replace ended jobs' charges by their bills. Until a bill can be had, the charge stays."""
        with self.journal.open() as journal:
            jobs = [job for job in journal.unsettled() if only in (None, job.tag)]
        device = self.backend.name, stored_options(self.backend)
        for job in jobs:
            bill = None
            if (job.backend, job.options) == device:
                with suppress(QfsError), asking(self.backend, f"get the bill for {job.label}"):
                    bill = self.queue.bill(job.label)
            if bill is not None:
                self._book(job, bill)

    def _book(self, job: JobRecord, bill: Price) -> None:
        """A job that gave results is never free: a bill of nothing for it has yet to be made up."""
        billed = {unit: amount for unit, amount in vars(bill).items() if amount is not None}
        priced = {unit for unit, amount in vars(self.backend.price(1, 1)).items() if amount}
        is_nothing = not any(billed.values())
        with self.journal.open(writing=True) as journal:
            if is_nothing and job.state == "done":
                journal.settle(job.tag, None, None)
                return
            journal.settle(job.tag, bill.seconds, bill.usd)
            if is_nothing and billed and priced <= billed.keys():
                journal.refund(job.tag)

    def fetch_again(self, tag: str) -> BackendError:
        """Have the next run replace a job's damaged results. Gives the error that says so."""
        with self.journal.open(writing=True) as journal:
            (job,) = journal.jobs([tag])
            cure = "Restore the journal from a backup."
            if job.handle and journal.update(tag, ["done"], state="queued", reason=None):
                cure = "Run again, and they are fetched anew from the provider at no cost."
        return BackendError(
            f"The results of the job {job.label} are damaged in {self.journal.path}. {cure} As a "
            f"last resort, `qfs jobs forget {tag}` has it sent, and paid for, again."
        )

    def _store(self, job: JobRecord, answer: Answer) -> None:
        answer, reason = examined(answer, job), None
        if failed := answer.failed:
            why = "; ".join(list(dict.fromkeys(failed.values()))[:3])
            why = without_credentials(self.backend, why)
            reason = f"{len(failed)} of its {job.circuits} circuits failed ({why})"
        with self.journal.open(writing=True) as journal:
            if journal.update(job.tag, state="done", reason=reason):
                for chunk in journal.chunks_of(job.tag):
                    journal.store(chunk, *part_for(chunk, answer))

    def cancel(self, job: JobRecord) -> None:
        """A job that has finished is fetched instead, and one that will not stop stays queued."""
        job = self.locate(job)
        if job.state == "queued":
            assert job.handle is not None
            if self.poll(job):
                return
            with asking(self.backend, f"cancel the job {job.handle}"):
                stopped = self.queue.cancel(job.handle)
            if self.poll(job, "cancelled" if stopped else "failed") or not stopped:
                return
        with self.journal.open(writing=True) as journal:
            ended = journal.update(
                job.tag, [job.state], state="cancelled", reason="it was cancelled"
            )
            if ended and job.state == "reserved":
                journal.refund(job.tag)
