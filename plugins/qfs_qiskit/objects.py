"""What can be told of a ``BackendV2`` without running it, or importing its provider."""

import json
from collections.abc import Callable
from typing import Any

from qiskit.providers import BackendV2

from qfs.backends.traits import traits
from qfs.core.contents import content_digest
from qfs.core.digest import digest
from qfs.core.isolation import load
from qfs.core.secrets import is_secret_name

# The classes whose `run` simulates on this machine, and whether it takes a seed.
LOCAL_SIMULATORS = {
    "qiskit.BasicSimulator": True,
    "qiskit.GenericBackendV2": True,
    "qiskit_aer.AerBackend": True,
    "qiskit_ibm_runtime.FakeBackendV2": True,
    "qiskit_aqt_provider.OfflineSimulatorResource": True,
    "iqm.IQMFakeBackend": False,
}
# On their first run these make a simulator and a noise model from their target, and keep both.
_SNAPSHOTS = ("qiskit.GenericBackendV2", "qiskit_ibm_runtime.FakeBackendV2")


def _label(cls: type) -> str:
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def is_a(source: object, *labels: str) -> bool:
    """A label is a class's package and name, such as "qiskit.Target"."""
    return any(_label(cls) in labels for cls in type(source).__mro__)


def is_noise_model(source: object) -> bool:
    return is_a(source, "qiskit_aer.NoiseModel")


def runs_as(device: BackendV2) -> str:
    """The label of the class whose ``run`` it has. A subclass's own may go anywhere."""
    if "run" in vars(device):
        return ""
    return _label(next(cls for cls in type(device).__mro__ if "run" in vars(cls)))


def job_reader(device: BackendV2) -> Callable[[str], Any] | None:
    """What gives a job for its id in a later process, if the provider has such a thing."""
    readers = (getattr(device, name, None) for name in ("retrieve_job", "restore_job"))
    return next(filter(callable, readers), None)


def options_of(device: BackendV2) -> dict[str, Any]:
    """Those that are not at their defaults, so that a new release of the SDK renames nothing."""
    defaults = dict(device._default_options() or {})
    return {
        name: value
        for name, value in dict(device.options or {}).items()
        if repr(value) != repr(defaults.get(name))
    }


def max_shots(device: BackendV2) -> int | None:
    allowed = getattr(device.options, "validator", {}).get("shots")
    if isinstance(allowed, tuple):
        return int(allowed[1])
    stated = (getattr(device, name, None) for name in ("MAX_SHOTS", "max_shots"))
    return next((most for most in stated if isinstance(most, int) and most > 0), None)


def distinctions(device: BackendV2, depth: int = 2) -> list[Any]:
    """Its options, its noise, and the simulators that it holds.

    A provider that retrieves jobs also recalibrates, and that leaves a machine the same machine.
    """
    options, is_snapshot = options_of(device), is_a(device, *_SNAPSHOTS)
    noise = options.pop("noise_model") if is_noise_model(options.get("noise_model")) else None
    if is_snapshot and noise is not None:
        own = _noise_digest(load("qiskit_aer.noise:NoiseModel").from_backend(device))
        noise = None if _noise_digest(noise) == own else noise
    found: list[Any] = [
        (name, content_digest(value))
        for name, value in sorted(options.items())
        if name not in ("shots", "memory") and not is_secret_name(name)
    ]
    for held in [noise, *vars(device).values()]:
        if is_noise_model(held):
            found.append(_noise_digest(held))
        elif isinstance(held, BackendV2) and depth and not is_snapshot:
            found += [traits(held), distinctions(held, depth - 1)]
    if is_snapshot or job_reader(device) is None:
        found.append(_calibration_digest(device.target))
    return found


def _noise_digest(model: Any) -> str:
    errors = model.to_dict(serializable=True)["errors"]
    unnamed = [json.dumps(error | {"id": None}, default=repr) for error in errors]
    return digest(sorted(model.basis_gates), sorted(unnamed))


def _calibration_digest(target: Any) -> str:
    gates = [
        repr((name, qubits, known and (known.error, known.duration)))
        for name in target
        for qubits, known in target[name].items()
    ]
    decays = [each and (each.t1, each.t2) for each in target.qubit_properties or ()]
    return digest(sorted(gates), decays)
