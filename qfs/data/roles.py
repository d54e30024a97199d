"""The target: which column it is, whether it holds classes, and its labels."""

import re

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.data.cells import places_among
from qfs.data.features import is_named_like_a_target
from qfs.data.table import Table, list_some
from qfs.evaluation.targets import Task, guess_task, is_whole

MAX_CLASSES = 1_000


def choose_target(table: Table, target: str | int | None, taken: list[str]) -> str:
    """The named column, or else the last one that varies and has no other use."""
    if target is not None:
        return table.find(target)
    free = [name for name in table.names if name not in taken and not table.is_empty(name)]
    if not free:
        raise InputError(
            f"{table.source} has no column left for the target. Name it with --target."
        )
    # A constant that is called "label" is a target that lost its other classes, and is refused.
    usable = (n for n in reversed(free) if is_named_like_a_target(n) or not table.is_constant(n))
    name = next(usable, free[-1])
    last = "last column" if name == table.names[-1] else "last usable column"
    passed = "" if name == free[-1] else f": {free[-1]!r} is the same in every row"
    table.notes.append(f"Took the {last}, {name!r}, as the target{passed} (see --target).")
    return name


def choose_task(table: Table, target: str, task: Task | None) -> Task:
    values = table.values(target).dropna()
    distinct = values.nunique()
    where = f"The target {target!r} of {table.source}"
    if distinct < 2:
        held = f"only {list_some(values.unique().tolist())}" if distinct else "no values"
        raise InputError(f"{where} holds {held}. Name a column with two or more in --target.")
    numeric = table.is_numeric(target)
    if task == "regression" and not numeric:
        raise InputError(
            f"{where} holds text, and regression needs numbers. Name another column with "
            "--target, or ask for classification (model.type, data.task)."
        )
    if task is None and numeric:
        task = guess_task(values.to_numpy())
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
        lines = list_some(values.index[values.isna()].tolist())
        spelled = [cell for cell in table.written(target)[values.isna()].unique() if cell]
        note = f"Left out the rows of {table.file_name} with no {target!r}, on line {lines}."
        if spelled and task == "classification":
            note += f" {list_some(spelled)} counts as missing: if it is a class, rename it."
        table.notes.append(note)
    values = values.dropna()
    if task == "regression":
        if not table.is_numeric(target):
            raise InputError(f"{table.source}: the target {target!r} holds text. Give it numbers.")
        return values.astype(float)
    words = table.words(target).dropna().astype(object)
    if table.is_numeric(target) and target not in table.units and not _are_codes(words):
        # scikit-learn takes fractions for a continuous target.
        return values.astype(np.int64) if is_whole(values) else values.map(repr).astype(object)
    return words


def _are_codes(words: pd.Series) -> bool:
    """Labels such as 01 keep their zeros."""
    return any(re.fullmatch(r"0\d+", word) for word in words.unique())


def respell_labels(labels: pd.Series, classes: np.ndarray, source: str) -> pd.Series:
    """Spell a test file's labels as the training file does."""
    written = {label: str(label) for label in labels.unique().tolist()}
    places = places_among(written.values(), [str(label) for label in classes.tolist()])
    strangers = [label for label, word in written.items() if word not in places]
    if not places or (strangers and labels.dtype != classes.dtype):
        raise InputError(
            f"{source} has the labels {list_some(strangers)}, and the training rows have "
            f"{list_some(classes.tolist())}. Write the labels the same way in both files."
        )
    known = {label: classes[places[word]] for label, word in written.items() if word in places}
    return labels.map(lambda label: known.get(label, label)).astype(classes.dtype)
