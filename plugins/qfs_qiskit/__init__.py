"""Qiskit for qfs. This module only registers hooks, so discovering it imports no SDK.

``provider`` chooses among ``aer``, ``fake`` and ``ibm``; the last two share ``device`` and
``compiling``. ``importer`` converts users' circuits, and ``convert`` the ones that qfs runs.
"""

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[qiskit]"'


@hookimpl
def qfs_backends() -> Offer:
    return {"qiskit": Lazy("qfs_qiskit.provider:QiskitProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"qiskit": Lazy("qfs_qiskit.importer:QiskitConverter", CURE)}
