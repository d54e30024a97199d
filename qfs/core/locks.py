"""A lock between processes. SQLite's works on every system, and ends however its process ends."""

import sqlite3


def try_lock(db: sqlite3.Connection) -> bool:
    """Take the file's write lock until ``db`` is closed. False if another connection has it."""
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
