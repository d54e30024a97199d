"""Choosing test rows that a model cannot have seen."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qfs.core.errors import InputError


def row_keys(rows: pd.DataFrame) -> np.ndarray:
    """A whole number for each row, the same for identical rows."""
    # Adding zero makes -0.0 and 0.0 hash alike.
    numbers, words = rows.select_dtypes("number"), rows.select_dtypes(exclude="number")
    rows = pd.concat(
        [pd.DataFrame(numbers.to_numpy(float) + 0.0, rows.index), words], axis=1, ignore_index=True
    )
    return pd.factorize(pd.util.hash_pandas_object(rows, index=False))[0]


def link_rows(features: pd.DataFrame, groups: pd.Series | None) -> np.ndarray:
    """Number the units that must not be split: identical rows, joined through any groups."""
    keys = row_keys(features)
    if groups is None:
        return keys
    group_keys = pd.factorize(groups, use_na_sentinel=False)[0] + len(keys)
    links = coo_array((np.ones(len(keys)), (keys, group_keys)), shape=(2 * len(keys),) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][keys])[0]


def choose_test_rows(
    y: np.ndarray, units: np.ndarray, test_size: float, seed: int, continuous: bool = False
) -> np.ndarray:
    """Mark about ``test_size`` of each class's rows, in whole units, leaving some to train on.

    A continuous target is cut into bands that stand in for classes.
    """
    sizes = np.bincount(units)
    if continuous:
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
        raise InputError(
            f"The {len(y):,} rows cannot be split: identical rows and groups stay together, which "
            f"leaves {len(sizes):,} units. Add rows, change data.group, or give --test."
        )
    return chosen[units]
