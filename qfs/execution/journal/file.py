"""The file that records remote jobs: where it is, its format version and its locks."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from platformdirs import user_data_path

from qfs.core.digest import digest
from qfs.core.errors import InputError
from qfs.core.locks import LocksFail, file_lock
from qfs.execution.journal.records import TABLES, JournalTransaction

FORMAT_VERSION = 1
SECONDS_IN_SILENCE, SECONDS_FOR_A_LOCK = 2.0, 60.0
_APPLICATION_ID = int.from_bytes(b"qfsj")
_LOCK_ERRORS = ("BUSY", "LOCK", "PROTOCOL", "NOLFS")
_DISK_ERRORS = tuple(f"SQLITE_{word}" for word in ("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM"))
_MOVE_IT = "move the file to {} and point QFS_JOURNAL at it. A new journal would pay again."

T = TypeVar("T")

logger = logging.getLogger("qfs")


def journal_path() -> Path:
    """``QFS_JOURNAL`` names the file, or a folder for it. The default is the user's data folder."""
    chosen = os.environ.get("QFS_JOURNAL")
    path = Path(chosen).expanduser() if chosen else user_data_path("qfs") / "journal.sqlite"
    return path / "journal.sqlite" if path.is_dir() else path


class Journal:
    """Holds no connection, so threads, forks and copies can all use it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or journal_path()

    @contextmanager
    def open(self, writing: bool = False) -> Iterator[JournalTransaction]:
        """One transaction. With ``writing``, no other writer comes between its steps."""
        with self._explained():
            if not self.path.exists():
                self._create()
            db = sqlite3.connect(self.path, SECONDS_IN_SILENCE, isolation_level=None)
            with closing(db):
                db.execute("PRAGMA foreign_keys = ON")
                self._begin(db, writing)
                yield JournalTransaction(db)
                db.execute("COMMIT")

    def lookup(self, read: Callable[[JournalTransaction], T]) -> T | None:
        """None if there is no journal yet: a plan should not have to make one."""
        if not self.path.exists():
            return None
        with self.open() as journal:
            return read(journal)

    def verify(self) -> None:
        """Refuse a journal whose tables and indexes disagree. It reads the whole file."""
        with self.open() as journal:
            (verdict,) = journal.db.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))

    @contextmanager
    def sending_to(self, backend: str) -> Iterator[bool]:
        """Try for the sole right to send to a device. The lock ends with its process."""
        with self._explained(), file_lock(self._beside(f"{digest(backend)[:8]}.lock")) as alone:
            yield alone

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self.path.resolve()}.{suffix}")

    def _create(self) -> None:
        """It appears whole, so that an empty file can only be one that has lost its content."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with file_lock(self._beside("lock"), wait=True):
            if self.path.exists():
                return
            (draft := self._beside("part")).unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as db:
                # With auto_vacuum, forgetting a job gives its space back.
                pragmas = f"application_id = {_APPLICATION_ID}", f"user_version = {FORMAT_VERSION}"
                first = [f"PRAGMA {pragma}" for pragma in ("auto_vacuum = FULL", *pragmas)]
                db.executescript(";".join([*first, "BEGIN", *TABLES, "COMMIT"]))
            draft.replace(self.path.resolve())

    def _begin(self, db: sqlite3.Connection, writing: bool) -> None:
        def begin() -> tuple[int, int]:
            if not db.in_transaction:
                db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            return db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()

        try:
            found = begin()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            logger.warning("Waiting for another program to release the journal %s.", self.path)
            found = None
        db.execute(f"PRAGMA busy_timeout = {1000 * SECONDS_FOR_A_LOCK:.0f}")
        application, version = found or begin()
        if application != _APPLICATION_ID:
            is_empty = not self.path.stat().st_size
            raise sqlite3.DatabaseError("it is empty" if is_empty else "it holds other tables")
        if version > FORMAT_VERSION:
            raise InputError(
                f"The journal {self.path} has format version {version}, and this qfs reads up to "
                f"{FORMAT_VERSION}. Upgrade qfs."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError, UnicodeDecodeError) as error:
            raise InputError(self._explanation(error)) from None

    def _explanation(self, error: Exception) -> str:
        code = vars(error).get("sqlite_errorname", "")
        if isinstance(error, LocksFail) or any(word in code for word in _LOCK_ERRORS):
            return (
                f"Cannot lock the journal {self.path} ({error}). Stop any program that holds it. "
                f"On a network disk, whose locks often fail, {_MOVE_IT.format('a local one')}"
            )
        if isinstance(error, OSError) or code.startswith(_DISK_ERRORS):
            return (
                f"Cannot write the journal {self.path} ({error}). Recorded jobs are not lost. Make "
                f"room or check the permissions, or {_MOVE_IT.format('another disk')}"
            )
        return (
            f"{self.path} is damaged or not a qfs journal ({error}). Restore it from a backup. "
            "Deleting it starts a journal with no jobs and no spending, which pays again."
        )
