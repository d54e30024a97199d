"""What is still to be sent of a plan, given what the journal holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from qfs.backends import Backend
from qfs.execution.alike import Alike
from qfs.execution.chunks import Chunk
from qfs.execution.cost import Cost
from qfs.execution.jobs import Job, Piece, packed, total_cost
from qfs.execution.journal.records import JournalTransaction
from qfs.execution.plan import PlannedRun


@dataclass
class Outstanding:
    """
    Attributes
    ----------
    cost : Cost
        The most that would be sent, ``unsent`` included.
    jobs : sequence of Job
        Those that the journal lacks.
    tags : set of str
        The recorded jobs that answer the rest, or will.
    unsent : dict
        The cost of each of those that an earlier run reserved and did not send. They fall under
        this run's budget and consent.
    """

    cost: Cost = field(default_factory=Cost)
    jobs: Sequence[Job] = ()
    tags: set[str] = field(default_factory=set)
    unsent: dict[str, Cost] = field(default_factory=dict)


def outstanding(
    journal: JournalTransaction, runs: Sequence[PlannedRun], backend: Backend, side_by_side: bool
) -> Outstanding:
    due, parts = Outstanding(), []
    for run in runs:
        jobs, cost = run.jobs, run.cost
        if run.is_known and run.has_keys:
            pieces, tags = missing(journal, run.chunks)
            if tags:
                jobs = packed(pieces, backend.capabilities, side_by_side)
                cost = total_cost(jobs, backend)
            due.tags |= tags
        parts.append(jobs)
        due.cost += cost * run.repeats
    due.jobs = Alike.joined(parts)
    for job in journal.jobs(due.tags):
        if job.state == "reserved":
            due.unsent[job.tag] = Cost.of_job(backend, job.circuits, job.shots // job.circuits)
            due.cost += due.unsent[job.tag]
    return due


def missing(journal: JournalTransaction, chunks: Sequence[Chunk]) -> tuple[list[Piece], set[str]]:
    """The rows that no recorded job answers, and the tags of the jobs that answer the rest."""
    pieces, tags = [], set()
    for chunk in chunks:
        absent = np.ones(len(chunk), dtype=bool)
        for record in (records := journal.chunks_for(chunk.key)):
            absent[np.delete(record.positions, record.failed)] = False
            tags.add(record.tag)
        if absent.any():
            pieces.append(Piece(chunk, np.flatnonzero(absent).tolist() if records else None))
    return pieces, tags
