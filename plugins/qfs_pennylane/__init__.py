"""PennyLane for qfs. This module only registers hooks, so discovering it imports no SDK.

``provider`` opens a ``backend`` for a device of the ``catalogue``. ``importer`` converts users'
functions, which ``tracing`` and ``bits`` follow with symbols. Both take gates from ``convert``.
"""

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[pennylane]"'


@hookimpl
def qfs_backends() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.provider:PennyLaneProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"pennylane": Lazy("qfs_pennylane.importer:PennyLaneConverter", CURE)}
