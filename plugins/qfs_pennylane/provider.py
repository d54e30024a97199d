"""Finds the backend for a name that begins with ``pennylane:``."""

from collections.abc import Mapping
from typing import Any

from qfs.backends import Backend, Noise, Provider
from qfs.backends.sdk import require_supported
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.validation import suggestion
from qfs_pennylane import CURE
from qfs_pennylane.catalogue import LOCAL_SIMULATORS, UNSUITABLE, installed_devices, package_of

# Before any import of the SDK, which another version may break in ways that explain nothing.
require_supported("pennylane", cure=CURE)

from qfs_pennylane.backend import NoisyPennyLaneBackend, PennyLaneBackend  # noqa: E402


class PennyLaneProvider(Provider):
    @classmethod
    def devices(cls) -> list[str]:
        return installed_devices()

    @classmethod
    def is_local(cls, device: str) -> bool:
        return device.lower() in LOCAL_SIMULATORS

    @classmethod
    def create(cls, device: str, noise: Noise, options: Mapping[str, Any]) -> Backend:
        installed = installed_devices()
        if device not in installed or device.lower() in LOCAL_SIMULATORS:
            device = device.lower()
        if device in UNSUITABLE:
            raise UnsupportedError(
                f"PennyLane's {device} {UNSUITABLE[device]}. Use pennylane:default.qubit."
            )
        if device in LOCAL_SIMULATORS and device not in installed:
            gpu = "It needs a GPU with its drivers. " if LOCAL_SIMULATORS[device].gpu else ""
            raise UnsupportedError(
                f"PennyLane's {device} is not installed. {gpu}Run `pip install "
                f"{package_of(device)}`, or use pennylane:lightning.qubit."
            )
        if device not in installed:
            raise InputError(
                f"No PennyLane device {device!r} is installed. {suggestion(device, installed)}"
            )
        if noise is None:
            return PennyLaneBackend(device, noise, options)
        if device != "default.mixed":
            raise UnsupportedError(
                f"pennylane:{device} cannot apply `noise`. Use pennylane:default.mixed or native."
            )
        return NoisyPennyLaneBackend(device, noise, options)
