"""Checks a function's arguments, which may also arrive from config files."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from qfs.core.component import schema_of

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Hold arguments to their annotations, and turn names and mappings into components."""
    schema = schema_of(function)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(**schema(*args, **kwargs).get_params(deep=False))  # type: ignore[call-arg]

    return call
