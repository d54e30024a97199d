"""Loads saved models."""

import os
import warnings
from typing import Any

from sklearn.utils.validation import check_is_fitted

from qfs.core import registry
from qfs.core.archive import damage_reported, read_archive
from qfs.core.errors import InputError, PluginError
from qfs.estimators.base import Estimator
from qfs.execution import BackendLike


def load(path: str | os.PathLike[str], backend: BackendLike = None) -> Estimator:
    """A fitted model from a file that ``save`` wrote. No code in the file can run.

    It predicts on ``backend``, or else where it was fitted. A file never selects a remote
    device: such a model predicts on ``native``, with a warning, until a backend is named.
    """
    content = read_archive(path, "model")
    with damage_reported(path, "model"):
        settings = dict(content["settings"])
        settings["backend"] = local_backend(settings["backend"]) if backend is None else backend
        model: Estimator = registry.lookup("estimator", content["type"])(**settings)
        checked = model.checked_settings()
        for name in model.default_parts().keys() - {"backend"}:
            setattr(model, name, getattr(checked, name))
        model.restore_state(content["state"])
        model.extra_ = content["extra"]
        check_is_fitted(model)
    return model


def local_backend(saved: dict[str, Any]) -> dict[str, Any] | None:
    names = [name for name in (saved["name"], saved.get("noise")) if isinstance(name, str)]
    for name in filter(_may_be_remote, names):
        warnings.warn(
            f"This model was fitted on {name!r}, which a file may not select. It predicts on "
            "'native' unless you name a backend.",
            stacklevel=3,
        )
        return None
    return {key: value for key, value in saved.items() if key not in ("budget", "scheduler")}


def _may_be_remote(name: str) -> bool:
    prefix, _, device = name.strip().partition(":")
    try:
        vendor = registry.lookup("backend", prefix.lower())
    except (InputError, PluginError):
        return False  # predicting will say what to install
    return not vendor.is_local(device)
