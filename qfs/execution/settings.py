"""What ``backend=`` accepts: a name, a ``Backend``, an SDK's device, or the config file's block."""

import os
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainValidator,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from qfs.backends import Backend, Device, NoiseModel
from qfs.backends.device_files import is_path
from qfs.backends.foreign import (
    OBJECT_PREFIX,
    ForeignDevice,
    SDKDevice,
    device_adapter,
    noise_adapter,
)
from qfs.backends.profiles import is_profile
from qfs.core.component import Settings
from qfs.core.dask_objects import Borrowed, borrowed
from qfs.core.errors import InputError
from qfs.core.secrets import discreet, without_secrets
from qfs.core.validation import explained
from qfs.mitigation import Mitigation

MAX_SHOTS = 10**9


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"Expected a number, not {value}.")
    return value


_Count = Annotated[int, Field(ge=0), BeforeValidator(_no_boolean)]
_PositiveCount = Annotated[int, Field(gt=0), BeforeValidator(_no_boolean)]
_Shots = Annotated[int, Field(gt=0, le=MAX_SHOTS), BeforeValidator(_no_boolean)]
_Amount = Annotated[float, Field(ge=0), BeforeValidator(_no_boolean)]
_Seconds = Annotated[float, Field(gt=0), BeforeValidator(_no_boolean)]
_Described = Annotated[
    InstanceOf[Device], WithJsonSchema({"type": "object", "required": ["couplers"]})
]
_Name = Annotated[
    str | Backend | InstanceOf[ForeignDevice],
    BeforeValidator(lambda name: ForeignDevice(name) if device_adapter(name) else name),
    WithJsonSchema({"type": "string"}),
]


def _as_scheduler(value: Any) -> str | Borrowed | None:
    value = os.path.abspath(os.path.expanduser(value)) if isinstance(value, os.PathLike) else value
    if not isinstance(scheduler := borrowed(value), str | Borrowed | None):
        raise InputError(
            "Expected 'local', an address, a scheduler file, or a Dask Client or cluster, not "
            f"{type(value).__name__}."
        )
    return scheduler


_Scheduler = Annotated[
    Any,
    PlainValidator(_as_scheduler, json_schema_input_type=str | None),
]


def _with_stated_noise(source: Any) -> Device | None:
    """A simulator's own noise is often in no description, and would be left out in silence."""
    device = Device.recognized(source)
    is_object = isinstance(source, ForeignDevice) or device_adapter(source)
    if device and is_object and set(device.median_errors.values()) == {None}:
        raise InputError(
            f"{device.name!r} states no error rates, so 'native' would imitate it without any "
            "noise. Give the object itself as the backend. For its couplers and gates alone, give "
            "qfs.Device.of(device) as `noise`."
        )
    return device


class Budget(Settings):
    """The most that a paid backend may spend. It needs at least one limit.

    Spending is kept in the journal, so clones, processes and restarts all draw on it. Work that
    would pass a limit raises ``BudgetError`` before its first job.

    Parameters
    ----------
    shots : int, default=None
        The most shots, over all circuits.
    seconds : float, default=None
        The most QPU seconds.
    usd : float, default=None
        The most US dollars.
    name : str, default=None
        The account to draw on. None is the device's own.

    Examples
    --------
    >>> import qfs
    >>> backend = {"name": "qiskit:ibm_fez", "shots": 250, "budget": {"seconds": 400}}
    >>> model = qfs.QSVC(backend=backend)
    """

    shots: _Count | None = None
    seconds: _Amount | None = None
    usd: _Amount | None = None
    name: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_a_unit(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            raise InputError(
                f"A budget needs a unit: `shots`, `seconds` or `usd`, as in {{'shots': {value}}}."
            )
        return value

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.limits:
            raise InputError("A budget needs a limit. Give it `shots`, `seconds` or `usd`.")
        return self

    @property
    def limits(self) -> dict[str, float]:
        """The limits that are stated, by their unit."""
        limits = {"shots": self.shots, "seconds": self.seconds, "usd": self.usd}
        return {unit: limit for unit, limit in limits.items() if limit is not None}


class BackendSettings(Settings):
    """Where and how circuits run. Every ``backend=`` takes a mapping with these keys.

    A setting that a device cannot honor is an error, and is never ignored.

    Parameters
    ----------
    name : str, Backend or an SDK's device, default="native"
        A name such as "qiskit:aer", which ``qfs backends`` lists, or the device itself.
    shots : int, "auto" or None, default="auto"
        The shots for each circuit. None asks for exact values. "auto" is exact where the device can
        be, and else the device's default count.
    seed : int, default=None
        Seeds the shots. None leaves that to the model's ``random_state``.
    noise : mapping, NoiseModel, Device, str or path, default=None
        The keys of a ``NoiseModel``, or a machine to imitate: anything that ``Device.of`` takes,
        such as "profile:ibm_heron". A vendor's simulator may also take its SDK's own noise model.
    mitigation : list of str, mappings or Mitigation, default=[]
        Any of "readout", "zne", "depolarizing", "twirl" and "decoupling", in any order.
    budget : mapping or Budget, default=None
        The most to spend, such as ``{"usd": 200}``. A paid device is refused without one.
    scheduler : str, path, Dask Client or cluster, default=None
        Spreads a simulator's work over a Dask cluster. Text is an address, a scheduler file or
        "local".
    options : mapping, default={}
        The plugin's own settings, such as ``{"method": "statevector"}`` for "qiskit:aer".
    copies : int or "auto", default=1
        Runs so many circuits side by side on a chip. "auto" is all that fit well.
    timeout : float, default=None
        The most seconds to wait for a remote device's jobs, or with a ``scheduler`` for a worker.
    trial : int, default=1
        Work that the journal holds is not paid for again. Another number measures it afresh.
    qubits : sequence of int, default=None
        The physical qubits to use: in that order, or more than needed to choose from.
    label : str, default=None
        Its name in results. It changes no result.

    Examples
    --------
    >>> import qfs
    >>> backend = {"noise": {"readout": [0.1, 0.1]}, "mitigation": ["readout"]}
    >>> result = qfs.FidelityKernel(qfs.AngleFeatureMap()).evaluate([[0.0]], [[0.0]], backend)
    >>> result.unmitigated.round(6), result.values.round(6)
    (array([[0.9]]), array([[1.]]))
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: _Name = "native"
    shots: _Shots | Literal["auto"] | None = "auto"
    seed: _Count | None = None
    noise: NoiseModel | _Described | str | None = None
    mitigation: list[Mitigation] = []
    budget: Budget | None = None
    scheduler: _Scheduler = None
    options: dict[str, Any] = {}
    copies: _PositiveCount | Literal["auto"] = 1
    timeout: _Seconds | None = None
    trial: _PositiveCount = 1
    qubits: tuple[_Count, ...] | None = None
    label: str | None = Field(None, pattern=r"\S", max_length=500, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, str | Backend | ForeignDevice | Device):
            return {"name": value}
        is_plain = value is None or isinstance(value, Mapping | Settings | list | int | float)
        return value if is_plain else {"name": ForeignDevice(value)}

    @field_validator("noise", mode="before")
    @classmethod
    def _read_noise(cls, value: Any) -> Any:
        """A description is read now, so that all that follows depends on its content alone."""
        if is_path(value) or is_profile(value):
            return Device.of(value)
        if value is None or isinstance(value, str | NoiseModel | Device):
            return value
        if isinstance(value, int | float):
            raise InputError(
                f"Say which kind of noise, as in {{'depolarizing_2q': {value}}}, or name a "
                "machine, as in 'profile:ibm_heron'."
            )
        if not isinstance(value, Mapping):
            return _with_stated_noise(value) or value
        is_model = value.keys() <= NoiseModel.model_fields.keys()
        return (None if is_model else Device.recognized(value)) or NoiseModel(**value)

    @field_validator("name", mode="before")
    @classmethod
    def _is_no_description(cls, value: Any) -> Any:
        if is_profile(value) or isinstance(value, Device):
            given = repr(value) if isinstance(value, str) else "device"
            raise InputError(
                f"{value!r} describes a machine, and runs nothing. For 'native' to imitate it, "
                f"give the backend as {{'noise': {given}}}."
            )
        return value

    @field_validator("noise", mode="wrap")
    @classmethod
    def _keep_an_sdks_own_noise(cls, value: Any, check: Any) -> Any:
        return value if noise_adapter(value) else check(value)

    @field_validator("qubits", mode="wrap")
    @classmethod
    def _distinct_qubits(cls, value: Any, check: Any) -> tuple[int, ...] | None:
        if isinstance(value, Integral) or (qubits := check(value)) == ():
            raise InputError(
                "List the physical qubits, as in [4, 5, 6]. Their number is the model's n_qubits."
            )
        if twice := [q for q, count in Counter(qubits).items() if count > 1]:
            raise InputError(f"The qubit {twice[0]} is listed twice. List each once.")
        return qubits

    @field_validator("mitigation", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Mapping | Mitigation) else value or []

    @field_validator("mitigation")
    @classmethod
    def _each_once(cls, mitigations: list[Mitigation]) -> list[Mitigation]:
        if len({type(mitigation) for mitigation in mitigations}) < len(mitigations):
            raise InputError("A mitigation is listed twice and would correct twice. Remove one.")
        return mitigations

    @classmethod
    def of(cls, backend: "BackendLike") -> "BackendSettings":
        with explained(cls):
            return cls() if backend is None else cls.model_validate(backend)

    @property
    def backend_name(self) -> str:
        return self.name if isinstance(self.name, str) else self.name.name

    @property
    def imitated(self) -> str | None:
        """The name of the device that ``noise`` stands for."""
        if isinstance(self.noise, Device):
            return self.noise.name
        return self.noise if isinstance(self.noise, str) else None

    @property
    def mitigations_in_order(self) -> list[Mitigation]:
        return sorted(self.mitigation, key=lambda each: (each.order, type(each).__name__))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | {"options": discreet(self.options)}

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        return [(name, discreet(value)) for name, value in super().__repr_args__()]

    def __sklearn_clone__(self) -> "BackendSettings":
        shared = {id(self.name): self.name}  # a device is shared, not copied
        return self.__deepcopy__(shared)

    def shareable(self) -> dict[str, Any]:
        """The config block for a saved model or report: no budget, address or credential."""
        config = self.model_copy(update={"name": self.backend_name}).to_config()
        if noise_adapter(self.noise):
            config["noise"] = OBJECT_PREFIX + type(self.noise).__name__
        if self.scheduler is not None:  # it bounded the wait for workers
            config["timeout"] = None
        config["options"] = without_secrets(config["options"])
        left_out = ["budget", "scheduler", *(k for k in ("label", "qubits") if config[k] is None)]
        return {key: value for key, value in config.items() if key not in left_out}


BackendLike = str | Mapping[str, Any] | Backend | SDKDevice | BackendSettings | None
