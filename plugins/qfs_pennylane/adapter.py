"""A user's own PennyLane device object as a backend, and as a ``Device``."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar
from uuid import uuid4

from qfs.backends import (
    AdaptedBackend,
    Adapter,
    Backend,
    Capabilities,
    Device,
    ForeignDevice,
    Options,
)
from qfs.backends.foreign import device_adapter
from qfs.backends.sdk import require_supported
from qfs.backends.traits import traits
from qfs.circuits import GATES
from qfs.core import registry
from qfs.core.contents import content_digest
from qfs.core.errors import InputError, UnsupportedError
from qfs_pennylane import CURE, objects
from qfs_pennylane.catalogue import (
    LOCAL_SIMULATORS,
    OWN_SIMULATORS,
    UNSUITABLE,
    Simulator,
    name_of_class,
)

require_supported("pennylane", cure=CURE)

import pennylane as qml  # noqa: E402

from qfs_pennylane.backend import PennyLaneBackend  # noqa: E402

# A state spans all of a device's wires, however few the circuit uses.
_MOST_WIRES_FOR_STATES = 20


class PennyLaneAdapter(Adapter):
    def is_device(self, source: object) -> bool:
        return isinstance(source, qml.devices.Device | qml.devices.LegacyDevice)

    def name_of(self, device: Any) -> str:
        inner = objects.layers(device)[-1]
        return _registered_name(device) or str(getattr(inner, "short_name", None) or inner.name)

    def open(self, foreign: ForeignDevice, options: Mapping[str, Any]) -> Backend:
        if (name := _registered_name(foreign.device)) in UNSUITABLE:
            raise UnsupportedError(f"PennyLane's {name} {UNSUITABLE[name]}. Use default.qubit.")
        return PennyLaneObject(foreign, options)


def _registered_name(device: Any) -> str | None:
    cls: type = type(objects.layers(device)[-1])
    return name_of_class(cls)


class PennyLaneObject(AdaptedBackend, PennyLaneBackend):
    """Qubit ``q`` is the device's wire number ``q``, whatever its label."""

    Options: ClassVar[type[Options]] = Options

    @cached_property
    def simulator(self) -> Simulator | None:
        if (known := LOCAL_SIMULATORS.get(_registered_name(self.source) or "")) is None:
            return None
        return replace(objects.as_set_up(known, self.source), direct=False, takes_seed=False)

    @cached_property
    def _device(self) -> Any:
        is_new = isinstance(self.source, qml.devices.Device)
        return self.source if is_new else qml.devices.LegacyDeviceFacade(self.source)

    @cached_property
    def capabilities(self) -> Capabilities:
        own, wires, shots = super().capabilities, self._device.wires, self._device.shots
        if wires and len(wires) > _MOST_WIRES_FOR_STATES and "probabilities" in own.exact:
            own = replace(own, exact=own.exact - {"states"})
        if shots:
            own = replace(own, exact=frozenset(), default_shots=shots.total_shots)
        paid = own.paid if self.foreign.paid is None else self.foreign.paid
        return replace(own, max_qubits=len(wires) if wires else None, paid=paid)

    def distinctions(self) -> Any:
        inner = objects.layers(self.source)[-1]
        noise = content_digest([objects.transforms(self.source), [*objects.noise_models(inner)]])
        if noise is None and self.capabilities.journaled:
            raise InputError(
                f"The noise or transforms of {self.name!r} cannot be looked into, so its stored "
                "results could be mixed up with another's. Name it, as in "
                "qfs.ForeignDevice(device, alias='north')."
            )
        return traits(inner), self.wires(0), noise or uuid4()

    def wires(self, n_qubits: int) -> list[Any]:
        return list(self._device.wires or range(n_qubits))

    def may_renumber(self) -> bool:
        """A noisy one is asked for named wires, which PennyLane's own simulators keep apart."""
        return not (self.capabilities.noisy and _registered_name(self.source) in OWN_SIMULATORS)

    def open_device(self, n_qubits: int, seed: int | None) -> Any:
        return self._device


def read_device(device: Any) -> Device:
    """PennyLane's interface states wires alone, but a plugin may hold its vendor's own object."""
    inner, name = objects.layers(device)[-1], PennyLaneAdapter().name_of(device)
    if _registered_name(device) in LOCAL_SIMULATORS and device.wires:
        if objects.as_set_up(LOCAL_SIMULATORS[name], device).noisy:
            raise InputError(f"This {name} has noise, but states no error rates. Run it as it is.")
        qubits = range(len(device.wires))
        return Device(
            name=name,
            qubits=dict.fromkeys(qubits, {}),
            couplers=dict.fromkeys(combinations(qubits, 2), {}),
            gates=[gate for gate, kind in GATES.items() if kind.n_qubits <= 2],
        )
    for held in filter(None, map(vars(inner).get, ("_backend", "_device"))):
        if device_adapter(held):
            return Device.of(held)
        if (found := registry.ask("qfs_read_device", source=held)) is not None:
            return found
    raise InputError(
        f"PennyLane's {name} states no {'couplers or errors' if device.wires else 'wires'}. Give "
        "its vendor's own record or device object, or write its qfs.Device down yourself."
    )
