"""Checks the generators' arguments, which also arrive from config files."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import numpy as np
from pydantic import Field, create_model

from qfs.core.component import Settings

MAX_SAMPLES = 1_000_000

SampleCount = Annotated[int, Field(ge=2, le=MAX_SAMPLES)]
Rows = tuple[np.ndarray, np.ndarray]

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Hold arguments to their annotations, and turn names and mappings into components."""
    signature = inspect.signature(function)
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in signature.parameters.items()
    }
    schema = create_model(function.__name__, __base__=Settings, **fields)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(**schema(*args, **kwargs).get_params(deep=False))  # type: ignore[call-arg]

    return call
