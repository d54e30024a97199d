"""Cuts a batch into jobs that fit the device and memory. A job builds its rows on demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.circuits import (
    AnyBatch,
    Measurement,
    PairBatch,
    Probabilities,
    Result,
    Samples,
    States,
    Weighted,
)
from qfs.circuits.batch import Tile, result_shape
from qfs.circuits.measurements import n_values
from qfs.circuits.outcomes import as_weighted, from_distribution, from_samples, from_states
from qfs.core import registry
from qfs.core.digest import derive_seed
from qfs.core.errors import BackendError, UnsupportedError
from qfs.core.memory import require_memory

_BYTES_FOR_A_JOB = 2**28
# Fixed, since each tile has its own seed and samples must not depend on where they are drawn.
SAMPLED_TILE = 1024


@dataclass(frozen=True, eq=False)
class Job:
    """Rows ``start`` to ``stop`` of a batch, of which the device is asked for ``request``."""

    source: AnyBatch
    start: int
    stop: int
    request: Measurement
    as_pairs: bool = False

    def __len__(self) -> int:
        return self.stop - self.start

    def batch(self) -> AnyBatch:
        """What the device gets. Its seed depends on the work alone, not on who runs it."""
        part = self._part()
        seed = None if part.seed is None else derive_seed(part.seed, self.start)
        return replace(part, measurement=self.request, seed=seed)

    def _part(self) -> AnyBatch:
        return self.source if self.as_pairs else self.source.rows(self.start, self.stop)

    def reduce(self, answer: Result) -> Result:
        """From the device's answer to the measurement that was wanted."""
        wanted = self.source.measurement
        if wanted == self.request:
            return answer
        if isinstance(self.request, States):
            return replace(answer, values=from_states(answer.values, wanted))
        assert isinstance(wanted, Probabilities | Weighted)
        if isinstance(self.request, Samples):
            means = from_samples(answer.values, wanted)
            return replace(answer, values=means.values, variances=means.variances)
        if isinstance(self.request, Probabilities):
            return replace(answer, values=from_distribution(answer.values, wanted))
        return answer  # probabilities, asked for as weights


@dataclass(frozen=True, eq=False)
class TileJob(Job):
    """One tile of a batch of pairs. ``start`` and ``stop`` count pairs in the order of tiles."""

    tile: Tile = Tile(slice(0, 0), slice(0, 0))

    def _part(self) -> AnyBatch:
        whole, (rows, columns) = self.source, self.tile
        assert isinstance(whole, PairBatch)
        pairs = whole.pairs.within(self.tile)
        return replace(whole, left=whole.left[rows], right=whole.right[columns], pairs=pairs)


def joined(jobs: Sequence[Job], results: Sequence[Result]) -> Result:
    """The results of all of a batch's jobs as one, in the batch's own order."""
    if len(results) == 1:
        return results[0]
    tiles = [job.tile for job in jobs if isinstance(job, TileJob)]
    if not tiles:
        return Result.merged(results, np.concatenate)
    whole = jobs[0].source
    assert isinstance(whole, PairBatch)

    def scatter(parts: list[np.ndarray]) -> np.ndarray:
        values = np.empty((len(whole), parts[0].shape[1]))
        for tile, part in zip(tiles, parts, strict=True):
            values[whole.pairs.positions(tile)] = part
        return values

    return Result.merged(results, scatter)


def checked(answer: Result, batch: AnyBatch, backend: Backend) -> Result:
    """Refuse an answer that cannot be right, before it turns into a believable number."""
    shape = result_shape(batch)
    if not isinstance(answer, Result) or np.shape(answer.values) != shape:
        got = np.shape(answer.values) if isinstance(answer, Result) else type(answer).__name__
        raise BackendError(
            f"{backend.name!r} returned {got} for {batch.measurement.kind}, where a Result with "
            f"values of shape {shape} was due. Run qfs.testing's suite on its plugin."
        )
    if isinstance(batch.measurement, Samples):
        return replace(answer, values=np.asarray(answer.values, dtype=np.uint8))
    # A NaN in a state spreads through any gate, so a thin slice of the columns finds it.
    probe = answer.values[:, :2] if isinstance(batch.measurement, States) else answer.values
    if not np.isfinite(probe).all():
        raise BackendError(f"{backend.name!r} returned NaN or infinity. Check its options.")
    return answer


def answer_locally(batch: AnyBatch, backend: Backend) -> Result:
    answer = backend.run_pairs(batch) if isinstance(batch, PairBatch) else backend.run(batch)
    answer = checked(answer, batch, backend)
    registry.notify("qfs_observe_batch", backend=backend, batch=batch, result=answer)
    return answer


def _request(batch: AnyBatch, backend: Backend) -> Measurement:
    """The nearest measurement that the device offers."""
    wanted, device = batch.measurement, backend.capabilities
    offered = device.exact if batch.shots is None else device.sampled
    chosen = isinstance(wanted, Probabilities) and wanted.outcomes is not None
    for_pairs = chosen and isinstance(batch, PairBatch) and device.pairs and "weighted" in offered
    if wanted.kind in offered and not for_pairs:
        return wanted
    if isinstance(wanted, Probabilities | Weighted):
        # All outcomes as weights would take 4**n numbers.
        if "weighted" in offered and (
            chosen or len(wanted.qubits) <= 6 or "samples" not in offered
        ):
            return as_weighted(wanted)
        if "samples" in offered:
            return Samples(wanted.qubits)
        if "probabilities" in offered:
            return Probabilities(wanted.qubits)
    if "states" in offered and not isinstance(wanted, Samples):
        return States()
    how = "without shots. Set" if batch.shots is None else "with shots. Leave out"
    raise UnsupportedError(
        f"{backend.name!r} cannot give {wanted.kind} {how} `shots`, or use another backend."
    )


def _rows_for_a_job(batch: AnyBatch, request: Measurement, device: Capabilities) -> int:
    n_qubits, shots = batch.circuit.n_qubits, batch.shots or 1
    size = n_values(request, n_qubits)
    # Reducing samples takes a few words for each shot besides the bits themselves.
    row_bytes = shots * (size + 16) if isinstance(request, Samples) else 16 * size
    require_memory(
        row_bytes,
        f"One row's {request.kind} on {n_qubits} qubits",
        "Use fewer shots." if isinstance(request, Samples) else "Use fewer features or qubits.",
    )
    limits = [_BYTES_FOR_A_JOB // (row_bytes + 8 * batch.circuit.n_columns), device.max_rows]
    if device.max_executions is not None:
        limits.append(device.max_executions // shots)
    return max(1, min(limit for limit in limits if limit is not None))


def _tile_jobs(batch: PairBatch, request: Measurement, shares: int) -> list[Job]:
    pairs = batch.pairs
    side = SAMPLED_TILE if batch.shots else pairs.tile_side(shares)
    if max(pairs.n_left, pairs.n_right) <= side or pairs.shape == "diagonal":
        return [Job(batch, 0, len(batch), request, as_pairs=True)]
    jobs: list[Job] = []
    for tile in pairs.tiles(side):
        start = jobs[-1].stop if jobs else 0
        if count := len(pairs.within(tile)):
            jobs.append(TileJob(batch, start, start + count, request, as_pairs=True, tile=tile))
    return jobs


def split(batch: AnyBatch, backend: Backend, shares: int = 1) -> list[Job]:
    """Exact work comes in about ``shares`` jobs or more. Sampled work is always cut alike."""
    device = backend.capabilities
    most = min(filter(None, [device.max_shots, device.max_executions]), default=None)
    if batch.shots and most and batch.shots > most:
        raise UnsupportedError(
            f"{backend.name!r} takes at most {most} shots for a circuit, not {batch.shots}. "
            "Lower `shots`."
        )
    request = _request(batch, backend)
    if isinstance(batch, PairBatch) and device.pairs and isinstance(request, Weighted):
        return _tile_jobs(batch, request, shares) if len(batch) else []
    step = _rows_for_a_job(batch, request, device)
    if batch.shots is None:
        step = min(step, max(1, -(-len(batch) // shares)))
    return [
        Job(batch, start, min(start + step, len(batch)), request)
        for start in range(0, len(batch), step)
    ]
