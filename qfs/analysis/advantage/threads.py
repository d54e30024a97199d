"""Keeps the linear algebra of small matrices on one thread."""

from contextlib import AbstractContextManager, nullcontext

from qfs.core.blas import one_blas_thread

MOST_ROWS_FOR_ONE_THREAD = 1500


def suited_threads(n_rows: int) -> AbstractContextManager[object]:
    """BLAS threads gain little here, and on a busy machine they wait for each other for minutes."""
    return one_blas_thread() if n_rows <= MOST_ROWS_FOR_ONE_THREAD else nullcontext()
