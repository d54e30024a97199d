"""Which columns to learn from: not those that tell rows apart, nor copies of the target."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from qfs.core.errors import InputError
from qfs.data.dates import kind_of
from qfs.data.table import Table
from qfs.evaluation.targets import MAX_INTEGER_CLASSES, is_whole

_ID_WORDS = {"id", "uuid", "guid"}
_ID_NAMES = {"#", "index", "idx", "row", "rownames", "rowid", "row number", "no", "nr", "unnamed 0"}
_ID_NAMES |= {"s no", "sl no", "serial no", "serial number", "sample code number"}
# "Order number" is an id and "Floor number" is not, so these count only where no value repeats.
_ID_ENDINGS = {"#", "no", "nr", "num", "number", "code", "key"}
_TARGET_WORDS = {"target", "label", "class", "y", "result", "prediction", "predicted", "pred"}
_YEARS = (1800, 2100)
# In fewer rows, a column may count up, or follow the target, by chance.
_ENOUGH_ROWS = 20
_RANKED_ROWS = 2_000
_FIRST_ROWS = 1_000


def choose_features(
    table: Table, target: str | None, labels: pd.Series, unused: list[str]
) -> list[str]:
    """Every other column that can be learned from. A note names those left out."""
    free = [name for name in table.names if name not in (target, *unused)]
    reasons = {name: reason for name in free if (reason := _why_useless(table, name))}
    usable = [name for name in free if name not in reasons]
    likenesses = {} if target is None else _likenesses(table, usable, labels)
    # A near likeness may also be a true cause, such as last year's class. Its name tells.
    telling = _TARGET_WORDS | {*_words_of(target or "")} - {"column"}
    copies = [name for name, same in likenesses.items() if same or telling & {*_words_of(name)}]
    if len(labels) >= _ENOUGH_ROWS and len(copies) < len(usable):
        reasons |= dict.fromkeys(copies, "gives the target away")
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
    _note_likenesses(table, [name for name in likenesses if name not in reasons])
    return features


def note_copies_of_target(table: Table, features: list[str], labels: pd.Series) -> None:
    """For features that the user has named, of which none is left out."""
    _note_likenesses(table, _likenesses(table, features, labels))


def unique_ids(table: Table) -> list[str]:
    """The columns named like ids in which no value repeats. They are never the default target."""
    return [n for n in table.names if _is_named_like_an_id(n) and table.frame[n].is_unique]


def is_named_like_a_target(name: str) -> bool:
    return not _TARGET_WORDS.isdisjoint(_words_of(name))


def _why_useless(table: Table, name: str) -> str | None:
    values = table.frame[name].dropna()
    if values.empty:
        return "empty"
    if len(values) == 1 < len(table.frame) / 10:
        return "empty but for one cell"
    numeric = table.is_numeric(name)
    if not numeric and table.is_constant(name):
        return "the same in every row"
    if (numeric and not is_whole(values)) or kind_of(table, name):
        return None
    distinct = values.nunique()
    mostly_distinct = distinct > max(len(values) / 2, 4)
    if _is_named_like_an_id(name) and (mostly_distinct or distinct > MAX_INTEGER_CLASSES):
        return "an id" if distinct == len(values) else "an id that repeats: see data.group"
    if not numeric:
        is_free_text = mostly_distinct and name not in table.problems
        return "text that differs in most rows" if is_free_text else None
    if mostly_distinct and _counts_rows(values, is_first=name == table.frame.columns[0]):
        return "row numbers"
    if distinct == len(values) >= _ENOUGH_ROWS and _ID_ENDINGS & {*_words_of(name)[-1:]}:
        return "an id"
    if name == "column 0" and mostly_distinct and values.min() >= 0:
        if table.has_header and distinct == len(values):
            return "row numbers"
        if distinct >= 0.8 * len(values) and values.median() >= 100_000:
            return "an id"
    return None


def _counts_rows(values: pd.Series, is_first: bool) -> bool:
    """In a file sorted by class, such a column gives the answer away."""
    steps = np.diff(values)
    if values.iloc[0] in (0, 1) and (steps == 1).all():
        return True
    if not is_first or len(values) < _ENOUGH_ROWS or values.between(*_YEARS).all():
        return False
    # Rows may have been removed since they were numbered.
    return bool(values.iloc[0] >= 0 and steps.min() >= 1 and np.median(steps) == 1)


def _words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_named_like_an_id(name: str) -> bool:
    """
    >>> [_is_named_like_an_id(name) for name in ("PassengerId", "user_id", "citric acid")]
    [True, True, False]
    """
    words = _words_of(name)
    return " ".join(words) in _ID_NAMES or bool(_ID_WORDS & {*words[:1], *words[-1:]})


def _likenesses(table: Table, names: list[str], labels: pd.Series) -> dict[str, bool]:
    """The columns that all but equal the labels, and whether each is a copy, perhaps recoded."""
    rows, y = table.frame.index.get_indexer(labels.index), labels.to_numpy()
    # A constant column matches the commonest label without telling anything.
    codes = pd.factorize(y)[0]
    enough = 1 - 0.2 * (1 - np.bincount(codes).max() / len(y))
    found = {}
    for name in names:
        values = table.frame[name].to_numpy()[rows]
        if y.dtype.kind != "f" and _recodes(values, codes):
            found[name] = True
        elif (agreement := np.mean(values == y)) >= enough:
            found[name] = agreement == 1
        if y.dtype.kind == "f" and table.is_numeric(name):
            # Another unit is a copy. A curve, such as a logarithm, may also be a law to learn.
            linear, ranked = _correlations(values.astype(float), y)
            if ranked > 0.99 and max(linear, ranked) > 0.9999:
                found[name] = linear > 0.999999
    return found


def _correlations(values: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The size of Pearson's and Spearman's. One shared outlier is enough to raise the first."""
    known = np.isfinite(values)
    if known.sum() < _ENOUGH_ROWS:
        return 0.0, 0.0
    pair = np.array([values[known], y[known]])
    ranks = rankdata(pair[:, :: 1 + known.sum() // _RANKED_ROWS], axis=1)
    with np.errstate(all="ignore"):  # a constant has none
        return abs(np.corrcoef(pair)[0, 1]), abs(np.corrcoef(ranks)[0, 1])


def _recodes(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether values and classes go one to one, with gaps as a value or apart from them."""
    if len(pd.factorize(values[:_FIRST_ROWS])[1]) > classes.max() + 1:
        return False  # which spares numbering a long column of distinct values
    for rows in (slice(None), pd.notna(values)):
        # Both are numbered in order of first appearance.
        codes = pd.factorize(values[rows], use_na_sentinel=False)[0]
        is_telling = len(codes) >= _ENOUGH_ROWS and codes.max() == classes.max()
        if is_telling and np.array_equal(codes, pd.factorize(classes[rows])[0]):
            return True
    return False


def _note_likenesses(table: Table, names: Iterable[str]) -> None:
    table.notes += [
        f"The column {name!r} all but equals the target. If it gives the answer away, leave it "
        "out with data.drop."
        for name in names
    ]
