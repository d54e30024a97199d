"""A lock between threads and processes, which ends with its process and leaves no file behind."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class LocksFail(OSError):
    """The file system has no working locks."""


@contextmanager
def file_lock(path: Path, wait: bool = False) -> Iterator[bool]:
    """Yields False if another holds it, unless told to ``wait``."""
    while True:
        with path.open("a") as file:
            if is_mine := _taken(file.fileno(), path):
                try:
                    yield True
                finally:
                    with suppress(OSError):  # Windows removes no open file
                        path.unlink()
        if is_mine:
            return
        if not wait:
            yield False
            return
        time.sleep(0.01)


def _taken(descriptor: int, path: Path) -> bool:
    try:
        _lock(descriptor)
        # The last holder may have removed the file between its opening here and its locking.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return False
    except OSError as error:
        raise LocksFail(error.strerror) from error
