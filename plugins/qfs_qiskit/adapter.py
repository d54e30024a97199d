"""Chooses the backend for a ``BackendV2`` object, or for Aer's own noise model."""

from collections.abc import Mapping
from typing import Any

from qfs.backends import Adapter, Backend, ForeignDevice
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.isolation import load
from qfs_qiskit.versions import require_aer, require_qiskit, require_runtime

require_qiskit()

from qiskit.providers import BackendV2  # noqa: E402

from qfs_qiskit.foreign import QiskitDevice  # noqa: E402
from qfs_qiskit.objects import is_a, is_noise_model, job_reader, runs_as  # noqa: E402
from qfs_qiskit.queue import QiskitQueue  # noqa: E402


class QiskitAdapter(Adapter):
    def is_device(self, source: object) -> bool:
        return isinstance(source, BackendV2)

    def name_of(self, device: Any) -> str:
        return str(device.name or type(device).__name__)

    def open(self, foreign: ForeignDevice, options: Mapping[str, Any]) -> Backend:
        device = foreign.device
        if is_a(device, "qiskit_ibm_runtime.IBMBackend"):  # it has no `run`
            if foreign.paid is False or foreign.alias is not None:
                raise InputError(
                    f"{device.name} is IBM's own device, and paid. Leave out `paid` and `alias`."
                )
            require_runtime()
            backend = load("qfs_qiskit.ibm:IBMBackend")(device.name, None, options, qpu=device)
            backend.name = f"qiskit:{device.name}"
            return backend
        if runs_as(device) == "qiskit_aer.AerBackend":
            require_aer()
            return load("qfs_qiskit.aer_objects:backend_for")(foreign, options)
        return (QiskitQueue if job_reader(device) else QiskitDevice)(foreign, options)

    def is_noise(self, source: object) -> bool:
        return is_noise_model(source)

    def open_noisy(self, name: str, noise: Any, options: Mapping[str, Any]) -> Backend:
        if name.strip().lower() != "qiskit:aer":
            raise UnsupportedError(
                f"Only qiskit:aer can apply Aer's NoiseModel, and {name!r} cannot. Name that "
                "backend, or give `noise` as a mapping."
            )
        require_aer()
        return load("qfs_qiskit.aer_objects:with_noise")(noise, options)
