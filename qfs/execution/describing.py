"""Describes the machine behind a profile, a backend's name, a backend or an SDK's device."""

from typing import Any

from qfs.backends import Backend, Device
from qfs.backends.foreign import ForeignDevice, device_adapter
from qfs.backends.profiles import is_profile, profile
from qfs.core.errors import UnsupportedError
from qfs.execution.opening import opened
from qfs.execution.settings import BackendSettings


def read_device(source: Any) -> Device | None:
    """None for anything else. A remote device is asked for its figures, and is sent no job."""
    if is_profile(source):
        return profile(source)
    is_backend = isinstance(source, str | Backend | BackendSettings | ForeignDevice)
    if not is_backend and device_adapter(source) is None:
        return None
    backend = opened(BackendSettings.of(source), needs_budget=False)
    if backend.description is None:
        raise UnsupportedError(
            f"{backend.name!r} describes no machine. Name a device or a profile; `qfs backends` "
            "lists them."
        )
    return backend.description.model_copy(deep=True)  # the backend goes on using its own
