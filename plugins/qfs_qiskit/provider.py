"""Finds the backend for a name that begins with ``qiskit:``."""

from collections.abc import Mapping
from typing import Any

from qfs.backends import Backend, Noise, Provider
from qfs.core.errors import InputError, PluginError
from qfs.core.isolation import load
from qfs_qiskit.versions import require_aer, require_runtime

# Before any import of the SDK, which another version may break in ways that explain nothing.
require_aer()

from qfs_qiskit.aer import AerBackend, NoisyAerBackend  # noqa: E402


def _with_runtime(target: str) -> Any:
    """A class of this plugin that needs IBM's client, which Aer does without."""
    require_runtime()
    return load(f"qfs_qiskit.{target}")


class QiskitProvider(Provider):
    remote_devices = ("ibm_<device>",)

    @classmethod
    def devices(cls) -> list[str]:
        try:
            return ["aer", *_with_runtime("fake:FakeDeviceBackend").devices()]
        except PluginError:  # naming one of IBM's devices says what to install
            return ["aer"]

    @classmethod
    def is_local(cls, device: str) -> bool:
        return device.lower() == "aer" or device.lower().startswith("fake_")

    @classmethod
    def is_paid(cls, device: str) -> bool:
        return device.lower().startswith("ibm_")

    @classmethod
    def create(cls, device: str, noise: Noise, options: Mapping[str, Any]) -> Backend:
        device = device.lower()
        if device == "aer":
            return (AerBackend if noise is None else NoisyAerBackend)(device, noise, options)
        if device.startswith("fake_"):
            return _with_runtime("fake:FakeDeviceBackend")(device, noise, options)
        if device.startswith("ibm_"):
            return _with_runtime("ibm:IBMBackend")(device, noise, options)
        raise InputError(
            f"Unknown Qiskit device {device!r}. Use qiskit:aer, a fake device such as "
            "qiskit:fake_manila, or hardware such as qiskit:ibm_fez. `qfs backends` lists them."
        )
