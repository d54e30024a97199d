"""Cuts a batch into jobs that fit the device and memory. A job builds its rows on demand."""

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
from qfs.circuits.batch import result_shape
from qfs.circuits.measurements import n_values
from qfs.circuits.outcomes import as_weighted, from_distribution, from_samples, from_states
from qfs.core.digest import derive_seed
from qfs.core.errors import BackendError, UnsupportedError
from qfs.core.memory import require_memory

_BYTES_FOR_A_JOB = 2**28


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
        part = self.source if self.as_pairs else self.source.rows(self.start, self.stop)
        seed = None if part.seed is None else derive_seed(part.seed, self.start)
        return replace(part, measurement=self.request, seed=seed)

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
    return checked(answer, batch, backend)


def _request(batch: AnyBatch, backend: Backend) -> Measurement:
    """The nearest measurement that the device offers."""
    wanted, device = batch.measurement, backend.capabilities
    offered = device.exact if batch.shots is None else device.sampled
    if wanted.kind in offered:
        return wanted
    if isinstance(wanted, Probabilities | Weighted):
        if "weighted" in offered:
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


def split(batch: AnyBatch, backend: Backend) -> list[Job]:
    device = backend.capabilities
    most = min(filter(None, [device.max_shots, device.max_executions]), default=None)
    if batch.shots and most and batch.shots > most:
        raise UnsupportedError(
            f"{backend.name!r} takes at most {most} shots for a circuit, not {batch.shots}. "
            "Lower `shots`."
        )
    request = _request(batch, backend)
    if isinstance(batch, PairBatch) and device.pairs and isinstance(request, Weighted):
        return [Job(batch, 0, len(batch), request, as_pairs=True)] if len(batch) else []
    step = _rows_for_a_job(batch, request, device)
    return [
        Job(batch, start, min(start + step, len(batch)), request)
        for start in range(0, len(batch), step)
    ]
