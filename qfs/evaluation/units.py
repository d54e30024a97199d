"""Which rows belong together: the rows of a group, and the copies of a row.

Units decide the split and the folds, and so which circuits run. A change here makes users pay again
for what their journal holds.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# A column with fewer rows than this to a value names or measures its rows.
ROWS_FOR_A_VALUE = 5
# A unit with this share of the rows would unbalance any split.
LARGE_SHARE = 0.1
MOST_STEPS = 1000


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


def link_units(keys: np.ndarray, groups: np.ndarray | pd.Series | None) -> np.ndarray:
    """Number the units that must not be split: rows with one key, joined through any groups.

    Rows that are equal by chance would chain most groups together. Then the groups alone count.
    """
    if groups is None:
        return keys
    n, groups = len(keys), pd.factorize(groups, use_na_sentinel=False)[0]
    links = coo_array((np.ones(n), (keys, groups + n)), shape=(2 * n, 2 * n))
    units = connected_components(links, directed=False)[1][keys]
    most = max(LARGE_SHARE * n, 2 * np.bincount(groups).max())
    return groups if np.bincount(units).max() > most else units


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
    """Mark all rows if few patterns make up the table, or else a blank row that is very common."""
    n, (_, first, counts) = len(keys), np.unique(keys, return_index=True, return_counts=True)
    if len(first) == n:
        return np.zeros(n, dtype=bool)
    patterns = rows.iloc[first]
    patterns = patterns.astype(dict.fromkeys(patterns.select_dtypes("bool"), float))
    if _combinations(patterns, n) <= n:
        return np.ones(n, dtype=bool)
    # Among a handful of patterns, any one is common and may well hold the least values.
    common = counts >= max(LARGE_SHARE * n, 2 * ROWS_FOR_A_VALUE, 2 * n / len(first))
    if common.any():
        numbers = patterns.select_dtypes("number").astype(float)
        numbers = numbers.loc[:, numbers.nunique() > 2]
        # Scaling turns a count's zero into its least value.
        common &= (numbers.fillna(0).eq(0) | numbers.eq(numbers.min())).all(axis=1).to_numpy()
    return common[keys]


def _combinations(patterns: pd.DataFrame, n_rows: int) -> float:
    """In how many ways the values of these distinct rows combine. Counting stops at ``n_rows``."""
    variables = []
    for codes in _variables(patterns):
        if ROWS_FOR_A_VALUE * (codes.max() + 1) >= n_rows:
            return np.inf
        variables.append(codes)
    ways, told_apart = 1.0, np.zeros(len(patterns), dtype=int)
    for codes in sorted(variables, key=lambda codes: -codes.max()):
        finer = pd.factorize(told_apart * len(patterns) + codes)[0]
        if finer.max() > told_apart.max():  # or else the earlier ones determine it
            ways, told_apart = ways * (codes.max() + 1), finer
        if ways > n_rows:
            return ways
    for _, column in patterns.select_dtypes("number").items():
        values = np.unique(column.dropna().to_numpy(float))
        # Different rows share the values of a code, but seldom those of a measurement.
        if len(values) > max(2, len(patterns) / 2) and ways <= n_rows:
            ways *= _points_on_scale(values) / len(values)
    return ways


def _variables(patterns: pd.DataFrame) -> Iterator[np.ndarray]:
    """Each column's values as numbers from 0. A run of one-hot columns is one variable."""
    hot = np.full(len(patterns), -1)  # the column of the present run that each row has set
    for place, (_, column) in enumerate(patterns.items()):
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if len(values) != 2 or not pd.api.types.is_numeric_dtype(column):
            yield codes
            continue
        is_set = codes == values.argmax()
        if (clash := hot[is_set].max()) >= 0:  # the run up to there was another variable
            yield pd.factorize(np.where(hot <= clash, hot, -1))[0]
            hot[hot <= clash] = -1
        hot[is_set] = place
        if hot.min() >= 0:
            yield pd.factorize(hot)[0]
            hot[:] = -1
    yield pd.factorize(hot)[0]


def _points_on_scale(values: np.ndarray) -> float:
    """Of the coarsest even scale that holds these sorted values. Continuous ones fit none.

    Unlike a count of digits, this stays the same when a column is standardized.
    """
    shares = (values[:MOST_STEPS] - values[0]) / np.ptp(values)
    places = np.outer(np.arange(1, MOST_STEPS + 1), shares)
    fits = (np.abs(places - places.round()) < 1e-3).all(axis=1)
    return float(fits.argmax() + 2) if fits.any() and len(values) <= MOST_STEPS else np.inf
