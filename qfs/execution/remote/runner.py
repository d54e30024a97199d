"""Runs a plan on a remote device: sends what the journal lacks, waits, and reads it all back."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import floor

from qfs.circuits import Batch, Result
from qfs.core import registry
from qfs.core.errors import BackendError
from qfs.execution.budget import Guard
from qfs.execution.chunks import Chunk
from qfs.execution.cost import Cost
from qfs.execution.identity import stored_options
from qfs.execution.jobs import Job, Piece, Program
from qfs.execution.journal import ChunkRecord, JobRecord, JournalTransaction, new_tag, when
from qfs.execution.journal.file import logger
from qfs.execution.journal.outstanding import missing, outstanding
from qfs.execution.journal.records import DamagedResult
from qfs.execution.plan import PlannedRun
from qfs.execution.remote.answers import recorded, reduced
from qfs.execution.remote.tracking import Tracker
from qfs.execution.remote.waiting import Wait
from qfs.execution.settings import BackendSettings

HOW_TO_RESUME = (
    "Run the same experiment again to go on: only what is missing will be sent. `qfs jobs` lists "
    "the jobs, and `qfs jobs cancel --all` stops those that are waiting."
)


class RemoteRunner:
    """Also serves a paid device that has no queue, so that its results are recorded too."""

    def __init__(self, tracker: Tracker, guard: Guard, settings: BackendSettings) -> None:
        self.tracker, self.guard, self.settings = tracker, guard, settings
        self.backend, self.journal = tracker.backend, tracker.journal
        self._own_tags: set[str] = set()
        self._has_told_of_reuse = self._has_verified = False

    def submit_and_wait(self, run: PlannedRun) -> tuple[str, ...]:
        """Queue all of a run's jobs together, and return once their results are in the journal.

        Gives a note if it reused jobs.
        """
        chunks = {chunk.key: chunk for chunk in run.chunks}
        wait = Wait(self.tracker, partial(self._batches, chunks), self.settings.timeout)
        notes = self._reuse_notes(run)
        while tags := self._reserve(run):
            try:
                wait.until_ended({tag: self._demand(chunks, tag) for tag in tags})
            except KeyboardInterrupt:
                logger.warning("Interrupted. Jobs that were sent keep running. %s", HOW_TO_RESUME)
                raise
            except BackendError as error:
                raise BackendError(f"{error} {HOW_TO_RESUME}") from None
            finally:
                with self.journal.open(writing=True) as journal:
                    for tag in self._own_tags.intersection(tags):
                        journal.withdraw(tag)
        return notes

    def read_results(
        self, chunks: Sequence[Chunk], notes: tuple[str, ...]
    ) -> Iterator[tuple[Chunk, Result]]:
        for chunk in chunks:
            try:
                with self.journal.open() as journal:
                    answer, lost = recorded(journal, chunk)
            except DamagedResult as damage:
                raise self.tracker.fetch_again(damage.tag) from None
            if registry.is_observed("qfs_observe_batch"):
                registry.notify(
                    "qfs_observe_batch", backend=self.backend, batch=chunk.batch(), result=answer
                )
            yield chunk, reduced(chunk, replace(answer, notes=notes), lost)

    def _reuse_notes(self, run: PlannedRun) -> tuple[str, ...]:
        with self.journal.open() as journal:
            jobs = journal.jobs(missing(journal, run.chunks)[1] - self._own_tags)
        if not (reused := [job for job in jobs if job.sent is not None]):
            return ()
        dates = dict.fromkeys(when(job.sent or 0) for job in (reused[0], reused[-1]))
        note = (
            f"Reused {len(reused)} job(s) with {sum(job.circuits for job in reused):,} "
            f"circuits from the journal, sent to {self.backend.name} on {' to '.join(dates)}. "
            f"For fresh measurements, set the backend's `trial` to {self.settings.trial + 1}."
        )
        if not self._has_told_of_reuse:
            logger.warning("%s Later steps reuse what they can too.", note)
            self._has_told_of_reuse = True
        return (note,)

    def _reserve(self, run: PlannedRun) -> list[str]:
        """Record and charge the missing jobs, all or none. Gives the tags still to wait for."""
        due = self.guard.check([run])
        if due.jobs and not self._has_verified:  # they may only seem to be missing
            self.journal.verify()
            self._has_verified = True
        self.guard.get_consent(due.cost)
        with self.journal.open(writing=True) as journal:
            if journal.placements(run.name) not in (None, run.placements):
                raise BackendError(
                    "Another process has just begun the same work on other qubits. Run again to "
                    "share its jobs."
                )
            due = outstanding(journal, [run], self.backend, self.guard.side_by_side)
            costs = dict(due.unsent)
            for tag in costs:
                journal.refund(tag)
            for job in due.jobs:
                cost = job.cost(self.backend)
                costs[self._record(journal, job, cost, run.name)] = cost
            if due.jobs:
                journal.keep_placements(run.name, dict(run.placements))
            self.guard.charge(journal, self._with_margins(journal, costs, self.guard.after([run])))
            return [job.tag for job in journal.jobs({*due.tags, *costs}) if job.is_open]

    def _with_margins(
        self, journal: JournalTransaction, costs: dict[str, Cost], later: Cost
    ) -> dict[str, Cost]:
        """A job is charged the time at which it will be stopped, so slow ones keep the budget too.

        What the budget has to spare, beyond these jobs and those that come ``later``, is shared.
        """
        wanted = {
            tag: margin
            for tag, cost in costs.items()
            if cost.seconds and (margin := self.tracker.time_margin(cost.seconds))
        }
        spare = max(0, self.guard.seconds_left(journal) - (sum(costs.values(), later).seconds or 0))
        for tag, margin in wanted.items():
            limit = (costs[tag].seconds or 0) + floor(min(1, spare / sum(wanted.values())) * margin)
            costs[tag] = replace(costs[tag], seconds=limit)
            journal.update(tag, time_limit=limit)
        return costs

    def _record(self, journal: JournalTransaction, job: Job, cost: Cost, run_name: str) -> str:
        tag = new_tag()
        record = JobRecord(
            *(tag, self.backend.name, stored_options(self.backend), run_name),
            shapes=[program.shape for program in job.programs],
            circuits=cost.circuits,
            shots=cost.shots,
            state="reserved",
            created=time.time(),
        )
        chunks = [
            ChunkRecord(tag, piece.chunk.key, number, len(piece), piece.rows, columns, failed=[])
            for number, program in enumerate(job.programs)
            for piece, columns in zip(program.pieces, program.columns(), strict=True)
        ]
        journal.add(record, chunks)
        self._own_tags.add(tag)
        return tag

    def _programs(self, chunks: dict[str, Chunk], tag: str) -> list[Program]:
        programs: dict[int, list[Piece]] = {}
        with self.journal.open() as journal:
            for record in journal.chunks_of(tag):
                programs.setdefault(record.batch, []).append(Piece(chunks[record.key], record.rows))
        return [Program(tuple(pieces)) for pieces in programs.values()]

    def _batches(self, chunks: dict[str, Chunk], tag: str) -> list[Batch]:
        return [program.batch() for program in self._programs(chunks, tag)]

    def _demand(self, chunks: dict[str, Chunk], tag: str) -> int:
        device = self.backend.capabilities
        return max((program.n_gates(device) for program in self._programs(chunks, tag)), default=0)
