"""What a report says of the machines that its models ran on, or imitated."""

from collections.abc import Iterable, Sequence

from qfs.backends import Device
from qfs.experiments.report.page import Section


def device_table(devices: Sequence[Device]) -> list[list[str]]:
    """A header, and a row for each device."""
    table = [["Device", "Qubits", "Gates", "One-qubit error", "Two-qubit", "Readout", "Figures"]]
    for device in devices:
        errors = ["unknown" if e is None else f"{e:.3g}" for e in device.median_errors.values()]
        gates = " ".join(device.gates)
        table.append([device.name, str(device.n_qubits), gates, *errors, device.basis])
    return table


def device_section(described: Iterable[Device | None]) -> Section | None:
    devices: list[Device] = []
    for device in described:
        if device is not None and device not in devices:
            devices.append(device)
    if not devices:
        return None
    sources = {device.name: device.source for device in devices if device.source}
    return Section("Devices", "Errors are medians.", device_table(devices), facts=sources)
