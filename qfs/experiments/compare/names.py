"""Short, distinct names for the values of a setting, which may be whole blocks or models."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from pydantic import BaseModel
from sklearn.pipeline import Pipeline

from qfs.experiments.config.grid import shared

Name = str | int | float | bool
_Leaves = dict[tuple[str, ...], str]

LONGEST_NAME = 60
# The fields that say what a block is, and need no key before them.
_TITLES = ("label", "dataset", "path", "type", "name")


def names_of(values: Sequence[Any]) -> list[Name]:
    """Numbers and text are their own names. A block gets its title, and what sets it apart.

    Equal values get the same name, and others never do.

    >>> moons = [{"dataset": "moons", "options": {"noise": noise}} for noise in (0.1, 0.3)]
    >>> names_of([{"dataset": "iris"}, *moons, {"dataset": "iris"}])
    ['iris', 'moons, noise=0.1', 'moons, noise=0.3', 'iris']
    >>> names_of([None, 100, "auto"])
    ['none', 100, 'auto']
    """
    objects = {id(value): value for value in values}
    keys = {place: frozenset(_leaves(value)) for place, value in objects.items()}
    different = {keys[place]: value for place, value in objects.items()}
    described = zip(different.values(), _described(list(different.values())), strict=True)
    names = [_plain(value) if _fields(value) is None else words for value, words in described]
    named = dict(zip(different, distinct(names), strict=True))
    return [named[keys[id(value)]] for value in values]


def distinct(names: Sequence[Any]) -> list[Any]:
    """Names that read alike get their places after them."""
    while len(counts := Counter(map(str, names))) < len(names):
        names = [f"{n} (#{i})" if counts[str(n)] > 1 else n for i, n in enumerate(names, 1)]
    return list(names)


def shortened(text: str, most: int) -> str:
    """Names tend to differ at one end, so the middle goes.

    >>> shortened("a very long label, 100 shots", 20)
    'a very lon…100 shots'
    """
    return text if len(text) <= most else f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}"


def dotted(key: str) -> str:
    """A grid's key as a config spells it."""
    return key.replace("__", ".")


def in_words(settings: Mapping[str, Name]) -> str:
    return ", ".join(f"{key} = {name}" for key, name in settings.items())


def _fields(value: Any) -> Mapping[Any, Any] | None:
    """None for a value without parts."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, Pipeline):
        return _fields([step for _, step in value.steps])
    if isinstance(value, list | tuple) and any(_fields(item) is not None for item in value):
        return {"type": " + ".join(filter(None, map(_title, value))), **dict(enumerate(value))}
    if isinstance(value, BaseModel):
        return {"type": type(value).__name__, **dict(value)}
    if hasattr(value, "get_params") and not isinstance(value, type):
        return {"type": type(value).__name__, **value.get_params(deep=False)}
    return None


def _plain(value: Any) -> Name:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int) or isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, os.PathLike):
        return os.path.basename(value)
    if isinstance(value, list | tuple) or isinstance(value, np.ndarray) and value.size <= 8:
        # Names are joined as the titles of a list of blocks are, since either can be a mitigation.
        joint = " + " if all(isinstance(item, str) for item in value) else ", "
        return shortened(joint.join(str(_plain(item)) for item in value), LONGEST_NAME) or "none"
    if hasattr(value, "shape"):
        return " × ".join(map(str, value.shape)) + " values"
    # Python's own repr holds an address, which would change from run to run.
    text = str(getattr(value, "__name__", None) or value)
    text = type(value).__name__ if " at 0x" in text else " ".join(text.split())
    return "none" if value is None else shortened(text, LONGEST_NAME)


def _identity(value: Any) -> str:
    """What tells values apart where their names would not."""
    if isinstance(value, list | tuple):
        return repr([_identity(item) for item in value])
    return str(id(value)) if getattr(value, "ndim", 0) else repr(value)


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if (fields := _fields(value)) is None:
        yield path, (_shown(value), _identity(value))
    for key, item in shared(fields or {}).items():  # a model may hold a credential
        yield from _leaves(item, (*path, str(key)))


def _shown(value: Any) -> str:
    is_fraction = isinstance(value, Real) and not isinstance(value, int)
    return f"{value:.6g}" if is_fraction else str(_plain(value))


def _title(value: Any) -> str:
    if (fields := _fields(value)) is None:
        return _shown(value)
    return next((_title(fields[key]) for key in _TITLES if fields.get(key)), "")


def _described(blocks: list[Any]) -> list[str]:
    """Blocks of one title are told apart by the fewest fields, the outermost first."""
    words = [[_title(block)] for block in blocks]
    leaves = [
        {
            path: leaf[0]
            for path, leaf in _leaves(block)
            if path and not _is_title(path, leaf[0], title)
        }
        for block, (title,) in zip(blocks, words, strict=True)
    ]
    alike = _grouped(range(len(blocks)), [title for (title,) in words])
    while alike:
        group = alike.pop()
        paths = dict.fromkeys(path for i in group for path in leaves[i])
        for path in sorted(paths, key=lambda path: (path[-1] not in _TITLES, len(path))):
            shown = [leaves[i].get(path) for i in group]
            if len(set(shown)) > 1:
                for i in group:
                    words[i].append(_phrase(leaves[i], path))
                alike += _grouped(group, shown)
                break
    names = [", ".join(filter(None, own)) for own in words]
    wholes = (", ".join(_phrase(own, path) for path in own) or "default" for own in leaves)
    return [
        shortened(name or whole, LONGEST_NAME) for name, whole in zip(names, wholes, strict=True)
    ]


def _is_title(path: tuple[str, ...], shown: str, title: str) -> bool:
    """The title of a list holds those of its items."""
    if path[0].isdigit():
        return (len(path) == 1 or len(path) == 2 and path[1] in _TITLES) and shown in title
    return len(path) == 1 and path[0] in _TITLES and shown == title


def _grouped(members: Sequence[int], keys: Sequence[Any]) -> list[list[int]]:
    """The groups of more than one."""
    groups = defaultdict(list)
    for member, key in zip(members, keys, strict=True):
        groups[key].append(member)
    return [group for group in groups.values() if len(group) > 1]


def _phrase(leaves: _Leaves, path: tuple[str, ...]) -> str:
    if path not in leaves:
        return ""
    return leaves[path] if path[-1] in _TITLES else f"{path[-1]}={leaves[path]}"
