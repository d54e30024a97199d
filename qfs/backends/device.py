"""The one description of a machine, which routing, packing, noise, plans and checks all read."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import date as Date
from math import ceil, pi
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from qfs.backends.device_files import (
    FORMAT,
    expanded,
    is_path,
    is_variant,
    own_facts,
    read_record,
    to_record,
)
from qfs.backends.noise import Number, Probability
from qfs.backends.price import Price
from qfs.backends.schedule import schedule
from qfs.circuits import ALL_GATES, Circuit
from qfs.core import registry
from qfs.core.component import Record
from qfs.core.display import Heading, as_text, counted, duration, figure, in_notebook, listing
from qfs.core.errors import InputError, TooLargeError
from qfs.core.files import replacing
from qfs.core.pictures import Picture
from qfs.core.validation import explained, suggestion

# A machine makes these by shifting the phase of later pulses, at no cost in time or error.
VIRTUAL_GATES = frozenset({"rz", "p", "z", "s", "sdg", "t", "tdg"})
# Vendors mark a broken part with an error of one half, or of one.
BROKEN = 0.5
# Finding where the qubits lie takes time by the square of their number.
MOST_DRAWN_QUBITS = 1200

Pair = Annotated[
    tuple[NonNegativeInt, NonNegativeInt],
    BeforeValidator(lambda pair: pair.split("-") if isinstance(pair, str) else pair),
    PlainSerializer(lambda pair: f"{pair[0]}-{pair[1]}", return_type=str, when_used="json"),
]


class Qubit(Record):
    """What is known of one qubit. Times are in seconds.

    Attributes
    ----------
    error, duration : float or None
        The average infidelity and the length of a one-qubit gate.
    readout : (float, float) or None
        P(1 given 0) and P(0 given 1). One number stands for both.
    readout_duration, t1, t2 : float or None
    """

    error: Probability | None = None
    duration: NonNegativeFloat | None = None
    readout: tuple[Probability, Probability] | None = None
    readout_duration: NonNegativeFloat | None = None
    t1: PositiveFloat | None = None
    t2: PositiveFloat | None = None

    @field_validator("readout", mode="before")
    @classmethod
    def _both_ways(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | float) else value

    @property
    def readout_error(self) -> float | None:
        """The mean of the two chances of a misreading."""
        return None if self.readout is None else sum(self.readout) / 2

    @property
    def works(self) -> bool:
        """False if its gate or readout error is one half or more, which marks a broken part."""
        return max(self.error or 0, self.readout_error or 0) < BROKEN


class Coupler(Record):
    """What is known of one pair of qubits.

    Attributes
    ----------
    error, duration : float or None
        The average infidelity of the two-qubit gate, and its length in seconds.
    """

    error: Probability | None = None
    duration: NonNegativeFloat | None = None

    @property
    def works(self) -> bool:
        """False if its error is one half or more, which marks a broken part."""
        return (self.error or 0) < BROKEN


class Limits(Record):
    """What a machine accepts.

    Attributes
    ----------
    min_shots, max_shots, max_gates : int or None
        For one circuit.
    max_circuits, min_executions, max_executions : int or None
        For one job. Executions are circuits times shots.
    """

    min_shots: PositiveInt | None = None
    max_shots: PositiveInt | None = None
    max_gates: PositiveInt | None = None
    max_circuits: PositiveInt | None = None
    min_executions: NonNegativeInt | None = None
    max_executions: PositiveInt | None = None


class Rates(Record):
    """What a machine charges.

    Attributes
    ----------
    usd_per_job, usd_per_shot : float or None
        In US dollars.
    seconds_per_job, seconds_per_shot : float or None
        In QPU seconds.
    """

    usd_per_job: NonNegativeFloat | None = None
    usd_per_shot: NonNegativeFloat | None = None
    seconds_per_job: NonNegativeFloat | None = None
    seconds_per_shot: NonNegativeFloat | None = None

    def of_job(self, circuits: int, shots: int) -> Price:
        """With ``shots`` for each circuit. A job's time is billed in whole seconds."""
        usd = seconds = None
        if shots and self.usd_per_shot is not None:
            usd = (self.usd_per_job or 0) + self.usd_per_shot * circuits * shots
        if shots and self.seconds_per_shot is not None:
            seconds = (self.seconds_per_job or 0) + self.seconds_per_shot * circuits * shots
            seconds = float(ceil(round(seconds, 6)))
        return Price(seconds, usd)


class Device(Record):
    """A machine, as its vendor states it. What the vendor does not state is None.

    Get one from :meth:`of`, or write one down. ``noise=device`` makes ``native`` imitate it.

    Where all parts are alike, ``qubits`` may be a count or a list, and ``couplers`` a list or
    ``"all"``. Their figures then go in ``each_qubit`` and ``each_coupler``.

    Attributes
    ----------
    name : str
    qubits : dict of int to Qubit
        By the machine's own numbers, which may skip some. Broken qubits are listed too.
    couplers : dict of (int, int) to Coupler
        The pairs that take a two-qubit gate. Each is listed once, unless ``directed``.
    gates : tuple of str
        The native gates, by their names in qfs, with "rz" if the machine can shift phases.
    directed : bool
        A coupler works only in the order in which its qubits are listed.
    limits : Limits
    price : Rates
    windows : tuple of str
        When it runs jobs, in words.
    date : datetime.date or None
        Of the calibration.
    source : str or None
        Where the figures come from.
    typical : bool
        The figures are typical of the machine, and not a calibration of each part.
    detuning : float, dict of int to float, or None
        In Hz, of every qubit or of some. A qubit that waits turns about Z at this frequency.
    over_rotation : float or None
        The radians by which each two-qubit gate turns too far about its own axis.

    Examples
    --------
    >>> import qfs
    >>> line = qfs.Device(
    ...     name="line",
    ...     qubits=3,
    ...     couplers=[(0, 1), (1, 2)],
    ...     gates=["rz", "sx", "cz"],
    ...     each_coupler={"error": 0.01},
    ... )
    >>> line.median_errors
    {'one_qubit': None, 'two_qubit': 0.01, 'readout': None}
    """

    name: str
    qubits: Annotated[dict[NonNegativeInt, Qubit], Field(min_length=1)]
    couplers: dict[Pair, Coupler]
    gates: tuple[str, ...]
    directed: bool = False
    limits: Limits = Field(default_factory=Limits)
    price: Rates = Field(default_factory=Rates)
    windows: tuple[str, ...] = ()
    date: Date | None = None
    source: str | None = None
    typical: bool = False
    detuning: Number | dict[NonNegativeInt, Number] | None = None
    over_rotation: Annotated[Number, Field(ge=-pi, le=pi)] | None = None

    def __init__(self, /, **facts: Any) -> None:
        with explained(type(self)):
            super().__init__(**expanded(facts, Qubit, Coupler))

    @field_validator("qubits", "couplers")
    @classmethod
    def _in_order(cls, parts: dict[Any, Any]) -> dict[Any, Any]:
        return dict(sorted(parts.items()))

    @field_validator("gates")
    @classmethod
    def _known_gates(cls, gates: tuple[str, ...]) -> tuple[str, ...]:
        known = [name for name, gate in ALL_GATES.items() if gate.n_qubits <= 2]
        if unknown := set(gates).difference(known):
            raise InputError(f"Unknown gate {min(unknown)!r}. {suggestion(min(unknown), known)}")
        return tuple(sorted(set(gates)))

    @model_validator(mode="after")
    def _couplers_join_qubits(self) -> Self:
        for a, b in self.couplers:
            if a == b or a not in self.qubits or b not in self.qubits:
                raise InputError(f"The coupler {a}-{b} must join two of the listed qubits.")
            if not self.directed and (b, a) in self.couplers:
                raise InputError(
                    f"The coupler {a}-{b} is listed both ways. List it once, or set `directed`."
                )
        return self

    @model_validator(mode="after")
    def _detunes_its_own_qubits(self) -> Self:
        if isinstance(self.detuning, dict) and (unknown := self.detuning.keys() - self.qubits):
            raise InputError(f"`detuning` names qubit {min(unknown)}, which the device lacks.")
        return self

    @classmethod
    def of(cls, source: Any, /, **changes: Any) -> "Device":
        """Read the description of a machine. No job is sent.

        Parameters
        ----------
        source : str, path, mapping, Backend or an SDK's device
            A profile, such as "profile:ionq_forte"; a file that :meth:`save` or ``qfs snapshot``
            wrote; a vendor's own JSON record, as a file or a mapping; a backend or its name; or an
            SDK's device object.
        **changes
            Attributes to replace. In a config, write ``{device: source, detuning: 50000}``.

        Returns
        -------
        Device

        Examples
        --------
        >>> import qfs
        >>> qfs.Device.of("profile:ibm_heron", detuning=5e4, over_rotation=0.02).detuning
        50000.0
        """
        if changes:
            return cls(**dict(cls.of(source)) | changes)
        if isinstance(source, Device):
            return source
        if is_path(source):
            return cls._of_file(Path(source))
        if (device := cls.recognized(source)) is None:
            raise InputError(
                f"No installed plugin can read a device from this {type(source).__name__}. Give a "
                "profile, a backend's name, a file from `qfs snapshot`, or a vendor's own record."
            )
        return device

    @classmethod
    def recognized(cls, source: Any) -> "Device | None":
        """As :meth:`of` for all but files, but None for what no reader takes for a device."""
        if not (isinstance(source, Mapping) and source.get("format") == FORMAT):
            device = registry.ask("qfs_read_device", source=source)
            if device is None and is_variant(source):
                changes = {str(key): value for key, value in source.items() if key != "device"}
                return cls.of(source["device"], **changes)
            if device is not None or not (isinstance(source, Mapping) and "couplers" in source):
                return device
        return cls(**own_facts(source))

    @classmethod
    def _of_file(cls, path: Path) -> "Device":
        record = read_record(path)
        try:
            # A file that someone shared may not select another, or a remote machine.
            if is_variant(record) and registry.ask("qfs_read_device", source=record) is None:
                raise InputError("A device's file holds its figures, and names no other `device`.")
            return cls.of(record)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def to_config(self) -> dict[str, Any]:
        """As plain JSON values, which :meth:`of` and ``noise`` take."""
        return to_record(super().to_config())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file that :meth:`of` and ``noise`` take.

        Parameters
        ----------
        path : str or path
            An earlier file is replaced whole or not at all.
        """
        with replacing(path) as draft:
            draft.write_text(json.dumps(self.to_config(), indent=1) + "\n", encoding="utf-8")

    @property
    def n_qubits(self) -> int:
        """The number of qubits, broken ones included."""
        return len(self.qubits)

    @property
    def median_errors(self) -> dict[str, float | None]:
        """The medians under "one_qubit", "two_qubit" and "readout". Broken parts count too."""
        return {
            "one_qubit": _known_median(qubit.error for qubit in self.qubits.values()),
            "two_qubit": _known_median(coupler.error for coupler in self.couplers.values()),
            "readout": _known_median(qubit.readout_error for qubit in self.qubits.values()),
        }

    @property
    def basis(self) -> str:
        """What kind of figures these are, and of when."""
        kind = "typical figures" if self.typical else "stated figures"
        return f"{kind} of {self.date}" if self.date else f"undated {kind}"

    def part(self, qubits: tuple[int, ...]) -> Qubit | Coupler | None:
        """The qubit or coupler that runs a gate on these physical qubits, if there is one."""
        if len(qubits) == 1:
            return self.qubits.get(qubits[0])
        a, b = qubits
        return self.couplers.get((a, b), None if self.directed else self.couplers.get((b, a)))

    def calibration(self, name: str, qubits: tuple[int, ...]) -> tuple[float, float]:
        """A gate's error and seconds on these physical qubits: 0 if virtual or not stated."""
        part = None if name in VIRTUAL_GATES else self.part(qubits)
        return (0.0, 0.0) if part is None else (part.error or 0.0, part.duration or 0.0)

    def gate_time(self, name: str, qubits: tuple[int, ...]) -> float:
        return self.calibration(name, qubits)[1]

    def duration(self, circuit: Circuit) -> float | None:
        """Work out how long one shot of a circuit takes, with its readout.

        Parameters
        ----------
        circuit : Circuit
            Compiled for this machine, as those in a plan's ``runs`` are.

        Returns
        -------
        float or None
            The seconds, or None if the machine does not state all the times that it needs.
        """
        layout = circuit.physical_qubits
        used = {op.qubits for op in circuit.gates if op.name not in VIRTUAL_GATES}
        parts = [self.part(tuple(layout[q] for q in qubits)) for qubits in used]
        readouts = [self.qubits[q].readout_duration for q in layout]
        if None in readouts or any(part is None or part.duration is None for part in parts):
            return None
        return schedule(circuit, self.gate_time).seconds + max(each or 0.0 for each in readouts)

    def __repr__(self) -> str:
        return f"<Device {as_text([self.name])}: {self.n_qubits} qubits, {self.basis}>"

    __str__ = __repr__

    @property
    def is_drawable(self) -> bool:
        """Whether it is small enough for :meth:`picture`."""
        return self.n_qubits <= MOST_DRAWN_QUBITS

    def picture(self, *layouts: Iterable[int] | Circuit) -> Picture:
        """Draw the qubits and couplers. Their places follow from which are joined.

        Broken parts are crossed out. Without a layout, parts are colored by their errors, where
        those differ. The limit is 1,200 qubits.

        Parameters
        ----------
        *layouts : iterable of int, or Circuit
            Physical qubits to mark, with the couplers between them. Of a compiled circuit, only
            the couplers that it uses are marked.

        Returns
        -------
        Picture

        Examples
        --------
        >>> import qfs
        >>> qfs.Device.of("profile:iqm_garnet").picture([1, 2, 5]).caption
        'profile:iqm_garnet: 20 qubits, 30 couplers. The layout takes 3 qubits, in blue.'
        """
        from qfs.backends.chip_picture import paint_chip  # loads matplotlib

        if not self.is_drawable:
            raise TooLargeError(
                f"A picture holds {MOST_DRAWN_QUBITS:,} qubits, and {self.name} has "
                f"{self.n_qubits:,}. Read its `qubits` and `couplers` instead."
            )
        # A coupler that is listed both ways is drawn once, and as working if either way works.
        by_state = sorted(self.couplers.items(), key=lambda item: item[1].works)
        couplers = {(min(pair), max(pair)): part for pair, part in by_state}
        each = [self._marked(layout, couplers) for layout in layouts]
        marked = {q for qubits, _ in each for q in qubits}
        used = [pair for _, pairs in each for pair in pairs]
        size = f"{counted(self.n_qubits, 'qubit')}, {counted(len(couplers), 'coupler')}"
        is_full = len(couplers) == self.n_qubits * (self.n_qubits - 1) / 2 > 1
        caption = f"{self.name}: {size}{', one for every pair' if is_full else ''}."
        if not all([q.works for q in self.qubits.values()] + [c.works for c in couplers.values()]):
            caption += " Red crosses mark broken parts."
        if layouts:
            subject = f"{len(layouts)} layouts take" if layouts[1:] else "The layout takes"
            caption += f" {subject} {counted(len(marked), 'qubit')}, in blue."
        return Picture(caption, lambda to: paint_chip(to, self.qubits, couplers, marked, used))

    def _marked(
        self, layout: Iterable[int] | Circuit, pairs: Iterable[tuple[int, int]]
    ) -> tuple[set[int], list[tuple[int, int]]]:
        if isinstance(layout, Circuit):
            at = layout.physical_qubits
            joined = {frozenset(at[q] for q in op.qubits) for op in layout.gates}
            return self._marked(at, [pair for pair in pairs if frozenset(pair) in joined])
        if not isinstance(layout, Iterable):
            raise InputError(f"A layout is a list of qubits, not a {type(layout).__name__}.")
        if unknown := (marked := set(layout)) - self.qubits.keys():
            raise InputError(f"The layout has qubit {unknown.pop()!r}, which {self.name} lacks.")
        return marked, [pair for pair in pairs if marked.issuperset(pair)]

    def _repr_html_(self) -> str:
        parts = self.qubits.values()
        times = {"T1": [qubit.t1 for qubit in parts], "T2": [qubit.t2 for qubit in parts]}
        stated = {
            "gates": " ".join(self.gates),
            **{
                f"median {kind.replace('_', '-')} error": figure(error, ".3g")
                for kind, error in self.median_errors.items()
            },
            **{
                f"median {name}": duration(time) if (time := _known_median(own)) else "unknown"
                for name, own in times.items()
            },
            **{
                name: ", ".join(f"{k} {v:,.8g}" for k, v in known.to_config().items()) or "unknown"
                for name, known in (("limits", self.limits), ("price", self.price))
            },
            "windows": "; ".join(self.windows),
            "detuning": self._detuning(),
            "over_rotation": f"{self.over_rotation:g} radians" if self.over_rotation else "",
            "source": self.source or "",
        }
        heading = Heading(f"{self.name}: {counted(self.n_qubits, 'qubit')}, {self.basis}")
        table = listing({name: value for name, value in stated.items() if value})
        return in_notebook([heading, table], [self.picture()] if self.is_drawable else [])

    def _detuning(self) -> str:
        if isinstance(self.detuning, dict):
            return f"on {counted(len(self.detuning), 'qubit')}"
        return f"{self.detuning:,.8g} Hz" if self.detuning else ""


def _known_median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
