"""Loads saved models and recommenders."""

import warnings
from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar

from sklearn.utils.validation import check_is_fitted

from qfs.core import registry
from qfs.core.archive import File, damage_reported, file_name, read_archive
from qfs.core.errors import InputError
from qfs.estimators.base import Estimator
from qfs.estimators.completeness import check_complete, check_state
from qfs.estimators.saved_settings import saved_backend
from qfs.execution import BackendOrExecutor, settings_of


class _Saveable(Protocol):
    def saved_content(self) -> dict[str, Any]: ...

    def set_params(self, **params: Any) -> Self: ...


Model = TypeVar("Model", bound=_Saveable)


def load(path: File, backend: BackendOrExecutor = None) -> Estimator:
    """A fitted model from a path or a binary stream that ``save`` wrote. No code in it can run.

    It predicts on ``backend``, or else where it was fitted. A file never selects a remote device
    and holds no ``Backend`` object: such a model predicts on ``native``, with a warning, until a
    backend is named.
    """
    return load_saved(path, "model", backend, _restored)


def load_saved(
    file: File,
    kind: str,
    backend: BackendOrExecutor,
    build: Callable[[dict[str, Any], dict[str, Any]], Model],
) -> Model:
    """Open a file of either kind. ``build`` gets its content, and the constructor's arguments."""
    content, warning = read_archive(file, kind), None
    settings_of(backend)  # a mistake in the argument is no damage to the file
    with damage_reported(file, kind):
        settings = content["settings"]
        try:
            if backend is None and "backend" in settings:
                settings["backend"], warning = saved_backend(content)
            elif backend is not None and "backend" not in settings:
                raise InputError("It runs no circuit. Leave out backend.")
            elif backend is not None:
                settings["backend"] = None
            model = build(content, settings)
            check_complete(content, model.saved_content())
        except InputError as error:
            raise type(error)(f"{file_name(file)} cannot be loaded. {error}") from None
    if warning:
        warnings.warn(warning, stacklevel=3)
    return model if backend is None else model.set_params(backend=backend)


def _restored(content: dict[str, Any], settings: dict[str, Any]) -> Estimator:
    estimator = registry.lookup("estimator", content["type"])
    checked = estimator.checked_arguments(settings)
    parts = estimator.default_parts().keys() - {"backend"}
    model: Estimator = estimator(
        **settings | {name: checked[name] for name in parts & set(checked)}
    )
    check_state(content, model.saved_attributes)
    model.restore_state(content["state"])
    model.extra_ = dict(content["extra"].items())
    check_is_fitted(model)
    return model
