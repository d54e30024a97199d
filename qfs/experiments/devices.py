"""The installed devices and what each can do, found without a network."""

from collections.abc import Iterator
from dataclasses import dataclass

from qfs.backends import NoiseModel, open_backend, provider_of
from qfs.backends.profiles import PROFILES, profile
from qfs.core import registry
from qfs.core.errors import QfsError, UnsupportedError
from qfs.core.progress import track


@dataclass
class ListedDevice:
    """A remote device is never opened, so its abilities stay None. ``problem`` names the cure."""

    name: str
    kind: str
    qubits: int | None = None
    exact: bool | None = None
    shots: bool | None = None
    states: bool | None = None
    takes_noise: bool | None = None
    problem: str | None = None


def list_devices(containing: str = "") -> list[ListedDevice]:
    devices = [device for prefix in registry.names("backend") for device in _offered(prefix)]
    devices += [
        ListedDevice(plugin, "unavailable", problem=f"The plugin failed to load: {why}")
        for plugin, why in registry.broken_plugins().items()
    ]
    devices += [ListedDevice(name, "for `noise`", profile(name).n_qubits) for name in PROFILES]
    devices = [device for device in devices if _matches(device, containing.lower())]
    with track("Opening simulators", len(devices)) as advance:
        for device in devices:
            if device.kind == "simulator":
                _inspect(device)
            advance(1)
    return sorted(devices, key=lambda device: (":" in device.name, device.name.split(":")[0]))


def _matches(device: ListedDevice, text: str) -> bool:
    """A vendor that cannot list its devices may have the one that is sought."""
    name = device.name.lower()
    return text in name or (device.problem is not None and text.startswith(name))


def _offered(prefix: str) -> Iterator[ListedDevice]:
    try:
        vendor = provider_of(prefix)[0]
        for device in vendor.devices():
            name = f"{prefix}:{device}" if device else prefix
            yield ListedDevice(name, "simulator" if vendor.is_local(device) else "remote")
        for pattern in vendor.remote_devices:
            yield ListedDevice(f"{prefix}:{pattern}", "remote")
    except Exception as error:  # a broken plugin disables only itself
        yield ListedDevice(prefix, "unavailable", problem=_cause(error))


def _inspect(device: ListedDevice) -> None:
    try:
        can = open_backend(device.name).capabilities
        device.takes_noise = _takes_noise(device.name)
    except Exception as error:
        device.kind, device.problem = "unavailable", _cause(error)
        return
    device.kind = "noisy simulator" if can.noisy else "simulator"
    device.qubits, device.states = can.max_qubits, "states" in can.exact
    device.exact, device.shots = bool(can.exact), bool(can.sampled)


def _takes_noise(name: str) -> bool:
    try:
        open_backend(name, NoiseModel(depolarizing_1q=0.01))
    except UnsupportedError:
        return False
    return True


def _cause(error: Exception) -> str:
    if isinstance(error, QfsError):
        return str(error)
    return f"{type(error).__name__}: {error}. Repair or reinstall the package that provides it."
