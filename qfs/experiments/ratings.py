"""From a file with one rating on each line to a tree store."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.experiments.tables import Table
from qfs.experiments.tables.cells import parse_number
from qfs.experiments.tables.table import list_some
from qfs.recommend import TreeStore
from qfs.recommend.columns import column_for

_ROLES = ("user", "item", "rating")
# A spreadsheet may add ".0" to a whole number. Zeros in front are part of an id.
_WHOLE = r"(0|-?[1-9]\d{0,17})([.,]00?)?"


def ratings_store(table: Table, stated: Mapping[str, str | None]) -> TreeStore:
    """``stated`` names the column of any of user, item and rating. Assumptions go to its notes."""
    notes = list(table.notes)
    user, item, rating = _choose_columns(table, stated, notes)
    values = _ratings(table, rating)
    if n_gaps := int(values.isna().sum()):
        notes.append(
            f"Skipped {n_gaps:,} row(s) with no rating, from line {values.isna().idxmax()}."
        )
    frame = pd.DataFrame({"rating": values.dropna()})
    frame["user"], frame["item"] = (_ids(table, name, frame.index) for name in (user, item))
    if frame.duplicated(["user", "item"]).any():
        frame = _in_order_of_time(table, frame, notes)
    store = TreeStore.of(frame)
    store.notes[:0] = notes
    return store


def _choose_columns(
    table: Table, stated: Mapping[str, str | None], notes: list[str]
) -> tuple[str, str, str | None]:
    chosen = {role: table.find(name) for role, name in stated.items() if name is not None}
    if len(set(chosen.values())) < len(chosen):
        raise InputError("One column is named for two of user, item and rating. Change one.")
    others = [n for n in table.names if n not in chosen.values() and not table.is_empty(n)]
    for role in (*_ROLES, "time"):
        if role not in chosen and (name := column_for(role, others)):
            chosen[role] = name
            others.remove(name)
    if table.has_header:  # A column without a name holds row numbers.
        others = [name for name in others if not name.startswith("column ")]
    missing = [role for role in _ROLES if role not in chosen]
    if len(others) == len(missing) or (not table.has_header and len(others) == len(missing) + 1):
        chosen |= zip(missing, others, strict=False)
        notes += [f"Took the column {chosen[role]!r} for the {role}." for role in missing]
    elif missing == ["rating"] and not others:
        notes.append("There is no rating column, so every row counts as a rating of 1.")
    elif missing:
        raise InputError(
            f"{table.source} needs a row for each rating, with a user, an item and a number. Say "
            f"which column is which with {' and '.join(f'--{role}-column' for role in missing)}: "
            f"it has {list_some(table.names, 12)}."
        )
    return chosen["user"], chosen["item"], chosen.get("rating")


def _ratings(table: Table, name: str | None) -> pd.Series:
    if name is None:
        return pd.Series(1.0, table.frame.index)
    values = table.values(name)
    if not table.is_numeric(name):
        words = values.dropna().drop_duplicates().astype(str)
        line = words.map(parse_number).isna().idxmax()
        raise InputError(
            f"{table.source}, line {line}: the rating {words[line][:60]!r} is not a number. Write "
            f"it as one, or name another column than {name!r} with --rating-column."
        )
    return values.astype(float)


def _ids(table: Table, name: str, lines: pd.Index) -> np.ndarray:
    """Integers if all are written as such, else the text."""
    positions, words = pd.factorize(table.text[name].loc[lines].fillna(""))
    words = pd.Series(words, dtype="str")
    if (empty := (words == "").to_numpy()[positions]).any():
        raise InputError(
            f"{table.source}, line {lines[empty][0]}: {name!r} is empty. Fill it in, or remove "
            "the row."
        )
    if words.str.fullmatch(_WHOLE).all():
        words = words.str.replace(r"[.,].*", "", regex=True).astype(np.int64)
    return words.to_numpy()[positions]


def _in_order_of_time(table: Table, frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """So that the latest of repeated ratings comes last."""
    if (name := column_for("time", table.names)) is None:
        return frame
    times = table.frame[name].loc[frame.index]
    if not table.is_numeric(name):
        times = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if times.isna().any():
        notes.append(f"{name!r} is not all numbers or ISO dates, so the file's order is used.")
        return frame
    notes.append(f"The ratings are taken in order of {name!r}.")
    return frame.loc[times.sort_values(kind="stable").index]
