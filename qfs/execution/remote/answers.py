"""Examines a job's answer for the journal, and puts a chunk's result together from its records."""

from dataclasses import replace

import numpy as np

from qfs.backends import Answer
from qfs.backends.counts import is_usable
from qfs.circuits import Result, Samples
from qfs.core.errors import BackendError
from qfs.execution.chunks import NOT_BITS, Chunk, rows_without_bits, values_of
from qfs.execution.journal import ChunkRecord, JobRecord, JournalTransaction
from qfs.execution.journal.outstanding import missing


def examined(answer: Answer, job: JobRecord) -> Answer:
    """In the job's shapes, and with every row that cannot be used marked as failed."""
    results = list(answer.results)
    for number, shape in enumerate(job.shapes[: len(results)]):
        if all((number, row) in answer.failed for row in range(shape[0])):
            results[number] = Result(np.zeros(shape, dtype=np.uint8))
    tables = [values_of(result).copy() if answer.short else values_of(result) for result in results]
    shapes = [list(table.shape) for table in tables]
    if shapes != job.shapes:
        raise BackendError(
            f"The job {job.label} gave results of the shapes {shapes}, where {job.shapes} "
            f"were due. Check the plugin. To send it again, run `qfs jobs forget {job.tag}`."
        )
    failed, due = {}, job.shots // job.circuits
    for (number, row), shots in answer.short.items():
        if not is_usable(shots, due):
            failed[number, row] = f"{shots} of {due} shots came back"
        else:  # filled up with its own shots, it is a fair sample even to a reader without counts
            tables[number][row] = tables[number][row, np.arange(due) % shots]
    for number, table in enumerate(tables):
        if table.ndim == 2:
            rows, why = np.flatnonzero(~np.isfinite(table).all(axis=1)), "NaN or infinity"
        else:
            rows, why = rows_without_bits(table), NOT_BITS
        for row in rows.tolist():
            failed.setdefault((number, row), f"not a measurement: {why}")
    results = [Result(table, r.variances) for table, r in zip(tables, results, strict=True)]
    return Answer(results, failed | dict(answer.failed), answer.short)


def part_for(chunk: ChunkRecord, answer: Answer) -> tuple[Result, list[int], np.ndarray]:
    """The chunk's share of an examined answer, its failed rows, and each row's lost shots."""
    result = answer.results[chunk.batch]
    values = result.values[: chunk.size]
    if chunk.columns is not None:
        values = values.take(chunk.columns, axis=2) == 1
    failed = [int(row) for at, row in answer.failed if at == chunk.batch and row < chunk.size]
    lost = np.zeros(chunk.size, dtype=int)
    for (at, row), shots in answer.short.items():
        if at == chunk.batch and row < chunk.size:
            lost[row] = max(0, values.shape[1] - shots)
    return Result(values, result.variances), sorted(failed), lost


def recorded(journal: JournalTransaction, chunk: Chunk) -> tuple[Result, np.ndarray]:
    """The device's answer for the chunk, and how many shots each of its rows lost."""
    if missing(journal, [chunk])[0]:
        raise BackendError("A job that this run needs was forgotten meanwhile. Run it again.")
    first, *repairs = journal.chunks_for(chunk.key)
    result, lost = journal.result(first)
    for record in repairs:
        repair, lost[record.positions] = journal.result(record)
        result.values[record.positions] = repair.values
        if result.variances is not None:
            result.variances[record.positions] = repair.variances
    return result, lost


def reduced(chunk: Chunk, answer: Result, lost: np.ndarray) -> Result:
    """The wanted measurement, with each row's means and variances over the shots that it has."""
    result = chunk.reduce(answer)
    if not lost.any():
        return result
    if isinstance(chunk.source.measurement, Samples):
        use = "Their own shots are repeated to fill them."
    else:
        use = "Their values and standard errors rest on the shots that they have."
        assert result.variances is not None
        for count in np.unique(lost[lost > 0]):
            own = chunk.reduce(Result(answer.values[(rows := lost == count), :-count]))
            result.values[rows], result.variances[rows] = own.values, own.variances
    note = f"Some circuits came back with fewer shots than were asked for. {use}"
    return replace(result, notes=(*result.notes, note))
