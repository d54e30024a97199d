"""The standings of many classes, in one compiled pass that never stores the pairs' margins."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from qfs.estimators import voting
from qfs.native.jit import jitted
from qfs.native.jit.threads import for_slices

_ROWS_AT_ONCE = 128


def sparse_standings(
    design: np.ndarray, coefficients: csc_array, intercept: np.ndarray
) -> np.ndarray:
    """``voting.standings(design @ coefficients + intercept)``."""
    n_classes = voting.count_classes(len(intercept))
    sparse = coefficients.data, coefficients.indices, coefficients.indptr

    def of_rows(rows: slice) -> np.ndarray:
        columns = np.ascontiguousarray(design[rows].T)
        tallies = np.zeros((3, n_classes, columns.shape[1]))
        tallies[2] = np.inf
        _play(columns, *sparse, intercept, np.empty(columns.shape[1]), *tallies)
        return voting.tabulated(*tallies.mT)

    work = len(design) * coefficients.nnz
    return np.concatenate(for_slices(of_rows, len(design), work, _ROWS_AT_ONCE, unit=32))


@jitted
def _play(
    columns: Any,
    values: Any,
    indices: Any,
    starts: Any,
    intercept: Any,
    margins: Any,
    won: Any,
    total: Any,
    worst: Any,
) -> None:
    pair, n_rows = 0, len(margins)
    for earlier in range(len(won)):
        for later in range(earlier + 1, len(won)):
            for row in range(n_rows):
                margins[row] = intercept[pair]
            for entry in range(starts[pair], starts[pair + 1]):
                value, column = values[entry], columns[indices[entry]]
                for row in range(n_rows):
                    margins[row] += value * column[row]
            for code, sign in ((earlier, -1.0), (later, 1.0)):
                for row in range(n_rows):
                    margin = sign * margins[row]
                    won[code, row] += margin > 0
                    total[code, row] += margin
                    worst[code, row] = min(worst[code, row], margin)
            pair += 1
