"""Amazon Braket for qfs. This module only registers hooks, so discovering it imports no SDK.

``provider`` chooses between ``local`` and ``cloud``, ``importer`` converts users' circuits, and
``records`` reads what Braket states about a device.
"""

import json
from collections.abc import Mapping
from typing import Any

from qfs.core.hooks import Lazy, Offer, hookimpl

CURE = 'In the folder that holds qfs\'s pyproject.toml, run: pip install ".[braket]"'
_KEYS_OF_A_RECORD = {"braketSchemaHeader", "deviceCapabilities"}


@hookimpl
def qfs_backends() -> Offer:
    return {"braket": Lazy("qfs_braket.provider:BraketProvider", CURE)}


@hookimpl
def qfs_circuit_converters() -> Offer:
    return {"braket": Lazy("qfs_braket.importer:BraketConverter", CURE)}


@hookimpl
def qfs_read_device(source: Any) -> Any:
    if type(source).__module__.startswith("braket.aws.aws_device"):
        source = source.aws_session.get_device(source.arn)
    elif type(source).__module__.startswith("braket.device_schema"):
        source = json.loads(source.json())
    if not isinstance(source, Mapping) or not source.keys() & _KEYS_OF_A_RECORD:
        return None
    from qfs_braket.records import read_device

    return read_device(source)
