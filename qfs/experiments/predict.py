"""Predictions for the rows of a table, as CSV."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import numpy as np
import pandas as pd
from pydantic import ValidationError
from sklearn.base import is_classifier, is_outlier_detector

from qfs.core.errors import InputError
from qfs.core.progress import track
from qfs.data import Table, read_table
from qfs.data.cells import parse_number
from qfs.data.encoding import Encoding, NumberColumn
from qfs.estimators.base import Estimator
from qfs.estimators.inputs import as_words
from qfs.evaluation.scoring import Answers
from qfs.execution import settings_of

BLOCK_ROWS = 4096


def _saved_encoding(model: Estimator) -> Encoding | None:
    """The encoding that ``qfs run`` stored. A model saved from Python has none."""
    if "encoding" not in model.extra_:
        return None
    try:
        return Encoding.model_validate(model.extra_["encoding"])
    except ValidationError as error:
        raise InputError(
            "The model's table encoding is damaged, or from a later version of qfs. "
            "Upgrade qfs, or train the model again."
        ) from error


def read_rows(model: Estimator, path: Path, **options: Any) -> tuple[Any, list[str]]:
    """Return a table's rows as the model takes them, and notes. Options go to ``read_table``."""
    encoding = _saved_encoding(model)
    plain = encoding is None
    encoding = encoding or _plain_encoding(model)
    if options.get("header") is None and not encoding.has_header and not encoding.has_numbers:
        options["header"] = False  # a few rows of words cannot show that they have none
    table = read_table(path, **options, like=encoding.precedent)
    model.name_columns(encoding.feature_names)
    X = encoding.transform(table)
    lines = table.frame.index.to_numpy()
    if len(skipped := lines[:-1][np.diff(lines) > 1] + 1):
        table.notes.append(
            f"Line {skipped[0]} of {table.source} starts no row of data and gets no prediction, so "
            "later predictions are not level with their lines."
        )
    return _plain_rows(X, encoding, table) if plain else X, table.notes


def _plain_encoding(model: Estimator) -> Encoding:
    """For a model saved from Python: columns of numbers, with no rule for gaps."""
    known = model.summary().feature_names
    names = list(map(str, range(model.n_features_in_) if known is None else known))
    columns: list[Any] = [NumberColumn(name=name, fill=np.nan) for name in names]
    return Encoding(columns=columns, file_columns=names, has_header=known is not None)


def _plain_rows(X: np.ndarray, encoding: Encoding, table: Table) -> Any:
    names = encoding.file_columns
    if np.isnan(X).any():
        row, column = np.argwhere(np.isnan(X))[0]
        raise InputError(
            f"{table.source}, line {table.frame.index[row]}: the column {names[column]!r} has no "
            "value, and this model was saved without a rule for gaps. Fill it in."
        )
    return pd.DataFrame(X, columns=names) if encoding.has_header else X


def decision_columns(answers: Answers, prefix: str = "") -> dict[str, np.ndarray]:
    """For two classes one column, which grows toward the second. Else one for each class."""
    if answers.decision is None or answers.classes is None:
        return {}
    if answers.decision.ndim == 1:
        return {f"{prefix}decision": answers.decision}
    return _for_each_class(f"{prefix}decision", answers.classes, answers.decision)


def _for_each_class(name: str, classes: np.ndarray, table: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}({label})": table[:, i] for i, label in enumerate(as_words(classes))}


def write_predictions(
    model: Estimator, X: Any, stream: TextIO, probabilities: bool = False, decisions: bool = False
) -> None:
    """Write a header and a line for each row, a block at a time and each measured once."""
    if (probabilities or decisions) and not (is_classifier(model) or is_outlier_detector(model)):
        flag = "--probabilities" if probabilities else "--decisions"
        raise InputError(f"This model predicts numbers, not classes. Leave out {flag}.")
    if probabilities and is_outlier_detector(model):
        raise InputError("A one-class model gives no probabilities. Use --decisions.")
    for number, block in enumerate(_blocks(model, X)):
        answers = model.answers(block)
        predicted = as_words(answers.predicted)
        columns = {"prediction": predicted}
        if predicted.ndim == 2:  # several targets
            columns = {f"prediction({k})": column for k, column in enumerate(predicted.T)}
        if probabilities:
            if answers.classes is None or answers.probabilities is None:
                raise InputError("This model gives no probabilities. Leave out --probabilities.")
            columns |= _for_each_class("P", answers.classes, answers.probabilities)
        if decisions:
            columns |= decision_columns(answers)
        if number == 0:
            write_csv(stream, [list(columns)])
        write_csv(stream, zip(*(column.tolist() for column in columns.values()), strict=True))
        stream.flush()


def _blocks(model: Estimator, X: Any) -> Iterator[Any]:
    if settings_of(model.backend).budget is not None:
        yield X  # priced, and agreed to, as a whole
        return
    with track("Predicting", len(X)) as advance:
        for start in range(0, len(X), BLOCK_ROWS):
            yield X[start : start + BLOCK_ROWS]
            advance(min(BLOCK_ROWS, len(X) - start))


def write_test_predictions(
    path: Path,
    tested: Mapping[int, tuple[np.ndarray, np.ndarray | None]],
    models: Mapping[str, Sequence[Answers | None]],
) -> None:
    """Each test row's line in its file and true value, beside each model's answers for it.

    ``tested`` has the lines and values of each repeat, by its number. ``models`` has any answers
    for each of them, under the name of the column of predictions.
    """
    frames = []
    for i, (repeat, (lines, y)) in enumerate(tested.items()):
        known = {name: own for name, each in models.items() if (own := each[i]) is not None}
        columns: dict[str, Any] = {"repeat": repeat} if any(tested) else {}
        columns |= {"line": lines} if y is None else {"line": lines, "true": y}
        columns |= {name: answers.predicted for name, answers in known.items()}
        for name, answers in known.items():
            columns |= decision_columns(answers, "" if name == "prediction" else f"{name}_")
        frames.append(pd.DataFrame(columns).astype(object))
    table = pd.concat(frames).fillna("")  # a repeat may not have seen a class
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [table.columns.tolist()])
        write_csv(file, table.itertuples(index=False, name=None))


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    # Before Python 3.13, a carriage return in a cell is quoted only if lines end in one.
    lines = SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n"))
    csv.writer(lines, lineterminator="\r\n").writerows(map(as_text, row) for row in rows)


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a label as a formula.

    >>> [as_text(cell) for cell in ("=1+1", "-1.5", "+", "a=b")]
    ["'=1+1", '-1.5', '+', 'a=b']
    """
    if not isinstance(cell, str) or len(cell) < 2 or not cell.lstrip().startswith(tuple("=+-@")):
        return cell
    number = parse_number(cell)
    return cell if number and number.unit in ("", "%") else "'" + cell
