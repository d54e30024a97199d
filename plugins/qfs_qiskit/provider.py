"""Finds the backend for a name that begins with ``qiskit:``."""

from collections.abc import Mapping
from typing import Any

from qfs.backends import Backend, NoiseModel
from qfs.backends.sdk import require_supported
from qfs.core.errors import InputError
from qfs_qiskit import CURE
from qfs_qiskit.aer import AerBackend

require_supported("qiskit", "qiskit-aer", cure=CURE)


class QiskitProvider:
    @staticmethod
    def devices() -> list[str]:
        require_supported("qiskit-ibm-runtime", cure=CURE)
        from qfs_qiskit.fake import FakeDeviceBackend

        return ["aer", *FakeDeviceBackend.devices()]

    @staticmethod
    def create(device: str, noise: NoiseModel | str | None, options: Mapping[str, Any]) -> Backend:
        device = device.lower()
        if device == "aer" and noise is None:
            return AerBackend(device, noise, options)
        if device == "aer":
            from qfs_qiskit.noisy import NoisyAerBackend

            return NoisyAerBackend(device, noise, options)
        if device.startswith("fake_"):
            require_supported("qiskit-ibm-runtime", cure=CURE)
            from qfs_qiskit.fake import FakeDeviceBackend

            return FakeDeviceBackend(device, noise, options)
        if device.startswith("ibm_"):
            require_supported("qiskit-ibm-runtime", cure=CURE)
            from qfs_qiskit.ibm import IBMBackend

            return IBMBackend(device, noise, options)
        raise InputError(
            f"Unknown Qiskit device {device!r}. Use qiskit:aer, a fake device such as "
            "qiskit:fake_manila, or hardware such as qiskit:ibm_torino. `qfs backends` lists them."
        )
