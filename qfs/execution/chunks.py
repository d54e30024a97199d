"""Cuts a batch into chunks that fit the device and memory. A chunk builds its rows on demand."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import isqrt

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
    Tally,
    Weighted,
)
from qfs.circuits.batch import Tile, result_shape
from qfs.circuits.measurements import n_values
from qfs.circuits.outcomes import as_weighted, from_distribution, from_samples, from_states
from qfs.circuits.tallies import as_products, at_most
from qfs.core.digest import derive_seed
from qfs.core.errors import BackendError, UnsupportedError
from qfs.core.memory import require_memory
from qfs.execution.alike import Alike
from qfs.execution.shots import in_turns, pooled

_BYTES_FOR_A_CHUNK = 2**28
# Fixed, since each tile has its own seed and samples must not depend on where they are drawn.
SAMPLED_TILE = 1024

NOT_BITS = "samples hold only the bits 0 and 1; an eigenvalue z of Z is the bit (1 - z) / 2"

RowLimit = Callable[[AnyBatch], int]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Rows ``start`` to ``stop`` of a batch, of which the device is asked for ``request``.

    ``key`` is its name in the journal, if it has one. Where the shots take several turns,
    ``source`` has only those of this ``turn``.
    """

    source: AnyBatch
    start: int
    stop: int
    request: Measurement
    as_pairs: bool = False
    key: str = ""
    turn: int = 0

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
        assert isinstance(wanted, Probabilities | Weighted | Tally)
        if isinstance(self.request, Samples):
            means = from_samples(answer.values, wanted)
            return replace(answer, values=means.values, variances=means.variances)
        if isinstance(self.request, Probabilities):
            return replace(answer, values=from_distribution(answer.values, wanted))
        if isinstance(wanted, Tally):
            histograms = as_products(wanted.qubits, wanted.array)[1](answer.values)
            return replace(answer, values=at_most(histograms, wanted.limits))
        return answer  # probabilities, asked for as weights


@dataclass(frozen=True, eq=False)
class TileChunk(Chunk):
    """One tile of a batch of pairs. ``start`` and ``stop`` count pairs in the order of tiles."""

    tile: Tile = Tile(slice(0, 0), slice(0, 0))

    def _part(self) -> AnyBatch:
        whole, (rows, columns) = self.source, self.tile
        assert isinstance(whole, PairBatch)
        pairs = whole.pairs.within(self.tile)
        return replace(whole, left=whole.left[rows], right=whole.right[columns], pairs=pairs)


def joined(batch: AnyBatch, chunks: Sequence[Chunk], results: Sequence[Result]) -> Result:
    """The results of all of a batch's chunks as one, with the size of the circuit that ran."""
    if not results:
        kinds: dict[type, type] = {States: complex, Samples: np.uint8}
        kind = kinds.get(type(batch.measurement), float)
        values: np.ndarray = np.empty(result_shape(batch), dtype=kind)
        sampled = batch.shots is not None and not isinstance(batch.measurement, Samples)
        return Result(values, values if sampled else None)
    turns = []
    for _, turn in groupby(zip(chunks, results, strict=True), lambda pair: pair[0].turn):
        own, answers = zip(*turn, strict=True)
        turns.append((own[0].source, _in_order(batch, own, answers)))
    result, circuit = pooled(turns), batch.circuit
    info = {"depth": circuit.depth, "two_qubit_gates": circuit.two_qubit_gates}
    layout = {} if circuit.layout is None else {"layout": list(circuit.layout)}
    return replace(result, info=info | layout | result.info)


def _in_order(whole: AnyBatch, chunks: Sequence[Chunk], results: Sequence[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    tiles = [chunk.tile for chunk in chunks if isinstance(chunk, TileChunk)]
    if not tiles:
        return Result.merged(results, np.concatenate)
    assert isinstance(whole, PairBatch)

    def scatter(parts: list[np.ndarray]) -> np.ndarray:
        values = np.empty((len(whole), parts[0].shape[1]))
        for tile, part in zip(tiles, parts, strict=True):
            whole.pairs.put(tile, part, values)
        return values

    return Result.merged(results, scatter)


def values_of(answer: object) -> np.ndarray:
    """Anything but a ``Result`` with a rectangular table gives an array of no shape."""
    with suppress(ValueError):
        if isinstance(answer, Result):
            return np.asarray(answer.values)
    return np.empty(())


def rows_without_bits(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind in "bu":
        return np.flatnonzero(samples.max(axis=(1, 2)) > 1)
    return np.flatnonzero(((samples != 0) & (samples != 1)).any(axis=(1, 2)))


def checked(answer: Result, batch: AnyBatch, backend: Backend) -> Result:
    """Refuse an answer that cannot be right, before it turns into a believable number."""
    shape, values = result_shape(batch), values_of(answer)
    if values.shape != shape:
        got = values.shape if isinstance(answer, Result) else type(answer).__name__
        raise BackendError(
            f"{backend.name!r} returned {got} for {batch.measurement.kind}, where a Result with "
            f"values of shape {shape} was due. Run qfs.testing's suite on its plugin."
        )
    if isinstance(batch.measurement, Samples):
        if rows_without_bits(values).size:
            wrong = values[(values != 0) & (values != 1)][0]
            raise BackendError(f"{backend.name!r} returned samples with {wrong}, but {NOT_BITS}.")
        return replace(answer, values=values.astype(np.uint8, copy=False))
    # A NaN in a state spreads through any gate, so a thin slice of the columns finds it.
    probe = values[:, :2] if isinstance(batch.measurement, States) else values
    if not np.isfinite(probe).all():
        raise BackendError(f"{backend.name!r} returned NaN or infinity. Check its options.")
    return replace(answer, values=values)


def request_for(batch: AnyBatch, backend: Backend, weights_may_change: bool) -> Measurement:
    """The nearest measurement that the device offers."""
    wanted, device = batch.measurement, backend.capabilities
    offered = device.exact if batch.shots is None else device.sampled
    if device.journaled and weights_may_change:  # its jobs are sent before their calibration is in
        offered -= {"weighted"}
    if device.journaled:  # the journal keeps the shots, which serve any other limit too
        offered -= {"tally"}
    chosen = isinstance(wanted, Probabilities) and wanted.outcomes is not None
    for_pairs = chosen and isinstance(batch, PairBatch) and device.pairs and "weighted" in offered
    if wanted.kind in offered and not for_pairs:
        return wanted
    if isinstance(wanted, Probabilities | Weighted | Tally):
        # All outcomes as weights would take 4**n numbers.
        suits_weights = chosen or len(wanted.qubits) <= 6 or "samples" not in offered
        if "weighted" in offered and suits_weights and not isinstance(wanted, Tally):
            return as_weighted(wanted)
        if "samples" in offered:
            return Samples(wanted.qubits)
        if "probabilities" in offered:
            return Probabilities(wanted.qubits)
    if "states" in offered and not isinstance(wanted, Samples):
        return States()
    if isinstance(wanted, Tally) and "weighted" in offered and batch.shots is None:
        return as_products(wanted.qubits, wanted.array)[0]
    how = "without shots. Set" if batch.shots is None else "with shots. Leave out"
    raise UnsupportedError(
        f"{backend.name!r} cannot give {wanted.kind} {how} `shots`, or use another backend."
    )


def _rows_for_a_chunk(batch: AnyBatch, request: Measurement, device: Capabilities) -> int:
    n_qubits, shots = batch.circuit.n_qubits, batch.shots or 1
    size = n_values(request, n_qubits)
    # Reducing samples takes a few words for each shot besides the bits themselves.
    row_bytes = shots * (size + 16) if isinstance(request, Samples) else 16 * size
    require_memory(
        row_bytes,
        f"One row's {request.kind} on {n_qubits} qubits",
        "Use fewer shots." if isinstance(request, Samples) else "Use fewer features or qubits.",
    )
    if isinstance(batch.measurement, States) and device.gives_states_whole:
        return max(1, len(batch))
    limits = [_BYTES_FOR_A_CHUNK // (row_bytes + 8 * batch.circuit.n_columns), device.max_rows]
    if device.max_executions is not None:
        limits.append(device.max_executions // shots)
    return max(1, min(limit for limit in limits if limit is not None))


def _tile_chunks(batch: PairBatch, request: Measurement, shares: int) -> list[Chunk]:
    pairs = batch.pairs
    side = SAMPLED_TILE if batch.shots else pairs.tile_side(shares)
    if isinstance(request, Tally):  # an engine holds each pair's whole histograms
        row_bytes = 8 * len(request.weights) * (len(request.qubits) + 1)
        side = min(side, isqrt(_BYTES_FOR_A_CHUNK // row_bytes))
    has_tiles = pairs.shape != "diagonal" and pairs == pairs.whole
    if max(pairs.n_left, pairs.n_right) <= side or not has_tiles:
        return [Chunk(batch, 0, len(batch), request, as_pairs=True)]
    chunks: list[Chunk] = []
    for tile in pairs.tiles(side):
        start = chunks[-1].stop if chunks else 0
        if count := len(pairs.within(tile)):
            chunks.append(TileChunk(batch, start, start + count, request, as_pairs=True, tile=tile))
    return chunks


def split(
    batch: AnyBatch, request: Measurement, backend: Backend, shares: int, most_rows: RowLimit
) -> Alike[Chunk]:
    """Exact work comes in about ``shares`` chunks or more. Sampled work is always cut alike."""
    turns = []
    for number, turn in enumerate(in_turns(batch, backend)):
        chunks = Alike.joined([_cut(turn, request, backend.capabilities, shares, most_rows(turn))])
        turns.append(chunks.map(partial(replace, turn=number)) if number else chunks)
    return Alike.joined(turns)


def _cut(
    batch: AnyBatch, request: Measurement, device: Capabilities, shares: int, most_rows: int
) -> Sequence[Chunk]:
    takes_pairs = device.pairs and not device.journaled
    if isinstance(batch, PairBatch) and takes_pairs and isinstance(request, Weighted | Tally):
        return _tile_chunks(batch, request, shares) if len(batch) else []
    step = min(most_rows, _rows_for_a_chunk(batch, request, device))
    if batch.shots is None:
        step = min(step, max(1, -(-len(batch) // shares)))
    starts, end = range(0, len(batch), step), len(batch)

    def chunk(start: int) -> Chunk:
        return Chunk(batch, start, min(start + step, end), request)

    return Alike([(chunk, starts[:-1]), (chunk, starts[-1:])])  # the last may be shorter
