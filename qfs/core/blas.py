"""Keeps the linear algebra of small matrices on one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)
_limiting = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads gain little on small matrices, and on a busy machine slow a fit eightfold.

    The limit holds for the whole process, so only the first thread in sets and lifts it. A second
    would take the first one's limit for the program's own, and restore that for good.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()
