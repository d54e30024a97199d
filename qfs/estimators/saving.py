"""What a saved model or recommender leaves out of its settings, and which backend it gets back."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Protocol, Self, TypeVar

from qfs.backends import Device, provider_of
from qfs.backends.device_files import is_path, is_variant, own_facts
from qfs.backends.foreign import ForeignDevice, noise_adapter
from qfs.core.archive import File, damage_reported, file_name, read_archive
from qfs.core.component import to_plain
from qfs.core.digest import digest
from qfs.core.errors import InputError, PluginError, warn_caller
from qfs.estimators.completeness import check_complete
from qfs.execution import BackendOrExecutor, BackendSettings, Executor, settings_of


class _Saveable(Protocol):
    def saved_content(self) -> dict[str, Any]: ...

    def set_params(self, **params: Any) -> Self: ...


Model = TypeVar("Model", bound=_Saveable)


def noise_file(backend: BackendOrExecutor) -> Any:
    """The ``noise`` of unchecked settings, if it is a path or may name one."""
    noise = backend.get("noise") if isinstance(backend, Mapping) else None
    return copy(noise) if is_path(noise) or is_variant(noise) else None


def saved_device(content: Mapping[str, Any]) -> Device | None:
    return Device(**own_facts(content["device"])) if "device" in content else None


def settings_to_save(
    settings: Mapping[str, Any], seed: int | None, device: Device | None = None
) -> dict[str, Any]:
    """A file's entries for checked settings. They hold no budget, address or credential."""
    saved = {**settings, "random_state": seed}
    entries: dict[str, Any] = {} if device is None else {"device": device.to_config()}
    if "backend" in saved:
        backend = settings_of(given := saved["backend"])
        if isinstance(given, Executor) and seed is None:  # then the executor's own seed counts
            backend = backend.model_copy(update={"seed": given.seed})
        held = backend.noise if noise_adapter(backend.noise) else backend.name
        if not isinstance(held, str):  # an object has no name by which to find it again
            held = held.device if isinstance(held, ForeignDevice) else held
            entries["backend_object"] = type(held).__name__
            shots = Executor(backend, only_plans=True).shots
            backend = BackendSettings(shots=shots or "auto", seed=backend.seed)
        saved["backend"] = backend.shareable()
    return {"settings": to_plain(saved), **entries}


def noise_key(executor: Executor) -> str | None:
    """Names a backend's noise, if it has any. A machine and its imitation are named alike."""
    if not executor.capabilities.noisy:
        return None
    if (machine := executor.backend.description) is not None:
        return machine.name
    return digest(executor.settings.shareable()["noise"] or executor.settings.backend_name)


def load_saved(
    file: File,
    kind: str,
    backend: BackendOrExecutor,
    build: Callable[[dict[str, Any], dict[str, Any]], Model],
) -> Model:
    """Open a file of either kind. ``build`` gets its content, and the constructor's arguments."""
    content, warning = read_archive(file, kind), None
    named = settings_of(backend)  # a mistake in the argument is no damage to the file
    with damage_reported(file, kind):
        settings = content["settings"]
        try:
            if backend is None and "backend" in settings:
                settings["backend"], warning = _saved_backend(content)
            elif backend is not None and "backend" not in settings:
                raise InputError("It runs no circuit. Leave out backend.")
            elif backend is not None:
                fitted = (settings["backend"] or {}).get("noise")
                if kind == "model" and fitted not in (None, named.shareable()["noise"]):
                    content["state"].setdefault("noise_key_", "other")  # 0.1.0 kept no key
                settings["backend"] = None
            model = build(content, settings)
            check_complete(content, model.saved_content())
        except InputError as error:
            raise type(error)(f"{file_name(file)} cannot be loaded. {error}") from None
    if warning:
        warn_caller(warning)
    return model if backend is None else model.set_params(backend=backend)


def _saved_backend(content: Mapping[str, Any]) -> tuple[dict[str, Any] | None, str | None]:
    """The backend that a file may select, and a warning if the model was fitted on another."""
    saved = content["settings"]["backend"]
    if noise_file(saved) is not None:
        raise ValueError("its noise names another file")
    if "device" in content and isinstance(saved["noise"], str) and _may_be_remote(saved["noise"]):
        saved = saved | {"noise": content["device"]}
    remote = [
        n for n in (saved["name"], saved["noise"]) if isinstance(n, str) and _may_be_remote(n)
    ]
    backend = {key: value for key, value in saved.items() if key not in ("budget", "scheduler")}
    for step in backend["mitigation"]:
        if step["type"] == "twirl":
            step.setdefault("each_copy", True)  # 0.1.0 had no other way
    if remote:
        cause = f"on {remote[0]!r}, which a file may not select"
    elif "backend_object" in content:
        cause = f"on a {content['backend_object']} object, which a file cannot hold"
    elif _was_measured(content) and BackendSettings.of(backend) == BackendSettings():
        cause = "with shots or noise, on a backend that its file does not name"
    else:
        return backend, None
    how = "exactly" if remote or saved["shots"] == "auto" else f"with {saved['shots']} shots"
    return None if remote else backend, (
        f"This model was fitted {cause}. It predicts on 'native', {how} and without noise, "
        "unless you name a backend."
    )


def _was_measured(content: Mapping[str, Any]) -> bool:
    """Whether the fit shows traces of shots or noise. They are all that 0.1.0 kept of an object."""
    state = content.get("state", {})
    is_full = not isinstance(content["settings"].get("n_landmarks"), int)
    was_repaired = is_full and len(state.get("negative_eigenvalues_", ())) > 0
    return was_repaired or state.get("exact_margins_") is False


def _may_be_remote(name: str) -> bool:
    try:
        provider, device = provider_of(name)
    except (InputError, PluginError):
        return False  # predicting will say what to install
    return not provider.is_local(device)
