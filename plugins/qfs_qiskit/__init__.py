"""Qiskit for qfs. This module only registers hooks, so discovering it imports no SDK.

``provider`` chooses among ``aer``, ``fake`` and ``ibm``; the last two share ``device`` and
``compiling``. For a user's object, ``adapter`` chooses among ``foreign``, ``queue`` and
``aer_objects``, by what ``objects`` can tell of it. ``targets`` reads a device's description.
``importer`` converts users' circuits, and ``convert`` the ones that qfs runs.
"""

import sys
from typing import Any

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[qiskit]"'


@hookimpl
def qfs_backends() -> Offer:
    return {"qiskit": Lazy("qfs_qiskit.provider:QiskitProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"qiskit": Lazy("qfs_qiskit.importer:QiskitConverter", CURE)}


@hookimpl
def qfs_adapters() -> Offer:
    adapter = Lazy("qfs_qiskit.adapter:QiskitAdapter", CURE)
    return {"qiskit": adapter, "qiskit_aer": adapter}


@hookimpl
def qfs_read_device(source: Any) -> Any:
    if (sdk := sys.modules.get("qiskit.transpiler")) and isinstance(source, sdk.Target):
        from qfs_qiskit.targets import read_target

        return read_target(source)
    return None
