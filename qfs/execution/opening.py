"""Opens the backend that settings name, and refuses settings that it cannot honour."""

import json
from copy import deepcopy

from qfs.backends import Backend, open_backend, provider_of
from qfs.backends.foreign import OBJECT_PREFIX, ForeignDevice, noise_adapter
from qfs.backends.remote import check_declaration
from qfs.core.component import to_plain
from qfs.core.deadlines import within
from qfs.core.errors import BackendError, InputError, UnsupportedError
from qfs.execution.budget import missing_budget
from qfs.execution.qubits import check_qubits
from qfs.execution.settings import BackendSettings

_MOST_KEPT_OPEN = 16

# Loading a simulator can take seconds, so executors with equal settings share it.
_kept_open: dict[tuple[str, type], Backend] = {}


def opened(settings: BackendSettings, needs_budget: bool) -> Backend:
    backend = _object_or_named(settings, needs_budget)
    device = backend.capabilities
    if settings.shots is None and not device.exact:
        raise UnsupportedError(f"{backend.name!r} cannot be exact. Set `shots`.")
    if settings.seed is not None and not device.seeded:
        raise UnsupportedError(f"{backend.name!r} cannot be seeded. Leave out `seed`.")
    has_no_wait = settings.timeout is not None and settings.scheduler is None
    if (has_no_wait or settings.trial != 1) and not device.journaled:
        raise UnsupportedError(
            f"`timeout` and `trial` are for remote devices, and {backend.name!r} runs here. "
            "Leave them out. `timeout` also bounds the wait for a `scheduler`'s workers."
        )
    if settings.qubits is not None:
        check_qubits(backend, settings.qubits, settings.imitated or backend.name)
    return backend


def _object_or_named(settings: BackendSettings, needs_budget: bool) -> Backend:
    if isinstance(name := settings.name, Backend):
        if settings.noise is not None or settings.options:
            raise InputError("Give `noise` and `options` to the Backend object's constructor.")
        return check_declaration(name)
    if isinstance(name, ForeignDevice):
        if settings.noise is not None:
            raise UnsupportedError(
                f"{name.name!r} runs as it is, and takes no `noise`. Give the object its noise, "
                "or name a simulator."
            )
        return check_declaration(name.open(settings.options))
    if adapter := noise_adapter(settings.noise):
        return adapter.open_noisy(name, settings.noise, settings.options)
    for text in (name, settings.noise):
        if isinstance(text, str) and text.startswith(OBJECT_PREFIX):
            raise InputError(
                f"{text!r} stands for a Python object, which its name cannot bring back. Run the "
                "program that made it."
            )
    return _named(name, settings, needs_budget)


def _named(name: str, settings: BackendSettings, needs_budget: bool) -> Backend:
    provider, device = provider_of(name)
    try:
        key = json.dumps(to_plain([name, settings.noise, settings.options])), provider
    except TypeError as error:
        raise InputError(f"`options` must hold numbers, text and lists: {error}.") from None
    if (backend := _kept_open.get(key)) is not None:
        return backend

    def connect() -> Backend:
        return check_declaration(open_backend(name, *deepcopy((settings.noise, settings.options))))

    seconds = max(provider.seconds_to_open, settings.timeout or 0)
    if not provider.is_paid(device):
        backend = connect()
    elif needs_budget and settings.budget is None:
        raise missing_budget(name)
    elif (backend := within(seconds, connect)) is None:
        raise BackendError(
            f"{name!r} did not answer in {seconds:g} seconds. Check the connection, or set a "
            "longer `timeout`."
        )
    if backend.is_cacheable and not backend.capabilities.journaled:
        if len(_kept_open) >= _MOST_KEPT_OPEN:
            _kept_open.clear()
        _kept_open[key] = backend
    return backend
