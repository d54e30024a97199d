"""Tells one of an SDK's device objects from another, the same in every process.

All that such an object holds would not do. It has sessions, caches and counters, and with a name
that followed those, a restart would pay for its work again.
"""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qfs.core.contents import content_digest
from qfs.core.secrets import is_secret_name, redacted

_ADDRESS = re.compile(r"(^|_)(url|arn|host|endpoint)$")
_DEEPEST_CLIENT = 3
_LEFT_BY_A_RUN = re.compile(r"job|task|result|response|cache|last")
# These change with use, or with the vendor's releases.
_PASSING = re.compile(
    r"^(shots|description|calibration_set_id|created|started)$|version|poll|timeout|_at$"
)


def traits(source: object) -> list[Any]:
    """Its class, the settings that it keeps as attributes, and the addresses of its service."""
    classes = type(source).__mro__[:-1]
    constructors = [vars(cls)["__init__"] for cls in classes if "__init__" in vars(cls)]
    arguments = {name for each in constructors for name in inspect.signature(each).parameters}
    settings = {
        name: _setting(value)
        for name, value in _attributes(source)
        if (name in arguments or isinstance(value, float)) and not _PASSING.search(name)
    }
    stated = sorted((name, value) for name, value in settings.items() if value is not None)
    return [type(source).__qualname__, stated, sorted(set(_addresses(source, _DEEPEST_CLIENT)))]


def _attributes(source: object) -> Iterator[tuple[str, Any]]:
    for key, value in list(getattr(source, "__dict__", {}).items()):
        if not is_secret_name(key) and not _LEFT_BY_A_RUN.search(str(key)):
            yield str(key).rpartition("__")[2].lstrip("_"), value


def _setting(value: Any) -> str | None:
    """A list or mapping may be a record of jobs, unless it is a table of real numbers."""
    if isinstance(value, str):
        return redacted(value)
    if isinstance(value, list | Mapping):
        return content_digest(value) if _is_table(value) else None
    if isinstance(value, int | float | np.generic | np.ndarray | tuple):
        return content_digest(value)
    name = getattr(value, "name", None)
    return name if isinstance(name, str) else None


def _is_table(value: Any) -> bool:
    if not isinstance(value, list | tuple | Mapping):
        return isinstance(value, float)
    entries = list(value.values() if isinstance(value, Mapping) else value)
    return any(map(_is_table, entries)) and all(isinstance(e, int) or _is_table(e) for e in entries)


def _addresses(source: object, depth: int) -> Iterator[str]:
    for name, value in _attributes(source):
        if isinstance(value, str) and _ADDRESS.search(name):
            yield redacted(value)
        elif depth and not callable(value) and not inspect.ismodule(value):
            yield from _addresses(value, depth - 1)
