"""Names a run's work and places it on the chip, in a way that a later process can repeat.

Devices are recalibrated while jobs wait, and a compiler then picks other qubits. Remote work
therefore keeps its placements in the journal, or a restart would pay for all of it again.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qfs.backends import Backend, Placement
from qfs.circuits import Angle, AnyBatch, Batch, Call, Circuit, Op, Slot
from qfs.circuits.expansion import Expansion
from qfs.core.component import Settings, to_plain
from qfs.core.digest import derive_seed, digest
from qfs.core.errors import UnsupportedError
from qfs.core.secrets import without_secrets
from qfs.execution.jobs import Job, split
from qfs.execution.journal import Journal
from qfs.execution.packing import dealt
from qfs.execution.settings import BackendSettings
from qfs.execution.shipments import MAX_ANGLES, MAX_BITS
from qfs.mitigation import Mitigation


def is_journaled(backend: Backend) -> bool:
    return hasattr(backend, "submit") or backend.capabilities.paid


def content_of(batch: AnyBatch) -> str:
    """Names the circuits and shots. Last digits vary with the BLAS build, so they are left out."""
    tables = [batch.values] if isinstance(batch, Batch) else [batch.left, batch.right]
    rounded = [table.round(9) + 0.0 for table in tables]
    return digest(batch.circuit.digest, *rounded, getattr(batch, "pairs", None), batch.shots)


def _chosen(settings: Settings) -> dict[str, Any]:
    """Those that differ from the defaults, so that a new setting renames no work."""
    return settings.model_dump(mode="json", exclude_defaults=True)


def stored_options(backend: Backend) -> dict[str, Any]:
    return without_secrets(_chosen(backend.options))


def device_of(backend: Backend) -> str:
    """Names all about the device that affects an answer."""
    ignored = getattr(backend, "account_options", ())
    options = {k: v for k, v in stored_options(backend).items() if k not in ignored}
    return json.dumps([backend.unique_name, to_plain(backend.noise), options], sort_keys=True)


class Work:
    """One call of ``Executor.run`` on a local backend."""

    name = subject = ""
    shares = 1  # how many jobs it takes to keep a cluster busy

    def __init__(self, backend: Backend, settings: BackendSettings) -> None:
        self.backend, self.copies = backend, settings.copies
        self.placements: dict[str, Any] = {}
        self.done: list[Job] = []
        self._side_by_side = 1

    def seeded(self, batch: AnyBatch, position: int) -> AnyBatch:
        return batch

    def split(self, batch: AnyBatch) -> list[Job]:
        """Jobs that stay within the limits of size even with all the copies side by side."""
        jobs = split(batch, self.backend, self.shares)
        if not jobs or (self._side_by_side == 1 and not is_journaled(self.backend)):
            return jobs
        bits, angles = (batch.shots or 1) * batch.circuit.n_qubits, batch.circuit.n_columns or 1
        rows = min(MAX_BITS // bits, MAX_ANGLES // angles) // self._side_by_side
        step = max(1, min(rows, len(jobs[0])))
        if step == len(jobs[0]) or jobs[0].as_pairs:
            return jobs
        starts = range(0, len(batch), step)
        return [replace(jobs[0], start=at, stop=min(at + step, len(batch))) for at in starts]

    def compile(self, circuit: Circuit) -> Placement:
        return self.backend.compile(circuit)

    def spread(self, batch: AnyBatch) -> Expansion:
        """The compiled batch, dealt out to as many copies as the settings ask for."""
        if self.copies == 1:
            return Expansion.of(batch)
        circuit, chip = batch.circuit, self.backend.chip
        if chip is None or circuit.layout is None or batch.shots is None:
            raise UnsupportedError(
                f"`copies` needs shots and a device whose qubits qfs chooses, and "
                f"{self.backend.name!r} has no {'such qubits' if batch.shots else 'shots'} here. "
                "Leave out `copies`."
            )
        key = f"copies of {circuit.digest}"
        if key not in self.placements:
            layouts = chip.copies(circuit, None if self.copies == "auto" else self.copies)
            if self.copies not in ("auto", len(layouts)):
                raise UnsupportedError(
                    f"{self.backend.name!r} has good qubits for {len(layouts)} copies of this "
                    f"{circuit.n_qubits}-qubit circuit, not {self.copies}. Use `copies: auto`."
                )
            self.placements[key] = [list(layout) for layout in layouts]
        self._side_by_side = max(self._side_by_side, len(self.placements[key]))
        return dealt(batch, [tuple(layout) for layout in self.placements[key]])


class RemoteWork(Work):
    """Its name goes into every batch's seed, and through that into the name of every job.

    So calibrations are never shared between experiments, and unseeded twirling repeats.
    ``finished`` counts the work that the executor has done: done again, it gets new samples.
    """

    def __init__(
        self,
        backend: Backend,
        settings: BackendSettings,
        batches: Sequence[AnyBatch],
        seed: int | None,
        finished: Counter[str],
    ) -> None:
        super().__init__(backend, settings)
        seeds = [seed, *(batch.seed for batch in batches)] if backend.capabilities.seeded else None
        self.subject = digest(
            device_of(backend),
            [(content_of(batch), batch.measurement) for batch in batches],
            sorted(map(_described, settings.mitigation)),
            (settings.copies, settings.trial, seeds),
        )
        self.name = digest(self.subject, finished[self.subject])
        if (journal := Journal()).path.exists():  # a plan should not have to make one
            with journal.open() as pages:
                self.placements = pages.placements(self.name)

    def seeded(self, batch: AnyBatch, position: int) -> AnyBatch:
        return replace(batch, seed=derive_seed(self.name, position))

    def compile(self, circuit: Circuit) -> Placement:
        if circuit.digest not in self.placements:
            self.placements[circuit.digest] = _stored(self.backend.compile(circuit))
        return _restored(self.placements[circuit.digest])


def _described(mitigation: Mitigation) -> str:
    return json.dumps([type(mitigation).__name__, _chosen(mitigation)], sort_keys=True)


def _stored(placement: Placement) -> dict[str, Any]:
    def plain(angle: Angle) -> Any:
        if isinstance(angle, Call):
            return [angle.function, *map(plain, angle.arguments)]
        return [int(angle.index), angle.is_weight] if isinstance(angle, Slot) else to_plain(angle)

    circuit = placement.circuit
    return {
        "ops": [[op.name, [*map(int, op.qubits)], [*map(plain, op.angles)]] for op in circuit.ops],
        "sizes": [circuit.n_qubits, circuit.n_features, circuit.n_weights],
        "layout": to_plain(circuit.layout),
        "ends": np.array([placement.start, placement.end]).tolist(),
    }


def _restored(stored: dict[str, Any]) -> Placement:
    def angle(plain: Any) -> Angle:
        if not isinstance(plain, list):
            return plain
        head, *rest = plain
        return Call(head, tuple(map(angle, rest))) if isinstance(head, str) else Slot(*plain)

    ops = [Op(name, tuple(at), tuple(map(angle, angles))) for name, at, angles in stored["ops"]]
    n_qubits, n_features, n_weights = stored["sizes"]
    circuit = Circuit(n_qubits, ops, n_features, n_weights, stored["layout"])
    return Placement(circuit, *map(tuple, stored["ends"]))
