"""Turns pydantic's findings into messages that name the cause and the cure."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import BaseModel, ValidationError

from qfs.core.errors import InputError


def suggestion(word: object, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    if not choices:
        return "There is nothing to choose from."
    close = get_close_matches(str(word).lower(), choices, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Choose from: {', '.join(choices)}."


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """One sentence or two for each thing that is wrong, led by the setting's dotted path."""
    findings = []
    expected: dict[tuple[str, str], list[str]] = {}
    for problem in error.errors():
        # Union members appear in the path under made-up names such as "literal['auto']".
        path = ".".join(
            str(part)
            for depth, part in enumerate(problem["loc"])
            if depth == 0 or not _names_a_type(part)
        )
        if problem["type"] == "extra_forbidden":
            nested = len(problem["loc"]) > 1
            text = "unknown setting. " + ("" if nested else suggestion(path, model.model_fields))
        elif problem["type"] == "value_error":
            text = str(problem["ctx"]["error"])
        elif problem["type"] == "missing":
            text = "this setting is required."
        else:  # each member of a union has its say
            wanted = problem["msg"].partition(", unable to")[0]
            expected.setdefault((path, reprlib.repr(problem["input"])), []).append(wanted)
            continue
        findings.append((path, text))
    for (path, given), (first, *others) in expected.items():
        wanted = " or ".join([first, *(each.removeprefix("Input should be ") for each in others)])
        hint = " For no value write null, or None in Python." if given.lower() == "'none'" else ""
        findings.append((path, f"{wanted}, not {given}.{hint}"))
    texts = (f"{path}: {text}".strip() if path else text for path, text in findings)
    return " ".join(dict.fromkeys(texts))


def _names_a_type(part: str | int) -> bool:
    if not isinstance(part, str) or part[:1].isdigit():  # a key, such as a qubit's number
        return False
    return not part.isidentifier() or part in ("int", "float", "str", "bool") or part[0].isupper()


@contextmanager
def explained(model: type[BaseModel]) -> Iterator[None]:
    """Raise :class:`InputError` in place of pydantic's error."""
    try:
        yield
    except ValidationError as error:
        raise InputError(explain(error, model)) from None
