"""Finds the backend for a name that begins with ``braket:``."""

from collections.abc import Mapping
from typing import Any

from qfs.backends import Backend, Noise, Provider
from qfs.backends.sdk import require_supported
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.isolation import load
from qfs_braket import CURE

# Before any import of the SDK, which another version may break in ways that explain nothing.
require_supported("amazon-braket-sdk", cure=CURE)

from qfs_braket.local import BraketLocalBackend, NoisyBraketBackend  # noqa: E402


class BraketProvider(Provider):
    remote_devices = ("<device ARN>",)
    seconds_to_open = 25.0  # it is one small request

    @classmethod
    def devices(cls) -> list[str]:
        return ["local", "local_dm"]

    @classmethod
    def is_local(cls, device: str) -> bool:
        return device.lower() in cls.devices()

    @classmethod
    def is_paid(cls, device: str) -> bool:
        return device.startswith("arn:")

    @classmethod
    def create(cls, device: str, noise: Noise, options: Mapping[str, Any]) -> Backend:
        if device.startswith("arn:"):
            return load("qfs_braket.cloud:BraketCloudBackend")(device, noise, options)
        if (device := device.lower()) not in cls.devices():
            raise InputError(
                f"Unknown Braket device {device!r}. Use braket:local, braket:local_dm, or a "
                "device's ARN as in braket:arn:aws:braket:::device/quantum-simulator/amazon/sv1."
            )
        if noise is None:
            return BraketLocalBackend(device, noise, options)
        if device != "local_dm":
            raise UnsupportedError(
                f"braket:{device} cannot apply `noise`. Use braket:local_dm or native."
            )
        return NoisyBraketBackend(device, noise, options)
