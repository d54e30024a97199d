"""Tells a device's file from a device's name, and reads the JSON in it."""

import json
import os
import re
from pathlib import Path
from typing import Any

from qfs.core.errors import InputError
from qfs.core.files import read_bytes

FORMAT, VERSION = "qfs-device", 1
_MOST_BYTES = 2**24
# A bare word, or a word and a colon. One letter before the colon is a drive.
_NAME = re.compile(r"\s*([\w-]*\s*$|[\w-]{2,}\s*:)")


def is_path(source: object) -> bool:
    """Decided by the spelling alone, so that no file can take the place of a backend."""
    return isinstance(source, os.PathLike) or (isinstance(source, str) and not _NAME.match(source))


def read_record(path: Path) -> dict[str, Any]:
    content = read_bytes(path.expanduser(), _MOST_BYTES)
    try:
        record = json.loads(content)
        if isinstance(record, str):  # a service's reply holds the record as text
            record = json.loads(record)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON ({error}). Give a file from `qfs snapshot`, or a vendor's record."
        ) from None
    if not isinstance(record, dict):
        raise InputError(f"{path} holds no device. Give a file from `qfs snapshot`.")
    return record
