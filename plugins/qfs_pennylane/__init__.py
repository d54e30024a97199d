"""PennyLane for qfs. This module only registers hooks, so discovering it imports no SDK."""

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[pennylane]"'


@hookimpl
def qfs_backends() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.provider:PennyLaneProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.importer:PennyLaneConverter", CURE)}
