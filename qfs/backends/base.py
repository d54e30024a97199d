"""A backend says what it can do, and runs batches. Everything else happens in the core."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from qfs.backends.chip import Chip
from qfs.backends.device import Device
from qfs.backends.noise import Channels, NoiseModel
from qfs.backends.price import Price
from qfs.circuits import GATES, Batch, Circuit, Measurement, PairBatch, Result
from qfs.circuits.gradients import Differentiable
from qfs.circuits.hardware import in_rounds, is_hardware_set, to_native
from qfs.core import registry
from qfs.core.component import Settings
from qfs.core.contents import content_digest, is_cacheable
from qfs.core.digest import digest
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, PluginError, UnsupportedError
from qfs.core.secrets import is_surely_secret_name

# A description, or the name of a backend, stands for a device to imitate.
Noise = NoiseModel | Device | str | None
Overlaps = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


@dataclass(frozen=True)
class HeldOverlaps:
    """From a table of values to its squared overlaps with states that take ``nbytes``."""

    of: Callable[[np.ndarray], Result]
    nbytes: int


@dataclass(frozen=True)
class Capabilities:
    """What a backend can do. The core sends it nothing else.

    Attributes
    ----------
    exact : set of str
        The measurements it gives without shots, among "states", "probabilities", "expectations"
        and "weighted" or "tally". From "states" or "probabilities" the core derives the rest.
    sampled : set of str
        The measurements it gives with shots: "samples", and optionally "weighted" and "tally".
    gates : set of str
        The gates it takes. The core rewrites all others into these.
    max_qubits, max_shots, min_shots : int or None
        Its width, and the most and the fewest shots for one circuit.
    max_rows, max_executions, min_executions : int or None
        The most circuits, and the most and the fewest circuits times shots, in one call or job.
    max_gates : int or None
        The most gates in a circuit. ``rz``, which hardware applies in software, does not count.
    quarter_turns : bool
        It calls ``for_hardware`` with this, so each two-qubit rotation may bring two more gates.
    max_batches : int
        The most batches in a remote job. Above 1, implement ``submit_together``.
    rate_limit : (int, float) or None
        At most so many remote jobs in so many seconds.
    default_shots : int
        Used when it has no exact measurement and the user names no count.
    pairs : bool
        It implements ``run_pairs``.
    gradients : bool
        It differentiates circuits itself.
    all_gradients : bool
        It also does so for any Pauli strings, and for weights that differ from row to row.
    closed_forms : bool
        A feature map's closed form may stand in for its circuit. Never true of a vendor.
    noisy : bool
        It has noise, real or simulated. Its probabilities and samples include readout error.
    seeded : bool
        A batch's seed fixes its samples.
    keeps_folds : bool
        It runs gates as given, and cancels none across a barrier.
    decoupling : bool
        It fills its qubits' waits with the pulses that a circuit's ``decoupling`` names.
    twirling : bool
        It simulates the mean over all Pauli twirls of a circuit whose ``twirls`` is above 1.
    amplitude_bytes : int
        The size of one number in its "states": 16, or 8 in single precision.
    remote, paid : bool
        It is a ``RemoteBackend``; running on it costs money or quota.
    """

    exact: Set[str] = frozenset()
    sampled: Set[str] = frozenset({"samples"})
    gates: Set[str] = frozenset(GATES)
    max_qubits: int | None = None
    max_shots: int | None = None
    max_rows: int | None = 2048
    max_executions: int | None = None
    default_shots: int = 1024
    pairs: bool = False
    gradients: bool = False
    closed_forms: bool = False
    noisy: bool = False
    seeded: bool = True
    keeps_folds: bool = True
    remote: bool = False
    paid: bool = False
    min_shots: int = 1
    min_executions: int = 0
    max_batches: int = 1
    rate_limit: tuple[int, float] | None = None
    max_gates: int | None = None
    quarter_turns: bool = False
    decoupling: bool = False
    all_gradients: bool = False
    twirling: bool = False
    amplitude_bytes: int = 16

    def __post_init__(self) -> None:
        for name in ("exact", "sampled", "gates"):
            object.__setattr__(self, name, frozenset(vars(self)[name]))

    @property
    def journaled(self) -> bool:
        """Whether its jobs and results go through the journal."""
        return self.remote or self.paid

    @property
    def gives_states_whole(self) -> bool:
        """Whether a batch of states goes to it uncut. Joining the parts would only copy them."""
        return self.max_rows is None and self.max_executions is None and not self.journaled


@dataclass(frozen=True)
class Placement:
    """A compiled circuit, and where the original's qubits lie in it.

    Attributes
    ----------
    circuit : Circuit
        It holds only the qubits in use, and its ``layout`` names the physical ones.
    start, end : tuple of int
        Qubit ``q`` of the original begins at ``start[q]``, and ends at ``end[q]``.
    """

    circuit: Circuit
    start: tuple[int, ...]
    end: tuple[int, ...]

    @classmethod
    def in_place(cls, circuit: Circuit) -> "Placement":
        """The placement of a circuit whose qubits stay where they are."""
        qubits = tuple(range(circuit.n_qubits))
        return cls(circuit, qubits, qubits)


class Options(Settings):
    """The base of a backend's own settings. As it is, it accepts none."""


class Provider(ABC):
    """What the hook ``qfs_backends`` offers: the devices whose names begin with one prefix.

    A ``Backend`` class provides itself. A vendor with several classes chooses among them here.
    All but :meth:`create` answer without a network.

    Attributes
    ----------
    remote_devices : tuple of str
        Patterns for the names that only its service can list.
    seconds_to_open : float
        How long a paid device may stay silent while it is opened, unless ``timeout`` is longer.
    """

    remote_devices: ClassVar[tuple[str, ...]] = ()
    seconds_to_open: ClassVar[float] = 120.0

    @classmethod
    @abstractmethod
    def create(cls, device: str, noise: Noise, options: Mapping[str, Any]) -> "Backend":
        """The backend for what follows the colon in a name."""

    @classmethod
    def devices(cls) -> list[str]:
        """What may follow the colon. ``""`` is the bare name."""
        return [""]

    @classmethod
    def is_local(cls, device: str) -> bool:
        """Whether the device is known to run on this machine for free."""
        return device in cls.devices()

    @classmethod
    def is_paid(cls, device: str) -> bool:
        """Whether the device is known to cost something. Without a budget it is not contacted."""
        return False


@documented()
class Backend(Provider):
    """A simulator or device. Subclasses give ``capabilities`` and ``run``.

    Parameters
    ----------
    device : str, default=""
        The part of the backend's name after the first colon.
    noise : NoiseModel, Device or str, default=None
        Refused unless the class sets ``takes_noise``. A string names a backend to imitate.
    options : mapping, default=None
        Checked against the class's ``Options``.

    Attributes
    ----------
    cacheable : bool
        The device, noise and options alone decide its answers, so qfs may keep it open and
        remember its exact or seeded Gram matrices. A subclass has to say so again.
    account_options : set of str
        The options that choose an account or a store, and have no bearing on the results.
    """

    Options: ClassVar[type[Options]] = Options
    takes_noise: ClassVar[bool] = False
    cacheable: ClassVar[bool] = False
    account_options: ClassVar[frozenset[str]] = frozenset()
    _arguments: list[str | None]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        backend = super().__new__(cls)
        known = inspect.signature(cls.__init__).parameters.values()
        names = [each.name for each in known if each.kind == each.POSITIONAL_OR_KEYWORD][1:]
        names += map(str, range(len(arguments)))
        given = dict(zip(names, arguments, strict=False)) | keywords
        kept = sorted(name for name in given if not is_surely_secret_name(name))
        backend._arguments = [content_digest({name: given[name]}) for name in kept]
        return backend

    def __init__(
        self,
        device: str = "",
        noise: Noise = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(device, str):
            raise InputError(
                f"{type(self).__name__} takes the device's name first, as text, not {device!r}. "
                "Give other settings as `options`, or take them in the class's own __init__."
            )
        passed_on = {"device": device, "noise": noise, "options": options}.items()
        known = {content_digest({name: value}) for name, value in passed_on} - {None}
        self._arguments = [each for each in self._arguments if each not in known]
        self.device = device
        self.name = device or type(self).__name__  # open_backend puts the full name here
        if noise is not None and not self.takes_noise:
            raise UnsupportedError(
                f"{self.name!r} cannot apply `noise`. Leave it out, or use the backend 'native'."
            )
        self.noise = noise
        try:
            self.options: Any = self.Options(**(options or {}))
        except InputError as error:
            raise InputError(f"options of {self.name!r}: {error}") from None

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # for the signature in help()

    @property
    def unique_name(self) -> str:
        """Its name. An object that has none is known by its class and constructor's arguments."""
        if self.device or self.name != type(self).__name__ or not self._arguments:
            return self.name.lower()
        if None in self._arguments:
            raise InputError(
                f"An argument of this {self.name} cannot be looked into or may be a credential, so "
                "its stored results could be mixed up with another's. Name it, as in "
                "backend.name = 'north'."
            )
        return f"{self.name.lower()}({digest(self._arguments)})"

    @property
    def is_cacheable(self) -> bool:
        return is_cacheable(self)

    @classmethod
    def create(cls, device: str, noise: Noise, options: Mapping[str, Any]) -> "Backend":
        if device not in (known := cls.devices()):
            raise InputError(
                f"Unknown device {device!r}. After the colon, use one of: {', '.join(known)}."
                if any(known)
                else f"This backend has no devices to choose from: leave out ':{device}'."
            )
        return cls(device, noise, options)

    @property
    @abstractmethod
    def capabilities(self) -> Capabilities:
        """What it can do. The core sends it nothing else."""

    @abstractmethod
    def run(self, batch: Batch) -> Result:
        """Run a circuit once for each row of a table.

        Parameters
        ----------
        batch : Batch
            It is never empty, and stays within the capabilities. Each angle is a finite float, or a
            ``Slot`` for the column ``batch.values[:, slot.index]``.

        Returns
        -------
        Result
            Its values have the shape that the batch's measurement states.
        """

    def run_pairs(self, batch: PairBatch) -> Result:
        """Run a whole batch of pairs, in bounded memory. Needs ``capabilities.pairs``."""
        raise NotImplementedError

    def differentiable(
        self, circuit: Circuit, features: np.ndarray, measurement: Measurement
    ) -> Differentiable:
        """Exact values on these rows as a function of the weights. Needs ``gradients``.

        Without ``all_gradients`` the measurement is of states, or is diagonal. Angles may be any
        expression.
        """
        raise NotImplementedError

    def compile(self, circuit: Circuit) -> Placement:
        """Fit a circuit to the device's qubits and gates, keeping its slots and barriers.

        Afterwards the core only inverts it, repeats gates and adds one-qubit gates. By default
        its qubits stay, and it is merged into few gates if the backend has only a machine's own.
        A paid or remote backend gets commuting gates in rounds, whatever its gates are. A circuit
        that comes with a ``layout`` is routed already, and should stay on those qubits.
        """
        if is_hardware_set(gates := self.capabilities.gates):
            circuit = to_native(circuit, gates)
        elif self.capabilities.journaled and self.noise is None:
            circuit = in_rounds(circuit)
        return Placement.in_place(circuit)

    def channels(self, circuit: Circuit) -> Channels:
        """The noise on a compiled circuit, with which ``native`` can imitate this device."""
        raise UnsupportedError(
            f"{self.name!r} does not describe its noise, so it cannot be imitated. Give `noise` as "
            "a mapping, or name a calibrated device; `qfs backends` lists them."
        )

    @property
    def description(self) -> Device | None:
        """The machine that it runs on or imitates. ``copies`` and ``qfs snapshot`` need it."""
        return None

    @cached_property
    def chip(self) -> Chip | None:
        """The parts of its description that work."""
        return None if self.description is None else Chip.of(self.description)

    def price(self, circuits: int, shots: int) -> Price:
        """Of one job of so many circuits, with ``shots`` for each (0 if exact)."""
        return Price() if self.capabilities.paid else Price(seconds=0.0, usd=0.0)

    @property
    def real_device(self) -> "Backend | None":
        """The hardware that this simulator imitates. A plan gives its prices."""
        return None

    def check(self, batch: Batch) -> None:
        """Raise ``UnsupportedError`` for a circuit that a paid or remote device would get wrong.

        It is called with the first row of every batch, before the first job of a run is sent.
        """
        return

    def check_size(self, batch: Batch | PairBatch) -> None:
        """Raise ``TooLargeError`` for a batch that no way of compiling it would let run here.

        It is called before compiling, which takes long for just such a batch.
        """
        return

    def secrets(self) -> list[str]:
        """The credentials in use, which the core blanks out of every message."""
        return []

    def exact_stand_in(self) -> Mapping[str, Any] | None:
        """The settings of a free, exact backend on which to choose among models for this one."""
        return None

    def effort(self, batch: Batch | PairBatch) -> float:
        """Roughly the seconds that simulating a compiled batch takes on one core; 0 if unknown."""
        return 0.0

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        """Whether state vectors are the best way to this circuit's exact overlaps."""
        return "states" in self.capabilities.exact

    def own_overlaps(self, circuit: Circuit) -> Overlaps | None:
        """Its way to this circuit's exact squared overlaps, if it has one quicker than any batch.

        The function takes two tables of the circuit's values, or one and None for the same again.
        """
        return None

    def held_overlaps(
        self, circuit: Circuit, left: np.ndarray, right: np.ndarray, memory: int
    ) -> HeldOverlaps | None:
        """Its way to compare many tables like ``left`` with ``right``, if it keeps that side.

        It is asked where state vectors are not the way, and may keep ``memory`` bytes.
        """
        return None

    def __sklearn_clone__(self) -> Self:
        return self  # a device is shared, not copied

    def __repr__(self) -> str:
        return f"<Backend {self.name}>"


def provider_of(name: str) -> tuple[type[Provider], str]:
    """For a name such as ``"native"`` or ``"vendor:device"``, the provider and the device."""
    prefix, _, device = name.strip().partition(":")
    hint = "" if device else f"A device's name follows its provider's, as in 'PROVIDER:{prefix}'."
    provider = registry.lookup("backend", prefix.lower(), hint)
    if not (isinstance(provider, type) and issubclass(provider, Provider)):
        raise PluginError(
            f"The plugin for {prefix!r} offers {provider!r}. It must offer a subclass of "
            "qfs.Backend or qfs.Provider."
        )
    return provider, device


def open_backend(
    name: str, noise: Noise = None, options: Mapping[str, Any] | None = None
) -> Backend:
    """Open the backend of a name, with no executor around it, and so with no budget or journal."""
    provider, device = provider_of(name)
    backend, prefix = provider.create(device, noise, options or {}), name.partition(":")[0]
    backend.name = prefix.strip().lower() + (f":{device}" if device else "")
    return backend
