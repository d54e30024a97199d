"""Keeps the linear algebra of small matrices on one thread."""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

MOST_ROWS_FOR_ONE_THREAD = 1500


def suited_threads(n_rows: int) -> AbstractContextManager[object]:
    """BLAS threads gain little here, and on a busy machine they wait for each other for minutes."""
    return threadpool_limits(1 if n_rows <= MOST_ROWS_FOR_ONE_THREAD else None, user_api="blas")
