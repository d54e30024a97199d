"""Lets NumPy-style docstrings share their entries, so that each setting is described once."""

import inspect
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, TypeVar

T = TypeVar("T")

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)
_ENTRY = re.compile(r"^(\S.*?)((?: : .*)?(?:\n+ .*)*)$", re.MULTILINE)


def sections(source: object) -> dict[str, str]:
    """The text under each heading of an object's own docstring. Its opening stands under ""."""
    opening, *rest = _HEADING.split(inspect.cleandoc(source.__doc__ or ""))
    texts = [text.strip() for text in (opening, *rest[1::2])]
    return dict(zip(["", *rest[::2]], texts, strict=True))


def entries(heading: str, *sources: object) -> dict[str, str]:
    """For each name under a heading, its type and description in the first source that has it."""
    found: dict[str, str] = {}
    for source in sources:
        for names, text in _ENTRY.findall(sections(source).get(heading, "")):
            for name in names.split(", "):
                found.setdefault(name, text)
    return found


def documented(*sources: object) -> Callable[[T], T]:
    """Complete the docstring of a class or function, and give it a signature without annotations.

    A parameter that it leaves out is described by a base class, or else by one of ``sources``. A
    class also lists its bases' attributes, and a function may leave its ``Returns`` to a source.
    """

    def complete(target: Any) -> Any:
        is_class = isinstance(target, type)
        function = target.__init__ if is_class else target
        if inspect.isfunction(function) and function.__module__.startswith("qfs."):
            function.__signature__ = unannotated(function)  # type: ignore[attr-defined]
            if function.__qualname__.endswith("Settings.__init__"):  # a TypeError would show it
                function.__qualname__ = f"{target.__name__}.__init__"
        if target.__doc__ is None:  # under python -OO
            return target
        family = [each for each in target.__mro__ if _is_ours(each)] if is_class else [target]
        known, own = entries("Parameters", *family, *sources), sections(target)
        names = [*inspect.signature(target).parameters, *entries("Parameters", target)]
        parameters = {name: known[name] for name in names if name in known}
        returns = (sections(each).get("Returns") for each in (target, *sources))
        completed = {
            "Parameters": _listed(parameters.items()),
            "Attributes": _listed(entries("Attributes", *family).items()),
            "Returns": next(filter(None, returns), None),
        }
        completed |= {key: text for key, text in own.items() if key and key not in completed}
        parts = [f"{key}\n{'-' * len(key)}\n{text}" for key, text in completed.items() if text]
        target.__doc__ = "\n\n".join([own[""], *parts]) + "\n"
        return target

    return complete


def unannotated(function: Callable[..., Any]) -> inspect.Signature:
    """The signature for people to read. pydantic and mypy still find the annotations."""
    given = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in given])


def describe_schema(schema: dict[str, Any], cls: type) -> None:
    """Give a JSON Schema the opening of the class's docstring, and each key its own entry."""
    if opening := sections(cls)[""]:
        schema["description"] = opening
    known = entries("Attributes", cls) | entries("Parameters", cls)
    for name, key in schema.get("properties", {}).items():
        if description := " ".join(known.get(name, "").partition("\n")[2].split()):
            key.setdefault("description", description)


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("qfs.")


def _listed(described: Iterable[tuple[str, str]]) -> str:
    """Names that follow each other with the same text share an entry."""
    groups = groupby(described, key=lambda entry: entry[1])
    return "\n".join(", ".join(name for name, _ in group) + text for text, group in groups)
