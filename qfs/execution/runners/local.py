"""Runs chunks in this process."""

from collections.abc import Iterator, Sequence

from qfs.backends import Backend
from qfs.circuits import AnyBatch, PairBatch, Result
from qfs.core import registry
from qfs.execution.chunks import Chunk, checked


def answer_locally(batch: AnyBatch, backend: Backend) -> Result:
    answer = backend.run_pairs(batch) if isinstance(batch, PairBatch) else backend.run(batch)
    answer = checked(answer, batch, backend)
    registry.notify("qfs_observe_batch", backend=backend, batch=batch, result=answer)
    return answer


def run_locally(chunks: Sequence[Chunk], backend: Backend) -> Iterator[tuple[Chunk, Result]]:
    for chunk in chunks:
        yield chunk, chunk.reduce(answer_locally(chunk.batch(), backend))
