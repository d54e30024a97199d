"""From a file with one rating on each line to a tree store."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.data import Table, dates, read_table
from qfs.data.cells import parse_number
from qfs.data.table import list_some
from qfs.recommend import TreeStore
from qfs.recommend.columns import column_for, name_words

ROLES = ("user", "item", "rating")
_EARLIEST_UNIX_TIME = 1e7  # in 1970, and below a date written as 20240131
_LABEL = r"(.* )?(id|name|title|index)|column \d+"
# A spreadsheet may add ".0" to a whole number. Zeros in front are part of an id.
_WHOLE = r"(0|-?[1-9]\d{0,17})([.,]00?)?"
_ROUNDED = r"\d([.,]\d{1,9})?[eE]\+\d+"
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read_ratings(
    path: Path, stated: Mapping[str, str | None], implicit: bool = False, **reading: Any
) -> TreeStore:
    """``stated`` names the column of any of user, item and rating. Assumptions go to its notes.

    With ``implicit`` every row is a rating of 1. ``reading`` is passed to ``read_table``.
    """
    table = read_table(path, **reading)
    if reading.get("header") is None and _header_is_a_rating(table):
        reading["header"] = False
        table = read_table(path, **reading)
    columns, assumed = _choose_columns(table, stated, implicit)
    notes = table.notes + assumed
    values = _ratings(table, columns.get("rating"))
    if n_gaps := int(values.isna().sum()):
        notes.append(
            f"Skipped {n_gaps:,} row(s) with no rating, from line {values.isna().idxmax()}."
        )
    frame = pd.DataFrame({"rating": values.dropna()})
    for role in ("user", "item"):
        frame[role] = _ids(table, columns[role], frame.index)
    if "time" in columns:
        frame["time"] = _times(table, columns["time"]).loc[frame.index]
    store = TreeStore.of(frame)
    store.notes[:0] = notes
    return store


def _header_is_a_rating(table: Table) -> bool:
    """Ids that are words pass for names, but unlike names they turn up again further down."""
    words = [name for name in table.names if not table.is_numeric(name)]
    return (
        table.has_header
        and not any(column_for(role, [name]) for role in ROLES for name in words)
        and any((table.frame[name] == name).any() for name in words)
    )


def _ratings(table: Table, name: str | None) -> pd.Series:
    if name is None:
        return pd.Series(1.0, table.frame.index)
    values = table.values(name)
    if table.is_numeric(name):
        return values.astype(float)
    words = values.dropna().drop_duplicates().astype(str)
    if words.str.lower().isin(_TRUTH).all():
        return values.map({word: _TRUTH[word.lower()] for word in words}).astype(float)
    line = words.map(parse_number).isna().idxmax()
    raise InputError(
        f"{table.source}, line {line}: the rating {words[line][:60]!r} is not a number. Write it "
        f"as one, name another column than {name!r} with --rating-column, or give --implicit."
    )


def _times(table: Table, name: str) -> pd.Series:
    """Times only order repeated ratings, so unclear ones get the store's note, not a refusal."""
    with suppress(InputError):
        if dates.kind_of(table, name) == "date":
            return dates.read_dates(table, name, "date").values
    return table.frame[name]


def _ids(table: Table, name: str, lines: pd.Index) -> np.ndarray:
    """Integers if all are written as such, else the text."""
    positions, words = pd.factorize(table.text[name].loc[lines].fillna(""))
    words = pd.Series(words, dtype="str")

    def refuse(bad: np.ndarray, reason: str) -> None:
        if bad.any():
            raise InputError(f"{table.source}, line {lines[bad][0]}: {name!r} {reason}.")

    empty = (words == "").to_numpy()[positions]
    if table.is_numeric(name):  # Among words, NA may be a name.
        empty |= table.frame[name].loc[lines].isna().to_numpy()
    refuse(empty, "is empty. Fill it in, or remove the row")
    refuse(
        words.str.fullmatch(_ROUNDED).to_numpy()[positions],
        "was rounded to a form like 9.78E+12, which merges ids. Export that column as text",
    )
    if words.str.fullmatch(_WHOLE).all():
        words = words.str.replace(r"[.,].*", "", regex=True).astype(np.int64)
    return words.to_numpy()[positions]


def _choose_columns(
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
    if table.is_numeric(name):
        return bool(table.frame[name].dropna().median() >= _EARLIEST_UNIX_TIME)
    return dates.kind_of(table, name) == "date"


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
