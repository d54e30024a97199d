"""Keeps a training run's progress on disk, under a name that its data and settings give it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qfs.core.archive import read_archive, write_archive
from qfs.core.errors import InputError

SECONDS_BETWEEN_WRITES = 2.0


class Checkpoint:
    """Runs that differ get different files, so folds and searches can share a folder."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.path = folder.expanduser() / f"{fingerprint[:24]}.checkpoint"
        self._unwritten: Callable[[], dict[str, Any]] | None = None
        self._written_at = -float("inf")

    def read(self) -> dict[str, Any] | None:
        try:
            return read_archive(self.path, "checkpoint") if self.path.is_file() else None
        except InputError as error:
            raise InputError(f"{error} Or delete it, and training starts afresh.") from error

    def note(self, progress: Callable[[], dict[str, Any]]) -> None:
        """``progress`` is called only if it gets written."""
        self._unwritten = progress
        if time.monotonic() - self._written_at >= SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        progress, self._unwritten = self._unwritten, None
        if progress is not None:
            write_archive(self.path, "checkpoint", progress())
            self._written_at = time.monotonic()
