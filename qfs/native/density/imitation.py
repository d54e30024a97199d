"""The backend ``native`` when its ``noise`` is a device."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, cast

from qfs.backends import Backend, Capabilities, Channels, Device, Placement, open_backend
from qfs.backends.described import UnreachedDevice
from qfs.backends.device_noise import channels_of, omissions
from qfs.backends.remote import check_declaration
from qfs.backends.routing import compiled
from qfs.circuits import Batch, Circuit, PairBatch, Result, require_universal
from qfs.core.errors import InputError
from qfs.native.density.backend import NoisyNativeBackend


class _Imitation(NoisyNativeBackend):
    """Every result says how it differs from the machine's."""

    def run(self, batch: Batch) -> Result:
        return self._noted(super().run(batch))

    def run_pairs(self, batch: PairBatch) -> Result:
        return self._noted(super().run_pairs(batch))

    def _noted(self, result: Result) -> Result:
        return replace(result, notes=tuple(dict.fromkeys([*self._notes, *result.notes])))

    @property
    def may_be_coherent(self) -> bool:
        device = self.description
        return device is None or bool(device.detuning or device.over_rotation)

    @cached_property
    def _notes(self) -> tuple[str, ...]:
        return () if self.description is None else (omissions(self.description),)


class DeviceImitation(_Imitation):
    """Routes and compiles for the described machine, and applies the noise that it states."""

    cacheable = True

    @property
    def description(self) -> Device:
        return cast(Device, self.noise)

    @cached_property
    def capabilities(self) -> Capabilities:
        gates, width = frozenset(self.description.gates), self.description.n_qubits
        require_universal(gates)
        return replace(super().capabilities, gates=gates, max_qubits=width)

    def compile(self, circuit: Circuit) -> Placement:
        return _compiled(self, circuit)

    def channels(self, circuit: Circuit) -> Channels:
        return _channels(self, circuit)

    @property
    def real_device(self) -> Backend:
        return UnreachedDevice(self.description)


class BackendImitation(_Imitation):
    """Takes the compiler and the channels of another backend, and so gives its very numbers."""

    cacheable = True
    imitated: Backend

    @property
    def is_cacheable(self) -> bool:
        return self.imitated.is_cacheable

    @property
    def description(self) -> Device | None:
        return self.imitated.description

    @cached_property
    def capabilities(self) -> Capabilities:
        device = self.imitated.capabilities
        return replace(
            super().capabilities,
            gates=device.gates,
            max_qubits=device.max_qubits,
            decoupling=device.decoupling,
        )

    def compile(self, circuit: Circuit) -> Placement:
        return self.imitated.compile(circuit)

    def channels(self, circuit: Circuit) -> Channels:
        return self.imitated.channels(circuit)

    @property
    def real_device(self) -> Backend | None:
        return self.imitated if self.imitated.capabilities.paid else self.imitated.real_device


def imitation_of(noise: Device | str, device: str, options: Mapping[str, Any]) -> Backend:
    """A named backend is imitated through its own channels, or else through its description."""
    if isinstance(noise, Device):
        return DeviceImitation.create(device, noise, options)
    try:
        named = check_declaration(open_backend(noise))
    except InputError as error:
        raise InputError(
            "noise must be a profile such as 'profile:ibm_heron', a file's path, a mapping or a "
            f"device's name. {error}"
        ) from None
    if type(named).channels is Backend.channels and named.description is not None:
        return DeviceImitation.create(device, named.description, options)
    imitation = cast(BackendImitation, BackendImitation.create(device, noise, options))
    imitation.imitated = named
    return imitation


@lru_cache(maxsize=64)
def _compiled(imitation: DeviceImitation, circuit: Circuit) -> Placement:
    return compiled(circuit, imitation.description)


@lru_cache(maxsize=128)
def _channels(imitation: DeviceImitation, circuit: Circuit) -> Channels:
    return channels_of(imitation.description, circuit)
