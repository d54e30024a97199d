"""The plan: work that is compiled, mitigated, packed and priced, and that nothing changes after."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from qfs.backends import Device, Qubit
from qfs.circuits import AnyBatch, Circuit
from qfs.circuits.expansion import Expansion
from qfs.core.display import Displayed, Heading, Part, counted
from qfs.core.errors import UnsupportedError
from qfs.core.markup import Table
from qfs.core.pictures import Picture
from qfs.execution.alike import examples
from qfs.execution.chunks import Chunk
from qfs.execution.cost import Cost, amount
from qfs.execution.jobs import Job
from qfs.execution.printing import COST_TITLES, cost_cells, layout_lines
from qfs.mitigation import Mitigation


class ChunkedBatch(NamedTuple):
    """A batch as the mitigations left it, the same in the device's gates, and its chunks."""

    mitigated: AnyBatch
    translated: AnyBatch
    chunks: Sequence[Chunk]


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """One run of a plan. Its batches share their calibrations and their jobs.

    Attributes
    ----------
    cost, unmitigated_cost : Cost
        Of one repeat, and of the same without mitigation.
    batches : tuple of Batch or PairBatch
        As the model asked for them. Empty where the backend answers without running circuits.
    circuits : tuple of Circuit
        Each distinct circuit as the device gets it.
    jobs : sequence of Job
        As the device counts them. ``job.programs[0].batch()`` is the first batch that it gets.
    phase : str
    repeats : int
    upper_bound : bool
        The real runs depend on earlier results, and are no larger and no more than this.
    """

    cost: Cost
    unmitigated_cost: Cost
    batches: tuple[AnyBatch, ...] = field(default=(), repr=False)
    circuits: tuple[Circuit, ...] = field(default=(), repr=False)
    jobs: Sequence[Job] = field(default=(), repr=False)
    phase: str = ""
    repeats: int = 1
    upper_bound: bool = False
    # What executing it takes. The stages are each mitigation's calibrations, and then the rest.
    name: str = field(default="", repr=False)
    has_keys: bool = field(default=False, repr=False)  # without, the journal holds none of it
    placements: Mapping[str, Any] = field(default_factory=dict, repr=False)
    stages: tuple[tuple[ChunkedBatch, ...], ...] = field(default=(), repr=False)
    expansions: Sequence[Expansion] = field(default=(), repr=False)
    to_calibrate: Sequence[Mitigation] = field(default=(), repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"expansions": ()}  # they hold closures, and a copy is only read

    @property
    def chunks(self) -> list[Chunk]:
        return [chunk for stage in self.stages for batch in stage for chunk in batch.chunks]

    @property
    def is_known(self) -> bool:
        """Whether its jobs are the very ones that will run, and not just of their size."""
        return self.repeats == 1 and not self.upper_bound


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """What a backend will run, and what that costs with its mitigation and calibration.

    Attributes
    ----------
    backend : str
    runs : tuple of PlannedRun
        In their order, each with its circuits and jobs.
    qubits, depth, two_qubit_depth, two_qubit_gates : int
        The model's width, and the largest depths and two-qubit gates of a compiled circuit.
    duration : float or None
        The seconds of one shot of the longest circuit, with its readout. None means unknown.
    layout : tuple of int, or None
        The physical qubits of the deepest circuit. None where qfs does not choose them.
    t1, t2 : tuple of (float or None)
        The coherence times in seconds of each qubit of ``layout``.
    circuits, shots, jobs : int
        In all, as the device counts them: copies side by side are one circuit.
    seconds, usd : float or None
        QPU seconds and US dollars in all. None means unknown.
    upper_bounds : tuple of str
        The phases whose size depends on results, and is given at its largest.
    device : Device or None
        The machine that the backend runs on or imitates, if it describes one.
    """

    backend: str
    runs: tuple[PlannedRun, ...]
    qubits: int
    depth: int
    two_qubit_depth: int
    two_qubit_gates: int
    duration: float | None
    layout: tuple[int, ...] | None
    t1: tuple[float | None, ...]
    t2: tuple[float | None, ...]
    circuits: int
    shots: int
    jobs: int
    seconds: float | None
    usd: float | None
    upper_bounds: tuple[str, ...]
    device: Device | None

    @staticmethod
    def of(backend: str, runs: Sequence[PlannedRun], device: Device | None = None) -> "Plan":
        compiled = [circuit for run in runs for circuit in run.circuits]
        asked = [batch.circuit for run in runs for batch in run.batches] or compiled
        placed = [circuit for circuit in compiled if circuit.layout]
        layout = _deepest(placed).layout if placed else None
        parts = [device.qubits.get(q, Qubit()) for q in layout] if device and layout else []
        durations = [*map(device.duration, placed)] if device else []
        return Plan(
            backend,
            tuple(runs),
            qubits=max((circuit.n_qubits for circuit in asked), default=0),
            depth=max((circuit.depth for circuit in compiled), default=0),
            two_qubit_depth=max((circuit.two_qubit_depth for circuit in compiled), default=0),
            two_qubit_gates=max((circuit.two_qubit_gates for circuit in compiled), default=0),
            duration=None if None in durations else max(filter(None, durations), default=None),
            layout=layout,
            t1=tuple(qubit.t1 for qubit in parts),
            t2=tuple(qubit.t2 for qubit in parts),
            **vars(sum((run.cost * run.repeats for run in runs), Cost())),
            upper_bounds=tuple(dict.fromkeys(run.phase for run in runs if run.upper_bound)),
            device=device,
        )

    @property
    def phases(self) -> dict[str, Cost]:
        """The ``Cost`` of each phase, such as "fit" and "predict", by its name."""
        costs: dict[str, Cost] = {}
        for run in self.runs:
            costs[run.phase] = costs.get(run.phase, Cost()) + run.cost * run.repeats
        return costs

    @property
    def total(self) -> Cost:
        """The ``Cost`` of all the phases."""
        return Cost(self.circuits, self.shots, self.jobs, self.seconds, self.usd)

    def picture(self) -> Picture:
        """Draw the chip, with the qubits and couplers of the deepest circuit marked. Nothing runs.

        Copies that run side by side are all marked.

        Returns
        -------
        Picture

        Raises
        ------
        UnsupportedError
            If the plan has no ``layout``, as on an ideal simulator.
        """
        placed = [circuit for run in self.runs for circuit in run.circuits if circuit.layout]
        if self.device is None or not placed:
            raise UnsupportedError(
                f"qfs chooses no physical qubits on {self.backend}, so there is no layout to draw. "
                "Plan on a device, or imitate one, as with noise='profile:ibm_heron'."
            )
        marked = self._side_by_side() or [_deepest(placed)]
        drawn = self.device.picture(*marked)
        others = _qubits_of(placed) - _qubits_of(marked)
        more = f" Other circuits use {len(others):,} more." if others else ""
        return replace(drawn, caption=drawn.caption + more)

    def _side_by_side(self) -> list[Circuit]:
        """The most copies that run at once, or none if circuits run one by one."""
        jobs = (job for run in self.runs for job, _ in examples(run.jobs))
        sets = ([p.circuit for p in each.pieces] for job in jobs for each in job.programs)
        widest = max(sets, key=lambda own: (len(own), own[0].depth), default=[])
        return widest if len(widest) > 1 else []

    def _headline(self) -> str:
        figures = [counted(self.circuits, "circuit"), amount("shots", self.shots)]
        figures += [
            amount(unit, price) for unit in ("seconds", "usd") if (price := vars(self)[unit])
        ]
        return f"{'at most ' if self.upper_bounds else ''}{', '.join(figures)} on {self.backend}"

    def _costs(self) -> dict[str, Cost]:
        def bound(is_limit: Any) -> str:
            return ", at most" if is_limit else ""

        costs = {name + bound(name in self.upper_bounds): c for name, c in self.phases.items()}
        return costs | {"total" + bound(self.upper_bounds): self.total}

    def _remarks(self) -> list[str]:
        return []

    def _parts(self) -> Iterator[Part]:
        yield Heading(
            f"{self.backend}: {self.qubits} qubits, depth {self.depth:,}, "
            f"{self.two_qubit_gates:,} two-qubit gates, two-qubit depth {self.two_qubit_depth:,}"
        )
        if self.layout:
            n_copies = len(self._side_by_side())
            yield from layout_lines(self.layout, self.duration, self.t1, self.t2, n_copies)
        rows = [[name, *cost_cells(cost)] for name, cost in self._costs().items()]
        yield ""
        yield Table(["", *COST_TITLES], rows)
        yield from ["", *self._remarks()]

    def _pictures(self) -> list[Picture]:
        return [self.picture()] if self.layout and self.device and self.device.is_drawable else []


def _qubits_of(circuits: Sequence[Circuit]) -> set[int]:
    return {q for circuit in circuits for q in circuit.physical_qubits}


def _deepest(circuits: Sequence[Circuit]) -> Circuit:
    return max(circuits, key=lambda circuit: circuit.depth)
