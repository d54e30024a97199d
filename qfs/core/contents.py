"""Tells users' own objects apart by what they hold, the same in every process."""

import copyreg
import inspect
from collections.abc import Callable, Iterator, Mapping, Set
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from qfs.core.digest import digest
from qfs.core.secrets import is_secret_name, is_surely_secret_name

_MOST_OBJECTS, _DEEPEST = 1000, 50


def is_cacheable(part: object) -> bool:
    """Whether its class states ``cacheable = True``: its settings alone decide what it does.

    The claim is not inherited, since a subclass may read a global or a private attribute.
    """
    return vars(type(part)).get("cacheable") is True


def content_digest(value: object, summary: Callable[[Any], Any] | None = None) -> str | None:
    """A hash of all that a value holds but credentials. None if some of it cannot be seen.

    What ``summary`` gives for an object, a class or a module stands for it, unless that is None.

    >>> content_digest(np.zeros(2000)) == content_digest(np.eye(1, 2000, 999)[0])
    False
    >>> content_digest({"bias": 0.3, "token": "a"}) == content_digest({"bias": 0.3, "token": "b"})
    True
    """
    seen: dict[int, tuple[int, object]] = {}  # holds each object, so that no other gets its id

    def walk(item: Any, depth: int) -> Any:
        if depth > _DEEPEST or len(seen) > _MOST_OBJECTS:
            raise RecursionError
        inner = partial(walk, depth=depth + 1)
        match item:
            case np.generic():
                return item.item()
            case None | str() | bytes() | int() | float() | complex() | Enum():
                return item
            case _ if summary is not None and (short := summary(item)) is not None:
                return inner(short)
            case type() | ModuleType():
                return item.__name__
            case Mapping():
                kept = [key for key in item if not is_surely_secret_name(key)]
                doubtful = (item[key] for key in kept if is_secret_name(key))
                if not all(each is None or type(each) is np.ndarray for each in doubtful):
                    raise ValueError("It may be a setting or a credential.")
                entries = sorted(repr((inner(key), inner(item[key]))) for key in kept)
                return entries, inner(getattr(item, "default_factory", None))
            case Set():
                return sorted(repr(inner(member)) for member in item)
            case list() | tuple():
                return [*map(inner, item)], getattr(item, "_fields", None)
        if id(item) in seen:
            return seen[id(item)][0]
        seen[id(item)] = len(seen), item
        if type(item) is np.ndarray:
            return inner(item.tolist()) if item.dtype.hasobject else digest(item, item.dtype.names)
        return inner(type(item)), inner(_state(item))

    try:
        return digest(walk(value, 0))
    except Exception:  # a stranger's object may raise anything when it is looked into
        return None


def _state(item: Any) -> Any:
    match item:
        case FunctionType():
            scope, closure = item.__globals__, inspect.getclosurevars(item).nonlocals
            read = {name: scope[name] for name in names_in(item.__code__) if name in scope}
            return item.__code__, item.__defaults__, item.__kwdefaults__, closure, read
        case MethodType():
            return item.__func__, item.__self__
        case CodeType():
            return item.co_code, item.co_consts, item.co_names
    if hasattr(item, "__array__"):
        if hasattr(item, "axes"):  # pandas, whose attributes hold caches
            return np.asarray(item), [*map(list, item.axes)], getattr(item, "name", None)
        return np.asarray(item), object.__getstate__(item)
    # What pickle would store. It raises for what cannot be seen, such as a socket or an open file.
    reducer = copyreg.dispatch_table.get(type(item))
    recipe = reducer(item) if reducer else item.__reduce_ex__(4)
    if isinstance(recipe, str):
        return recipe, getattr(item, "__module__", None), getattr(item, "__wrapped__", None)
    return recipe[0].__name__, recipe[1:3], [list(items or ()) for items in recipe[3:5]]


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
