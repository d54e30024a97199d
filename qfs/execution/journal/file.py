"""The file that records remote jobs: where it is, its format version and its locks."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platformdirs import user_data_path

from qfs.core.digest import digest
from qfs.core.errors import InputError
from qfs.core.locks import try_lock
from qfs.execution.pages import TABLES, Pages

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"qfsj")
_SECONDS_FOR_A_LOCK = 600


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
    def open(self, writing: bool = False) -> Iterator[Pages]:
        """One transaction. With ``writing``, no other writer comes between its steps."""
        with self._connected(self.path) as db:
            db.execute("PRAGMA foreign_keys = ON")
            self._check_format(db)
            db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield Pages(db)
            db.execute("COMMIT")

    @contextmanager
    def sending_to(self, backend: str) -> Iterator[bool]:
        """Try for the sole right to send to a device. The lock ends with its process."""
        path = self.path.with_name(f"{self.path.name}.{digest(backend)[:8]}.lock")
        with self._connected(path, timeout=0.05) as db:
            yield try_lock(db)

    @contextmanager
    def _connected(
        self, path: Path, timeout: float = _SECONDS_FOR_A_LOCK
    ) -> Iterator[sqlite3.Connection]:
        cure = "Make room, or point QFS_JOURNAL at another file. Recorded jobs are not lost."
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the journal {self.path}: {error}. {cure}") from None
        try:
            with closing(sqlite3.connect(path, timeout, isolation_level=None)) as db:
                yield db
        except sqlite3.OperationalError as error:
            raise InputError(f"Cannot use the journal {self.path}: {error}. {cure}") from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} is damaged or not a qfs journal ({error}). Restore it, or point "
                "QFS_JOURNAL at another file, which starts with no jobs and no spending."
            ) from None

    def _check_format(self, db: sqlite3.Connection) -> None:
        is_empty = "SELECT count(*) = 0 FROM sqlite_master"
        if db.execute(is_empty).fetchone()[0]:
            db.execute("PRAGMA auto_vacuum = FULL")  # forgetting a job gives its space back
            db.execute("BEGIN IMMEDIATE")
            if db.execute(is_empty).fetchone()[0]:
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                for statement in TABLES:
                    db.execute(statement)
            db.execute("COMMIT")
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it holds another program's tables")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise InputError(
                f"The journal {self.path} has format version {version}, and this qfs reads up to "
                f"{FORMAT_VERSION}. Upgrade qfs."
            )
