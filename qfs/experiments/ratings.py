"""From a file with one rating on each line to a tree store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.data import Table, read_table
from qfs.data.cells import parse_number
from qfs.experiments.rating_roles import ROLES, choose_columns
from qfs.recommend import TreeStore
from qfs.recommend.columns import column_for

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
    columns, assumed = choose_columns(table, stated, implicit)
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
        frame["time"] = table.frame[columns["time"]].loc[frame.index]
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
