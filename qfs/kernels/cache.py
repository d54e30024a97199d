"""Remembers training matrices by content, so that a search over C computes each one once."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from qfs.circuits import Result
from qfs.core.contents import is_cacheable
from qfs.core.digest import digest
from qfs.execution import Executor
from qfs.kernels.base import Kernel, check_matrix_fits
from qfs.kernels.histograms import TolerantMatrix

MAX_BYTES = 2**29
MAX_ENTRIES = 1024


@dataclass(frozen=True, eq=False)
class TrainingMatrix:
    """The kernel frozen on the training rows, those rows embedded, and their Gram matrix."""

    kernel: Kernel
    rows: Result
    gram: Result

    @property
    def arrays(self) -> list[np.ndarray]:
        results = [self.rows, self.gram]
        if isinstance(self.gram, TolerantMatrix):
            results += self.gram.histograms.results
        parts = [(result.values, result.variances, result.raw) for result in results]
        return [array for part in parts for array in part if array is not None]


_entries: OrderedDict[Hashable, tuple[TrainingMatrix, int]] = OrderedDict()
_lock = threading.Lock()


def clear() -> None:
    with _lock:
        _entries.clear()


def matrix_key(kernel: Kernel, X: np.ndarray) -> str | None:
    """Names what the kernel runs for these rows. None where its own code has a say in the values.

    A user's map may depend on more than its fields, so it is known by its circuit and angles.
    """
    feature_map = kernel.feature_map
    if not is_cacheable(kernel):
        return None
    feature_map.check_width(X.shape[1])
    if feature_map.closed_form(X[:1], X[:1]) is not None:
        return None
    circuit, values = feature_map.encode(X)
    settings = kernel.get_params(deep=False) | {"feature_map": circuit.digest}
    return digest(type(kernel), settings, X, values)


def training_matrix(
    kernel: Kernel, X: np.ndarray, executor: Executor, purpose: str = "fit", remember: bool = True
) -> TrainingMatrix:
    """Its arrays are read-only. Samples that no seed fixes are never remembered.

    All tolerances share one entry, and so the same shots.
    """
    key = None
    remember = remember and executor.is_repeatable
    if remember and (content := matrix_key(kernel.without_tolerance(), X)):
        counts_ones = kernel.counts_ones(executor)
        key = type(executor.backend), executor.identity.key(purpose, content, counts_ones)
    with _lock:
        if key in _entries:
            _entries.move_to_end(key)
            found = _entries[key][0]
            return _read(kernel.frozen(found.rows.values), found.rows, found.gram)
    check_matrix_fits(len(X), len(X), executor)
    rows = kernel.embed(X.copy(), executor)
    frozen = kernel.frozen(rows.values)
    entry = _read(frozen, rows, frozen.compare(rows, None, executor))
    size = sum(array.nbytes for array in entry.arrays)
    if key is not None and size <= MAX_BYTES:
        with _lock:
            _entries[key] = entry, size
            while len(_entries) > MAX_ENTRIES or sum(n for _, n in _entries.values()) > MAX_BYTES:
                _entries.popitem(last=False)
    return entry


def _read(kernel: Kernel, rows: Result, gram: Result) -> TrainingMatrix:
    kernel, gram = kernel.reading(gram)
    entry = TrainingMatrix(kernel, rows, gram)
    for array in entry.arrays:
        array.flags.writeable = False
    return entry
