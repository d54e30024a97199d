"""What each column is for: the target, a feature, or nothing to learn from."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.experiments.tables.cells import word_key
from qfs.experiments.tables.table import Table, list_some

Task = Literal["classification", "regression"]

MAX_INTEGER_CLASSES = 20
MAX_CLASSES = 1_000

_ID_WORDS = {"id", "uuid", "guid"}
_ID_NAMES = {"#", "index", "idx", "row", "rownames", "rowid", "row number", "no", "nr", "unnamed 0"}
_ID_NAMES |= {"s no", "sl no", "serial no", "serial number", "sample code number"}


def choose_target(table: Table, target: str | int | None, taken: list[str]) -> str:
    """The named column, or else the last one that holds anything and has no other use."""
    if target is not None:
        return table.find(target)
    free = [name for name in table.names if name not in taken and not table.is_empty(name)]
    if not free:
        raise InputError(
            f"{table.source} has no column left for the target. Name it with --target."
        )
    table.notes.append(f"Took the last column, {free[-1]!r}, as the target (see --target).")
    return free[-1]


def choose_task(table: Table, target: str, task: Task | None) -> Task:
    values = table.values(target).dropna()
    distinct = values.nunique()
    where = f"The target {target!r} of {table.source}"
    if distinct < 2:
        held = f"only {list_some(values.unique().tolist())}" if distinct else "no values"
        raise InputError(f"{where} holds {held}. Name a column with two or more in --target.")
    numeric = table.is_numeric(target)
    if task == "regression" and not numeric:
        raise InputError(f"{where} holds text, and regression needs numbers. Remove data.task.")
    if task is None and numeric:
        few = distinct <= min(MAX_INTEGER_CLASSES, len(values) / 2)
        task = "classification" if distinct == 2 or (few and _is_whole(values)) else "regression"
        if distinct > 2:
            table.notes.append(
                f"The target holds {distinct:,} different numbers: this is {task} (see data.task)."
            )
    if task != "regression" and distinct > min(MAX_CLASSES, max(2, len(values) / 2)):
        raise InputError(
            f"{where} has {distinct:,} different values in {len(values):,} rows, too many to be "
            "classes. Name the column of labels with --target."
        )
    return task or "classification"


def read_labels(table: Table, target: str, task: Task) -> pd.Series:
    """The target in the rows that have one. Classes are whole numbers or text."""
    values = table.values(target)
    if values.isna().any():
        lines = values.index[values.isna()].tolist()
        table.notes.append(
            f"Left out the rows of {table.source} with no {target!r}, on line {list_some(lines)}."
        )
    values = values.dropna()
    if task == "regression":
        if not table.is_numeric(target):
            raise InputError(f"{table.source}: the target {target!r} holds text. Give it numbers.")
        return values.astype(float)
    if table.is_numeric(target) and target not in table.units:
        # scikit-learn takes fractions for a continuous target.
        return values.astype(np.int64) if _is_whole(values) else values.map(repr).astype(object)
    return table.words(target).dropna().astype(object)


def respell_labels(labels: pd.Series, classes: np.ndarray, source: str) -> pd.Series:
    """Spell a test file's labels as the training file does."""
    known = {word_key(str(label)): label for label in classes.tolist()}
    keys = labels.map(lambda label: word_key(str(label)))
    strangers = labels[~keys.isin(list(known))].unique().tolist()
    if len(strangers) == labels.nunique() or (strangers and labels.dtype != classes.dtype):
        raise InputError(
            f"{source} has the labels {list_some(strangers)}, and the training rows have "
            f"{list_some(classes.tolist())}. Write the labels the same way in both files."
        )
    return (
        labels.astype(object).where(~keys.isin(list(known)), keys.map(known)).astype(classes.dtype)
    )


def choose_features(table: Table, taken: list[str]) -> list[str]:
    """Every other column, except those that are empty or only tell rows apart."""
    free = [name for name in table.names if name not in taken]
    reasons = {name: reason for name in free if (reason := _why_useless(table, name))}
    features = [name for name in free if name not in reasons]
    left_out = ", ".join(f"{name!r} ({reason})" for name, reason in list(reasons.items())[:10])
    if len(reasons) > 10:
        left_out += f" and {len(reasons) - 10:,} more"
    if not features:
        raise InputError(
            f"{table.source} has no column to learn from"
            + (f", once {left_out} are left out" if reasons else " besides the target")
            + ". Check the file's separator, or name the columns in data.features."
        )
    if reasons:
        table.notes.append(f"Left out {left_out} (see data.features).")
    return features


def _why_useless(table: Table, name: str) -> str | None:
    values = table.frame[name].dropna()
    if values.empty:
        return "empty"
    if len(values) == 1 < len(table.frame) / 10:
        return "empty but for one cell"
    numeric = table.is_numeric(name)
    if numeric and not _is_whole(values):
        return None
    distinct = values.nunique()
    mostly_distinct = distinct > max(len(values) / 2, 4)
    if _is_named_like_an_id(name) and (mostly_distinct or distinct > MAX_INTEGER_CLASSES):
        return "an id"
    if not numeric:
        is_free_text = mostly_distinct and name not in table.problems
        return "text that differs in most rows" if is_free_text else None
    if mostly_distinct and values.iloc[0] in (0, 1) and (np.diff(values) == 1).all():
        return "row numbers"
    if name == "column 0" and mostly_distinct and values.min() >= 0:
        if table.has_header and distinct == len(values):
            return "row numbers"
        if distinct >= 0.8 * len(values) and values.median() >= 100_000:
            return "an id"
    return None


def _is_named_like_an_id(name: str) -> bool:
    """
    >>> [_is_named_like_an_id(name) for name in ("PassengerId", "user_id", "citric acid")]
    [True, True, False]
    """
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return " ".join(words) in _ID_NAMES or bool(_ID_WORDS & {*words[:1], *words[-1:]})


def _is_whole(values: pd.Series) -> bool:
    return bool(((values % 1 == 0) & (values.abs() < 2**63)).all())


def note_copies_of_target(table: Table, features: list[str], labels: pd.Series) -> None:
    """A column that all but repeats the target is usually an earlier prediction of it."""
    # A constant column matches the commonest label without telling anything.
    enough = 1 - 0.2 * (1 - labels.value_counts(normalize=True).max())
    for name in features:
        if (table.frame[name].loc[labels.index].to_numpy() == labels.to_numpy()).mean() >= enough:
            table.notes.append(
                f"The column {name!r} all but equals the target. If it gives the answer away, "
                "leave it out with data.drop."
            )
