"""Choosing test rows that a model cannot have seen.

The rows that a seed chooses decide which circuits run, so a change here makes users pay again for
what their journal holds.
"""

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.evaluation.targets import Task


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


def size_notes(is_test: np.ndarray, units: np.ndarray, test_size: float) -> list[str]:
    """Say so if large units left either side with far fewer rows than were asked for."""
    share = is_test.mean()
    if units.max() + 1 == len(units) or min(share / test_size, (1 - share) / (1 - test_size)) > 0.7:
        return []
    return [
        f"The test rows are {share:.0%} of the table and not {test_size:.0%}, because groups and "
        "copies of a row stay whole."
    ]
