"""Choosing test rows that a model cannot have seen.

The rows that a seed chooses decide which circuits run, so a change here makes users pay again for
what their journal holds.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qfs.core.errors import InputError
from qfs.evaluation.targets import Task

# A value or a row that occurs less often than this may be a copy.
COMMON = 10


def row_keys(rows: pd.DataFrame) -> np.ndarray:
    """A whole number for each row, the same for identical rows."""
    # Adding zero makes -0.0 and 0.0 hash alike.
    numbers = pd.DataFrame(rows.select_dtypes("number").to_numpy(float) + 0.0, rows.index)
    rows = pd.concat([numbers, rows.select_dtypes(exclude="number")], axis=1, ignore_index=True)
    return pd.factorize(pd.util.hash_pandas_object(rows, index=False))[0]


def independent_units(
    X: np.ndarray | pd.DataFrame, groups: np.ndarray | pd.Series | None = None
) -> np.ndarray:
    """A number for each row, shared by rows that must not be split: a group, or copies of a row.

    Repeats that new rows would show too are the data and not copies, so each is its own unit.

    >>> independent_units(np.array([[0.5], [0.1], [0.5]])).tolist()
    [1, 0, 1]
    >>> len(set(independent_units(np.array([[0], [1]] * 50))))
    100
    """
    rows = pd.DataFrame(X)
    keys = row_keys(rows)
    if isinstance(X, np.ndarray):
        keys = _in_order_of_rows(X, keys)
    recurs = _recurs_by_nature(rows, keys)
    if recurs.any():
        keys = np.unique(keys * (len(keys) + 1) + recurs * recurs.cumsum(), return_inverse=True)[1]
    return link_units(keys, groups)


def _in_order_of_rows(X: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The numbers that ``np.unique(X, axis=0)`` gives, which folds follow, but sooner."""
    first = np.unique(keys, return_index=True)[1]
    ranks = np.zeros(len(first), dtype=int)
    for column in X.T:
        within = np.unique(column[first], return_inverse=True)[1]
        ranks = np.unique(ranks * len(first) + within, return_inverse=True)[1]
        if ranks.max(initial=-1) == len(first) - 1:
            break
    return ranks[keys]


def _recurs_by_nature(rows: pd.DataFrame, keys: np.ndarray) -> np.ndarray:
    """Mark all rows if few patterns make up the table, or else a pattern that is a tenth of it."""
    n, counts = len(keys), np.bincount(keys)
    common = counts[keys] >= max(COMMON, np.sqrt(n))
    few = len(counts) <= min(n / 5, np.sqrt(n)) or common.sum() > n / 2
    if not few and len(counts) <= 0.75 * n:
        # Would columns with these few values, drawn apart, agree about as often?
        shares = [rows.iloc[:, i].value_counts(True, dropna=False) for i in range(rows.shape[1])]
        by_chance = np.prod([each @ each for each in shares])
        seen = counts @ (counts - 1) / (n * (n - 1))
        few = max(map(len, shares)) <= n / COMMON and seen <= 2 * by_chance
    return few | (common & (counts[keys] >= n / 10))


def link_units(keys: np.ndarray, groups: np.ndarray | pd.Series | None) -> np.ndarray:
    """Number the units that must not be split: rows with one key, joined through any groups."""
    if groups is None:
        return keys
    group_keys = pd.factorize(groups, use_na_sentinel=False)[0] + len(keys)
    links = coo_array((np.ones(len(keys)), (keys, group_keys)), shape=(2 * len(keys),) * 2)
    return connected_components(links, directed=False)[1][keys]


def choose_test_rows(
    y: np.ndarray, units: np.ndarray, test_size: float, seed: int, task: Task
) -> np.ndarray:
    """Mark about ``test_size`` of each class's rows, in whole units, leaving some to train on.

    A continuous target is cut into bands that stand in for classes.
    """
    units = pd.factorize(units)[0]  # however they were numbered, a seed chooses the same
    sizes = np.bincount(units)
    if task == "regression":
        ranks = np.argsort(np.argsort(np.bincount(units, y) / sizes, kind="stable"))
        strata = ranks * int(np.clip(len(sizes) * test_size / 2, 1, 10)) // len(sizes)
    else:
        rows = pd.DataFrame({"unit": units, "label": pd.factorize(y)[0]})
        commonest = rows.value_counts(sort=False).sort_values(kind="stable").index.to_frame(False)
        strata = commonest.groupby("unit")["label"].last().to_numpy()

    rng = np.random.default_rng(seed)
    chosen = np.zeros(len(sizes), dtype=bool)
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        taken = np.cumsum(sizes[members])
        if len(members) > 1:
            count = 1 + np.abs(taken[:-1] - test_size * taken[-1]).argmin()
            chosen[members[:count]] = True
    if not chosen.any():
        cure = "Add rows, change data.group, or give test rows with --test or X_test."
        if task == "classification":
            cure += " If the target is a quantity, set the task to regression."
        raise InputError(
            f"The {len(y):,} rows cannot be split: copies of a row and groups stay together, which "
            f"leaves {len(sizes):,} units. {cure}"
        )
    return chosen[units]
