"""The interface of an estimator: scikit-learn's, with checked settings, pricing and saving."""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import Annotated, Any, ClassVar, Literal, Self, get_type_hints

import numpy as np
from pydantic import (
    BeforeValidator,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    WithJsonSchema,
    create_model,
)
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qfs.core import registry
from qfs.core.archive import write_archive
from qfs.core.component import Settings, split_params
from qfs.core.errors import InputError
from qfs.execution import BackendSettings, Executor, Phase, Usage


def _check_random_state(value: Any) -> Any:
    if isinstance(value, Integral) and 0 <= int(value) < 2**32:
        return int(value)
    if value is None or isinstance(value, np.random.RandomState | np.random.Generator):
        return value
    raise InputError(
        f"Expected None, an integer from 0 to 2**32 - 1 or a RandomState, not {value!r}."
    )


Bandwidth = PositiveFloat | Literal["auto"] | None
QubitCount = PositiveInt | Literal["auto"]
BackendSetting = Annotated[Any, BeforeValidator(BackendSettings.of, BackendSettings)]
RandomState = Annotated[
    Any, PlainValidator(_check_random_state), WithJsonSchema({"type": ["integer", "null"]})
]


class Estimator(BaseEstimator, ABC):
    """A scikit-learn estimator whose circuits run on ``backend``.

    A subclass annotates its constructor, which must take ``backend`` and ``random_state``. The
    annotations become its pydantic schema, which checks the settings at ``fit`` and in configs.

    Attributes
    ----------
    usage_ : Usage
        Circuits, shots, jobs and seconds on the backend since ``fit`` began, predictions included.
    notes_ : list of str
        What the user should know about the fit.
    extra_ : dict
        After ``qfs.load``, what was given to :meth:`save` as ``extra``.
    """

    # The fitted attributes that `save` stores as they are: JSON values and arrays.
    saved_attributes: ClassVar[tuple[str, ...]] = (
        "n_features_in_",
        "feature_names_in_",
        "seed_",
        "notes_",
    )
    backend: Any
    random_state: Any
    extra_: dict[str, Any]

    @abstractmethod
    def fit(self, X: Any, y: Any) -> Self: ...

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray: ...

    @abstractmethod
    def workload(
        self, X: Any, y: Any, X_test: Any = None, sample_weight: Any = None
    ) -> tuple[Executor, list[Phase]]:
        """What fitting, and predicting ``X_test``, would run. Nothing runs on the backend."""

    def _keep(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's ``locals()`` untouched, as scikit-learn's cloning requires."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})

    @classmethod
    def settings_schema(cls) -> type[Settings]:
        return schema_of(cls)

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        """What None stands for, in each setting that has settings of its own."""
        return {"backend": BackendSettings()}

    def checked_settings(self) -> Any:
        """The constructor's arguments, checked, with names and mappings turned into objects."""
        return self.settings_schema()(**super().get_params(deep=False))

    def _part(self, name: str) -> Settings:
        value = getattr(self, name)
        if value is None:
            return self.default_parts()[name]
        return getattr(self.settings_schema()(**{name: value}), name)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        for name in self.default_parts() if deep else ():
            with suppress(InputError):  # as in scikit-learn, a wrong setting is refused at fit
                params |= {f"{name}__{k}": v for k, v in self._part(name).get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Also ``kernel__...`` and ``backend__shots`` on a default, a name or a mapping."""
        parts = self.default_parts()
        own, nested = split_params(params)
        super().set_params(
            **{k: v for k, v in params.items() if k in own or k.split("__")[0] not in parts}
        )
        for name in nested.keys() & parts.keys():
            before = self._part(name)
            after = before.__sklearn_clone__().set_params(**nested[name])
            if name not in own or after != before:  # set_params(**get_params()) changes nothing
                setattr(self, name, after)
        return self

    def _begin_fit(self) -> Executor:
        """Forget any earlier fit, fix the seed and open the backend."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        state = _check_random_state(self.random_state)
        self.seed_ = state if state is None or isinstance(state, int) else drawn_seed(state)
        self.usage_ = Usage()
        self.notes_: list[str] = []
        return self._executor()

    def _executor(self) -> Executor:
        return Executor(self.backend, self.seed_, self.usage_)

    def _note(self, *notes: str) -> None:
        self.notes_.extend(note for note in notes if note not in self.notes_)

    def fitted_state(self) -> dict[str, Any]:
        """All that prediction needs, as JSON values and arrays."""
        return {name: getattr(self, name) for name in self.saved_attributes if hasattr(self, name)}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """The inverse of :meth:`fitted_state`."""
        for name in state.keys() & set(self.saved_attributes):
            setattr(self, name, state[name])
        self.usage_ = Usage()

    def saved_settings(self) -> dict[str, Any]:
        settings = self.checked_settings()
        backend = BackendSettings.of(self.backend)
        config = settings.model_copy(update={"backend": None}).to_config()
        if not isinstance(backend.name, str):
            backend = BackendSettings()  # an object has no name by which to find it again
        return config | {"backend": backend.shareable(), "random_state": self.seed_}

    def save(self, path: str | os.PathLike[str], extra: Mapping[str, Any] | None = None) -> Self:
        """Write the fitted model to a file that holds no code, budget or address.

        ``extra`` takes JSON values and arrays, and comes back as ``extra_``.
        """
        check_is_fitted(self)
        content = {
            "type": registry.name_of("estimator", type(self)),
            "settings": self.saved_settings(),
            "state": self.fitted_state(),
            "extra": dict(getattr(self, "extra_", {}) if extra is None else extra),
        }
        write_archive(path, "model", content)
        return self


def drawn_seed(state: np.random.RandomState | np.random.Generator) -> int:
    return int.from_bytes(state.bytes(4)) >> 1


@cache
def schema_of(estimator: type[Any]) -> type[Settings]:
    hints = get_type_hints(estimator.__init__, include_extras=True)
    fields: dict[str, Any] = {
        name: (
            hints.get(name, Any),
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for name, parameter in inspect.signature(estimator).parameters.items()
    }
    summary = (inspect.getdoc(estimator) or "").partition("\n")[0]
    return create_model(estimator.__name__, __base__=Settings, __doc__=summary, **fields)
