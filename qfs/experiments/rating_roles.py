"""Which columns of a ratings file hold the user, the item, the rating and the time."""

import re
from collections.abc import Mapping

from qfs.core.errors import InputError
from qfs.data import Table
from qfs.data.table import list_some
from qfs.recommend.columns import column_for, name_words

ROLES = ("user", "item", "rating")
_EARLIEST_UNIX_TIME = 1e7  # in 1970, and below a date written as 20240131
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b"
_LABEL = r"(.* )?(id|name|title|index)|column \d+"


def choose_columns(
    table: Table, stated: Mapping[str, str | None], implicit: bool
) -> tuple[dict[str, str], list[str]]:
    """The column for each role that has one, and what was assumed."""
    chosen = {role: table.find(name) for role, name in stated.items() if name is not None}
    if len(set(chosen.values())) < len(chosen):
        raise InputError("One column is named for two of user, item and rating. Change one.")
    if implicit and "rating" in chosen:
        raise InputError("--implicit means that there is no rating column. Omit one of the flags.")
    others = [n for n in table.names if n not in chosen.values() and not table.is_empty(n)]
    for role in (*ROLES, "time"):
        is_passed_over = implicit and role == "rating"
        if role not in chosen and not is_passed_over and (name := column_for(role, others)):
            chosen[role] = name
            others.remove(name)
    missing = [role for role in ROLES if role not in chosen]
    guess = _by_name if _has_names(table) else _by_place
    guessed, others = guess(table, missing, others)
    if implicit:
        guessed.pop("rating", None)
        missing.remove("rating")
    chosen = guessed | chosen
    notes = []
    if taken := [f"{name!r} as the {role}" for role, name in guessed.items()]:
        notes.append(f"Took {', '.join(taken)}.")
    missing = [role for role in missing if role not in chosen]
    if missing == ["rating"] and not others:
        notes.append("There is no rating column, so every row counts as a rating of 1.")
    elif missing:
        raise _unclear(table, missing)
    if guessed.keys() & ROLES and not _is_plausible(table, chosen):
        raise _unclear(table, [role for role in ROLES if role in guessed])
    return chosen, notes


def _has_names(table: Table) -> bool:
    return table.has_header and table.names != [str(k) for k in range(len(table.names))]


def _by_name(
    table: Table, missing: list[str], others: list[str]
) -> tuple[dict[str, str], list[str]]:
    """The user or the item, if one column is left for it, and the columns that may be ratings.

    A rating is never guessed: a price or a year would pass for one.
    """
    others = [name for name in others if not name.startswith("column ")]  # row numbers
    ids = [name for name in others if name_words(name).endswith(" id")] or others
    roles = [role for role in missing if role != "rating"]
    guessed = {roles[0]: ids[0]} if len(roles) == len(ids) == 1 else {}
    left = [name for name in others if name not in guessed.values()]
    return guessed, [name for name in left if not re.fullmatch(_LABEL, name_words(name))]


def _by_place(
    table: Table, missing: list[str], others: list[str]
) -> tuple[dict[str, str], list[str]]:
    """User, item and rating in that order, with a time anywhere after the ids."""
    n_ids = len(set(missing) - {"rating"})
    times = [name for name in others[n_ids:] if _holds_times(table, name)]
    guessed = {"time": times[0]} if times else {}
    others = [name for name in others if name not in times]
    if len(others) > len(missing):
        return guessed, others
    return dict(zip(missing, others, strict=False)) | guessed, []


def _holds_times(table: Table, name: str) -> bool:
    values = table.frame[name].dropna()
    if table.is_numeric(name):
        return bool(values.median() >= _EARLIEST_UNIX_TIME)
    return bool(values.head(100).astype(str).str.match(_DATE).all())


def _is_plausible(table: Table, chosen: Mapping[str, str]) -> bool:
    """False if an id column looks like ratings: it has fractions, or too few values."""
    ids = table.frame[[chosen["user"], chosen["item"]]]
    if any(table.is_numeric(name) and (ids[name].dropna() % 1).any() for name in ids):
        return False
    if "rating" not in chosen or table.frame[chosen["rating"]].nunique() <= ids.nunique().min():
        return True
    return bool(ids.duplicated().mean() < 0.25)


def _unclear(table: Table, roles: list[str]) -> InputError:
    flags = " and ".join(f"--{role}-column" for role in roles)
    text = (
        f"The columns of {table.source} are {list_some(table.names, 12)}, and it is not clear "
        f"which is which. Give {flags}."
    )
    if "rating" in roles:
        text += " If there are no ratings, give --implicit."
    if len(roles) > 1:
        text += " The table needs a row for each rating, and not a column for each item."
    return InputError(text)
