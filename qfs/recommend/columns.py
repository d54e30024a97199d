"""Tells from their names which columns of a ratings table are which."""

import re
from collections.abc import Iterable
from typing import Any

from qfs.core.errors import InputError

_WORDS = {
    "user": "user u customer viewer reader reviewer member person",
    "item": "item i movie film product book song track title article isbn asin",
    "rating": "rating ratings r score stars star preference value",
    "time": "timestamp time date datetime",
}


def column_for(role: str, names: Iterable[Any]) -> Any | None:
    """The column named for a role: user, item, rating or time. An id column beats a name column.

    >>> column_for("item", ["User ID", "title", "movieId"])
    'movieId'
    """
    keys = {name: re.sub(r"[\W_]", "", str(name).lower()) for name in names}
    for ending in ("id", "", "name"):
        wanted = {word + ending for word in _WORDS[role].split()}
        found = [name for name, key in keys.items() if key in wanted]
        if len(found) > 1 and role != "time":
            raise InputError(
                f"Both {found[0]!r} and {found[1]!r} could hold the {role}. Name the right "
                "column, or remove the other."
            )
        if found:
            return found[0]
    return None
