"""The base of everything that has settings: checked, cloneable, and nameable in a config."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from inspect import Parameter
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_type_hints

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    create_model,
    model_validator,
)

from qfs.core import registry
from qfs.core.docstrings import describe_schema
from qfs.core.errors import InputError
from qfs.core.validation import explained, suggestion

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

_CHECKED = ConfigDict(
    extra="forbid", allow_inf_nan=False, defer_build=True, json_schema_extra=describe_schema
)


class _LooselyCalled(ModelMetaclass):
    """Keeps mypy from deriving constructors from the fields, as it does for pydantic's metaclass.

    Those would refuse arguments by position, and the names and mappings that stand for objects.
    """

    @property
    def __signature__(cls: Any) -> inspect.Signature:
        """For ``help``: each field with its default, in the order in which they may be given."""
        parameters, by_position = [], issubclass(cls, Settings)
        kind = Parameter.POSITIONAL_OR_KEYWORD if by_position else Parameter.KEYWORD_ONLY
        for name in _in_order(cls):
            field = cls.model_fields[name]
            default = Parameter.empty
            if not field.is_required():
                default = field.get_default(call_default_factory=True, validated_data={})
            parameters.append(Parameter(name, kind, default=default))
        # Unlike a function's arguments, a required field may follow one that has a default.
        return inspect.Signature(parameters, __validate_parameters__=False)

    @__signature__.setter
    def __signature__(cls, _: object) -> None:
        """pydantic's own lists every validator, and no argument by position."""


def _in_order(cls: type[BaseModel]) -> list[str]:
    """A subclass's own fields come first: ZZFeatureMap(2) means its reps."""
    names = (name for base in cls.__mro__ for name in getattr(base, "__annotations__", {}))
    return list(dict.fromkeys(name for name in names if name in cls.model_fields))


class Settings(BaseModel, metaclass=_LooselyCalled):
    """A pydantic model that refuses unknown keys and follows scikit-learn's parameter protocol.

    Fields may be given by position, in the order in which the class declares them.
    """

    model_config = _CHECKED | ConfigDict(validate_assignment=True)

    def __init__(self, *values: Any, **settings: Any) -> None:
        cls = type(self)
        positional = dict(zip(_in_order(cls), values, strict=False))
        if len(positional) < len(values) or positional.keys() & settings.keys():
            raise TypeError(f"{cls.__name__} takes each of {list(cls.model_fields)} at most once.")
        with explained(cls):
            super().__init__(**positional, **settings)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            # pydantic assigns before it runs whole-model checks, so try the value on a copy.
            type(self)(**{**self.get_params(deep=False), name: value})
        super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn's ``get_params`` gives them.

        Parameters
        ----------
        deep : bool, default=True
            Also list the settings of each part, under names such as ``feature_map__reps``.

        Returns
        -------
        dict
            Each setting's value, by its name.
        """
        params = {name: getattr(self, name) for name in type(self).model_fields}
        if deep:
            for name, value in list(params.items()):
                if isinstance(value, Settings):
                    params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings in place. If any is wrong, none changes.

        Parameters
        ----------
        **params
            New values, under the names that :meth:`get_params` lists.

        Returns
        -------
        self
            The changed object.
        """
        own, nested = split_params(params)
        fields = type(self).model_fields
        if unknown := (own.keys() | nested.keys()) - fields.keys():
            name = min(unknown)
            raise InputError(
                f"{type(self).__name__} has no setting {name!r}. {suggestion(name, fields)}"
            )
        values = type(self)(**{**self.get_params(deep=False), **own}).get_params(deep=False)
        for name, inner in nested.items():
            part = values[name]
            if isinstance(part, Settings):
                values[name] = part.__sklearn_clone__().set_params(**inner)
            else:
                values[name] = inner if part is None else {**part, **inner}
        self.__dict__.update(type(self)(**values).__dict__)
        return self

    def __sklearn_clone__(self) -> Self:
        return self.model_copy(deep=True)

    def to_config(self) -> dict[str, Any]:
        """The settings as plain JSON values, in the form that a config file takes."""
        return {name: to_plain(value) for name, value in self.get_params(deep=False).items()}


class Record(BaseModel, metaclass=_LooselyCalled):
    """Checked facts that a setting may hold. They are not parameters, and never change."""

    model_config = _CHECKED | ConfigDict(frozen=True)

    def to_config(self) -> dict[str, Any]:
        """As plain JSON values, without the defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Component(Settings):
    """Settings whose class is chosen by name: ``{"type": "zz", "reps": 3}``, or just ``"zz"``.

    The abstract class of each family sets ``kind``, which selects the registry's hook. Its
    ``_hint`` ends the error for a value that is none of the family's.
    """

    kind: ClassVar[str]
    _hint: ClassVar[str] = ""

    @model_validator(mode="wrap")
    @classmethod
    def _choose_class(cls, value: Any, handler: Any) -> Any:
        if "kind" not in vars(cls) or isinstance(value, cls):
            return handler(value)
        if isinstance(value, str):
            value = {"type": value}
        if not isinstance(value, Mapping) or not isinstance(value.get("type"), str):
            article = "an" if cls.__name__[0] in "AEIOU" else "a"
            raise InputError(
                f"Expected {article} {cls.__name__} of qfs, its name, or a mapping with the key "
                f"'type'. The types are: {', '.join(registry.names(cls.kind))}. {cls._hint}".strip()
            )
        settings = {str(key): item for key, item in value.items() if key != "type"}
        return registry.lookup(cls.kind, value["type"].lower(), cls._hint)(**settings)

    @classmethod
    def from_config(cls, config: Any) -> Self:
        """Make the member of a family that a config describes. Call it on the family's base class.

        Parameters
        ----------
        config : str or mapping
            A registered name, or a mapping with that name under ``type`` and any settings.

        Returns
        -------
        object
            An instance of the named class, with its settings checked.
        """
        with explained(cls):
            return cls.model_validate(config)

    def to_config(self) -> dict[str, Any]:
        return {"type": registry.name_of(self.kind, type(self)), **super().to_config()}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        if "kind" not in vars(cls):
            return handler(schema)
        classes = registry.available(cls.kind)
        choices: list[dict[str, Any]] = [{"enum": list(classes)}]
        for name, member in classes.items():
            choice = mapping_schema(member, handler)
            choice["properties"] = {"type": {"const": name}, **choice.get("properties", {})}
            choice["required"] = ["type", *choice.get("required", [])]
            choices.append(choice)
        return {"anyOf": choices}


# What may stand for a component: its name, a mapping of its settings, or None for the default.
Described = str | Mapping[str, Any] | None


def checked_as(kind: Any) -> GetPydanticSchema:
    """For ``Annotated``: mypy sees all that a caller may give, and pydantic makes it a ``kind``."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(kind))


@cache
def schema_of(source: Callable[..., Any]) -> type[Settings]:
    """Settings with a field for each argument of a function, or of a class's constructor."""
    annotated = source.__init__ if isinstance(source, type) else source  # type: ignore[misc]
    hints = get_type_hints(annotated, include_extras=True)
    fields: dict[str, Any] = {
        name: (
            hints.get(name, Any),
            ... if argument.default is argument.empty else argument.default,
        )
        for name, argument in inspect.signature(source).parameters.items()
    }
    return create_model(source.__name__, __base__=Settings, __doc__=source.__doc__, **fields)


def mapping_schema(settings: type[Settings], handler: GetJsonSchemaHandler) -> dict[str, Any]:
    """The JSON Schema of one class's own keys, as a copy whose entries may be replaced."""
    settings.model_rebuild()
    generator = handler.generate_json_schema  # type: ignore[attr-defined]
    reference = generator.generate_inner(settings.__pydantic_core_schema__)
    return dict(handler.resolve_ref_schema(reference))


def split_params(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Separate ``name=value`` from ``name__inner=value``."""
    own: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, value in params.items():
        name, separator, inner = key.partition("__")
        if separator:
            nested.setdefault(name, {})[inner] = value
        else:
            own[name] = value
    return own, nested


def to_plain(value: Any) -> Any:
    """``value`` with settings, arrays and tuples turned into JSON's own types."""
    if isinstance(value, Settings | Record):
        return value.to_config()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value
