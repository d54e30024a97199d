"""Amazon Braket for qfs. This module only registers hooks, so discovering it imports no SDK.

``provider`` chooses between ``local`` and ``cloud``, and ``importer`` converts users' circuits.
"""

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[braket]"'


@hookimpl
def qfs_backends() -> Offer:
    return {"braket": Lazy("qfs_braket.provider:BraketProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"braket": Lazy("qfs_braket.importer:BraketConverter", CURE)}
