"""Tells from their names which columns of a ratings table are which."""

import re
from collections.abc import Iterable
from typing import Any

from qfs.core.errors import InputError

_USER = "(user|u|customer|client|viewer|reader|reviewer|member|person|visitor)"
_ITEM = "(item|i|movie|film|product|book|song|track|title|article|isbn|asin|sku)"
# For each role, the surest names come first. Words are in lower case, with spaces between.
_NAMES = {
    "user": (f"{_USER} ?id", _USER, f"{_USER} ?name"),
    "item": (f"{_ITEM} ?id", _ITEM, f"{_ITEM} ?name"),
    "rating": (
        "ratings?|r|score|stars?|preference|overall",
        f"({_USER}|{_ITEM}|star|review) ?(rating|score)",
        "value|weight|count|plays|play ?count",
    ),
    "time": ("time ?stamp|time|date|date ?time|ts", r".* (time|timestamp|date|at|on)"),
}


def name_words(name: Any) -> str:
    """
    >>> name_words("unixReviewTime"), name_words("User-ID"), name_words("item_id:token")
    ('unix review time', 'user id', 'item id')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", re.sub(r":\w+$", "", str(name)))
    return " ".join(spaced.lower().split())


def column_for(role: str, names: Iterable[Any]) -> Any | None:
    """The column named for a role: user, item, rating or time. An id column beats a name column.

    >>> column_for("item", ["User ID", "title", "movieId"])
    'movieId'
    """
    words = {name: name_words(name) for name in names}
    for pattern in _NAMES[role]:
        found = [name for name, text in words.items() if re.fullmatch(pattern, text)]
        if len(found) > 1 and role != "time":
            raise InputError(
                f"Both {found[0]!r} and {found[1]!r} could hold the {role}. Name the right "
                "column, or remove the other."
            )
        if found:
            return found[0]
    return None
