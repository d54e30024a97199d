"""Makes the plan for one run: compiles, mitigates, splits, packs and prices its batches."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from qfs.backends import Backend, Placement
from qfs.circuits import AnyBatch, Circuit, PairBatch, Result, States, Tally, translate
from qfs.circuits.bounds import carrying_bounds
from qfs.circuits.expansion import Expansion, batches_of
from qfs.core.digest import derive_seed, digest
from qfs.core.errors import PluginError, UnsupportedError
from qfs.execution import stages
from qfs.execution.alike import Alike
from qfs.execution.chunks import Chunk, request_for, split
from qfs.execution.copies import round_robin
from qfs.execution.identity import content_of
from qfs.execution.jobs import MAX_ANGLES, MAX_BITS, Job, Piece, packed, total_cost
from qfs.execution.journal.placements import from_record, to_record
from qfs.execution.limits import check_jobs
from qfs.execution.plan import ChunkedBatch, PlannedRun
from qfs.execution.qubits import compiled_on, usable_chip
from qfs.execution.settings import BackendSettings
from qfs.mitigation import Mitigation

Stage = tuple[ChunkedBatch, ...]
# Gives the calibrations' results, or None while they are only being planned.
Calibrate = Callable[[list[AnyBatch]], Sequence[Result] | None]


@dataclass
class Planner:
    """Serves a single run. ``shares`` is how many chunks it takes to keep a cluster busy.

    ``device`` is given for a journaled backend. The run's ``name`` then goes into every seed, and
    through that into every chunk's key: calibrations are never shared between experiments.
    """

    backend: Backend
    settings: BackendSettings
    shots: int | None
    seed: int | None
    shares: int = 1
    name: str = ""
    device: str | None = None
    placements: dict[str, Any] = field(default_factory=dict)
    began_uncompiled: bool = False  # the journal has jobs of this run, and no placement
    needs_keys: bool = True
    _side_by_side: int = 1
    _keys: Counter[str] = field(default_factory=Counter)

    def plan(self, batches: Sequence[AnyBatch]) -> PlannedRun:
        expansions = placed = [self._placed(batch, at) for at, batch in enumerate(batches)]
        mitigations = self.settings.mitigations_in_order
        groups: list[list[AnyBatch]] = []
        # Calibrations may change weights, so mitigations from the first that has any expand again.
        kept, to_calibrate = expansions, mitigations
        for number, mitigation in enumerate(mitigations, start=1):
            expansions = mitigated(expansions, mitigation, self.backend, groups.append)
            if not groups:
                kept, to_calibrate = expansions, mitigations[number:]
        groups.append(batches_of(expansions))
        planned = tuple(self._stage(group, bool(to_calibrate)) for group in groups)
        jobs = self._jobs(planned)
        if self.device is None:  # the guard checks the others, once it knows what they lack
            check_jobs(jobs, self.backend)
        cost = plain = total_cost(jobs, self.backend)
        if mitigations:
            unmitigated = replace(self, _keys=Counter())._stage(batches_of(placed), False)
            plain = total_cost(self._jobs([unmitigated]), self.backend)
        circuits = (each.translated.circuit for stage in planned for each in stage if each.chunks)
        return PlannedRun(
            cost,
            plain,
            tuple(batches),
            tuple(dict.fromkeys(circuits)),
            jobs,
            name=self.name,
            has_keys=self.device is not None and self.needs_keys,
            placements=self.placements,
            stages=planned,
            expansions=kept,
            to_calibrate=to_calibrate,
        )

    def _placed(self, batch: AnyBatch, position: int) -> Expansion:
        stages.check_measurement(batch)
        if batch.shots is None and not isinstance(batch.measurement, States):
            batch = replace(batch, shots=self.shots)
        batch = self._seeded(batch, position)
        if self.began_uncompiled:
            batch = batch.lowered()
        else:
            batch = stages.compiled(batch, self.backend, self._compile)
        copies, device = self._copies(batch), self.backend.capabilities
        if not self.settings.mitigation and stages.answers_directly(batch, device):
            return copies
        return copies.then(stages.in_z_basis)

    def _seeded(self, batch: AnyBatch, position: int) -> AnyBatch:
        """Different work draws different samples under one seed, and the same work the same."""
        if self.device is not None:
            return replace(batch, seed=derive_seed(self.name, position))
        seed = self.seed if batch.seed is None else batch.seed
        if seed is None or (batch.shots is None and not self.settings.mitigation):
            return batch
        return replace(batch, seed=derive_seed(int(seed), position, batch.digest))

    def _compile(self, circuit: Circuit) -> Placement:
        compile_anew = partial(compiled_on, self.backend, self.settings.qubits, circuit)
        if self.device is None:
            return compile_anew()
        if circuit.digest not in self.placements:
            self.placements[circuit.digest] = to_record(compile_anew())
        return from_record(self.placements[circuit.digest])

    def _copies(self, batch: AnyBatch) -> Expansion:
        """The compiled batch, shared among as many copies as the settings ask for."""
        if (wanted := self.settings.copies) == 1:
            return Expansion.of(batch)
        circuit, chip = batch.circuit, usable_chip(self.backend, self.settings.qubits)
        name = self.settings.imitated or self.backend.name
        if chip is None or circuit.layout is None or batch.shots is None:
            lacks_only_shots = chip is not None and circuit.layout is not None
            raise UnsupportedError(
                f"`copies` needs shots and a device whose qubits qfs chooses, and "
                f"{name!r} has no {'shots' if lacks_only_shots else 'such qubits'} here. "
                f"{'Set `shots`, or leave' if lacks_only_shots else 'Leave'} out `copies`."
            )
        key = f"copies of {circuit.digest}"
        if key not in self.placements:
            layouts = chip.copies(circuit, None if wanted == "auto" else wanted)
            if wanted not in ("auto", len(layouts)):
                raise UnsupportedError(
                    f"{name!r} has good qubits for {len(layouts)} copies of this "
                    f"{circuit.n_qubits}-qubit circuit, not {wanted}. Use `copies: auto`."
                )
            self.placements[key] = [list(layout) for layout in layouts]
        self._side_by_side = max(self._side_by_side, len(self.placements[key]))
        return round_robin(batch, [tuple(layout) for layout in self.placements[key]])

    def _stage(self, batches: Sequence[AnyBatch], weights_may_change: bool) -> Stage:
        device, stage = self.backend.capabilities, []
        for position, given in enumerate(batches):
            batch = given.transformed(partial(translate, gates=device.gates)).lowered()
            if batch.seed is not None:
                batch = replace(batch, seed=derive_seed(batch.seed, position, batch.circuit.digest))
            request = request_for(batch, self.backend, weights_may_change)
            chunks = split(batch, request, self.backend, self.shares, self._most_rows)
            stage.append(ChunkedBatch(given, batch, self._keyed(chunks)))
        return tuple(stage)

    def _most_rows(self, batch: AnyBatch) -> int:
        """For a chunk that a client can hold even with all the copies side by side."""
        if self._side_by_side == 1 and self.device is None:
            return max(1, len(batch))
        bits, angles = (batch.shots or 1) * batch.circuit.n_qubits, batch.circuit.n_columns or 1
        return max(1, min(MAX_BITS // bits, MAX_ANGLES // angles) // self._side_by_side)

    def _keyed(self, chunks: Sequence[Chunk]) -> Sequence[Chunk]:
        if self.device is None or not self.needs_keys:
            return chunks
        content, keyed = cache(content_of), []
        for chunk in chunks:
            batch, rows = chunk.source, (chunk.start, chunk.stop)
            key = digest(self.device, content(batch), batch.seed, *rows, chunk.request)
            self._keys[key] += 1
            keyed.append(replace(chunk, key=f"{key}-{self._keys[key]}"))
        return tuple(keyed)

    def _jobs(self, planned: Sequence[Stage]) -> Sequence[Job]:
        pieces = Alike.joined(batch.chunks for stage in planned for batch in stage).map(Piece)
        return packed(pieces, self.backend.capabilities, self.settings.copies != 1)


def mitigated(
    expansions: Sequence[Expansion], mitigation: Mitigation, backend: Backend, calibrate: Calibrate
) -> list[Expansion]:
    distinct: dict[str, AnyBatch] = {}
    needs: dict[int, list[str]] = {}
    for batch in batches_of(expansions):
        if isinstance(batch.measurement, Tally) and not mitigation.takes_tallies:
            raise UnsupportedError(
                f"The mitigation {type(mitigation).__name__} cannot correct the counts of ones "
                "that `bit_flips` rests on. Leave out one of the two. `readout`, `zne`, `twirl` "
                "and `decoupling` go with `bit_flips`."
            )
        needs[id(batch)] = []
        for calibration in mitigation.calibrations(batch):
            distinct.setdefault(calibration.digest, replace(calibration, seed=batch.seed))
            needs[id(batch)].append(calibration.digest)
    results = calibrate(list(distinct.values())) if distinct else []
    known: Mapping[str, Result] | None = None
    if results is not None:
        known = dict(zip(distinct, results, strict=True))

    def expand(batch: AnyBatch) -> Expansion:
        calibrations = None if known is None else [known[key] for key in needs[id(batch)]]
        return carrying_bounds(mitigation.expand(batch, backend.capabilities, calibrations))

    return [expansion.then(expand) for expansion in expansions]


def reweighted(stage: Stage, batches: Sequence[AnyBatch], backend: Backend) -> Stage:
    """The planned stage, measuring with the weights that calibration has given these batches."""

    def outline(batch: AnyBatch) -> tuple[Any, ...]:
        parts = [batch.first, batch.second] if isinstance(batch, PairBatch) else [batch.circuit]
        return [part.ops for part in parts], parts[0].layout, len(batch), batch.shots

    if [outline(planned.mitigated) for planned in stage] != [*map(outline, batches)]:
        raise PluginError(
            "A mitigation changed its circuits, rows or shots once it had its calibrations, so "
            "they are not those that were planned. It may change only a measurement's weights."
        )
    changed = []
    for (_, translated, chunks), batch in zip(stage, batches, strict=True):
        source = replace(translated, measurement=batch.measurement)
        request = request_for(source, backend, weights_may_change=True)
        chunks = tuple(
            replace(
                chunk, source=replace(chunk.source, measurement=batch.measurement), request=request
            )
            for chunk in chunks
        )
        changed.append(ChunkedBatch(batch, source, chunks))
    return tuple(changed)
