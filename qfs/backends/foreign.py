"""Lets an SDK's own device object stand where a backend's name does."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol, Self

from qfs.backends.base import Backend
from qfs.backends.traits import traits
from qfs.core import registry
from qfs.core.dask_objects import DaskClient, DaskCluster, borrowed
from qfs.core.digest import digest
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.secrets import discreet, secrets_in

# Begins an object's name in the journal and in reports, where no provider can be taken for it.
OBJECT_PREFIX = "object:"
_KIND = "adapter"


class SDKDevice(Protocol):
    """All that type checkers need to know of an SDK's device object."""

    @property
    def name(self) -> Any: ...


class Adapter(ABC):
    """Offered by the hook ``qfs_adapters``, under the name by which its SDK is imported.

    It is loaded only for an object whose class derives from one of that SDK's.
    """

    @abstractmethod
    def is_device(self, source: object) -> bool:
        """Whether this is one of the SDK's device objects."""

    @abstractmethod
    def name_of(self, device: Any) -> str:
        """What the SDK calls the device."""

    @abstractmethod
    def open(self, foreign: "ForeignDevice", options: Mapping[str, Any]) -> Backend:
        """A backend, usually an ``AdaptedBackend``, for the object as it is now."""

    def is_noise(self, source: object) -> bool:
        """Whether this is the SDK's own kind of noise model."""
        return False

    def open_noisy(self, name: str, noise: Any, options: Mapping[str, Any]) -> Backend:
        """The named simulator under such a model."""
        raise UnsupportedError(f"{name!r} cannot apply this {type(noise).__name__}.")


def _adapters_for(source: object) -> list[Adapter]:
    if source is None or isinstance(source, str | Mapping | Backend):
        return []
    homes = {cls.__module__.partition(".")[0] for cls in type(source).__mro__}
    return [registry.lookup(_KIND, sdk)() for sdk in registry.names(_KIND) if sdk in homes]


def device_adapter(source: object) -> Adapter | None:
    """The adapter that takes this as a device, if there is one."""
    return next((each for each in _adapters_for(source) if each.is_device(source)), None)


def noise_adapter(source: object) -> Adapter | None:
    """The adapter that takes this as a noise model, if there is one."""
    return next((each for each in _adapters_for(source) if each.is_noise(source)), None)


@dataclass(frozen=True)
class ForeignDevice:
    """An SDK's device object, with what only its owner can know of it.

    ``backend=device`` is short for ``backend=ForeignDevice(device)``.

    Parameters
    ----------
    device : object
        A Qiskit ``BackendV2``, a PennyLane device, or whatever a plugin adapts.
    paid : bool, default=None
        Whether running on it costs money or quota. By default it does, unless it is a simulator
        that is known to run on this machine.
    alias : str, default=None
        The journal then knows it by this name alone, whatever the object holds.

    Examples
    --------
    >>> import qfs
    >>> from qiskit.providers.fake_provider import GenericBackendV2
    >>> qfs.ForeignDevice(GenericBackendV2(5), paid=False, alias="north").name
    'object:north'
    """

    device: Any
    paid: bool | None = None
    alias: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.paid, bool | None):
            raise InputError(f"paid takes True or False, not {self.paid!r}.")
        if self.alias is not None and not (isinstance(self.alias, str) and self.alias.strip()):
            raise InputError(f"alias takes a name such as 'north', not {self.alias!r}.")
        self._adapter()

    def _adapter(self) -> Adapter:
        if (adapter := device_adapter(self.device)) is None:
            raise InputError(
                f"This {type(self.device).__name__} is no device. Give a backend's name, a "
                "qfs.Backend, or a device object of one of these SDKs: "
                f"{', '.join(registry.names(_KIND))}."
            )
        return adapter

    @property
    def name(self) -> str:
        """What the journal and reports call it."""
        own = self.alias or self._adapter().name_of(self.device)
        return OBJECT_PREFIX + re.sub(r"\s+", "_", own.strip())

    def open(self, options: Mapping[str, Any] | None = None) -> Backend:
        return self._adapter().open(self, options or {})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # a device is shared, not copied


def clone_of(argument: Any) -> Any:
    """scikit-learn's clone of a constructor's argument, but with a device or cluster shared."""
    from sklearn.base import clone  # at the top, it would add a second to every plugin's import

    if isinstance(argument, dict):
        return {key: clone_of(value) for key, value in argument.items()}
    is_shared = device_adapter(argument) or isinstance(argument, DaskClient | DaskCluster)
    return argument if is_shared else clone(argument, safe=False)


class SharesDevice:
    """For an estimator with a ``backend``. A copy of a device would lose or repeat its state."""

    backend: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default=True
            Also list the settings of each part.

        Returns
        -------
        dict
            Each setting's value, by its name.
        """
        params: dict[str, Any] = super().get_params(deep)  # type: ignore[misc]
        # scikit-learn shows what this returns, in a pipeline too, and a notebook's file keeps it.
        if isinstance(backend := params.get("backend"), dict) and secrets_in(backend):
            params["backend"] = {key: discreet(value) for key, value in backend.items()}
        return params

    def __sklearn_clone__(self) -> Self:
        bare = copy(self)
        bare.backend = None
        twin = super(SharesDevice, bare).__sklearn_clone__()  # type: ignore[misc]
        twin.backend = clone_of(self.backend)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        if isinstance(backend := state.get("backend"), dict) and "scheduler" in backend:
            return {**state, "backend": {**backend, "scheduler": borrowed(backend["scheduler"])}}
        return state


class AdaptedBackend(Backend):
    """A backend that runs on ``source``, the SDK's object."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        return super().__new__(cls)  # its arguments do not name it, so they are not looked into

    def __init__(self, foreign: ForeignDevice, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(foreign.name, None, options)
        self.foreign, self.source = foreign, foreign.device

    def distinctions(self) -> Any:
        """What else tells the object from another of its class and name, by its ``repr``.

        It must be the same in every process, and before and after the object has been used.
        """
        return None

    @property
    def unique_name(self) -> str:
        if self.foreign.alias is not None:
            return self.name.lower()
        return f"{self.name.lower()}({digest(traits(self.source), self.distinctions())})"
