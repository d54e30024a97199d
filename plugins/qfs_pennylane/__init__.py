"""PennyLane for qfs. This module only registers hooks, so discovering it imports no SDK.

``provider`` opens a ``backend`` for a device of the ``catalogue``, and ``adapter`` for a user's
object, by what ``objects`` can tell of it. ``importer`` converts users' functions, which
``tracing`` and ``bits`` follow with symbols. All take gates from ``convert``.
"""

from typing import Any

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[pennylane]"'


@hookimpl
def qfs_backends() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.provider:PennyLaneProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.importer:PennyLaneConverter", CURE)}


@hookimpl
def qfs_adapters() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.adapter:PennyLaneAdapter", CURE)}


@hookimpl
def qfs_read_device(source: Any) -> Any:
    if not any(cls.__module__.startswith("pennylane.devices.") for cls in type(source).__mro__):
        return None
    from qfs_pennylane.adapter import PennyLaneAdapter, read_device

    return read_device(source) if PennyLaneAdapter().is_device(source) else None
