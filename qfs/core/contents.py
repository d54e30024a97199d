"""Tells users' own objects apart by what they hold, the same in every process."""

import inspect
from collections.abc import Mapping, Set
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from qfs.core.digest import digest
from qfs.core.secrets import is_secret_name

_MOST_OBJECTS, _DEEPEST = 1000, 50


def is_cacheable(part: object) -> bool:
    """Whether its class states ``cacheable = True``: its settings alone decide what it does.

    The claim is not inherited, since a subclass may read a global or a private attribute.
    """
    return vars(type(part)).get("cacheable") is True


def content_digest(value: object) -> str | None:
    """A hash of all that a value holds but credentials. None if it is too intricate to tell.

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
            case type() | ModuleType():
                return item.__name__
            case Mapping():
                kept = (key for key in item if not is_secret_name(key))
                return sorted(repr((inner(key), inner(item[key]))) for key in kept)
            case Set():
                return sorted(repr(inner(member)) for member in item)
            case list() | tuple():
                return [*map(inner, item)]
        if id(item) in seen:
            return seen[id(item)][0]
        seen[id(item)] = len(seen), item
        if hasattr(item, "__array__"):
            array = np.asarray(item)
            return inner(array.tolist()) if array.dtype == object else digest(array)
        return type(item).__name__, inner(_state(item))

    try:
        return digest(walk(value, 0))
    except Exception:  # a stranger's object may raise anything when it is looked into
        return None


def _state(item: Any) -> Any:
    match item:
        case FunctionType():
            return item.__code__, item.__defaults__, inspect.getclosurevars(item).nonlocals
        case MethodType():
            return item.__func__, item.__self__
        case CodeType():
            return item.co_code, item.co_consts, item.co_names
        case partial():
            return item.func, item.args, item.keywords
    try:
        state = item.__getstate__()
    except TypeError:  # a socket or an open file
        return None
    return state or repr(item).partition(" at 0x")[0]
